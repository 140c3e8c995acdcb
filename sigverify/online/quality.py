"""Refusing recordings that cannot be a signature."""

from typing import NamedTuple

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.core.errors import QualityError
from sigverify.core.limits import MAX_SIGNATURE_SECONDS
from sigverify.dtw.compiling import inlined

MIN_POINTS = 8
MIN_SECONDS = 0.2  # Real signatures can last under half a second.
MIN_RATE = 5
MIN_BREADTH = 0.02


class Measures(NamedTuple):
    points: int
    """On the surface."""
    size: float
    breadth: float
    """Spread across the main axis, over spread along it."""
    seconds: float
    period: float
    noise: float


@inlined
def breadth_of(points: Floats) -> float:
    n = len(points)
    x = y = xx = xy = yy = 0.0
    for i in range(n):
        a, b = float(points[i, 0]), float(points[i, 1])
        x, y, xx, xy, yy = x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    xx, xy, yy = xx - x * x / n, xy - x * y / n, yy - y * y / n
    middle, apart = (xx + yy) / 2, np.sqrt(((xx - yy) / 2) ** 2 + xy * xy)
    return float(np.sqrt(max(middle - apart, 0.0) / (middle + apart + 1e-30)))


@inlined
def noise_of(points: Floats) -> float:
    """The deviation of white noise on the points. A fourth difference all but cancels a hand's own movement."""
    total = 0.0
    for i in range(4, len(points)):
        squared = 1e-12
        for axis in range(2):
            ends, inner = points[i, axis] + points[i - 4, axis], points[i - 1, axis] + points[i - 3, axis]
            squared += (ends - 4 * inner + 6 * points[i - 2, axis]) ** 2
        total += np.log(squared) / 2
    # The geometric mean ignores lifts. For unit noise it is the root of 70, times 1.06.
    return float(np.exp(total / max(len(points) - 4, 1)) / 8.87)


def check_quality(measures: Measures) -> None:
    if measures.points == 0:
        raise QualityError("empty", "The recording is empty: nothing was written.")
    if measures.size == 0:
        raise QualityError("dot", "The recording is a single point, not a signature.")
    if measures.breadth < MIN_BREADTH:
        raise QualityError("straight_line", "The recording is a straight line, not a signature.")
    if measures.points < MIN_POINTS:
        raise QualityError(
            "too_few_points", f"The recording has {measures.points} points; a signature needs {MIN_POINTS} or more."
        )
    if measures.period > 1 / MIN_RATE:
        raise QualityError(
            "too_sparse", f"The recording has under {MIN_RATE} points a second. Check that its time is in seconds."
        )
    if measures.seconds < MIN_SECONDS:
        raise QualityError("too_short", f"The recording is too short: it lasts under {MIN_SECONDS} s.")
    if measures.seconds > MAX_SIGNATURE_SECONDS:
        raise QualityError("too_long", f"The recording is too long: it lasts over {MAX_SIGNATURE_SECONDS:.0f} s.")
