"""The pipeline: check quality, preprocess, match, fuse, calibrate, decide."""

import functools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sigverify.core.arrays import Floats
from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.differences import Differences
from sigverify.core.errors import EnrollmentError, ModelError, PolicyError, TemplateError
from sigverify.core.limits import MAX_REFERENCES
from sigverify.core.policy import Policy
from sigverify.core.reference import SKETCH_BYTES, Origin, Rating, Reference
from sigverify.core.result import Condition, Decision, Reason, Result, Thresholds
from sigverify.core.template import Template
from sigverify.core.trajectory import Trajectory
from sigverify.core.update import Update
from sigverify.models.bundle import Bundle
from sigverify.models.matchers import FUSED, chosen_from
from sigverify.models.scoring import Scorer, richest_channels, scorer_of
from sigverify.online.conditions import TIME, Case, Pairing, Traits, best_pairing, in_order, pair, traits_of
from sigverify.online.consistency import misfits, rating_of
from sigverify.online.explanations import explain, marked_paths
from sigverify.online.preprocessing import Motion, prepare
from sigverify.online.replay import find_original, sketch_of
from sigverify.verifier import reasons
from sigverify.verifier.enrollment import (
    capture_warnings,
    check_attestation,
    check_consistent,
    check_distinct,
    next_to_retire,
    usable_motions,
)
from sigverify.verifier.panel import Panel, build_panel, cache_name, motions_of, panel_of, survey

_DEFAULT_POLICY = Policy()
# A forgery that becomes a reference harms every later decision, so admission asks more than accept does.
_ADMISSION_MARGIN = 0.3


class _Match(NamedTuple):
    pairing: Pairing
    panel: Panel
    probe: Motion
    nearest: int
    score: float
    cuts: Thresholds
    """As calibrated, before any condition caps the outcome."""
    scorer: Scorer


