"""How closely a signature's outline follows a stored sketch. Distances are shares of the sketch's size."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32
from sigverify.core.reference import SKETCH_POINTS
from sigverify.dtw.compiling import any_int, inlined, subroutine
from sigverify.dtw.lanes import (
    LANES,
    aligned_empty,
    aligned_full,
    divide,
    greatest,
    infinite_outside,
    least,
    load,
    multiply,
    multiply_add,
    place_of_least,
    splat,
    store,
    subtract,
    take_logarithms,
)
from sigverify.online.affine import apply_affine, fit_affine, gap_between
from sigverify.online.outline import POINTS_PER_SKETCH_POINT
from sigverify.online.replay.aligning import aligned

_LAST = SKETCH_POINTS - 1
_SEARCH_REACH = 6
_MOST_REFINEMENTS = 24
_LEAST_PROGRESS = 0.015
_PROGRESS_WHEN_FAR = 0.15
_BRISK_STEP = 0.03
_OUTLIER_GAP = 0.008
_LEAST_GAP = 0.0005  # Keeps a few lucky points from ruling a geometric mean.


@inlined
def _move_to_nearest(path: Floats32, sketch: Floats32, places: Floats) -> None:
    """Each place becomes the fractional index, close to itself, at which the path is nearest to the sketch's point."""
    n = len(path)
    xs, ys = aligned_full(n + LANES, 0.0), aligned_full(n + LANES, 0.0)
    for j in range(n):
        xs[j], ys[j] = path[j, 0], path[j, 1]
    shares, lane_numbers = aligned_empty(any_int(LANES)), aligned_empty(any_int(LANES))
    for lane in range(LANES):
        lane_numbers[lane] = lane
    for i in range(SKETCH_POINTS):
        # Each lane takes one segment.
        first, last = max(int(places[i]) - _SEARCH_REACH, 0), min(int(places[i]) + _SEARCH_REACH, n - 2)
        x, y = load(xs, first), load(ys, first)
        across, down = subtract(load(xs, first + 1), x), subtract(load(ys, first + 1), y)
        off_x, off_y = subtract(splat(sketch[i, 0]), x), subtract(splat(sketch[i, 1]), y)
        squared_length = multiply_add(across, across, multiply_add(down, down, splat(1e-12)))
        share = divide(multiply_add(off_x, across, multiply(off_y, down)), squared_length)
        share = least(greatest(share, splat(0.0)), splat(1.0))
        gap_x, gap_y = subtract(off_x, multiply(share, across)), subtract(off_y, multiply(share, down))
        squared = multiply_add(gap_x, gap_x, multiply(gap_y, gap_y))
        lane = place_of_least(infinite_outside(squared, load(lane_numbers, 0), splat(0.0), splat(last - first)))
        store(shares, 0, share)
        places[i] = min(first + lane, last) + shares[lane]


@subroutine
def _points_at(path: Floats32, places: Floats, out: Floats32) -> None:
    for i in range(len(places)):
        j = min(int(places[i]), len(path) - 2)
        for axis in range(2):
            out[i, axis] = path[j, axis] + (places[i] - j) * (path[j + 1, axis] - path[j, axis])


@subroutine
def movement_of(sketch: Floats32) -> Floats32:
    """Weights that sum to 1 and favour points in motion. A resting pen matches any other resting pen."""
    weights, total = np.empty(SKETCH_POINTS, np.float32), 0.0
    for i in range(SKETCH_POINTS):
        # The shorter of a point's two steps, since the longer may be a lift.
        step = min(gap_between(sketch, i, sketch, max(i - 1, 0)), gap_between(sketch, i, sketch, min(i + 1, _LAST)))
        weights[i] = min(step, _BRISK_STEP) + 1e-5
        total += weights[i]
    for i in range(SKETCH_POINTS):
        weights[i] /= total
    return weights


@inlined
def _tempo_residual(places: Floats, weights: Floats32) -> float:
    """The typical change of local pace, as a share. Stroke ends that a slow device lost do not sway it."""
    paces = np.empty(SKETCH_POINTS)
    for i in range(SKETCH_POINTS):
        low, high = max(i - 2, 0), min(i + 2, _LAST)
        paces[i] = (places[high] - places[low]) / ((high - low) * POINTS_PER_SKETCH_POINT)
    usual = 1.0
    for _ in range(4):
        pull = total = 0.0
        for i in range(SKETCH_POINTS):
            weight = weights[i] / (abs(paces[i] - usual) + 0.02)
            pull, total = pull + weight * paces[i], total + weight
        usual = pull / total
    total = 0.0
    for i in range(SKETCH_POINTS):
        total += weights[i] * np.log(np.float32(abs(paces[i] - usual) + 0.01))
    return float(np.exp(total))


@inlined
def traced_residuals(sketch: Floats32, outline: Floats32, start: Floats32, movement: Floats32) -> tuple[float, float]:
    """The typical distance from the sketch's points to the outline's path, and the tempo residual.

    `start` is the outline's own sketch points, laid roughly over the sketch.
    """
    pairs = aligned(sketch, start)
    places, matched = np.empty(SKETCH_POINTS), np.empty((SKETCH_POINTS, 2), np.float32)
    for k in range(len(pairs)):
        places[pairs[k, 0]] = pairs[k, 1] * POINTS_PER_SKETCH_POINT
    trust = np.empty(SKETCH_POINTS, np.float32)
    for i in range(SKETCH_POINTS):
        trust[i] = movement[i]
    _points_at(outline, places, matched)
    path, best, log_gaps = outline, np.inf, aligned_empty(any_int(SKETCH_POINTS))
    for _ in range(_MOST_REFINEMENTS):
        path, total = apply_affine(fit_affine(matched, sketch, trust), path), 0.0
        _move_to_nearest(path, sketch, places)
        _points_at(path, places, matched)
        for i in range(SKETCH_POINTS):
            gap = gap_between(matched, i, sketch, i)
            trust[i] = movement[i] / (1 + (gap / _OUTLIER_GAP) ** 2)
            log_gaps[i] = gap + _LEAST_GAP
        take_logarithms(log_gaps)
        for i in range(SKETCH_POINTS):
            total += movement[i] * log_gaps[i]
        # A copy keeps closing in, and the faster the further off it starts. A fresh signature soon stops.
        needed = _LEAST_PROGRESS + _PROGRESS_WHEN_FAR * max(total - np.log(_OUTLIER_GAP), 0.0)
        settled, best = total > best - needed, min(best, total)
        if settled:
            break
    return float(np.exp(best)), _tempo_residual(places, movement)


@inlined
def timed_residual(sketch: Floats32, laid_over: Floats32, movement: Floats32) -> float:
    """The mean distance between points at the same times, after averaging out any jitter."""
    total = 0.0
    for i in range(SKETCH_POINTS):
        first, across, down = min(max(i - 3, 0), SKETCH_POINTS - 7), 0.0, 0.0
        for k in range(first, first + 7):
            across += laid_over[k, 0] - sketch[k, 0]
            down += laid_over[k, 1] - sketch[k, 1]
        total += movement[i] * np.sqrt(across * across + down * down) / 7
    return total
