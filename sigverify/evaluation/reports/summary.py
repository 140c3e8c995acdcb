"""Verification figures from trials. Every rate is in percent, and every interval is 95%, by resampling writers."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from sigverify import metrics
from sigverify.core.arrays import Floats
from sigverify.evaluation.trials import AFTER_VISIT, DECISIONS, LABELS, Trials, grouped

FALSE_ACCEPT_PERCENTS = (1, 0.1)
_WORST_WRITERS = 3

Interval = tuple[float, float]
Outcomes = dict[str, dict[str, float]]
"""By label, the share of each decision."""


class Figure(BaseModel):
    value: float
    interval: Interval


class ErrorRate(BaseModel):
    eer: float
    """With one threshold for all writers."""
    interval: Interval
    per_writer_eer: float | None
    """None if no writer has both kinds of probe, as can happen in a trial list."""
    per_writer_interval: Interval | None
    false_rejects_at: dict[str, Figure | None]
    """By the percentage of false accepts. None where the forgeries are too few to show so low a rate."""
    auc: Figure
    worst_writers: dict[str, float]
    plain_dtw_eer: float | None = None


class Summary(BaseModel):
    writers: int
    trials: dict[str, int]
    skilled: ErrorRate | None
    random: ErrorRate | None
    cllr: Figure | None
    """In bits, against skilled forgeries, over the probes that got a score."""
    least_cllr: float | None
    outcomes: Outcomes
    outcome_intervals: dict[str, dict[str, Interval]]
    visits_accepted: dict[str, Figure]
    """By label, with a second signature after a near miss. It is empty if the bundle asks for none."""
    refused_enrolments: float
    """Failures to enrol."""
    refused_probes: int
    failures_to_acquire: float
    """The share of genuine probes that were refused as unusable."""


def percent(share: float) -> float:
    return round(100 * float(share), 2) + 0.0


def figure(resampled: Floats, scale: float = 100, digits: int = 2) -> Figure:
    """`resampled` holds the value on all writers, then its value on each resampling of them."""
    values = resampled[0], *np.nanquantile(resampled, [0.025, 0.975])
    value, low, high = (round(scale * float(value), digits) + 0.0 for value in values)
    return Figure(value=value, interval=(low, high))


def scores_of(trials: Trials, label: str) -> Floats:
    return np.asarray(trials.score.to_numpy()[trials.label.array == label])


def has(trials: Trials, label: str) -> bool:
    """Whether there are both genuine trials and impostor trials with this label."""
    return {"genuine", label} <= set(trials.label.unique())


def eer_of(trials: Trials, label: str) -> float | None:
    if not has(trials, label):
        return None
    return percent(metrics.eer(genuine=scores_of(trials, "genuine"), impostor=scores_of(trials, label)))


def outcome_shares(trials: Trials) -> Outcomes:
    shares = {}
    for label in LABELS:
        counts = trials.decision.array[trials.label.array == label].value_counts()
        if total := counts.sum():
            shares[label] = {decision: percent(counts[decision] / total) for decision in DECISIONS.categories}
    return shares


class Resampling:
    """A bootstrap over writers. One seed gives one resampling, so systems are compared on the same writers."""

    def __init__(self, trials: Trials, seed: int) -> None:
        # In identification, a trial belongs to the writer of its probe.
        writers = trials.groupby(["corpus", "author" if "author" in trials else "writer"], observed=True)
        self._owners = writers.ngroup()
        self._counts = np.vstack([np.ones(writers.ngroups), metrics.writer_counts(writers.ngroups, seed)])

    def weighted(self, trials: Trials, label: str) -> dict[str, Any]:
        """The arguments for the weighted functions of `metrics`."""
        genuine, impostor = (trials.score[trials.label == side] for side in ("genuine", label))
        owners = np.concatenate([self._owners[genuine.index], self._owners[impostor.index]])
        return {
            "genuine": genuine.to_numpy(),
            "impostor": impostor.to_numpy(),
            "owners": owners,
            "counts": self._counts,
        }

    def eers(self, trials: Trials) -> Floats | None:
        return metrics.weighted_eers(**self.weighted(trials, "skilled")) if has(trials, "skilled") else None

    def cllrs(self, trials: Trials) -> Floats | None:
        scored = scored_only(trials)
        return metrics.weighted_cllrs(**self.weighted(scored, "skilled")) if has(scored, "skilled") else None

    def means(self, values: pd.Series) -> Floats:
        """`values` is indexed as the trials that it describes."""
        return metrics.weighted_means(values.to_numpy(), self._owners[values.index].to_numpy(), self._counts)


def scored_only(trials: Trials) -> Trials:
    """The labels and scores of the probes that were not refused."""
    return trials.loc[trials.score > -math.inf, ["label", "score"]]


def _error_rate(trials: Trials, label: str, resampling: Resampling) -> ErrorRate | None:
    if not has(trials, label):
        return None
    trials = trials[["corpus", "writer", "file", "label", "score"]]
    eers_by_name = {}
    eers_by_trial = {}
    for (corpus, writer), writer_trials in grouped(trials, ["corpus", "writer"]):
        if (eer := eer_of(writer_trials, label)) is not None:
            eers_by_name[f"{corpus}/{writer}"] = eer
            eers_by_trial[writer_trials.label.eq("genuine").idxmax()] = eer
    per_writer = figure(resampling.means(pd.Series(eers_by_trial)), 1) if eers_by_trial else None
    parts = [
        [curve.eer(), curve.auc(), *(curve.false_reject_at(rate / 100) for rate in FALSE_ACCEPT_PERCENTS)]
        for curve in metrics.curves(**resampling.weighted(trials, label))
    ]
    eers, aucs, *false_rejects = np.hstack(parts)
    # Further draws of references meet the same forgeries again, so only distinct ones count.
    distinct = grouped(trials[trials.label == label], ["corpus", "writer", "file"]).ngroups
    return ErrorRate(
        eer=figure(eers).value,
        interval=figure(eers).interval,
        per_writer_eer=per_writer.value if per_writer else None,
        per_writer_interval=per_writer.interval if per_writer else None,
        false_rejects_at={
            str(rate): figure(resampled) if distinct * rate / 100 >= metrics.ERRORS_NEEDED else None
            for rate, resampled in zip(FALSE_ACCEPT_PERCENTS, false_rejects, strict=True)
        },
        auc=figure(aucs, 1, 4),
        worst_writers={name: eer for name, eer in Counter(eers_by_name).most_common(_WORST_WRITERS) if eer > 0},
    )


def _visits_accepted(trials: Trials, resampling: Resampling) -> dict[str, Figure]:
    if AFTER_VISIT not in trials:
        return {}
    by_label = grouped(trials, "label")[AFTER_VISIT]
    return {label: figure(resampling.means(decisions == "accept")) for label, decisions in by_label}


def summarise(trials: Trials, seed: int = 0) -> Summary:
    resampling = Resampling(trials, seed)
    cllrs = resampling.cllrs(trials)
    scored = scored_only(trials)
    sides = {"genuine": scores_of(scored, "genuine"), "impostor": scores_of(scored, "skilled")}
    genuine = scores_of(trials, "genuine")
    # In identification one probe meets many templates, and is refused only if it has no score at all.
    probes = grouped(trials, ["corpus", "task", "author", "file"]).score.max() if "task" in trials else trials.score
    return Summary(
        writers=grouped(trials, ["corpus", "writer"]).ngroups,
        trials={label: count for label in LABELS if (count := len(scores_of(trials, label)))},
        skilled=_error_rate(trials, "skilled", resampling),
        random=_error_rate(trials, "random", resampling),
        cllr=None if cllrs is None else figure(cllrs, 1, 3),
        least_cllr=None if cllrs is None else round(metrics.least_cllr(**sides), 3),
        outcomes=outcome_shares(trials),
        outcome_intervals={
            label: {name: figure(resampling.means(decisions == name)).interval for name in DECISIONS.categories}
            for label, decisions in grouped(trials, "label").decision
        },
        visits_accepted=_visits_accepted(trials, resampling),
        refused_enrolments=percent(1 - grouped(trials, ["corpus", "writer", "draw"]).enrolled.last().mean()),
        refused_probes=np.isinf(probes).sum(),
        failures_to_acquire=percent(np.isinf(genuine).sum() / max(len(genuine), 1)),
    )
