"""Sending each sample to its modality, and deciding on it."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.errors import FormatError, QualityError, TemplateError
from sigverify.core.policy import Policy
from sigverify.core.reference import ENOUGH_REFERENCES, Kind
from sigverify.core.result import Condition, Decision, NextStep, Reason, Result, Thresholds
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.core.turning import turned
from sigverify.pipeline import reasons
from sigverify.pipeline.comparator import Assessment, Comparator
from sigverify.pipeline.modality import Embeddings, Features
from sigverify.pipeline.references import References

Probe = Sample | Sequence[Sample]

# A turn is a further try. It matches a wrongly turned forgery as rarely as a stranger's signature, so this covers it.
_TURN_MARGIN = 0.1
# Each further kind in a template is a further way in. This leaves it about a third of the false accept rate.
_SECONDARY_KIND_MARGIN = 0.5


class TemplateKind(NamedTuple):
    """Which modalities share one kind of template, and its rules."""

    name: Kind
    most_references: int
    modalities: Sequence[str]
    """The first sets the rates that a policy may ask for. The last can compare the samples of all the others."""
    modality_of: Callable[[Sample], str]
    strength_of: Callable[[Sample], int]
    """Ranks the kinds of sample, from 0 for one that never leads a template that holds another."""
    accepted_only_if_named: Collection[Condition] = ()
    lists_are_visits: bool = False
    """Whether a list of samples is the signatures of one visit. Otherwise it is the parts of one probe."""


class Route(NamedTuple):
    """Which comparator a probe goes to, and which references it meets there."""

    comparator: Comparator
    references: References[Features]
    probe: Features
    weaker_kind: bool
    secondary_kind: bool


Destination = tuple[Comparator, References[Features], bool, bool]
"""A route without its probe."""


class Comparison(NamedTuple):
    probe: Features
    """As it was compared, which may be turned."""
    route: Route
    assessment: Assessment


class Verdict(NamedTuple):
    """A result, and what it was made from."""

    result: Result
    assessment: Assessment
    is_copy: bool
    probe: Features
    """As it was compared, which may be turned."""


def _reasons_for(assessment: Assessment, decision: Decision) -> list[Reason]:
    if assessment.is_match:
        why = [reasons.MATCH]
    elif decision is Decision.REJECT:
        why = [reasons.MISMATCH, *assessment.explain()]
    else:
        has_threshold = assessment.thresholds.accept is not None or assessment.accept_if_named is not None
        why = [reasons.UNCERTAIN if has_threshold else reasons.NOT_REJECTED, *assessment.explain()]
    why += assessment.circumstances
    if assessment.weaker_kind:
        why.append(reasons.WEAKER_KIND)
    return why


class Pipeline:
    """It holds nothing about any person, and is safe to share between threads."""

    def __init__(self, id: str, kind: TemplateKind, load_comparator: Callable[[str], Comparator]) -> None:
        self.id, self.kind = id, kind
        # Each loads when it is first needed, since a modality may need an extra that is not installed.
        self.comparator = functools.cache(load_comparator)

    def comparator_of(self, sample: Sample) -> Comparator:
        if not isinstance(sample, Sample):
            raise FormatError("not_a_sample", f"Expected a sample from read or loads, not {type(sample).__name__}.")
        return self.comparator(self.kind.modality_of(sample))

    @property
    def common_comparator(self) -> Comparator:
        return self.comparator(self.kind.modalities[-1])

    def check_rates(self, policy: Policy) -> None:
        self.comparator(self.kind.modalities[0]).scoring.check_rates(policy)

    def preprocess(self, sample: Sample) -> Features:
        """Raises `QualityError` if the sample is unusable."""
        return self.comparator_of(sample).modality.preprocess(sample)

    def preprocess_reference(self, sample: Sample) -> Features:
        return self.comparator_of(sample).modality.preprocess_reference(sample)

    def preprocess_probe(self, probe: Probe) -> Features:
        """As `preprocess`, but a modality may also weigh a list of samples as one."""
        if isinstance(probe, list | tuple):
            return self.comparator(self.kind.modalities[0]).modality.combine(probe)
        return self.preprocess(probe)  # type: ignore[arg-type]

    def features_for(self, comparator: Comparator, features: Features) -> Features:
        if self.kind.modality_of(features.sample) == comparator.name:
            return features
        return comparator.modality.preprocess(features.sample)

    def sketch_of(self, features: Features) -> bytes:
        return self.comparator_of(features.sample).modality.replay.sketch_of(features)

    def positions_by_modality(self, samples: Sequence[Sample]) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, sample in enumerate(samples):
            positions.setdefault(self.kind.modality_of(sample), []).append(position)
        return positions

    def _check_kind(self, template: Template) -> None:
        if not isinstance(template, Template):
            raise TemplateError("not_a_template", "Expected a Template. Open stored bytes with Template.from_bytes.")
        if template.kind != self.kind.name:
            bundle = "" if template.kind == "signature" else f'"{template.kind}"'
            raise TemplateError("wrong_kind", f"This is a {template.kind} template. Use Verifier({bundle}) for it.")

    def samples_in(self, template: Template) -> list[Sample]:
        self._check_kind(template)
        return [reference.sample for reference in template.references]

    def references(
        self, template: Template, modality: str, comparator: Comparator, features: Sequence[Features] | None = None
    ) -> References[Features]:
        """The template's references of one modality, as `comparator` sees them. They stay with the template."""
        key = self.id, modality, comparator.name
        if key not in template.workspace:
            positions = self.positions_by_modality(self.samples_in(template))[modality]
            part = replace(template, references=tuple(template.references[position] for position in positions))
            known = None if features is None else [features[position] for position in positions]
            is_native = modality == comparator.name
            template.workspace[key] = References(part, comparator.modality, comparator.matcher, known, is_native)
        references: References[Features] = template.workspace[key]
        return references

    def leading_sample(self, samples: Sequence[Sample]) -> Sample:
        """One of the strongest kind with enough references or, if none has, of the kind with the most."""
        counts = Counter(map(self.kind.strength_of, samples))
        strength = max(counts, key=lambda strength: (strength > 0, min(counts[strength], ENOUGH_REFERENCES), strength))
        return next(sample for sample in samples if self.kind.strength_of(sample) == strength)

    def _destination(self, template: Template, strength: int, probe_modality: str) -> Destination:
        samples = self.samples_in(template)
        strengths = list(map(self.kind.strength_of, samples))
        if strength not in strengths:
            strength = max(strengths)
        modality = self.kind.modality_of(samples[strengths.index(strength)])
        comparator = self.comparator(modality) if modality == probe_modality else self.common_comparator
        # Among its own kinds, a modality says itself which is the weaker.
        weaker_kind = any(
            other > strength
            and strengths.count(other) >= ENOUGH_REFERENCES
            and self.kind.modality_of(sample) != modality
            for sample, other in zip(samples, strengths, strict=True)
        )
        secondary_kind = self.kind.modality_of(self.leading_sample(samples)) != modality
        return comparator, self.references(template, modality, comparator), weaker_kind, secondary_kind

    def route(self, template: Template, probe: Features) -> Route:
        """A probe meets references of its own kind if there are any, and otherwise the strongest."""
        self._check_kind(template)
        traits = self.kind.strength_of(probe.sample), self.kind.modality_of(probe.sample)
        if (key := (self.id, *traits)) not in template.workspace:
            template.workspace[key] = self._destination(template, *traits)
        comparator, references, weaker_kind, secondary_kind = template.workspace[key]
        return Route(comparator, references, self.features_for(comparator, probe), weaker_kind, secondary_kind)

    def assess(self, route: Route, policy: Policy) -> Assessment:
        self.check_rates(policy)
        assessment = route.comparator.assess(route.references, route.probe, policy)
        if route.weaker_kind or assessment.weaker_kind:
            return assessment._replace(weaker_kind=True)
        if route.secondary_kind or assessment.secondary_kind:
            return assessment.stricter_by(_SECONDARY_KIND_MARGIN, reasons.SECONDARY_KIND)
        return assessment

    def conditions_to_name(self, assessment: Assessment) -> set[str]:
        """What a policy must name among its `accept_conditions` before this comparison can be accepted."""
        conditions: set[str] = set()
        if assessment.weaker_kind:
            conditions.add("weaker_kind")
        if assessment.condition in self.kind.accepted_only_if_named:
            conditions.add(assessment.condition)
        return conditions

    def _is_copy(self, route: Route, probe: Features, used: Sequence[bytes]) -> bool:
        if route.comparator.modality.replay.is_copy(route.probe, [*route.references.sketches, *used]):
            return True
        # A sample that another modality compares is still remembered in its own.
        return route.probe is not probe and self.comparator_of(probe.sample).modality.replay.is_copy(probe, used)

    def _may_be_copy(self, route: Route, used: Sequence[bytes]) -> bool:
        return route.comparator.modality.may_be_copy(route.probe, [*route.references.sketches, *used])

    def compare(self, template: Template, probe: Features, policy: Policy, *, may_turn: bool = True) -> Comparison:
        """A probe that does not match as it is may be turned, if that spares it a reject or scores better."""
        route = self.route(template, probe)
        best = Comparison(probe, route, self.assess(route, policy))
        if not may_turn or best.assessment.is_match:
            return best
        for quarters in best.assessment.turns_to_try():
            try:
                turned_probe = self.preprocess(turned(probe.sample, quarters))
                route = self.route(template, turned_probe)
                assessment = self.assess(route, policy)
            except QualityError:  # A sample that was only just usable may not be so once turned.
                continue
            assessment = assessment.stricter_by(_TURN_MARGIN, reasons.TURNED[quarters])
            if assessment.score > best.assessment.score and assessment.decision is not Decision.REJECT:
                best = Comparison(turned_probe, route, assessment)
        return best

    def verify(
        self, template: Template, probe: Features, policy: Policy, seen: Sequence[bytes] = (), *, may_turn: bool = True
    ) -> Verdict:
        compared, route, assessment = self.compare(template, probe, policy, may_turn=may_turn)
        used = [*template.remembered, *seen]
        is_copy = self._is_copy(route, compared, used)
        if not is_copy and self._may_be_copy(route, used):
            assessment = assessment.withheld(reasons.POSSIBLE_COPY)
        result = self.decide(template, assessment, policy, probe.sample.warnings, is_copy=is_copy)
        return Verdict(result, assessment, is_copy, compared)

    def decide(
        self, template: Template, assessment: Assessment, policy: Policy, warnings: Sequence[Reason], *, is_copy: bool
    ) -> Result:
        score, thresholds, next_step = assessment.score, assessment.thresholds, NextStep.DONE
        if not self.conditions_to_name(assessment) <= policy.accept_conditions:
            thresholds = Thresholds(None, thresholds.reject)
        if is_copy:
            # A zigzag could hide a copy, so it is stopped too, but it is far more often an accident.
            decision, why = Decision.REJECT, [reasons.MISMATCH if ZIGZAG in warnings else reasons.REPLAY]
            # A copy matches perfectly. Its score is put below the thresholds, for callers who read only the score.
            score = min(thresholds.reject or 0.0, 0.0) - 1 - abs(score)
        else:
            decision = thresholds.decide(score)
            if decision is Decision.REVIEW:
                second_may_help = assessment.visit_bonus is not None and thresholds.accept is not None
                next_step = NextStep.SIGN_AGAIN if second_may_help else NextStep.MANUAL_REVIEW
            why = _reasons_for(assessment, decision)
        return Result(
            decision=decision,
            score=score,
            reasons=(*why, *warnings),
            condition=assessment.condition,
            channels=assessment.channels,
            references=assessment.references,
            thresholds=thresholds,
            bundle_id=self.id,
            template_revision=template.revision,
            next_step=next_step,
        )

    def template_embeddings(self, template: Template) -> Embeddings:
        embeddings: Embeddings = {}
        for modality in self.positions_by_modality(self.samples_in(template)):
            comparator = self.comparator(modality)
            embeddings |= comparator.modality.template_embeddings(self.references(template, modality, comparator))
        return embeddings