class Verifier:
    """Enrols and verifies signatures. It holds nothing about any person, and is safe to share between threads."""

    def __init__(self, bundle: str | os.PathLike[str] | Bundle = "default", *, matcher: str = FUSED) -> None:
        """`bundle` is the name of a shipped bundle, or the path of a bundle's folder.

        `matcher` picks one of its matchers to decide alone: "dtw", "blstm", "gru" or "siamese".
        """
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
        self.matcher = matcher
        self.id = self.bundle.id if matcher == FUSED else f"{self.bundle.id}/{matcher}"
        self._matcher, tables = chosen_from(self.bundle, matcher)
        self._usable_channels = richest_channels(tables)
        self._scorer = functools.lru_cache(maxsize=1024)(
            functools.partial(scorer_of, tables, self.bundle.manifest, matcher)
        )

    def __reduce__(self) -> tuple[Callable[[Bundle], "Verifier"], tuple[Bundle]]:
        return functools.partial(Verifier, matcher=self.matcher), (self.bundle,)

    def enroll(self, samples: Iterable[Trajectory]) -> Template:
        """Make a template from 1 to 30 signatures of one person. Raises `EnrollmentError` naming any at fault."""
        if isinstance(samples, Trajectory):
            raise EnrollmentError("not_a_list", "enroll takes a list of signatures, even if there is only one.")
        motions = usable_motions(list(samples))
        check_distinct(motions)
        check_consistent(motions)
        return self.enroll_unguarded(motions)

    def enroll_unguarded(self, motions: list[Motion]) -> Template:
        """For measuring error rates only: it enrols strangers and copies too."""
        ids = [f"r1.{number}" for number in range(1, len(motions) + 1)]
        rating, caches = self._appraise(ids, motions)
        references = (
            Reference(name, motion.sample, sketch_of(motion), Origin.ENROLLED, rating)
            for name, motion in zip(ids, motions, strict=True)
        )
        return Template(tuple(references), caches=caches)

    def verify(
        self, template: Template, sample: Trajectory, policy: Policy | None = None, *, seen: Sequence[bytes] = ()
    ) -> Result:
        """Decide whether `sample` is by the template's owner. Raises `QualityError` if it is no signature.

        `seen` holds the sketches of further samples that must not be used again.
        """
        if not all(isinstance(each, bytes) and len(each) == SKETCH_BYTES for each in seen):
            raise TemplateError("damaged", "seen takes a list of what sketch gave.")
        return self._verify(template, prepare(sample), _checked(policy), b"".join(seen))

    def sketch(self, sample: Trajectory) -> bytes:
        """By which a copy of `sample` is known. It is biometric personal data. Can raise `QualityError`."""
        return sketch_of(prepare(sample))

    def supports(self, policy: Policy) -> bool:
        """Whether the bundle's data can vouch for the policy's rates."""
        try:
            self._scorer(Case(Condition.PEN, Condition.PEN, TIME, 1), _checked(policy))
        except PolicyError:
            return False
        return True

    def differences(self, template: Template, sample: Trajectory) -> Differences:
        """Where `sample` differs from the reference that it is most like, for `sigverify.render`."""
        match = self._match(template, prepare(sample), _DEFAULT_POLICY)
        paths = marked_paths(match.panel.motions[match.nearest], match.panel.consistency.spread, match.probe)
        return Differences(template.references[match.pairing.references[match.nearest]].id, *paths)

    def update(
        self, template: Template, sample: Trajectory, *, attested_by: str | None = None, policy: Policy | None = None
    ) -> Update:
        """Remember an accepted sample against replay, and make it a reference if that is safe.

        Pass the `policy` that accepted it. `attested_by` names whoever identified the signer another way; the
        sample then needs no score, though it must still be fresh and look like the references.
        """
        check_attestation(attested_by)
        motion = prepare(sample)
        result = self._verify(template, motion, _checked(policy))
        if reasons.REPLAY in result.reasons:
            return Update(False, template, (reasons.REPLAY,))
        if ZIGZAG in result.reasons and result.decision is Decision.REJECT:
            return Update(False, template, (ZIGZAG,))
        if attested_by is None and result.decision is not Decision.ACCEPT:
            return Update(False, template, (reasons.NOT_ACCEPTED,))
        sketch = sketch_of(motion)
        remembering = replace(template, revision=template.revision + 1, remembered=template.remembering(sketch))
        if attested_by is None and (objection := self._objection_of_originals(template, motion, _checked(policy))):
            return Update(False, remembering, (objection,))
        retired = next_to_retire(template, attested=attested_by is not None)
        if retired is None and len(template.references) >= MAX_REFERENCES:
            return Update(False, remembering, (reasons.FULL,))
        kept = remembering if retired is None else remembering.without(retired)
        motions = [*motions_of(kept, range(len(kept.references))), motion]
        if len(motions) - 1 in misfits(motions):
            return Update(False, remembering, (reasons.INCONSISTENT,))
        name, origin = f"r{remembering.revision}", Origin.ADMITTED if attested_by is None else Origin.ATTESTED
        rating, caches = self._appraise([*kept.reference_ids, name], motions)
        references = (*kept.references, Reference(name, sample, sketch, origin, rating, attested_by))
        grown = Template(references, remembering.revision, kept.remembered, caches)
        return Update(True, grown, (reasons.ADMITTED,), name, retired)

    def _traits(self, traits: Traits) -> Traits:
        return traits if traits.channels <= self._usable_channels else Traits(traits.kind, self._usable_channels)

    def _appraise(self, ids: list[str], motions: list[Motion]) -> tuple[Rating, dict[str, bytes]]:
        """The rating of these references, and the cache for the probe that they most likely will face."""
        pairing = best_pairing(tuple(self._traits(traits_of(motion.sample)) for motion in motions))
        chosen = [motions[i] for i in pairing.references]
        panel = build_panel(self._matcher, chosen, pairing.channels)
        name = cache_name(self._matcher, [ids[i] for i in pairing.references], chosen, pairing.channels)
        rating = rating_of(panel.consistency, len(pairing.references), timed=bool(pairing.channels))
        rating = replace(rating, warnings=(*rating.warnings, *capture_warnings(motions)))
        return rating, {name: panel.cache(self._matcher)}

    def _facing(self, template: Template, motion: Motion) -> tuple[Pairing, Panel, Motion]:
        pairing = pair(tuple(map(self._traits, survey(template).traits)), self._traits(traits_of(motion.sample)))
        panel = panel_of(self._matcher, template, pairing.references, pairing.channels)
        return pairing, panel, motion.limited_to(pairing.channels)

    def distances(self, template: Template, motion: Motion) -> tuple[Case, Floats, float]:
        """For calibrating only: the case, the matcher's distances, and the template's caution."""
        pairing, panel, probe = self._facing(template, motion)
        return pairing.case, self._matcher.compare(panel.state, probe).distances, panel.consistency.caution

    def _match(self, template: Template, motion: Motion, policy: Policy) -> _Match:
        pairing, panel, probe = self._facing(template, motion)
        scorer = self._scorer(pairing.case, policy)
        distances, nearest = self._matcher.compare(panel.state, probe)
        score = scorer.score(distances)
        if not math.isfinite(score):
            raise ModelError("not_finite", "The matcher gave no finite score for this signature.")
        accept = None if scorer.accept is None else scorer.accept + scorer.gain * panel.consistency.caution
        return _Match(pairing, panel, probe, nearest, score, Thresholds(accept, scorer.reject), scorer)

    def _verify(self, template: Template, motion: Motion, policy: Policy, seen: bytes = b"") -> Result:
        pairing, panel, probe, nearest, score, cuts, scorer = self._match(template, motion, policy)
        capped = (pairing.weaker_kind and "weaker_kind" not in policy.accept_conditions) or (
            pairing.condition is Condition.UNTIMED and "untimed" not in policy.accept_conditions
        )
        thresholds = Thresholds(None, cuts.reject) if capped else cuts
        warnings = motion.sample.warnings
        if find_original(motion, survey(template).sketches + seen) is not None:
            # A copy matches perfectly. Its score is mirrored under the cuts, for callers who read only that.
            # A zigzag could hide a copy, so the guard stops it too, but it is far more often an accident.
            decision, found = Decision.REJECT, [reasons.MISMATCH if ZIGZAG in warnings else reasons.REPLAY]
            score = min(cuts.reject or 0.0, 0.0) - 1 - abs(score)
        else:
            decision, reaches_accept = thresholds.decide(score), cuts.decide(score) is Decision.ACCEPT
            found = [reasons.verdict(decision, reaches_accept)]
            if not reaches_accept:
                found += explain(panel.motions, nearest, panel.consistency.spread, probe)
            found += reasons.circumstances(
                pairing,
                calibrated=cuts.accept is not None,
                simulated=scorer.simulated,
                caution=panel.consistency.caution,
                lifts_estimated=any(each.lifts_estimated for each in (probe, *panel.motions)),
            )
        return Result(
            decision=decision,
            score=score,
            reasons=(*found, *warnings),
            condition=pairing.condition,
            channels=in_order(pairing.channels),
            references=len(pairing.references),
            thresholds=thresholds,
            bundle_id=self.id,
            template_revision=template.revision,
        )

    def _objection_of_originals(self, template: Template, motion: Motion, policy: Policy) -> Reason | None:
        """Only the enrolled references vouch for a sample. Otherwise each admitted forgery would help the next."""
        enrolled = tuple(each for each in template.references if each.origin is Origin.ENROLLED)
        if not enrolled:
            return reasons.FAR_FROM_ORIGINALS
        originals = template if len(enrolled) == len(template.references) else Template(enrolled)
        own = self._traits(traits_of(motion.sample))
        alike = [self._traits(each) for each in survey(originals).traits if each.kind is own.kind]
        if not any(each.channels <= own.channels for each in alike):
            return reasons.OTHER_DEVICE
        strictest = min(policy.false_accept_rate, _DEFAULT_POLICY.false_accept_rate)
        match = self._match(originals, motion, Policy(false_accept_rate=strictest))
        if match.pairing.weaker_kind or match.pairing.condition is Condition.UNTIMED:
            return reasons.OTHER_DEVICE
        spare = match.score - _ADMISSION_MARGIN * match.scorer.gain
        return None if match.cuts.decide(spare) is Decision.ACCEPT else reasons.FAR_FROM_ORIGINALS


def _checked(policy: Policy | None) -> Policy:
    if not isinstance(policy, Policy | None):
        raise PolicyError("bad_policy", "Expected a Policy. Read JSON with Policy.from_json.")
    return policy or _DEFAULT_POLICY
