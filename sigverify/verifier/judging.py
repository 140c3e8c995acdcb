"""What the verifier needs from each way of comparing: signatures by movement or by picture, and handwriting."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from sigverify.core.arrays import Floats, Floats32
from sigverify.core.differences import Differences
from sigverify.core.policy import Policy
from sigverify.core.reference import Rating
from sigverify.core.result import Condition, Reason, Thresholds
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.online.conditions import Case

Prepared = TypeVar("Prepared")
Vectors = dict[str, Floats32]
"""For a gallery's shortlist, by the name of an index. The larger the product of a key and a query, the more alike."""


class Assessment(NamedTuple):
    score: float
    cuts: Thresholds
    """As calibrated, before any condition caps the outcome."""
    gain: float
    condition: Condition
    channels: tuple[str, ...]
    references: int
    weaker_kind: bool
    circumstances: list[Reason]
    explain: Callable[[], list[Reason]]
    differences: Callable[[], Differences]
    strangers: Callable[[], Sequence[tuple[float, float]]]
    """The scores that other people reach, by rising rate. Empty where that was not measured."""


class Judge(Protocol[Prepared]):
    """A template that it is given holds recordings only, or scans only."""

    def prepare(self, sample: Sample) -> Prepared:
        """Raises `QualityError` if it is no signature."""

    def as_reference(self, prepared: Prepared) -> tuple[Sample, Prepared]:
        """What a template keeps of it, and that prepared."""

    def sketch(self, prepared: Prepared) -> bytes: ...

    def find_original(self, prepared: Prepared, sketches: bytes) -> int | None: ...

    def is_copy(self, template: Template, prepared: Prepared, seen: Sequence[bytes]) -> bool: ...

    def misfits(self, prepared: Sequence[Prepared]) -> list[int]: ...

    def appraise(self, ids: list[str], prepared: list[Prepared]) -> tuple[Rating, dict[str, bytes]]:
        """The rating of these references, and the cache for the probe that they most likely will face."""

    def assess(self, template: Template, prepared: Prepared, policy: Policy) -> Assessment: ...

    def is_as_rich(self, template: Template, prepared: Prepared) -> bool:
        """Whether it has the kind of device and the channels of some reference."""


class SignatureJudge(Judge[Prepared], Protocol[Prepared]):
    def distances(self, template: Template, prepared: Prepared) -> tuple[Case, Floats, float]: ...

    def keys(self, template: Template) -> Vectors: ...

    def queries(self, prepared: Prepared) -> Vectors: ...
