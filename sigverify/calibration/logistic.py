"""Logistic regression whose weights, unless they are set free, cannot be negative."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from sigverify.core.arrays import Bools, Floats


def balanced_weights(rows: pd.DataFrame, shares: Mapping[str, float], levels: Sequence[str] = ("writer",)) -> Floats:
    """A weight for each row. Each label gets its share, which is split evenly at each of `levels` in turn."""
    weights, outer = np.select([rows["label"] == label for label in shares], list(shares.values())), ["label"]
    for level in levels:
        weights = weights / rows.groupby(outer, observed=True)[level].transform("nunique").to_numpy()
        outer = [*outer, level]
    return np.asarray(weights / rows.groupby(outer, observed=True)["label"].transform("size").to_numpy())


def fit_logistic(
    distances: Floats,
    genuine: Bools,
    weights: Floats,
    penalty: float | Floats,
    prior: Floats | None = None,
    free: bool | Bools = False,
) -> tuple[Floats, float]:
    """Weights and bias for the log odds `bias - weights . distances`, at even prior odds.

    The penalty pulls the standardised weights toward `prior`, or toward 0. It may differ by distance, as may `free`.
    """
    weights = weights / np.where(genuine, weights[genuine].sum(), weights[~genuine].sum()) / 2
    centre, deviation = distances.mean(axis=0), distances.std(axis=0)
    varies = deviation > 1e-5
    sign = np.where(genuine, 1.0, -1.0)
    closeness = (centre - distances)[:, varies] / deviation[varies]
    design = np.column_stack([np.ones(len(sign)), closeness]) * sign[:, None]
    home = np.append(0, (np.zeros(len(centre)) if prior is None else prior * deviation)[varies])
    penalties = np.append(0, np.broadcast_to(penalty, len(centre))[varies])

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        margin, away = design @ coefficients, coefficients - home
        value = weights @ np.logaddexp(0, -margin) + penalties * away @ away / 2
        return float(value), penalties * away - (weights * expit(-margin)) @ design

    bounds = [(None if is_free else 0, None) for is_free in (True, *np.broadcast_to(free, len(centre))[varies])]
    best = minimize(loss, home, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}).x
    fitted = np.zeros(len(centre))
    fitted[varies] = best[1:] / deviation[varies]
    return fitted, float(best[0] + fitted @ centre)
