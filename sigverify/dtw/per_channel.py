"""Independent DTW: a warping path for each channel, all in one pass. Each vector lane holds a channel."""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import kernel
from sigverify.dtw.lanes import (
    LANES,
    aligned_empty,
    aligned_full,
    gap,
    least,
    least_float,
    load,
    multiply_add,
    splat,
    store,
)


@kernel
def channel_sweep(a: Floats32, b: Floats32, weights: Floats32) -> Floats32:
    """The 16 distances, with absolute differences as the cost, between two unchecked arrays of 16 columns.

    `weights` has one value for each row of `a`; empty means all ones.
    """
    rows, columns = len(a), len(b)
    frames = aligned_empty(columns * LANES)
    for j in range(0, columns * LANES, LANES):
        store(frames, j, load(b, j))
    if len(weights) == 0:
        weights = aligned_full(rows, 1.0)
    above = aligned_full(columns * LANES, np.inf)
    corner = splat(0.0)
    # Four rows at a time: one row alone would wait on its own previous cell.
    blocked = rows - rows % 4
    for i in range(0, blocked, 4):
        at = i * LANES
        a0, a1, a2, a3 = load(a, at), load(a, at + LANES), load(a, at + 2 * LANES), load(a, at + 3 * LANES)
        w0, w1, w2, w3 = splat(weights[i]), splat(weights[i + 1]), splat(weights[i + 2]), splat(weights[i + 3])
        left0 = left1 = left2 = left3 = splat(np.inf)
        for j in range(0, columns * LANES, LANES):
            frame, up = load(frames, j), load(above, j)
            cell0 = multiply_add(gap(a0, frame), w0, least_float(least(corner, up), left0))
            cell1 = multiply_add(gap(a1, frame), w1, least_float(least(left0, left1), cell0))
            cell2 = multiply_add(gap(a2, frame), w2, least_float(least(left1, left2), cell1))
            cell3 = multiply_add(gap(a3, frame), w3, least_float(least(left2, left3), cell2))
            store(above, j, cell3)
            corner, left0, left1, left2, left3 = up, cell0, cell1, cell2, cell3
        corner = splat(np.inf)
    for i in range(blocked, rows):
        a0, w0, left0 = load(a, i * LANES), splat(weights[i]), splat(np.inf)
        for j in range(0, columns * LANES, LANES):
            up = load(above, j)
            left0 = multiply_add(gap(a0, load(frames, j)), w0, least_float(least(corner, up), left0))
            store(above, j, left0)
            corner = up
        corner = splat(np.inf)
    return above[(columns - 1) * LANES :]
