"""Every distance between two signatures."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.dtw.compiling import kernel, subroutine
from sigverify.dtw.lanes import LANES, add, aligned_full, gap, load, splat, store
from sigverify.dtw.per_channel import channel_sweep
from sigverify.online.affine import apply_affine, fit_affine, gap_between, mean_gap
from sigverify.online.resampling import TILT_X, TILT_Y
from sigverify.online.time_functions import CHANNEL_NAMES, align

PAIR_NAMES = (
    "dependent",
    *(f"independent.{name}" for name in CHANNEL_NAMES),
    *(f"on_path.{name}" for name in CHANNEL_NAMES),
    *("warping", "tempo", "shape", "pace", "tilt"),
)
PAIR_DISTANCES = len(PAIR_NAMES)
FLOOR = 0.01  # Added to each distance, so that its logarithm is finite and calm near 0.
_TEMPO_WINDOW = 20


@subroutine
def _tempo(pairs: Ints, stretch: float) -> float:
    """How far the local pace strays from the overall one."""
    total, windows = 0.0, 0
    for k in range(0, len(pairs) - _TEMPO_WINDOW, 3):
        rows, columns = pairs[k + _TEMPO_WINDOW, 0] - pairs[k, 0], pairs[k + _TEMPO_WINDOW, 1] - pairs[k, 1]
        total, windows = total + abs(np.log((rows + 2) / (columns + 2) * stretch)), windows + 1
    return total / max(windows, 1)


@kernel
def pair_distances(a_frames: Floats32, a: Floats32, b_frames: Floats32, b: Floats32) -> Floats:
    """The distances named above, between two signatures given as frames and as channels."""
    points, unweighted = len(a) + len(b), np.empty(0, np.float32)
    dependent, pairs = align(a, b, unweighted)
    steps = len(pairs)
    a_points, b_points = np.empty((steps, 2), np.float32), np.empty((steps, 2), np.float32)
    gaps, pace, tilt = splat(0.0), 0.0, 0.0
    for k in range(steps):
        i, j = pairs[k, 0], pairs[k, 1]
        gaps = add(gaps, gap(load(a, i * LANES), load(b, j * LANES)))
        for axis in range(2):
            a_points[k, axis], b_points[k, axis] = a_frames[i, axis], b_frames[j, axis]
        lean_x, lean_y = a_frames[i, TILT_X] - b_frames[j, TILT_X], a_frames[i, TILT_Y] - b_frames[j, TILT_Y]
        tilt += np.sqrt(lean_x**2 + lean_y**2)
        # Standardising hides a forger's slowness, so this compares speed in sizes per frame.
        i, j = max(i, 1), max(j, 1)
        ratio = (gap_between(a_frames, i, a_frames, i - 1) + 0.003) / (gap_between(b_frames, j, b_frames, j - 1) + 0.003)
        pace += abs(np.log(np.float32(ratio)))
    on_path, independent = aligned_full(LANES, 0.0), channel_sweep(a, b, unweighted)
    store(on_path, 0, gaps)
    out = np.empty(PAIR_DISTANCES)
    out[0] = dependent
    for c in range(LANES):
        out[1 + c], out[1 + LANES + c] = independent[c] / points, on_path[c] / points
    out[-5] = (2 * steps - points) / points
    out[-4] = _tempo(pairs, len(b) / len(a))
    out[-3] = 10 * mean_gap(apply_affine(fit_affine(b_points, a_points, unweighted), b_points), a_points)
    out[-2], out[-1] = pace / steps, tilt / steps
    for k in range(PAIR_DISTANCES):
        out[k] += FLOOR
    return out
