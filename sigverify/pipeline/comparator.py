"""One modality with its matchers and tables: from references and a probe to a score, thresholds and reasons."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sigverify.core.differences import Differences
from sigverify.core.errors import ModelError
from sigverify.core.policy import Policy
from sigverify.core.result import Condition, Decision, Reason, Thresholds
from sigverify.pipeline import reasons
from sigverify.pipeline.combined import Combined
from sigverify.pipeline.modality import Features, Match, Modality, Pairing
from sigverify.pipeline.references import References
from sigverify.pipeline.schema import Curve
from sigverify.pipeline.scoring import Scorer, Scoring

_NOTABLE_OFFSET = 0.3


class Assessment(NamedTuple):
    """A comparison, before the policy's conditions and the replay check are applied."""

    score: float
    thresholds: Thresholds
    gain: float
    visit_bonus: float | None
    """None if no second signature may follow."""
    condition: Condition
    channels: tuple[str, ...]
    references: int
    weaker_kind: bool
    secondary_kind: bool
    circumstances: list[Reason]
    explain: Callable[[], Sequence[Reason]]
    differences: Callable[[], Differences]
    random_impostors: Callable[[], Curve]
    turns_to_try: Callable[[], Sequence[int]]
    accept_if_named: float | None = None
    """The accept threshold that would apply if the policy named the condition."""

    @property
    def decision(self) -> Decision:
        return self.thresholds.decide(self.score)

    @property
    def is_match(self) -> bool:
        """Whether it is close enough to accept, even if the policy does not accept such a comparison."""
        accept = self.accept_if_named if self.thresholds.accept is None else self.thresholds.accept
        return accept is not None and self.score >= accept

    def withheld(self, why: Reason) -> "Assessment":
        """It gets review at best."""
        thresholds = Thresholds(None, self.thresholds.reject)
        return self._replace(thresholds=thresholds, accept_if_named=None, circumstances=[why, *self.circumstances])

    def stricter_by(self, margin: float, why: Reason) -> "Assessment":
        accept, if_named = (
            None if threshold is None else threshold + self.gain * margin
            for threshold in (self.thresholds.accept, self.accept_if_named)
        )
        return self._replace(
            thresholds=Thresholds(accept, self.thresholds.reject),
            accept_if_named=if_named,
            circumstances=[why, *self.circumstances],
        )


def _thresholds(scorer: Scorer, offset: float) -> Thresholds:
    reject = None if scorer.reject is None else float(scorer.reject)
    accept = None if scorer.accept is None else float(scorer.accept + scorer.gain * offset)
    if offset < 0 and accept is not None and reject is not None:
        accept = max(accept, reject)
    return Thresholds(accept, reject)


class Comparator(NamedTuple):
    name: str
    """The modality's."""
    modality: Modality[Features]
    matcher: Combined[Features]
    scoring: Scoring

    def match(self, references: References[Features], probe: Features) -> Match[Features]:
        pairing = self.modality.pair(references, probe)
        return Match(pairing, *self.matcher.compare(pairing.references.states, pairing.probe))

    def assess(self, references: References[Features], probe: Features, policy: Policy) -> Assessment:
        """A probe's device is the client's own claim, so making the claim must never give a better outcome."""
        match = self.match(references, probe)
        claimed = self._assessment(references, match, policy)
        if match.pairing.unclaimed is None:
            return claimed
        unclaimed = self._assessment(references, self.match(references, match.pairing.unclaimed), policy)
        if not unclaimed.decision.is_worse_than(claimed.decision) and (unclaimed.is_match or not claimed.is_match):
            return claimed
        accept = None if claimed.thresholds.accept is None else unclaimed.thresholds.accept
        return unclaimed._replace(
            thresholds=Thresholds(accept, unclaimed.thresholds.reject),
            accept_if_named=None if claimed.accept_if_named is None else unclaimed.thresholds.accept,
            condition=claimed.condition,
            weaker_kind=claimed.weaker_kind,
            secondary_kind=claimed.secondary_kind or unclaimed.secondary_kind,
            circumstances=[reason for reason in claimed.circumstances if reason != match.pairing.withheld],
        )

    def _thresholds(self, match: Match[Features], scorer: Scorer, score: float, policy: Policy) -> Thresholds:
        pairing, offset = match.pairing, match.pairing.references.consistency.threshold_offset
        thresholds = _thresholds(scorer, offset)
        accept, reject = thresholds.accept if pairing.may_accept else None, thresholds.reject
        if pairing.no_looser_than is None:
            return Thresholds(accept, reject)
        other_scorer = self.scoring.scorer(pairing.no_looser_than, policy)
        other_score, other = other_scorer.score(match.distances), _thresholds(other_scorer, offset)

        def on_this_scale(threshold: float) -> float:
            return float(score + (threshold - other_score) * scorer.slope / other_scorer.slope)

        if accept is not None:
            accept = None if other.accept is None else max(accept, on_this_scale(other.accept))
        if other.reject is not None:
            reject = max(-math.inf if reject is None else reject, on_this_scale(other.reject))
        return Thresholds(accept, reject)

    def _circumstances(self, match: Match[Features], scorer: Scorer, policy: Policy) -> list[Reason]:
        pairing: Pairing[Features] = match.pairing
        circumstances = list(self.modality.caveats)
        if pairing.condition in reasons.OF_CONDITION:
            circumstances.append(reasons.OF_CONDITION[pairing.condition])
        if scorer.simulated:
            circumstances.append(reasons.SIMULATED)
        if scorer.accept is None:
            circumstances.append(reasons.NOT_CALIBRATED)
        if pairing.withheld is not None:
            circumstances.append(pairing.withheld)
        circumstances += self.modality.circumstances(match, scorer, policy)
        consistency = pairing.references.consistency
        if consistency.is_weak or consistency.threshold_offset > _NOTABLE_OFFSET:
            circumstances.append(reasons.WEAK_TEMPLATE)
        return circumstances

    def _assessment(self, references: References[Features], match: Match[Features], policy: Policy) -> Assessment:
        pairing = match.pairing
        scorer = self.scoring.scorer(pairing.case, policy)
        score = float(scorer.score(match.distances))
        if not math.isfinite(score):
            raise ModelError("not_finite", "The matcher gave no finite score for this sample.")
        visit_bonus, accept_if_named = self.scoring.model.visit_bonus, None
        if scorer.accept is None and pairing.condition is Condition.DEVICE_MISMATCH:
            naming = policy.model_copy(update={"accept_conditions": frozenset({Condition.DEVICE_MISMATCH})})
            accept_if_named = self._thresholds(match, self.scoring.scorer(pairing.case, naming), score, naming).accept
        return Assessment(
            score=score,
            thresholds=self._thresholds(match, scorer, score, policy),
            gain=scorer.gain,
            visit_bonus=None if visit_bonus is None else scorer.gain * visit_bonus,
            condition=pairing.condition,
            channels=pairing.case.channels,
            references=len(pairing.references.ids),
            weaker_kind=pairing.weaker_kind,
            secondary_kind=pairing.secondary_kind,
            circumstances=self._circumstances(match, scorer, policy),
            explain=lambda: self.modality.explain(match),
            differences=lambda: self.modality.differences(match),
            random_impostors=scorer.random_impostors,
            turns_to_try=lambda: self.modality.turns_to_try(references, match),
            accept_if_named=accept_if_named,
        )
