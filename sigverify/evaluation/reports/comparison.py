"""Another system beside the one under test, on the same trials and the same resamplings of the writers."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from sigverify.core.arrays import Floats
from sigverify.evaluation.reports.summary import Figure, Resampling, eer_of, figure, grouped, has, outcome_shares
from sigverify.evaluation.trials import Trial


class Gain(BaseModel):
    """The other system's skilled EER less that of the one under test, in points."""

    points: float
    interval: tuple[float, float]


class Beside(BaseModel):
    """The other system's figures on one corpus."""

    skilled_eer: Figure | None
    random_eer: float | None
    gain: Gain | None
    cllr: Figure | None
    cllr_gain: Figure | None
    outcomes: dict[str, dict[str, float]]


class Comparison(BaseModel):
    gain: Gain | None
    """The mean over the corpora that have skilled forgeries."""
    corpora: dict[str, Beside]


def _gain(found: Figure) -> Gain:
    return Gain(points=found.value, interval=found.interval)


def compared(trials: Sequence[Trial], system: int, *, calibrated: bool, seed: int = 0) -> Comparison:
    corpora, gains = {}, list[Floats]()
    for name, own in grouped(trials, "corpus").items():
        resampling = Resampling(own, seed + len(gains))
        theirs = resampling.eers("skilled", system) if has(own, "skilled") else None
        if theirs is not None:
            gains.append(theirs - resampling.eers("skilled"))
        cllrs, our_cllrs = (resampling.cllrs(each) if calibrated else None for each in (system, 0))
        corpora[name] = Beside(
            skilled_eer=None if theirs is None else figure(theirs),
            random_eer=eer_of(own, "random", system) if has(own, "random") else None,
            gain=None if theirs is None else _gain(figure(gains[-1])),
            cllr=None if cllrs is None else figure(cllrs, 1, 3),
            cllr_gain=None if cllrs is None or our_cllrs is None else figure(cllrs - our_cllrs, 1, 3),
            outcomes=outcome_shares(own, system),
        )
    return Comparison(gain=_gain(figure(np.mean(gains, axis=0))) if gains else None, corpora=corpora)
