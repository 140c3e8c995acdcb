"""From a probe's distance to each reference, to distances that do not depend on their number."""

import math

import numpy as np

from sigverify.core.arrays import Floats

FLOOR = 0.02  # Added to each distance, so that its logarithm is finite and changes slowly near 0.


def pooled_names(matcher: str, *others: str) -> tuple[str, ...]:
    names = [f"{matcher}.{name}" for name in ("nearest", "average", *others)]
    return (*names, *(f"{name}_by_spread" for name in names))


def spread_of(apart: Floats) -> float:
    """The mean distance between references, given each pair's once."""
    return float(apart.mean()) + FLOOR if len(apart) else 1.0


def pooled(distances: Floats, spread: float, *others: float) -> Floats:
    """Log distances, both plain and divided by the root of the spread, so that fusion can weigh the spread."""
    values = distances.tolist()
    logs = [math.log(value + FLOOR) for value in (min(values), sum(values) / len(values), *others)]
    return np.array([*logs, *(log - math.log(spread) / 2 for log in logs)])
