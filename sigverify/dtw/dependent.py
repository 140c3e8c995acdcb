"""Dependent DTW: one warping path for all channels.

    D[i, j] = weight[i] * cost(a[i], b[j]) + min(D[i-1, j], D[i, j-1], D[i-1, j-1])

The rows are cut into 16 stripes, one for each vector lane. At step t, lane k fills column t - k of its
stripe, one column behind the lane above it, so all that a lane needs from its neighbour is ready.
"""

import functools
from collections.abc import Callable
from enum import StrEnum

import numpy as np

from sigverify.core.arrays import Floats32, Ints
from sigverify.dtw.compiling import inlined, kernel, subroutine
from sigverify.dtw.lanes import (
    LANES,
    add,
    aligned_empty,
    aligned_full,
    frame_costs,
    infinite_outside,
    least,
    least_float,
    load,
    load_frames,
    multiply,
    shift_in,
    splat,
    store,
)

NO_BAND = 0


class Cost(StrEnum):
    """How two frames are compared."""

    SQUARED = "squared"
    EUCLIDEAN = "euclidean"
    MANHATTAN = "manhattan"


Sweep = Callable[[Floats32, Floats32, int, int, bool], tuple[float, Ints]]


@subroutine
def stripe_height(rows: int) -> int:
    return (rows + LANES - 1) // LANES


def path_bytes(rows: int, columns: int) -> int:
    """The memory that tracing a path takes."""
    return 4 * LANES * -(-rows // LANES) * (columns + LANES)


@kernel
def as_rows(a: Floats32, weights: Floats32, width: int) -> Floats32:
    """Lay `a` out as [row within stripe][channel, then weight][lane]. Empty `weights` mean all ones."""
    height = stripe_height(len(a))
    block = (width + 1) * LANES
    out = aligned_empty(height * block)
    for start in range(0, len(out), LANES):
        store(out, start, splat(1.0))
    for lane in range(LANES):
        first = lane * height
        count = min(height, len(a) - first)
        # Unsigned indices spare the check for negative ones.
        for c in range(width):
            for i in range(count):
                out[np.uint64(i * block + c * LANES + lane)] = a[np.uint64(first + i), np.uint64(c)]
        for i in range(count if len(weights) else 0):
            out[i * block + width * LANES + lane] = weights[first + i]
    return out


@kernel
def as_columns(b: Floats32, width: int) -> Floats32:
    """Lay `b` out as [channel][column, last first], padded so that one load gives each lane its column."""
    stride = len(b) + 2 * LANES
    out = aligned_full(width * stride, 0.0)
    for c in range(width):
        last = c * stride + len(b) + LANES
        for j in range(len(b)):
            out[np.uint64(last - j)] = b[np.uint64(j), np.uint64(c)]
    return out


@inlined
def _band_steps(rows: int, columns: int, band: int) -> Floats32:
    """For each striped row, the first and last step at which its lane is inside the band."""
    height = stripe_height(rows)
    if band == NO_BAND or rows == 1:
        return np.empty(0, np.float32)
    out = aligned_full(height * 2 * LANES, 0.0)
    reach = band * max(rows - 1, columns - 1)
    for row in range(rows):
        lane, start = row // height, row % height * 2 * LANES
        out[start + lane] = lane - (reach - row * (columns - 1)) // (rows - 1)
        out[start + LANES + lane] = lane + (reach + row * (columns - 1)) // (rows - 1)
    return out


@inlined
def _trace(table: Floats32, rows: int, columns: int) -> Ints:
    """Walk back through the table of a sweep. Ties go to the diagonal."""
    height = stripe_height(rows)
    step_size = height * LANES
    starts = np.empty(rows, np.int64)  # Where each row's column 0 lies in the table.
    for lane in range(LANES):
        for i in range(min(height, rows - lane * height)):
            starts[lane * height + i] = (lane + 1) * step_size + i * LANES + lane
    path = np.empty((rows + columns - 1, 2), np.int64)
    i, j, k = rows - 1, columns - 1, len(path) - 1
    path[k, 0], path[k, 1] = i, j
    while i > 0 or j > 0:
        if i == 0:
            j -= 1
        elif j == 0:
            i -= 1
        else:
            diagonal = table[starts[i - 1] + (j - 1) * step_size]
            up = table[starts[i - 1] + j * step_size]
            left = table[starts[i] + (j - 1) * step_size]
            if diagonal <= up and diagonal <= left:
                i, j = i - 1, j - 1
            elif up <= left:
                i -= 1
            else:
                j -= 1
        k -= 1
        path[k, 0], path[k, 1] = i, j
    return path[k:]


@functools.cache
def sweep_kernel(width: int, cost: Cost | str, *, plain: bool = False) -> Sweep:
    """The unchecked kernel for one channel count and cost. It takes what `as_rows` and `as_columns` give.

    A `plain` one ignores weights and the band, which makes it a fifth faster.
    """
    cost_name = str(cost)

    def sweep(striped: Floats32, frames: Floats32, rows: int, band: int, trace: bool) -> tuple[float, Ints]:
        height, columns = stripe_height(rows), len(frames) // width - 2 * LANES
        limits = _band_steps(rows, columns, band)
        banded = len(limits) > 0
        # Without a path to trace, each step overwrites the last, and memory is linear.
        step_size = height * LANES if trace else 0
        table = aligned_empty(height * LANES + step_size * (columns + LANES - 1))
        for i in range(height):
            store(table, i * LANES, splat(np.inf))
        bottom, corner = splat(np.inf), shift_in(splat(np.inf), 0.0)
        before, last_lane = 0, (rows - 1) // height
        for step in range(columns + last_lane):
            column = load_frames(frames, columns + LANES - step, columns + 2 * LANES, width)
            diagonal = corner
            corner = cell = shift_in(bottom, np.inf)
            for i in range(height):
                start = i * (width + 1) * LANES
                local = frame_costs(striped, start, column, cost_name)
                if not plain:
                    local = multiply(local, load(striped, start + width * LANES))
                if not plain and banded:
                    low, high = load(limits, 2 * i * LANES), load(limits, (2 * i + 1) * LANES)
                    local = infinite_outside(local, splat(step), low, high)
                left = load(table, before + i * LANES)
                cell = add(local, least(least_float(left, diagonal), cell))
                store(table, before + step_size + i * LANES, cell)
                diagonal = left
            bottom = cell
            before += step_size
        total = float(table[before + (rows - 1) % height * LANES + last_lane])
        return total, _trace(table, rows, columns) if trace else np.empty((0, 2), np.int64)

    # Numba files its cache by name, so each variant needs its own.
    sweep.__qualname__ = f"sweep_{width}_{cost_name}_{plain}"
    return kernel(sweep)
