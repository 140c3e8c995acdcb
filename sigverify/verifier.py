"""The public face of the pipeline."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence

from sigverify.bundles.assembly import build_pipeline
from sigverify.bundles.bundle import Bundle
from sigverify.core.differences import Differences
from sigverify.core.errors import EnrollmentError, PolicyError, TemplateError
from sigverify.core.policy import Policy, checked_policy
from sigverify.core.reference import is_sketch
from sigverify.core.result import Result
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.core.update import Update
from sigverify.pipeline import enrollment, updating, visits
from sigverify.pipeline.pipeline import Pipeline, Probe
from sigverify.pipeline.schema import FUSED


class Verifier:
    """Enrols people and verifies their samples. It holds nothing about any person, and threads can share it.

    Args:
        bundle: The name of a shipped bundle ("default", "synthetic" or "handwriting"), or a bundle's folder.
        matcher: One of the bundle's matchers, to decide alone. By default they are fused.
        slant: For handwriting: "keep" compares it as written, "correct" sets it upright, and "either" allows for both.

    Raises:
        ModelError: The bundle is missing or damaged, or has no such matcher.

    Example:
        >>> verifier = sv.Verifier()
        >>> template = verifier.enroll([sv.read(path) for path in reference_paths])
        >>> verifier.verify(template, sv.read("new.json")).decision == "accept"
    """

    def __init__(
        self, bundle: str | os.PathLike[str] | Bundle = "default", *, matcher: str = FUSED, slant: str | None = None
    ) -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
        self.matcher, self.slant = matcher, slant
        self._pipeline = build_pipeline(self.bundle, matcher, slant)
        self.id, self.kind = self._pipeline.id, self._pipeline.kind.name

    def __reduce__(self) -> tuple[Callable[[Bundle], "Verifier"], tuple[Bundle]]:
        return functools.partial(Verifier, matcher=self.matcher, slant=self.slant), (self.bundle,)

    def enroll(self, samples: Iterable[Sample]) -> Template:
        """Make a template from one person's samples. Five signatures are advised.

        An image may be a page or a specimen card. Each signature on a card becomes a reference, if all clearly match.

        Raises:
            EnrollmentError: Some samples are unusable, copies, or unlike the rest. Its `.samples` says which.
        """
        if isinstance(samples, Sample):
            raise EnrollmentError("not_a_list", "enroll takes a list of samples, even if there is only one.")
        return enrollment.enroll(self._pipeline, list(samples))

    def verify(
        self, template: Template, sample: Probe, policy: Policy | None = None, *, seen: Sequence[bytes] = ()
    ) -> Result:
        """Decide whether `sample` is by the template's owner. Nothing is changed.

        Args:
            sample: One sample, or `[first, second]` after a result whose `next_step` is "sign_again". Handwriting can
                be a list of any length, such as of words, which is weighed as one.
            policy: The error rates that you will bear.
            seen: What `sketch` gave for further samples that must not be used again.

        Raises:
            QualityError: The sample is unusable. This is not a mismatch, so ask for another.
            FormatError: There are more than two signatures.
            PolicyError: The bundle's data cannot support the policy's rates.
        """
        if not all(map(is_sketch, seen)):
            raise TemplateError("damaged", "seen takes a list of what sketch gave.")
        probes = visits.probes_of(self._pipeline, sample)
        return visits.verify(self._pipeline, template, probes, checked_policy(policy), seen).result

    def update(
        self, template: Template, sample: Probe, *, attested_by: str | None = None, policy: Policy | None = None
    ) -> Update:
        """Remember an accepted sample against replay, and make it a reference if that is safe. Store `.template`.

        Args:
            sample: What was verified. Of `[first, second]`, both are remembered, and the closer may be admitted.
            attested_by: Who identified the signer another way. The sample then needs no accept, but it must still
                be fresh and look like the references.
            policy: The policy that accepted the sample.
        """
        return updating.update(self._pipeline, template, sample, attested_by, checked_policy(policy))

    def sketch(self, sample: Sample) -> bytes:
        """Bytes by which a copy of `sample` is recognised. They are biometric personal data."""
        return self._pipeline.sketch_of(self._pipeline.preprocess(sample))

    def supports(self, policy: Policy) -> bool:
        """Whether the bundle's data can vouch for the policy's rates."""
        try:
            self._pipeline.check_rates(checked_policy(policy))
        except PolicyError:
            return False
        return True

    def differences(self, template: Template, sample: Sample) -> Differences:
        """Where `sample` differs from the reference that it is most like. `sigverify.render` can draw that."""
        probe = self._pipeline.preprocess_probe(sample)
        return self._pipeline.compare(template, probe, Policy()).assessment.differences()


def pipeline_of(verifier: Verifier) -> Pipeline:
    """For the parts of sigverify that need more than the public calls."""
    return verifier._pipeline
