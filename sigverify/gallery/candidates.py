"""One person found in a gallery, with a decision that allows for how many were searched."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

from sigverify.core.result import Decision, NextStep, Reason, Result, Thresholds, refuse_truth_value
from sigverify.pipeline import reasons
from sigverify.pipeline.comparator import Assessment
from sigverify.pipeline.schema import BEYOND_THE_DATA, Curve
from sigverify.pipeline.scoring import threshold_at

_TOO_MANY = Reason("gallery_too_large", "No error rates are known for a search among so many, so a person must decide.")
_BY_CHANCE = Reason("not_singled_out", "Among so many, someone could match this well by chance.")


@dataclass(frozen=True)
class Candidate:
    id: str
    score: float
    """How well it matches. Unlike in `result`, a copy of a reference keeps its high score, and is still rejected."""
    result: Result

    def __bool__(self) -> NoReturn:
        refuse_truth_value(self, 'candidate.decision == "accept"')

    @property
    def decision(self) -> Decision:
        return self.result.decision

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return self.result.reasons

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id} | self.result.to_dict() | {"score": self.score}


def threshold_among(random_impostors: Curve, rate: float, count: int) -> tuple[float, bool]:
    """The threshold for this false accept rate over `count` templates, and whether the data supports it."""
    return threshold_at(random_impostors, rate / count), rate / count >= random_impostors[0][0] * (1 - 1e-9)


def candidate_of(id: str, result: Result, assessment: Assessment, rate: float, count: int) -> tuple[Candidate, bool]:
    """The candidate, and whether it matches better than another person would by chance."""
    if result.next_step is NextStep.SIGN_AGAIN:  # A search takes one signature.
        result = replace(result, next_step=NextStep.MANUAL_REVIEW)
    score, accept = assessment.score, assessment.thresholds.accept
    if accept is None:
        return Candidate(id, score, result), False
    # Other people score no better than skilled forgers, whose rate falls at least tenfold for each unit of score.
    bound = [(rate / BEYOND_THE_DATA, accept + assessment.gain), (rate, accept)]
    threshold, is_supported = threshold_among(assessment.random_impostors() or bound, rate, count)
    threshold = max(threshold, accept) if count > 1 else accept
    if result.thresholds.accept is not None:
        result = replace(result, thresholds=Thresholds(threshold if is_supported else None, result.thresholds.reject))
    if result.decision is Decision.ACCEPT and not (is_supported and score >= threshold):
        why = (reasons.MATCH, _TOO_MANY) if score >= threshold else (reasons.UNCERTAIN, _BY_CHANCE)
        result = replace(
            result, decision=Decision.REVIEW, next_step=NextStep.MANUAL_REVIEW, reasons=(*why, *result.reasons[1:])
        )
    return Candidate(id, score, result), score >= threshold
