"""From trials to figures. Every rate is in percent, and every interval is 95%, by resampling writers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from sigverify.core.arrays import Floats
from sigverify.core.result import Decision
from sigverify.evaluation.runs import LABELS, Trial
from sigverify.fitting.metrics import eer, weighted_eers, writer_counts

SEED = 0
_WORST_WRITERS = 3


class ErrorRate(BaseModel):
    eer: float
    """With one threshold for all writers."""
    interval: tuple[float, float]
    per_writer_eer: float
    worst_writers: dict[str, float]
    plain_dtw_eer: float | None


class Summary(BaseModel):
    writers: int
    trials: dict[str, int]
    skilled: ErrorRate | None
    random: ErrorRate | None
    outcomes: dict[str, dict[str, float]]
    refused_enrolments: float
    refused_probes: int


class Gain(BaseModel):
    """Plain DTW's skilled EER less ours, in points: the mean over corpora, with the same writers drawn for both."""

    points: float
    interval: tuple[float, float]


def _percent(share: float) -> float:
    return round(100 * float(share), 2)


def _interval(shares: Floats) -> tuple[float, float]:
    low, high = np.nanquantile(shares, [0.025, 0.975])
    return _percent(low), _percent(high)


def _grouped(trials: Iterable[Trial], *fields: str) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups["/".join(getattr(trial, field) for field in fields)].append(trial)
    return groups


def _has(trials: Sequence[Trial], label: str) -> bool:
    return {"genuine", label} <= {trial.label for trial in trials}


def _scores(trials: Sequence[Trial], label: str, field: str = "score") -> Floats:
    return np.array([getattr(trial, field) for trial in trials if trial.label == label])


def resampled_eers(trials: Sequence[Trial], label: str, field: str = "score", seed: int = SEED) -> Floats:
    """The EER against `label` on all writers, then on each resampling of them. One seed gives one resampling."""
    index = {key: i for i, key in enumerate(sorted({(trial.corpus, trial.writer) for trial in trials}))}
    owners = [
        index[trial.corpus, trial.writer] for side in ("genuine", label) for trial in trials if trial.label == side
    ]
    return weighted_eers(
        genuine=_scores(trials, "genuine", field),
        impostor=_scores(trials, label, field),
        owners=np.array(owners),
        counts=np.vstack([np.ones(len(index)), writer_counts(len(index), seed)]),
    )


def eer_of(trials: Sequence[Trial], label: str, field: str = "score") -> float:
    return _percent(eer(genuine=_scores(trials, "genuine", field), impostor=_scores(trials, label, field)))


def _error_rate(trials: Sequence[Trial], label: str) -> ErrorRate | None:
    own = {
        name: eer_of(some, label) for name, some in _grouped(trials, "corpus", "writer").items() if _has(some, label)
    }
    if not own:
        return None
    rates = resampled_eers(trials, label)
    return ErrorRate(
        eer=_percent(rates[0]),
        interval=_interval(rates[1:]),
        per_writer_eer=round(float(np.mean(list(own.values()))), 2),
        worst_writers={name: rate for name, rate in Counter(own).most_common(_WORST_WRITERS) if rate > 0},
        plain_dtw_eer=None if trials[0].baseline is None else eer_of(trials, label, "baseline"),
    )


def outcome_shares(trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    by_label = _grouped(trials, "label")
    return {
        label: {
            each.value: _percent(np.mean([trial.decision is each for trial in by_label[label]]).item())
            for each in Decision
        }
        for label in LABELS
        if label in by_label
    }


def summarise(trials: Sequence[Trial]) -> Summary:
    enrolments = {(trial.corpus, trial.writer, trial.draw): trial.enrolled for trial in trials}
    return Summary(
        writers=len(_grouped(trials, "corpus", "writer")),
        trials=dict(Counter(trial.label for trial in trials)),
        skilled=_error_rate(trials, "skilled"),
        random=_error_rate(trials, "random"),
        outcomes=outcome_shares(trials),
        refused_enrolments=_percent(1 - sum(enrolments.values()) / len(enrolments)),
        refused_probes=sum(trial.score == -math.inf for trial in trials),
    )


def by_corpus(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    return dict(_grouped(trials, "corpus"))


def gain_over_baseline(trials: Sequence[Trial]) -> Gain | None:
    forged = [some for some in by_corpus(trials).values() if _has(some, "skilled") and some[0].baseline is not None]
    if not forged:
        return None
    gains = np.mean(
        [
            resampled_eers(some, "skilled", "baseline", SEED + i) - resampled_eers(some, "skilled", "score", SEED + i)
            for i, some in enumerate(forged)
        ],
        axis=0,
    )
    return Gain(points=_percent(gains[0]), interval=_interval(gains[1:]))
