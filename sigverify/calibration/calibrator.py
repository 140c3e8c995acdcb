"""The calibrator: from the fused scores of held-out writers to likelihood ratios and thresholds."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sigverify.calibration.fusion import LEAST_WRITERS
from sigverify.calibration.logistic import balanced_weights, fit_logistic
from sigverify.calibration.thresholds import (
    CONFIDENCE,
    RATES,
    as_curve,
    extrapolated,
    supported_rates,
    tail_thresholds,
    upper_thresholds,
    visit_scores,
)
from sigverify.calibration.trials import GENUINE, RANDOM, SKILLED, channels_in, distinct_probes
from sigverify.core.arrays import Floats
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.pipeline.schema import Calibration, Curve

WRITERS_TO_ADJUST = 10
"""Errors cluster in a few people, so fewer than these cannot vouch for a rate."""
_PROBES_TO_RESCALE = 30
_PULL_TO_THE_OLD_SCALE = 0.1
_COLUMNS = ["draw", "group", "channels", "amount", "later_sitting", "as_recorded", "fused"]
_MARGINS = ["threshold_offset", "visit_bonus"]
_TRIAL = ["writer", "draw", "probe"]


@dataclass(frozen=True)
class Method:
    impostor: str = SKILLED
    """The label that a false accept rate is about."""
    rescales: bool = True
    """If not, the fused score is taken as the likelihood ratio."""
    confidence: float = CONFIDENCE
    worst_group: Literal["ignored", "holds", "shifts_accept"] = "ignored"
    """A user's devices and people are like one more group, such as a corpus. So either both thresholds hold in every
    `group` of trials, or accept is shifted by what the worst group needs at the default rate."""
    fits_tail: bool = False
    """Whether accept thresholds come from a curve through the impostors' best tenth, and not from their few best."""
    adjusts: bool = False
    """Whether the scores come from a calibrated bundle, whose thresholds stand wherever the data is too little."""


