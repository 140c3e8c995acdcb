"""Every distance between two signatures."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.dtw.compiling import any_int, inlined, kernel
from sigverify.dtw.lanes import (
    LANES,
    add,
    aligned_empty,
    aligned_full,
    gap,
    load,
    multiply,
    multiply_add,
    splat,
    store,
    take_logarithms,
)
from sigverify.dtw.per_channel import channel_sweep
from sigverify.online.affine import apply_affine, fit_affine, gap_between, mean_gap
from sigverify.online.resampling import CONTACT, TILT_X, TILT_Y
from sigverify.online.time_functions import CHANNEL_NAMES, align

PAIR_NAMES = (
    "dependent",
    *(f"independent.{name}" for name in CHANNEL_NAMES),
    *(f"matched.{name}" for name in CHANNEL_NAMES),
    *(f"change.{name}" for name in CHANNEL_NAMES),
    *("warping", "tempo", "shape", "pace", "tilt"),
)
PAIR_DISTANCES = len(PAIR_NAMES)
FLOOR = 0.01  # Added to each distance, so that its logarithm is finite and changes slowly near 0.
_TEMPO_WINDOW = 20


@inlined
def _tempo(pairs: Ints, stretch: float) -> float:
    """How far the local pace strays from the overall one."""
    total, windows = 0.0, 0
    for k in range(0, len(pairs) - _TEMPO_WINDOW, 3):
        rows, columns = pairs[k + _TEMPO_WINDOW, 0] - pairs[k, 0], pairs[k + _TEMPO_WINDOW, 1] - pairs[k, 1]
        total, windows = total + abs(np.log((rows + 2) / (columns + 2) * stretch)), windows + 1
    return total / max(windows, 1)


@inlined
def _channel_gaps(a_frames: Floats32, a: Floats32, b_frames: Floats32, b: Floats32, pairs: Ints) -> Floats32:
    """For each channel, the mean gap where points match one to one; then the mean gap in its rate of change.

    Only ink counts: what lies between two strokes was never recorded.
    """
    # Each mean starts from one poor match, so that having nothing to compare cannot look like a good one.
    matched, changes, matched_weight, weight = splat(1.0), splat(1.0), 1.0, 1.0
    for k in range(1, len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        ink = max(a_frames[i, CONTACT], 0.0) * max(b_frames[j, CONTACT], 0.0)
        one_to_one = ink * (i - pairs[k - 1, 0]) * (j - pairs[k - 1, 1])
        matched = multiply_add(gap(load(a, i * LANES), load(b, j * LANES)), splat(one_to_one), matched)
        i, j = min(max(i, 1), len(a) - 2) * LANES, min(max(j, 1), len(b) - 2) * LANES
        change = gap(add(load(a, i + LANES), load(b, j - LANES)), add(load(a, i - LANES), load(b, j + LANES)))
        changes = multiply_add(change, splat(ink), changes)
        matched_weight, weight = matched_weight + one_to_one, weight + ink
    out = aligned_empty(2 * LANES)
    store(out, 0, multiply(matched, splat(1 / matched_weight)))
    store(out, LANES, multiply(changes, splat(1 / weight)))
    return out


@kernel
def pair_distances(a_frames: Floats32, a: Floats32, b_frames: Floats32, b: Floats32, independent: bool) -> Floats:
    """The distances named above, between two signatures given as frames and as channels.

    Without `independent`, the distances of that name are 0. They cost as much as all the others.
    """
    points, unweighted = len(a) + len(b), np.empty(0, np.float32)
    dependent, pairs = align(a, b)
    steps = len(pairs)
    a_points, b_points = np.empty((steps, 2), np.float32), np.empty((steps, 2), np.float32)
    pace, tilt, pace_ratios = 0.0, 0.0, aligned_empty(steps)
    for k in range(steps):
        i, j = pairs[k, 0], pairs[k, 1]
        for axis in range(2):
            a_points[k, axis], b_points[k, axis] = a_frames[i, axis], b_frames[j, axis]
        tilt_x, tilt_y = a_frames[i, TILT_X] - b_frames[j, TILT_X], a_frames[i, TILT_Y] - b_frames[j, TILT_Y]
        tilt += np.sqrt(tilt_x**2 + tilt_y**2)
        # Standardising hides a forger's slowness, so this compares speed in sizes per frame.
        i, j = max(i, 1), max(j, 1)
        a_step, b_step = gap_between(a_frames, i, a_frames, i - 1), gap_between(b_frames, j, b_frames, j - 1)
        pace_ratios[k] = (a_step + 0.003) / (b_step + 0.003)
    take_logarithms(pace_ratios)
    for k in range(steps):
        pace += abs(pace_ratios[k])
    by_channel = channel_sweep(a, b, unweighted) if independent else aligned_full(any_int(LANES), 0.0)
    gaps = _channel_gaps(a_frames, a, b_frames, b, pairs)
    out = np.empty(PAIR_DISTANCES)
    out[0] = dependent
    for c in range(LANES):
        out[1 + c] = by_channel[c] / points
    for c in range(2 * LANES):
        out[1 + LANES + c] = gaps[c]
    out[-5] = (2 * steps - points) / points
    out[-4] = _tempo(pairs, len(b) / len(a))
    out[-3] = 10 * mean_gap(apply_affine(fit_affine(b_points, a_points, unweighted), b_points), a_points)
    out[-2], out[-1] = pace / steps, tilt / steps
    for k in range(PAIR_DISTANCES):
        out[k] += FLOOR
    return out
