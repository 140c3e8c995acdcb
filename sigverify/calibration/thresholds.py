"""Thresholds that keep an error rate, for new writers as well as for those measured."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.typing import SeriesGroupBy

from sigverify.core.arrays import Floats
from sigverify.metrics import ERRORS_NEEDED, writer_counts
from sigverify.pipeline.schema import BEYOND_THE_DATA, Curve
from sigverify.pipeline.scoring import threshold_at

CONFIDENCE = 0.75
RATES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2])
_LOW_RATES = np.concatenate([RATES[:6] / 1000, RATES[3:6] / 100, RATES])
_TAIL_SHARE = 0.1
_RESAMPLINGS, _RANKS = 400, 3000


def upper_thresholds(scores: Floats, owners: ArrayLike, rates: Floats, confidence: float = CONFIDENCE) -> Floats:
    """For each rate, a threshold that no more than that share of the scores reaches, with each writer counting alike.

    Errors cluster in a few writers, so it is the threshold that holds in `confidence` of their resamplings.
    """
    order = np.argsort(-scores)
    owner = pd.factorize(np.asarray(owners), sort=True)[0][order]
    sizes = np.bincount(owner)
    # Past the highest few hundred scores only some can be thresholds, which keeps this quick for a million.
    ranks = np.unique(np.rint(np.geomspace(1, len(scores), _RANKS)).astype(int))
    counts = np.zeros((len(sizes), len(ranks)))
    np.add.at(counts, (owner, np.searchsorted(ranks, np.arange(1, len(scores) + 1))), 1)
    shares = (writer_counts(len(sizes), 0, _RESAMPLINGS) / sizes) @ counts.cumsum(axis=1) / len(sizes)
    allowed = np.append(0, ranks)[[np.searchsorted(row, rates + 1e-12, side="right") for row in shares]]
    return np.asarray(np.quantile(scores[order[allowed.clip(max=len(scores) - 1)]], confidence, axis=0) + 1e-6)


def tail_thresholds(scores: Floats, owners: ArrayLike, rates: Floats) -> Floats:
    """As `upper_thresholds`, but from an exponential curve through the highest tenth of the scores.

    The highest hundredth belongs to two or three writers, so a threshold that is read off it says little about others.
    """
    owner = pd.factorize(np.asarray(owners))[0]
    weights = 1 / np.bincount(owner)[owner]
    shares = np.maximum(rates, _TAIL_SHARE)
    starts = np.quantile(scores, 1 - np.append(shares, _TAIL_SHARE), weights=weights, method="inverted_cdf")
    mean_excess = np.average(np.maximum(scores - starts[-1], 0), weights=weights) / _TAIL_SHARE
    return np.asarray(starts[:-1] + mean_excess * np.log(shares / rates) + 1e-6)


def visit_scores(in_turn: SeriesGroupBy, bonus: float | pd.Series) -> pd.Series:
    """For each probe, the highest accept threshold that a visit would pass if it began with that probe.

    `in_turn` groups one forged writer's scores in the order of writing. A probe's neighbour is its second signature,
    since it is usually by the same forger.
    """
    first = in_turn.shift(0)
    second = in_turn.shift(-1).fillna(in_turn.shift(1)).fillna(first)
    return first.clip(lower=(first + second) / 2 + bonus)


def supported_rates(probes: int, *, lowest_too: bool = False) -> Floats:
    """The usual rates that so many distinct probes can tell from zero. `lowest_too` goes as low as they allow."""
    least = ERRORS_NEEDED / max(probes, 1)
    if lowest_too and least < RATES[-1]:
        return np.append(float(f"{least:.3g}"), _LOW_RATES[1.01 * least < _LOW_RATES].round(6))
    return np.asarray(RATES[RATES * probes >= ERRORS_NEEDED])


def as_curve(rates: Floats, thresholds: Floats) -> Curve:
    return list(zip(rates.tolist(), thresholds.round(6).tolist(), strict=True))


def extrapolated(curve: Curve) -> Curve:
    """A curve for random impostors with one step beyond the data, which a search among many people needs.

    Where scores are likelihood ratios, false matches fall at least tenfold for each unit of score. If the data shows
    them falling more slowly, that is believed.
    """
    least_rate, highest = curve[0]
    rise = max(highest - threshold_at(curve, least_rate * BEYOND_THE_DATA), math.log10(BEYOND_THE_DATA))
    return [(float(f"{least_rate / BEYOND_THE_DATA:.3g}"), round(highest + rise, 6)), *curve]


def random_impostor_curve(scores: Floats, owners: ArrayLike, probes: int) -> Curve:
    rates = supported_rates(probes, lowest_too=True)
    return extrapolated(as_curve(rates, upper_thresholds(scores, owners, rates)))
