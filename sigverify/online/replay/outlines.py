"""Whether a recording retraces the outline of a known one.

A hand never repeats a path exactly. A sample is a copy if, after an affine map, the points of a known
sketch lie almost on its path, in order. The tolerance is wider if they also keep their timing.
"""

import numpy as np

from sigverify.core.arrays import Bools, Floats, Floats32
from sigverify.core.reference import SKETCH_POINTS
from sigverify.dtw.compiling import inlined, kernel, subroutine
from sigverify.online.affine import apply_affine, fit_affine, gap_between, mean_gap
from sigverify.online.outline import POINTS_PER_SKETCH_POINT
from sigverify.online.replay.aligning import take_least
from sigverify.online.replay.outline_residuals import movement_of, timed_residual, traced_residuals
from sigverify.online.replay.sketches import Words, outline_in

# Each floor is below the residual of the two most alike genuine signatures in the corpora that the docs list.
_SHAPE_FLOOR = 0.0027
_SHAPE_TIMES_TEMPO_FLOOR = 0.00027
_TIMED_FLOOR = 0.008
_TIMED_FLOOR_IN_NOISE = 0.9

_TIMES_FLOOR_FOR_SECOND_TRACE = 2  # Only a near miss is traced again, from the other rough fit.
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


@inlined
def _shortlisted(rough: Floats) -> Bools:
    """`rough` has a row for each way of matching. It is used up."""
    chosen = np.empty(rough.shape[1], np.bool_)
    for index in range(len(chosen)):
        chosen[index] = False
    for way in range(2):
        for _ in range(min(len(chosen), _SHORTLISTS[way])):
            chosen[take_least(rough[way])] = True
    return chosen


@subroutine
def _rough_fits(by_time: Floats32, by_length: Floats32, sketch: Floats32) -> tuple[Floats, Floats, float, float]:
    """The affine maps onto the sketch when points are matched by time and by length, and the gap that each leaves."""
    unweighted, known = np.empty(0, np.float32), _by_length(sketch)
    timed, spaced = fit_affine(by_time, sketch, unweighted), fit_affine(by_length, known, unweighted)
    return (
        timed,
        spaced,
        mean_gap(apply_affine(timed, by_time), sketch),
        mean_gap(apply_affine(spaced, by_length), known),
    )


@inlined
def _retraces(sketch: Floats32, outline: Floats32, by_time: Floats32, by_length: Floats32, noise: float) -> bool:
    timed, spaced, timed_gap, spaced_gap = _rough_fits(by_time, by_length, sketch)
    movement, worth_tracing = movement_of(sketch), True
    for fit in (timed, spaced) if timed_gap < spaced_gap else (spaced, timed):
        laid_over, scale = apply_affine(fit, by_time), np.sqrt(abs(fit[0, 0] * fit[1, 1] - fit[0, 1] * fit[1, 0]))
        # Matching filters jitter out, so a copy must not be able to hide behind it.
        if timed_residual(sketch, laid_over, movement) < max(_TIMED_FLOOR, _TIMED_FLOOR_IN_NOISE * noise * scale):
            return True
        if worth_tracing:
            shape, tempo = traced_residuals(sketch, outline, laid_over, movement)
            times_floor = min(shape / _SHAPE_FLOOR, shape * tempo / _SHAPE_TIMES_TEMPO_FLOOR)
            if times_floor < 1:
                return True
            worth_tracing = times_floor < _TIMES_FLOOR_FOR_SECOND_TRACE
    return False


@kernel
def copies_an_outline(outline: Floats32, noise: float, sketches: Words) -> bool:
    count, by_time = len(sketches) // (2 * SKETCH_POINTS), np.empty((SKETCH_POINTS, 2), np.float32)
    for i in range(SKETCH_POINTS):
        for axis in range(2):
            by_time[i, axis] = outline[i * POINTS_PER_SKETCH_POINT, axis]
    by_length, rough = _by_length(by_time), np.empty((2, count))
    for index in range(count):
        _, _, rough[0, index], rough[1, index] = _rough_fits(by_time, by_length, outline_in(sketches, index))
    chosen = _shortlisted(rough)
    for index in range(count):
        if chosen[index] and _retraces(outline_in(sketches, index), outline, by_time, by_length, noise):
            return True
    return False
