"""A natural cubic spline through a pen's positions. It recovers the curve that a slow device cuts short."""

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.dtw.compiling import inlined, subroutine

_BRIDGE_SECONDS = 0.05  # Across a longer gap the curve fades into a straight line, so it cannot overshoot.


@inlined
def spline_slopes(t: Floats, points: Floats) -> Floats:
    """The velocity at each point, from the spline's tridiagonal system."""
    n = len(t)
    upper, slopes = np.empty(n), np.empty((n, 2))
    left = 0.0
    for i in range(n):
        before, after = max(i - 1, 0), min(i + 1, n - 1)
        right = 1 / (t[after] - t[i]) if after > i else 0.0
        pivot = 2 * (left + right) - (left * upper[before] if i else 0.0)
        upper[i] = right / pivot
        for axis in range(2):
            rise = (points[i, axis] - points[before, axis]) * left**2
            rise += (points[after, axis] - points[i, axis]) * right**2
            slopes[i, axis] = (3 * rise - (left * slopes[before, axis] if i else 0.0)) / pivot
        left = right
    for i in range(n - 2, -1, -1):
        for axis in range(2):
            slopes[i, axis] -= upper[i] * slopes[i + 1, axis]
    return slopes


@subroutine
def point_on_spline(points: Floats, slopes: Floats, i: int, step: float, u: float) -> tuple[float, float]:
    """The position at share `u` of the `step` seconds between points `i` and `i + 1`."""
    bend = min(1.0, _BRIDGE_SECONDS / step) * u * (1 - u)
    leaving, arriving = bend * (1 - u) * step, -bend * u * step
    share = u - bend * (1 - 2 * u)
    x = points[i, 0] + share * (points[i + 1, 0] - points[i, 0])
    y = points[i, 1] + share * (points[i + 1, 1] - points[i, 1])
    return (
        x + leaving * slopes[i, 0] + arriving * slopes[i + 1, 0],
        y + leaving * slopes[i, 1] + arriving * slopes[i + 1, 1],
    )
