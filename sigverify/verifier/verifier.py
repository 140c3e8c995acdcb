"""The pipeline: check quality, preprocess, match, fuse, calibrate, decide."""

import functools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sigverify.core.arrays import Floats
from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.differences import Differences
from sigverify.core.errors import EnrollmentError, FormatError, ModelError, PolicyError, TemplateError
from sigverify.core.extras import needing_extra
from sigverify.core.limits import MAX_REFERENCES
from sigverify.core.policy import Policy
from sigverify.core.reference import SKETCH_BYTES, Origin, Rating, Reference
from sigverify.core.result import Condition, Decision, Reason, Result, Thresholds
from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.core.template import Template
from sigverify.core.update import Update
from sigverify.models.bundle import Bundle
from sigverify.models.matchers import FUSED
from sigverify.online.conditions import TIME, Case
from sigverify.online.preprocessing import Motion
from sigverify.verifier import reasons
from sigverify.verifier.enrollment import check_attestation, check_consistent, check_distinct, next_to_retire, usable
from sigverify.verifier.judging import Assessment, Judge
from sigverify.verifier.pen import PenJudge
from sigverify.verifier.routing import route

_DEFAULT_POLICY = Policy()
# A forgery that becomes a reference harms every later decision, so admission asks more than accept does.
_ADMISSION_MARGIN = 0.3
_ACCEPTED_ONLY_IF_NAMED = (Condition.UNTIMED, Condition.PEN_AGAINST_SCAN)

Prepared = Any
"""A recording's `Motion`, or a scan's `Ink`. The latter's module needs an extra."""


