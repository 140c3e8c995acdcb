"""What the pipeline needs from a modality, such as pen signatures, scanned signatures or handwriting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from sigverify.core.arrays import Floats, Floats32
from sigverify.core.differences import Differences
from sigverify.core.errors import FormatError
from sigverify.core.policy import Policy
from sigverify.core.reference import Rating, Reference
from sigverify.core.result import Condition, Reason
from sigverify.core.sample import Sample
from sigverify.core.scan import Box
from sigverify.pipeline.scoring import Case, Scorer

if TYPE_CHECKING:
    from sigverify.pipeline.references import References

Embeddings = dict[str, Floats32]
"""Vectors for a gallery's shortlist, by the name of an index. The larger the product of two, the more alike."""


class Features(Protocol):
    """A sample after preprocessing, in the form that its modality's matchers take."""

    @property
    def sample(self) -> Sample: ...


F = TypeVar("F", bound=Features)
F_contra = TypeVar("F_contra", bound=Features, contravariant=True)


class Specimen(NamedTuple):
    sample: Sample
    box: Box | None = None
    """Where it was, if it was cut out of an image."""


class Consistency(NamedTuple):
    """How well a set of references protects its owner."""

    spread: float = 0.0
    """The mean distance between the references."""
    steadiness: float = 1.0
    complexity: float = 1.0
    threshold_offset: float = 0.0
    """What is added to the accept threshold, since some references are easier to forge. It may be negative."""
    is_weak: bool = False
    """Whether a result should say so, even if a long signature has evened out the offset."""


@dataclass(frozen=True)
class Enrolled(Generic[F]):
    """References that are ready to be compared with."""

    ids: Sequence[str]
    features: Sequence[F]
    states: list[object]
    """One for each matcher in use."""
    consistency: Consistency


@dataclass(frozen=True)
class Pairing(Generic[F]):
    """Which references a probe is compared with, in which form, and under which condition."""

    references: Enrolled[F]
    probe: F
    condition: Condition
    case: Case
    weaker_kind: bool = False
    """Whether the template also holds enough references of a stronger kind than these."""
    secondary_kind: bool = False
    """Whether these rank otherwise than the template's leading kind."""
    may_accept: bool = True
    no_looser_than: Case | None = None
    """If the probe names another device than the references do: the case had it named theirs."""
    withheld: Reason | None = None
    """Says which channel the references have and the probe does not offer."""
    unclaimed: F | None = None
    """If the probe holds that channel, and only its claim to a device set it aside: the probe without the claim."""


@dataclass(frozen=True)
class Match(Generic[F]):
    pairing: Pairing[F]
    distances: Floats
    nearest: int
    """The position, among the pairing's references, of the one that the probe is most like."""


class ReplayDetector(Protocol[F_contra]):
    def sketch_of(self, features: F_contra, /) -> bytes: ...

    def is_copy(self, features: F_contra, sketches: Iterable[bytes], /) -> bool:
        """Whether it copies any of the sketches. Those of another medium are passed over."""


class ReferenceQuality(Protocol[F_contra]):
    @property
    def cache_size(self) -> int: ...

    def outliers(self, samples: Sequence[F_contra]) -> list[int]:
        """The positions of the samples that are unlike the rest."""

    def consistency(self, references: Sequence[F_contra], states: list[object], cache: bytes | None) -> Consistency: ...

    def cache_of(self, consistency: Consistency) -> bytes: ...


class Modality(Protocol[F]):
    replay: ReplayDetector[F]
    quality: ReferenceQuality[F]
    caveats: tuple[Reason, ...] = ()
    """Reasons that every result carries."""
    admission_margin: float = 0.3
    """A forgery that becomes a reference harms every later decision, so admission asks this much more than accept."""

    def preprocess(self, sample: Sample) -> F:
        """Raises `QualityError` if the sample is unusable."""

    def preprocess_reference(self, sample: Sample) -> F:
        """For what a template holds already, which is known to be one sample."""
        return self.preprocess(sample)

    def specimens_in(self, sample: Sample) -> list[Specimen]:
        """What enrolment takes from a sample. A card holds several."""
        return [Specimen(sample)]

    def combine(self, samples: Sequence[Sample]) -> F:
        """Several samples as one probe."""
        raise FormatError("not_a_sample", f"Expected a sample from read or loads, not {type(samples).__name__}.")

    def as_reference(self, features: F) -> F:
        """The form in which a template keeps it."""
        return features

    def may_be_copy(self, features: F, sketches: Iterable[bytes]) -> bool:
        """Whether it follows one of them too closely to be accepted, though not so closely as to prove a copy."""
        return False

    def is_outdated(self, reference: Reference) -> bool:
        """Whether its stored sketch is coarser, or less clean, than one that would be made now."""
        return False

    def rate(self, references: "References[F]") -> Rating:
        """Also enrols the references as probes will most likely meet them, so that a template caches that."""

    def pair(self, references: "References[F]", probe: F) -> Pairing[F]: ...

    def is_as_rich(self, references: "References[F]", probe: F) -> bool:
        """Whether the probe has the kind of device and the channels of some reference."""

    def circumstances(self, match: Match[F], scorer: Scorer, policy: Policy) -> Sequence[Reason]:
        """What a reader of the result should know, whatever the decision."""
        return ()

    def turns_to_try(self, references: "References[F]", match: Match[F]) -> Sequence[int]:
        """Numbers of clockwise quarter turns after which, at a quick look, the probe may match better."""
        return ()

    def explain(self, match: Match[F]) -> Sequence[Reason]:
        """How the probe differs. It is asked only if the score falls short of accept."""

    def differences(self, match: Match[F]) -> Differences: ...

    def template_embeddings(self, references: "References[F]") -> Embeddings: ...

    def probe_embeddings(self, probe: F) -> Embeddings: ...
