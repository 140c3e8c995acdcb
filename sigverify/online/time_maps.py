"""Laying a reference over a probe: for each moment of the probe, the reference's channels at the matching moment.

A warping path is a staircase that can hide a wrong rhythm. Smoothing it gives a time map that a hand could follow.
"""

import numpy as np

from sigverify.core.arrays import Floats32, Ints
from sigverify.dtw.compiling import any_int, inlined, kernel, subroutine
from sigverify.dtw.lanes import LANES
from sigverify.online.affine import apply_affine, fit_affine
from sigverify.online.resampling import PRESSURE, X, Y
from sigverify.online.time_functions import CHANNEL_NAMES, align, angle_along, time_functions

STRIDE = 2
"""Every second frame is kept."""
_ON_STIFF_MAP = ("velocity_x", "velocity_y", "speed", "acceleration_x", "acceleration_y", "y", "contact", "log_speed")
MAPPED_NAMES = (
    *CHANNEL_NAMES,
    *("log_speed", "place_x", "place_y", "jerk_x", "jerk_y", "pressure_level", "map_slope", "map_bend"),
    *(f"stiff.{name}" for name in _ON_STIFF_MAP),
)
"""The last 8 follow a map that is smoothed far more, so they show whether the rhythm agrees."""
MAPPED_CHANNELS = len(MAPPED_NAMES)

_LOG_SPEED, _PLACE, _JERK, _PRESSURE_LEVEL, _SLOPE, _BEND, _STIFF, _ACCELERATION = map(
    MAPPED_NAMES.index,
    (
        *("log_speed", "place_x", "jerk_x", "pressure_level", "map_slope", "map_bend"),
        *("stiff.velocity_x", "acceleration_x"),
    ),
)
_STIFF_SOURCES = tuple(map(MAPPED_NAMES.index, _ON_STIFF_MAP))
_COARSE = 4  # One frame in so many is enough to find an angle.