class Line(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0


def labelled(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    return rows[rows["label"] == label]


def can_rescale(rows: pd.DataFrame, method: Method) -> bool:
    classes = labelled(rows, GENUINE), labelled(rows, method.impostor)
    least_probes = _PROBES_TO_RESCALE if method.adjusts else 1
    return all(
        trials["writer"].nunique() >= LEAST_WRITERS and distinct_probes(trials) >= least_probes for trials in classes
    )


class SupportedRates(NamedTuple):
    loosens_from: float | None
    tightens_from: float | None


def evidence_in(rows: pd.DataFrame, method: Method) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials that can vouch for a looser accept threshold, and those that can vouch for a tighter reject."""
    recorded = rows[rows["as_recorded"]]
    return labelled(recorded, method.impostor), labelled(recorded[recorded["later_sitting"]], GENUINE)


def adjustable_rates(rows: pd.DataFrame, method: Method) -> SupportedRates:
    def least_rate(trials: pd.DataFrame) -> float | None:
        rates = supported_rates(distinct_probes(trials))
        return float(rates[0]) if len(rates) and trials["writer"].nunique() >= WRITERS_TO_ADJUST else None

    return SupportedRates(*map(least_rate, evidence_in(rows, method)))


def _fit_line(rows: pd.DataFrame, method: Method) -> Line | None:
    if not can_rescale(rows, method):
        return None
    rows = rows[rows["label"].isin([GENUINE, method.impostor])]
    penalty, prior = 1e-4, None
    if method.adjusts:
        penalty, prior = (
            _PULL_TO_THE_OLD_SCALE / rows.groupby("label", observed=True)["writer"].nunique().min(),
            np.log([10.0]),
        )
    weights = balanced_weights(rows, {GENUINE: 1, method.impostor: 1})
    is_genuine = (rows["label"] == GENUINE).to_numpy()
    (slope,), offset = fit_logistic(-rows[["fused"]].to_numpy(), is_genuine, weights, penalty, prior)
    return Line(slope / math.log(10), offset / math.log(10)) if slope > 0.01 else None


def _lines(rows: pd.DataFrame, method: Method) -> dict[str, Line]:
    """For each set of channels, the line that turns the fused score into a log10 likelihood ratio."""
    by_channels = dict(list(rows.groupby("channels")))
    if not method.rescales:
        return dict.fromkeys(by_channels, Line())
    lines = {channels: line for channels in by_channels if (line := _fit_line(by_channels[channels], method))}
    # The corpora with richer channels may have unusually poor forgers. Time alone, which all have, shows how much
    # easier those writers are, and the richer channels get the same correction.
    for channels in lines.keys() - {"time"} if "time" in lines else ():
        common, timed = lines["time"], by_channels["time"]
        theirs = _fit_line(timed[timed["writer"].isin(by_channels[channels]["writer"].unique())], method) or common
        ratio, (slope, offset) = common.slope / theirs.slope, lines[channels]
        lines[channels] = Line(ratio * slope, ratio * (offset - theirs.offset) + common.offset)
    return dict.fromkeys(by_channels, Line()) | lines if method.adjusts else lines


def _thresholds(rows: pd.DataFrame, sign: int, rates: Floats, method: Method) -> Floats:
    """Upper thresholds of the `score` column, or with a sign of -1 lower ones."""
    groups = [group for _, group in rows.groupby("group")] if method.worst_group == "holds" else [rows]
    empirical = functools.partial(upper_thresholds, confidence=method.confidence)
    estimate = tail_thresholds if method.fits_tail and sign > 0 else empirical
    by_group = [estimate(sign * group["score"].to_numpy(), group["writer"], rates) for group in groups]
    return np.asarray(sign * np.max(by_group, axis=0))


def _rates(rows: pd.DataFrame, method: Method) -> Floats:
    return RATES if method.adjusts else supported_rates(distinct_probes(rows), lowest_too=method.impostor == RANDOM)


def _impostors_at_their_best(rows: pd.DataFrame, method: Method) -> pd.DataFrame:
    """An impostor can choose which channels to send, and may get a second signature."""
    labels = (SKILLED, RANDOM) if method.adjusts else (method.impostor,)
    rows = rows[rows["label"].isin(labels)]
    margins = rows.filter(_MARGINS).mul(rows["slope"] if method.adjusts else 1, axis=0)
    rows = rows.assign(score=rows["score"] - margins["threshold_offset"])
    best = rows.groupby(["label", *_TRIAL], observed=True)["score"].transform("max")
    rows = rows.assign(score=best).drop_duplicates(["label", *_TRIAL])
    if "visit_bonus" not in margins:
        return rows
    in_turn = rows.groupby(["label", "writer", "draw"], observed=True)["score"]
    return rows.assign(score=visit_scores(in_turn, margins["visit_bonus"][rows.index]))


def _accept_curve(rows: pd.DataFrame, method: Method) -> Curve | None:
    impostors = _impostors_at_their_best(rows, method)
    if impostors.empty or not len(rates := _rates(impostors, method)):
        return None
    thresholds = np.max(
        [_thresholds(trials, 1, rates, method) for _, trials in impostors.groupby("label", observed=True)], axis=0
    )
    if method.worst_group == "shifts_accept":
        share = 1 - DEFAULT_POLICY.false_accept_rate
        excess = impostors.groupby("group")["score"].quantile(share).max() - impostors["score"].quantile(share)
        thresholds += max(excess, 0)
    curve = as_curve(rates, thresholds)
    return extrapolated(curve) if method.impostor == RANDOM and not method.adjusts else curve


def _reject_curve(rows: pd.DataFrame, method: Method) -> Curve | None:
    """Each genuine sample counts as it was recorded, with the richest channels among `rows`."""
    genuine = labelled(rows, GENUINE).sort_values(["as_recorded", "channels"]).drop_duplicates(_TRIAL, keep="last")
    if genuine.empty or not len(rates := _rates(genuine, method)):
        return None
    thresholds = _thresholds(genuine, -1, rates, method)
    # Samples from the references' own sitting are closer than any that a user will meet.
    if len(later := genuine[genuine["later_sitting"] & genuine["as_recorded"]]):
        thresholds = np.minimum(thresholds, _thresholds(later, -1, rates, method))
    return as_curve(rates, thresholds)


def _calibrations(rows: pd.DataFrame, setting: str, amount: float, method: Method) -> Iterator[Calibration]:
    if not (lines := _lines(rows, method)):
        return
    rows = rows.join(pd.DataFrame(lines.values(), list(lines)), on="channels", how="inner")
    rows = rows.assign(score=rows["slope"] * rows["fused"] + rows["offset"])
    accept, reject = _accept_curve(rows, method), None if method.adjusts else _reject_curve(rows, method)
    for channels, line in sorted(lines.items()):
        if method.adjusts:  # Each set of channels stands on its own data.
            with_channels = rows[rows["channels"] == channels]
            reject, supported = _reject_curve(with_channels, method), adjustable_rates(with_channels, method)
        elif accept and reject and accept[0][0] <= DEFAULT_POLICY.false_accept_rate:
            supported = SupportedRates(accept[0][0], reject[0][0])
        else:
            return
        yield Calibration(
            setting=setting,
            channels=channels_in(channels),
            amount=amount,
            slope=round(line.slope, 6),
            offset=round(line.offset, 6),
            accept=accept,
            reject=reject,
            **supported._asdict(),
        )


def fit_calibration(rows: pd.DataFrame, method: Method) -> list[Calibration]:
    """A calibration for each case that has the data for one. `rows` are a trial table's, with a column `fused`."""
    rows = rows.dropna(subset="fused")
    # Rows are picked and counted many times, which is much quicker with fewer columns of text.
    numbered = {name: pd.factorize(rows[name], sort=True)[0] for name in ("writer", "probe")}
    slim = rows.filter([*_COLUMNS, *_MARGINS]).assign(**numbered, label=rows["label"].astype("category"))
    groups = slim.groupby([rows["setting"], "amount"])
    calibrations: list[Calibration] = []
    with threadpool_limits(1):  # On matrices this small, more threads only wait for each other.
        for (setting, amount), group in groups:
            calibrations += _calibrations(group, setting, amount, method)
    return calibrations
