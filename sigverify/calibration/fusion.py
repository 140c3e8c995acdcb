"""Fitting the weights that fuse the matchers' distances into one score."""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sigverify.calibration.logistic import balanced_weights, fit_logistic
from sigverify.calibration.trials import GENUINE, SKILLED, TrialTable
from sigverify.core.arrays import Floats
from sigverify.pipeline.schema import Fusion

LEAST_WRITERS = 4
_INNER_FOLDS = 4
_PULL_TO_POORER = 10
Key = tuple[str, str, float]
"""A setting, its channels and an amount."""


@dataclass(frozen=True)
class FusionMethod:
    shares: Mapping[str, float]
    """How much each label counts."""
    penalty: float
    impostor: str = SKILLED
    """The label that enough writers must have."""
    balanced_by: Sequence[str] = ("writer",)
    fitted_on: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a setting with too few trials of its own, the settings whose trials give its weights."""
    blended_with: Mapping[str, str] = field(default_factory=dict)
    """For a setting whose trials all come from one device, a setting whose weights are averaged with its own."""
    shared_from: float = math.inf
    """From this amount on, one set of weights serves."""
    free: Collection[str] = ()
    """The distances whose weight may be negative."""
    penalties: Mapping[str, float] = field(default_factory=dict)
    """For a distance that has a penalty of its own."""


def fit_fusions(trials: TrialTable, method: FusionMethod) -> dict[Key, Fusion]:
    """A fusion for each case that enough writers have, in units of log10 odds."""
    rows = trials.rows
    pools = rows.groupby(["setting", "channels", rows["amount"].clip(upper=method.shared_from)]).indices
    free = np.array([name in method.free for name in trials.distance_names])
    penalties = np.array([method.penalties.get(name, method.penalty) for name in trials.distance_names])

    @functools.cache
    def fitted(settings: tuple[str, ...], channels: str, amount: float) -> tuple[Floats, float] | None:
        positions = [pools[setting, channels, amount] for setting in settings if (setting, channels, amount) in pools]
        pool = rows.iloc[np.concatenate(positions) if positions else []]
        labels = pool["label"]
        if pool["writer"][labels == method.impostor].nunique() < LEAST_WRITERS or not (labels == GENUINE).any():
            return None
        weights = balanced_weights(pool, method.shares, method.balanced_by)
        data = trials.distances_of(pool).astype(np.float64), (labels == GENUINE).to_numpy(), weights
        # Fewer writers have the richer channels, so those weights are kept close to the ones for one channel less.
        if "+" in channels and (poorer := fitted(settings, channels.rpartition("+")[0], amount)):
            return fit_logistic(*data, _PULL_TO_POORER * penalties, poorer[0], free)
        return fit_logistic(*data, penalties, None, free)

    fusions = {}
    for setting, channels, amount in rows.groupby(["setting", "channels", "amount"]).indices:
        fit = fitted(method.fitted_on.get(setting, (setting,)), channels, min(amount, method.shared_from))
        if fit and setting in method.blended_with:
            other = fitted((method.blended_with[setting],), channels, min(amount, method.shared_from)) or fit
            fit = (fit[0] + other[0]) / 2, (fit[1] + other[1]) / 2
        if fit is not None and fit[0].any():
            weights, bias = (fit[0] / math.log(10)).round(6).tolist(), round(fit[1] / math.log(10), 6)
            fusions[setting, channels, amount] = Fusion(weights=weights, bias=bias)
    return fusions


def fused_scores(trials: TrialTable, fusions: Mapping[Key, Fusion]) -> pd.Series:
    """NaN for a trial that has no fusion."""
    scores = pd.Series(np.nan, trials.rows.index)
    for key, rows in trials.rows.groupby(["setting", "channels", "amount"]):
        if fusion := fusions.get(key):
            scores[rows.index] = fusion.bias - trials.distances_of(rows) @ np.array(fusion.weights)
    return scores


def held_out_scores(trials: TrialTable, method: FusionMethod) -> pd.Series:
    """Each writer's scores by weights that were fitted on others. Their own would be too good to set thresholds by."""
    folds, scores = pd.factorize(trials.rows["writer"], sort=True)[0] % _INNER_FOLDS, []
    for fold in range(_INNER_FOLDS):
        fusions = fit_fusions(trials.with_rows(trials.rows[folds != fold]), method)
        scores.append(fused_scores(trials.with_rows(trials.rows[folds == fold]), fusions))
    return pd.concat(scores)
