"""The 16 channels that DTW compares, each standardised within its signature."""

import numpy as np

from sigverify.core.arrays import Floats32, Ints
from sigverify.dtw.compiling import any_bool, any_int, inlined, kernel, subroutine
from sigverify.dtw.dependent import NO_BAND, Cost, as_columns, as_rows, sweep_kernel
from sigverify.dtw.fixed_point import path_finder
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
from sigverify.online.preprocessing import Motion
from sigverify.online.resampling import CONTACT, PRESSURE, X, Y

# Only the first 12 decide the dependent warping path, since the last 4 make the alignment worse.
CHANNEL_NAMES = (
    *("velocity_x", "velocity_y", "speed", "heading_x", "heading_y", "curve_radius"),
    *("acceleration", "speeding_up", "pressure", "y", "acceleration_x", "acceleration_y"),
    *("centripetal", "turning", "x", "contact"),
)
PATH_CHANNELS = 12
COST = Cost.MANHATTAN

_CONTACT_DEVIATION = 0.4  # Fixed, since a signature with no lifts has none of its own.
_MOST_TURN = 0.35  # Radians. Beyond 20 degrees, the angle is a difference like any other.
_find_path, _sweep = path_finder(PATH_CHANNELS), sweep_kernel(PATH_CHANNELS, COST)


@subroutine
def derivative(values: Floats32) -> Floats32:
    """Central differences of the first two columns, of three rows or more. Each end copies its neighbour."""
    n = len(values)
    out = np.empty((n, 2), np.float32)
    for i in range(n - 2):
        before, middle, after = np.uint64(i), np.uint64(i + 1), np.uint64(i + 2)
        for axis in range(2):
            out[middle, axis] = (values[after, axis] - values[before, axis]) * np.float32(0.5)
    for axis in range(2):
        out[0, axis], out[n - 1, axis] = out[1, axis], out[n - 2, axis]
    return out


@inlined
def _standardise(channels: Floats32) -> None:
    n, work = len(channels), aligned_full(any_int(LANES), 0.0)
    total, squares = splat(0.0), splat(0.0)
    for i in range(n):
        total = add(total, load(channels, i * LANES))
    minus_mean = multiply(total, splat(-1 / n))
    for i in range(n):
        centred = add(load(channels, i * LANES), minus_mean)
        squares = multiply_add(centred, centred, squares)
    store(work, 0, squares)
    for c in range(LANES):
        work[c] = 1 / (np.sqrt(work[c] / n) + 1e-7)
    work[LANES - 1] = 1 / _CONTACT_DEVIATION
    for i in range(n):
        store(channels, i * LANES, multiply(add(load(channels, i * LANES), minus_mean), load(work, 0)))


@kernel
def time_functions(frames: Floats32, angle: float) -> Floats32:
    """The channels of `frames`, turned by `angle`."""
    n, cos, sin = len(frames), np.cos(angle), np.sin(angle)
    position, speeds, mean_speed = np.empty((n, 2), np.float32), np.empty((n, 2), np.float32), 0.0
    for i in range(n):
        position[i, 0] = cos * frames[i, X] - sin * frames[i, Y]
        position[i, 1] = sin * frames[i, X] + cos * frames[i, Y]
    velocity = derivative(position)
    for i in range(n):
        speeds[i, 0] = speeds[i, 1] = np.sqrt(velocity[i, 0] ** 2 + velocity[i, 1] ** 2)
        mean_speed += speeds[i, 0] / n
    acceleration, speeding_up = derivative(velocity), derivative(speeds)
    crawl = 0.05 * mean_speed + 1e-9  # Under this speed, direction is mostly noise and fades out.
    out, logs = np.empty((n, LANES), np.float32), aligned_empty(2 * n)
    for i in range(n):
        vx, vy, speed = velocity[i, 0], velocity[i, 1], speeds[i, 0]
        turning = abs(vx * acceleration[i, 1] - vy * acceleration[i, 0]) / (speed**2 + crawl**2)
        logs[2 * i], logs[2 * i + 1] = turning + 0.05, speed + 10 * crawl
        out[i, 0], out[i, 1], out[i, 2] = vx, vy, speed
        out[i, 3], out[i, 4] = vx / (speed + crawl), vy / (speed + crawl)
        out[i, 6], out[i, 7] = np.sqrt(speeding_up[i, 0] ** 2 + (speed * turning) ** 2), speeding_up[i, 0]
        out[i, 8], out[i, 9] = frames[i, PRESSURE], position[i, 1]
        out[i, 10], out[i, 11] = acceleration[i, 0], acceleration[i, 1]
        out[i, 12] = speed * turning
        out[i, 14], out[i, 15] = position[i, 0], frames[i, CONTACT]
    take_logarithms(logs)
    for i in range(n):
        out[i, 5], out[i, 13] = logs[2 * i + 1] - logs[2 * i], logs[2 * i]
    _standardise(out)
    return out


@kernel
def align(a: Floats32, b: Floats32) -> tuple[float, Ints]:
    """The dependent distance between two sets of channels, per point, and its path."""
    pairs, sums = _find_path(a, b), splat(0.0)
    for k in range(len(pairs)):
        sums = add(gap(load(a, pairs[k, 0] * LANES), load(b, pairs[k, 1] * LANES)), sums)
    by_channel, total = aligned_empty(any_int(LANES)), 0.0
    store(by_channel, 0, sums)
    for c in range(PATH_CHANNELS):
        total += by_channel[c]
    return total / (len(a) + len(b)), pairs


@inlined
def weighted_distance(a: Floats32, b: Floats32, weights: Floats32) -> float:
    """As `align` gives it, with a weight for each point of `a`."""
    rows, columns = as_rows(a, weights, any_int(PATH_CHANNELS)), as_columns(b, any_int(PATH_CHANNELS))
    return _sweep(rows, columns, len(a), any_int(NO_BAND), any_bool(False))[0] / (len(a) + len(b))


@subroutine
def angle_along(pairs: Ints, anchor_frames: Floats32, frames: Floats32) -> float:
    """The angle that best turns `frames` onto the anchor, given which frames match."""
    along = across = 0.0
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        along += frames[j, X] * anchor_frames[i, X] + frames[j, Y] * anchor_frames[i, Y]
        across += frames[j, X] * anchor_frames[i, Y] - frames[j, Y] * anchor_frames[i, X]
    return float(min(max(np.arctan2(across, along), -_MOST_TURN), _MOST_TURN))


@kernel
def angle_onto(anchor_frames: Floats32, anchor_channels: Floats32, frames: Floats32) -> float:
    """The angle that best turns `frames` onto the anchor, so that a slanted page costs nothing."""
    pairs = align(anchor_channels, time_functions(frames, 0.0))[1]
    return angle_along(pairs, anchor_frames, frames)


def unturned_channels(motion: Motion) -> Floats32:
    """Each signature's are worked out once."""
    channels: Floats32 | None = motion.workspace.get("time_functions")
    if channels is None:
        channels = motion.workspace["time_functions"] = time_functions(motion.frames, 0.0)
    return channels
