"""The path of the ink alone, at a fixed number of points, whatever its size, place and overall pace.

Templates store sketches made from it, so its definition is part of the template format.
"""

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.core.reference import SKETCH_POINTS
from sigverify.dtw.compiling import inlined
from sigverify.online.spline import point_on_spline

POINTS_PER_SKETCH_POINT = 4
OUTLINE_POINTS = POINTS_PER_SKETCH_POINT * (SKETCH_POINTS - 1) + 1


@inlined
def ink_outline(t: Floats, values: Floats, slopes: Floats, stroke: Ints, period: float) -> Floats32:
    """Points evenly spaced in the time spent on the surface.

    On average a stroke began and ended half a period beyond its points, so that much of each lift counts.
    """
    n = len(t)
    elapsed = np.empty(n)
    elapsed[0] = 0.0
    for i in range(1, n):
        step = t[i] - t[i - 1]
        elapsed[i] = elapsed[i - 1] + (step if stroke[i] == stroke[i - 1] else min(step, period))
    out, i = np.empty((OUTLINE_POINTS, 2), np.float32), 0
    for k in range(OUTLINE_POINTS):
        now = elapsed[-1] * k / (OUTLINE_POINTS - 1)
        while i < n - 2 and elapsed[i + 1] <= now:
            i += 1
        step, since, until = t[i + 1] - t[i], now - elapsed[i], max(elapsed[i + 1] - now, 0.0)
        u = since / step if since < until else 1 - until / step
        out[k, 0], out[k, 1] = point_on_spline(values, slopes, i, step, u)
    return out