class Verifier:
    """Enrols and verifies signatures. It holds nothing about any person, and is safe to share between threads."""

    def __init__(self, bundle: str | os.PathLike[str] | Bundle = "default", *, matcher: str = FUSED) -> None:
        """`bundle` is the name of a shipped bundle, or the path of a bundle's folder.

        `matcher` picks one of its pen matchers to decide alone: "dtw", "blstm", "gru" or "siamese".
        """
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
        self.matcher = matcher
        self.id = self.bundle.id if matcher == FUSED else f"{self.bundle.id}/{matcher}"
        self._pen = PenJudge(self.bundle, matcher)

    def __reduce__(self) -> tuple[Callable[[Bundle], "Verifier"], tuple[Bundle]]:
        return functools.partial(Verifier, matcher=self.matcher), (self.bundle,)

    def enroll(self, samples: Iterable[Sample]) -> Template:
        """Make a template from 1 to 30 signatures of one person. Raises `EnrollmentError` naming any at fault."""
        if isinstance(samples, Sample):
            raise EnrollmentError("not_a_list", "enroll takes a list of signatures, even if there is only one.")
        prepared = usable(list(samples), self.prepare)
        for judge, own in self._by_judge(prepared).items():
            check_distinct(judge, own)
        check_consistent(self._misfits(prepared), len(prepared))
        return self.enroll_unguarded(prepared)

    def enroll_unguarded(self, prepared: list[Prepared]) -> Template:
        """For measuring error rates only: it enrols strangers and copies too."""
        ids = [f"r1.{number}" for number in range(1, len(prepared) + 1)]
        kept = [self._judge_of(each).as_reference(each) for each in prepared]
        rating, caches = self._appraise(ids, [each for _, each in kept])
        references = (
            Reference(name, sample, self._judge_of(each).sketch(each), Origin.ENROLLED, rating)
            for name, (sample, each) in zip(ids, kept, strict=True)
        )
        return Template(tuple(references), caches=caches)

    def verify(
        self, template: Template, sample: Sample, policy: Policy | None = None, *, seen: Sequence[bytes] = ()
    ) -> Result:
        """Decide whether `sample` is by the template's owner. Raises `QualityError` if it is no signature.

        `seen` holds the sketches of further samples that must not be used again.
        """
        if not all(isinstance(each, bytes) and len(each) == SKETCH_BYTES for each in seen):
            raise TemplateError("damaged", "seen takes a list of what sketch gave.")
        return self._verify(template, self.prepare(sample), _checked(policy), seen)

    def sketch(self, sample: Sample) -> bytes:
        """By which a copy of `sample` is known. It is biometric personal data. Can raise `QualityError`."""
        return self._judge_of(prepared := self.prepare(sample)).sketch(prepared)

    def supports(self, policy: Policy) -> bool:
        """Whether the bundle's data can vouch for the policy's rates."""
        try:
            self._check_rates(_checked(policy))
        except PolicyError:
            return False
        return True

    def differences(self, template: Template, sample: Sample) -> Differences:
        """Where `sample` differs from the reference that it is most like, for `sigverify.render`."""
        judge, part, prepared, _ = self._facing(template, self.prepare(sample))
        return judge.assess(part, prepared, _DEFAULT_POLICY).differences()

    def update(
        self, template: Template, sample: Sample, *, attested_by: str | None = None, policy: Policy | None = None
    ) -> Update:
        """Remember an accepted sample against replay, and make it a reference if that is safe.

        Pass the `policy` that accepted it. `attested_by` names whoever identified the signer another way; the
        sample then needs no score, though it must still be fresh and look like the references.
        """
        check_attestation(attested_by)
        judge = self._judge_of(prepared := self.prepare(sample))
        result = self._verify(template, prepared, _checked(policy))
        if reasons.REPLAY in result.reasons:
            return Update(False, template, (reasons.REPLAY,))
        if ZIGZAG in result.reasons and result.decision is Decision.REJECT:
            return Update(False, template, (ZIGZAG,))
        if attested_by is None and result.decision is not Decision.ACCEPT:
            return Update(False, template, (reasons.NOT_ACCEPTED,))
        sketch = judge.sketch(prepared)
        remembering = replace(template, revision=template.revision + 1, remembered=template.remembering(sketch))
        if attested_by is None and (objection := self._objection_of_originals(template, prepared, _checked(policy))):
            return Update(False, remembering, (objection,))
        retired = next_to_retire(template, attested=attested_by is not None)
        if retired is None and len(template.references) >= MAX_REFERENCES:
            return Update(False, remembering, (reasons.FULL,))
        kept = remembering if retired is None else remembering.without(retired)
        stored, prepared = judge.as_reference(prepared)
        everyone = [*(self.prepare(each.sample) for each in kept.references), prepared]
        if len(everyone) - 1 in self._misfits(everyone):
            return Update(False, remembering, (reasons.INCONSISTENT,))
        name, origin = f"r{remembering.revision}", Origin.ADMITTED if attested_by is None else Origin.ATTESTED
        rating, caches = self._appraise([*kept.reference_ids, name], everyone)
        references = (*kept.references, Reference(name, stored, sketch, origin, rating, attested_by))
        grown = Template(references, remembering.revision, kept.remembered, caches)
        return Update(True, grown, (reasons.ADMITTED,), name, retired)

    def prepare(self, sample: Sample) -> Prepared:
        """For measuring and calibrating only. Raises `QualityError` if it is no signature."""
        if not isinstance(sample, Sample):
            raise FormatError("not_a_sample", f"Expected a sample from read or loads, not {type(sample).__name__}.")
        return self._paper.prepare(sample) if isinstance(sample, Scan) else self._pen.prepare(sample)

    def distances(self, template: Template, prepared: Prepared) -> tuple[Case, Floats, float]:
        """For calibrating only: the case, the matcher's distances, and the template's caution."""
        judge, part, prepared, _ = self._facing(template, prepared)
        return judge.distances(part, prepared)

    @functools.cached_property
    def _paper(self) -> Judge[Prepared]:
        with needing_extra("Comparing images", "scan"):
            from sigverify.verifier.paper import PaperJudge
        return PaperJudge(self.bundle)

    def _judge_of(self, prepared: Prepared) -> Judge[Prepared]:
        return self._pen if isinstance(prepared, Motion) else self._paper

    def _by_judge(self, prepared: Sequence[Prepared]) -> dict[Judge[Prepared], dict[int, Prepared]]:
        groups: dict[Judge[Prepared], dict[int, Prepared]] = {}
        for position, each in enumerate(prepared):
            groups.setdefault(self._judge_of(each), {})[position] = each
        return groups

    def _pictured(self, prepared: Prepared) -> Prepared:
        return self._paper.prepare(prepared.sample) if isinstance(prepared, Motion) else prepared

    def _misfits(self, prepared: Sequence[Prepared]) -> list[int]:
        groups = self._by_judge(prepared)
        outside = [list(own)[i] for judge, own in groups.items() for i in judge.misfits(list(own.values()))]
        if outside or len(groups) == 1:
            return sorted(outside)
        return self._paper.misfits(list(map(self._pictured, prepared)))

    def _appraise(self, ids: list[str], prepared: list[Prepared]) -> tuple[Rating, dict[str, bytes]]:
        """The rating is that of the strongest kind."""
        found = {
            judge: judge.appraise([ids[i] for i in own], list(own.values()))
            for judge, own in self._by_judge(prepared).items()
        }
        timed = any(isinstance(each, Motion) and each.channels >= TIME for each in prepared)
        rating, _ = found[self._pen if timed or list(found) == [self._pen] else self._paper]
        return rating, {name: cache for _, caches in found.values() for name, cache in caches.items()}

    def _check_rates(self, policy: Policy) -> None:
        self._pen.scorer(Case(Condition.PEN, Condition.PEN, TIME, 1), policy)

    def _facing(self, template: Template, prepared: Prepared) -> tuple[Judge[Prepared], Template, Prepared, bool]:
        part, as_pictures, weaker_kind = route(template, prepared.sample)
        if as_pictures:
            return self._paper, part, self._pictured(prepared), weaker_kind
        return self._pen, part, prepared, weaker_kind

    def _assess(self, template: Template, prepared: Prepared, policy: Policy) -> Assessment:
        judge, part, probe, weaker_kind = self._facing(template, prepared)
        if judge is not self._pen:
            self._check_rates(policy)
        found = judge.assess(part, probe, policy)
        if not math.isfinite(found.score):
            raise ModelError("not_finite", "The matcher gave no finite score for this signature.")
        return found._replace(weaker_kind=weaker_kind or found.weaker_kind)

    def _is_copy(self, template: Template, prepared: Prepared, seen: Sequence[bytes]) -> bool:
        judge, part, probe, _ = self._facing(template, prepared)
        if judge.is_copy(part, probe, seen):
            return True
        # A recording that is compared as a picture is remembered as a recording.
        return judge is not self._judge_of(prepared) and self._pen.is_remembered(template, prepared, seen)

    def _verify(self, template: Template, prepared: Prepared, policy: Policy, seen: Sequence[bytes] = ()) -> Result:
        found, warnings = self._assess(template, prepared, policy), prepared.sample.warnings
        score, cuts = found.score, found.cuts
        needed = ["weaker_kind"] * found.weaker_kind + [found.condition] * (found.condition in _ACCEPTED_ONLY_IF_NAMED)
        thresholds = cuts if policy.accept_conditions.issuperset(needed) else Thresholds(None, cuts.reject)
        if self._is_copy(template, prepared, seen):
            # A copy matches perfectly. Its score is mirrored under the cuts, for callers who read only that.
            # A zigzag could hide a copy, so the guard stops it too, but it is far more often an accident.
            decision, why = Decision.REJECT, [reasons.MISMATCH if ZIGZAG in warnings else reasons.REPLAY]
            score = min(cuts.reject or 0.0, 0.0) - 1 - abs(score)
        else:
            decision, reaches_accept = thresholds.decide(score), cuts.decide(score) is Decision.ACCEPT
            why = [reasons.verdict(decision, reaches_accept), *([] if reaches_accept else found.explain())]
            why += found.circumstances + [reasons.WEAKER_KIND] * found.weaker_kind
        return Result(
            decision=decision,
            score=score,
            reasons=(*why, *warnings),
            condition=found.condition,
            channels=found.channels,
            references=found.references,
            thresholds=thresholds,
            bundle_id=self.id,
            template_revision=template.revision,
        )

    def _objection_of_originals(self, template: Template, prepared: Prepared, policy: Policy) -> Reason | None:
        """Only the enrolled references vouch for a sample. Otherwise each admitted forgery would help the next."""
        enrolled = tuple(each for each in template.references if each.origin is Origin.ENROLLED)
        if not enrolled:
            return reasons.FAR_FROM_ORIGINALS
        originals = template if len(enrolled) == len(template.references) else Template(enrolled)
        judge, part, probe, _ = self._facing(originals, prepared)
        if not judge.is_as_rich(part, probe):
            return reasons.OTHER_DEVICE
        strictest = min(policy.false_accept_rate, _DEFAULT_POLICY.false_accept_rate)
        found = self._assess(originals, prepared, Policy(false_accept_rate=strictest))
        if found.weaker_kind or found.condition in _ACCEPTED_ONLY_IF_NAMED:
            return reasons.OTHER_DEVICE
        spare = found.score - _ADMISSION_MARGIN * found.gain
        return None if found.cuts.decide(spare) is Decision.ACCEPT else reasons.FAR_FROM_ORIGINALS


def _checked(policy: Policy | None) -> Policy:
    if not isinstance(policy, Policy | None):
        raise PolicyError("bad_policy", "Expected a Policy. Read JSON with Policy.from_json.")
    return policy or _DEFAULT_POLICY
