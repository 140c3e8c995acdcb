"""Whether a recording retraces the outline of a known one.

A hand never repeats a path exactly. A sample is a copy if, after an affine map, the points of a known
sketch lie almost on its path, in order. The tolerance is wider if they also keep their timing.
"""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.core.reference import SKETCH_POINTS
from sigverify.dtw.compiling import kernel, subroutine
from sigverify.online.affine import apply_affine, fit_affine, gap_between, mean_gap
from sigverify.online.outline import POINTS_PER_SKETCH_POINT
from sigverify.online.replay.aligning import take_least
from sigverify.online.replay.outline_residuals import timed_residual, traced_residuals
from sigverify.online.replay.sketches import Words, outline_in

# Each floor is below the residual of the two most alike genuine signatures in the corpora that the docs list.
_SHAPE_FLOOR = 0.0027
_SHAPE_TIMES_TEMPO_FLOOR = 0.00027
_TIMED_FLOOR = 0.008
_TIMED_FLOOR_IN_NOISE = 0.9

_SHORTLISTS = (3, 6)  # How many sketches are traced: the nearest when matched by time, and when matched by length.


@subroutine
def _by_length(points: Floats32) -> Floats32:
    """A quarter as many points, evenly spaced along the path, which no change of pace can alter."""
    n, count = len(points), len(points) // 4
    travelled, out = np.empty(n, np.float32), np.empty((count, 2), np.float32)
    travelled[0] = 0.0
    for i in range(1, n):
        travelled[i] = travelled[i - 1] + gap_between(points, i, points, i - 1) + 1e-5
    i = 0
    for k in range(count):
        goal = travelled[-1] * (k + 0.5) / count
        while i < n - 2 and travelled[i + 1] < goal:
            i += 1
        u = (goal - travelled[i]) / (travelled[i + 1] - travelled[i])
        for axis in range(2):
            out[k, axis] = points[i, axis] + u * (points[i + 1, axis] - points[i, axis])
    return out


@kernel
def copies_an_outline(outline: Floats32, noise: float, sketches: Words) -> bool:
    count, unweighted = len(sketches) // (2 * SKETCH_POINTS), np.empty(0, np.float32)
    by_time = np.empty((SKETCH_POINTS, 2), np.float32)
    for i in range(SKETCH_POINTS):
        for axis in range(2):
            by_time[i, axis] = outline[i * POINTS_PER_SKETCH_POINT, axis]
    by_length = _by_length(by_time)
    # Two rough fits rank all the sketches, so that only a few are traced.
    rough = (np.empty(count), np.empty(count))
    for index in range(count):
        sketch = outline_in(sketches, index)
        for way, (probe, known) in enumerate(((by_time, sketch), (by_length, _by_length(sketch)))):
            rough[way][index] = mean_gap(apply_affine(fit_affine(probe, known, unweighted), probe), known)
    for way in range(2):
        for _ in range(min(count, _SHORTLISTS[way])):
            index = take_least(rough[way])
            sketch = outline_in(sketches, index)
            probe, known = (by_time, sketch) if way == 0 else (by_length, _by_length(sketch))
            fit = fit_affine(probe, known, unweighted)
            laid_over, scale = apply_affine(fit, by_time), np.sqrt(abs(fit[0, 0] * fit[1, 1] - fit[0, 1] * fit[1, 0]))
            # Matching filters jitter out, so a copy must not be able to hide behind it.
            if timed_residual(sketch, laid_over) < max(_TIMED_FLOOR, _TIMED_FLOOR_IN_NOISE * noise * scale):
                return True
            shape, tempo = traced_residuals(sketch, outline, laid_over)
            if shape < _SHAPE_FLOOR or shape * tempo < _SHAPE_TIMES_TEMPO_FLOOR:
                return True
    return False
