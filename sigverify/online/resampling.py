"""From raw points to evenly timed, band-limited frames."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.dtw.compiling import any_int, inlined
from sigverify.dtw.lanes import LANES, aligned_full, load, multiply_add, splat, store
from sigverify.online.spline import point_on_spline

FRAME_RATE = 100
MAX_FRAMES = 2000  # Longer signatures get a lower rate, which bounds the time and memory of a match.
X, Y, PRESSURE, TILT_X, TILT_Y, CONTACT = range(6)
COLUMNS = 6

_OVERSAMPLING = 4
_SIZE_IN_RADII = 3.5  # About the longer side of a signature, which one stray point cannot inflate.


def _low_pass(hertz: float, reach: int) -> Floats:
    offsets = np.arange(-reach, reach + 1)
    taps = np.sinc(2 * hertz * offsets / (FRAME_RATE * _OVERSAMPLING)) * np.hamming(len(offsets))
    return np.asarray(taps / taps.sum())


# Handwriting lies under 12 Hz, and a 30 Hz device still sees all of that.
_REACH = 40
_RIPPLE = COLUMNS  # Two spare lanes hold x and y again, and get another filter.


def _taps() -> Floats32:
    """A row of 16 lanes for each tap. The ripple is the acceleration between 18 and 40 Hz."""
    second_difference = np.zeros(2 * _OVERSAMPLING + 1)
    second_difference[::_OVERSAMPLING] = 1, -2, 1
    band = _low_pass(40, _REACH - _OVERSAMPLING) - _low_pass(18, _REACH - _OVERSAMPLING)
    taps = np.zeros((2 * _REACH + 1, LANES), np.float32)
    taps[:, :COLUMNS] = _low_pass(12, _REACH)[:, None]
    taps[:, _RIPPLE : _RIPPLE + 2] = np.convolve(band, second_difference)[:, None]
    return taps


_TAPS = _taps()


@inlined
def _interpolated(
    t: Floats, values: Floats, slopes: Floats, stroke: Ints, period: float, tick: float, count: int
) -> Floats32:
    """`count` rows of 16 lanes, `tick` apart, with `_REACH` copies of the end rows on either side."""
    fine = aligned_full((count + 2 * _REACH) * LANES, 0.0)
    i = 0
    for row in range(count + 2 * _REACH):
        now, at = min(max(row - _REACH, 0) * tick, t[-1]), row * LANES
        while i < len(t) - 2 and t[i + 1] <= now:
            i += 1
        step, since, until = t[i + 1] - t[i], now - t[i], t[i + 1] - now
        u = since / step
        fine[at + X], fine[at + Y] = point_on_spline(values, slopes, i, step, u)
        fine[at + _RIPPLE], fine[at + _RIPPLE + 1] = fine[at + X], fine[at + Y]
        for c in range(PRESSURE, CONTACT):
            fine[at + c] = values[i, c] + u * (values[i + 1, c] - values[i, c])
        fine[at + CONTACT] = 1.0
        if stroke[i] != stroke[i + 1]:
            # The pen left the surface some time within a period of its last point.
            leaving, landing = max(0.0, 1 - since / period), max(0.0, 1 - until / period)
            fine[at + PRESSURE] = max(values[i, PRESSURE] * leaving, values[i + 1, PRESSURE] * landing)
            fine[at + CONTACT] = max(leaving, landing) > 0.5
    return fine


@inlined
def _centre_on_ink(frames: Floats32) -> None:
    ink = x = y = squares = 1e-12
    for i in range(len(frames)):
        weight, at_x, at_y = max(float(frames[i, CONTACT]), 1e-3), float(frames[i, X]), float(frames[i, Y])
        ink, x, y, squares = ink + weight, x + weight * at_x, y + weight * at_y, squares + weight * (at_x**2 + at_y**2)
    x, y = x / ink, y / ink
    size = _SIZE_IN_RADII * np.sqrt(max(squares / ink - x * x - y * y, 1e-12))
    for i in range(len(frames)):
        frames[i, X], frames[i, Y] = (frames[i, X] - x) / size, (frames[i, Y] - y) / size


@inlined
def resampled_frames(
    t: Floats, values: Floats, slopes: Floats, stroke: Ints, period: float
) -> tuple[Floats32, Floats32]:
    """Frames with the columns above, and the ripple in x and y that was too quick for them.

    `t` rises strictly from 0, and `values` has the columns before CONTACT.
    """
    tick = max(1 / FRAME_RATE, t[-1] / (MAX_FRAMES - 1)) / _OVERSAMPLING
    length = max(int(t[-1] / (tick * _OVERSAMPLING) + 1e-6) + 1, 4)
    fine = _interpolated(t, values, slopes, stroke, period, tick, length * _OVERSAMPLING)
    frames, smooth = np.empty((length, COLUMNS), np.float32), aligned_full(any_int(LANES), 0.0)
    ripple = np.empty((length, 2), np.float32)
    for i in range(length):
        total = splat(0.0)
        for k in range(len(_TAPS)):
            total = multiply_add(load(fine, (i * _OVERSAMPLING + k) * LANES), load(_TAPS, k * LANES), total)
        store(smooth, 0, total)
        for c in range(COLUMNS):
            frames[i, c] = smooth[c]
        ripple[i, 0], ripple[i, 1] = smooth[_RIPPLE], smooth[_RIPPLE + 1]
    _centre_on_ink(frames)
    return frames, ripple