@kernel
def every_nth(rows: Floats32, n: int) -> Floats32:
    out = np.empty(((len(rows) + n - 1) // n, rows.shape[1]), np.float32)
    for i in range(len(out)):
        for c in range(rows.shape[1]):
            out[i, c] = rows[np.uint64(i * n), c]
    return out


@kernel
def extended_channels(frames: Floats32, channels: Floats32) -> Floats32:
    """`MAPPED_NAMES` for every frame, as if laid over itself. The factors bring each channel near unit size."""
    n, out = len(frames), np.empty((len(frames), MAPPED_CHANNELS), np.float32)
    squares_x = squares_y = 1e-9
    for i in range(n):
        before, after = max(i - 1, 0), min(i + 1, n - 1)
        for c in range(LANES):
            out[i, c] = channels[i, c]
        step = np.sqrt((frames[after, X] - frames[before, X]) ** 2 + (frames[after, Y] - frames[before, Y]) ** 2)
        out[i, _LOG_SPEED] = np.log(np.float32(25 * step + 0.1))
        for axis in range(2):
            out[i, _PLACE + axis] = 10 * frames[i, X + axis]
            out[i, _JERK + axis] = channels[after, _ACCELERATION + axis] - channels[before, _ACCELERATION + axis]
        squares_x, squares_y = squares_x + out[i, _JERK] ** 2, squares_y + out[i, _JERK + 1] ** 2
        out[i, _PRESSURE_LEVEL], out[i, _SLOPE], out[i, _BEND] = 3 * frames[i, PRESSURE], 0.0, 0.0
    scale_x, scale_y = np.sqrt(n / squares_x), np.sqrt(n / squares_y)
    for i in range(n):
        out[i, _JERK], out[i, _JERK + 1] = out[i, _JERK] * scale_x, out[i, _JERK + 1] * scale_y
        for c in range(len(_STIFF_SOURCES)):
            out[i, _STIFF + c] = out[i, _STIFF_SOURCES[c]]
    return out


@subroutine
def smoothed(values: Floats32, reach: int) -> Floats32:
    """A moving mean whose window narrows at the ends, so that they stay where they are."""
    n, out = len(values), np.empty(len(values), np.float32)
    sums = np.empty(n + 1)
    sums[0] = total = 0.0
    for i in range(n):
        sums[i + 1] = total = total + values[i]
    for half in range(min(reach, (n + 1) // 2)):
        width = 2 * half + 1
        out[half], out[n - 1 - half] = sums[width] / width, (sums[n] - sums[n - width]) / width
    width, share = 2 * reach + 1, 1 / (2 * reach + 1)
    for i in range(n - 2 * reach):
        # Unsigned indices spare the check for negative ones, which lets the loop use the vector lanes.
        out[np.uint64(i + reach)] = (sums[np.uint64(i + width)] - sums[i]) * share
    return out


@subroutine
def matching_rows(pairs: Ints) -> Floats32:
    """For each row of a warping path's first series, the mean of the second's rows that it is paired with."""
    out, first = np.empty(pairs[-1, 0] + 1, np.float32), 0
    for k in range(len(pairs)):
        if k + 1 == len(pairs) or pairs[k + 1, 0] != pairs[k, 0]:
            out[pairs[k, 0]], first = (pairs[first, 1] + pairs[k, 1]) / 2, k + 1
    return out


@inlined
def _interpolate(channels: Floats32, frame: float, first: int, last: int, out: Floats32) -> None:
    j = min(max(int(frame), 0), len(channels) - 2)
    share, before, after = np.float32(frame - j), channels[j], channels[j + 1]
    for c in range(first, last):
        out[c] = before[c] + share * (after[c] - before[c])


@inlined
def rough_angle(anchor_frames: Floats32, anchor_channels: Floats32, frames: Floats32, unturned: Floats32) -> float:
    """Nearly what `angle_onto` gives, from a few of the frames. `unturned` are the time functions of `frames`."""
    coarse = any_int(_COARSE)
    pairs = align(every_nth(anchor_channels, coarse), every_nth(unturned, coarse))[1]
    return angle_along(pairs, every_nth(anchor_frames, coarse), every_nth(frames, coarse))


@kernel
def laid_over(
    probe_frames: Floats32, probe_channels: Floats32, frames: Floats32, unturned: Floats32, out: Floats32
) -> None:
    """Fills `out`, which has a row for each kept frame of the probe. `unturned` are the reference's time functions."""
    turned = time_functions(frames, rough_angle(probe_frames, probe_channels, frames, unturned))
    stride, unweighted = any_int(STRIDE), np.empty(0, np.float32)
    matching = matching_rows(align(every_nth(probe_channels, stride), every_nth(turned, stride))[1])
    for i in range(len(matching)):
        matching[i] *= STRIDE
    supple, stiff = smoothed(matching, any_int(1)), smoothed(smoothed(matching, any_int(5)), any_int(4))
    channels, n = extended_channels(frames, turned), len(out)
    places, probe_places = np.empty((n, 2), np.float32), np.empty((n, 2), np.float32)
    for i in range(n):
        _interpolate(channels, supple[i], 0, _STIFF, out[i])
        _interpolate(channels, stiff[i], _STIFF, MAPPED_CHANNELS, out[i])
        before, after = max(i - 2, 0), min(i + 2, n - 1)
        out[i, _SLOPE] = np.log(np.float32((matching[after] - matching[before] + 1) / (STRIDE * (after - before) + 1)))
        out[i, _BEND] = (supple[i] - stiff[i]) / 2
        for axis in range(2):
            places[i, axis], probe_places[i, axis] = out[i, _PLACE + axis], 10 * probe_frames[STRIDE * i, X + axis]
    places = apply_affine(fit_affine(places, probe_places, unweighted), places)
    for i in range(n):
        out[i, _PLACE], out[i, _PLACE + 1] = places[i, 0], places[i, 1]
