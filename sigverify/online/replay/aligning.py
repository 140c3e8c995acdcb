"""Which step of a sketch faces each step of a probe. Nothing here depends on how either is turned."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.dtw.compiling import any_bool, any_int, subroutine
from sigverify.dtw.dependent import NO_BAND, Cost, as_columns, as_rows, sweep_kernel
from sigverify.online.time_functions import derivative
from sigverify.online.time_maps import smoothed

_sweep = sweep_kernel(2, Cost.EUCLIDEAN, plain=True)
_LINE_ROUNDS = 6


@subroutine
def rhythm_of(path: Floats32) -> Floats32:
    """The speed and the sideways acceleration, each in units of its mean size."""
    n, velocity = len(path), derivative(path)
    acceleration, rhythm, mean_speed, mean_pull = derivative(velocity), np.empty((n, 2), np.float32), 1e-9, 1e-12
    for i in range(n):
        rhythm[i, 0] = np.sqrt(velocity[i, 0] ** 2 + velocity[i, 1] ** 2)
        mean_speed += rhythm[i, 0] / n
    for i in range(n):
        cross = velocity[i, 0] * acceleration[i, 1] - velocity[i, 1] * acceleration[i, 0]
        rhythm[i, 1] = cross / (rhythm[i, 0] + 0.1 * mean_speed)
        mean_pull += abs(rhythm[i, 1]) / n
    for i in range(n):
        rhythm[i, 0], rhythm[i, 1] = 2 * rhythm[i, 0] / mean_speed, 0.7 * rhythm[i, 1] / mean_pull
    return rhythm


@subroutine
def aligned(a: Floats32, b: Floats32) -> Ints:
    """The warping path between two series of two channels."""
    rows, columns = as_rows(a, np.empty(0, np.float32), any_int(2)), as_columns(b, any_int(2))
    return _sweep(rows, columns, len(a), any_int(NO_BAND), any_bool(True))[1]


@subroutine
def straightened(time_map: Floats32, length: int, stride: int) -> Floats32:
    """The straight line that most of the map lies on, for `length` steps. Ends that were cropped do not sway it.

    The map counts `stride` steps as one.
    """
    n, start, slope = len(time_map), 0.0, 0.0
    for attempt in range(_LINE_ROUNDS):
        total = x = y = xx = xy = 0.0
        for i in range(n):
            weight = 1 / (1 + (time_map[i] - start - slope * i) ** 2) if attempt else 1.0
            total, x, y = total + weight, x + weight * i, y + weight * time_map[i]
            xx, xy = xx + weight * i * i, xy + weight * i * time_map[i]
        slope = (xy - x * y / total) / (xx - x * x / total + 1e-9)
        start = (y - slope * x) / total
    line = np.empty(length, np.float32)
    for i in range(length):
        line[i] = stride * start + slope * i
    return line


@subroutine
def interpolated(rows: Floats32, places: Floats32) -> Floats32:
    """Two columns at fractional rows, by a Catmull-Rom spline. A place beyond either end gets that end."""
    last, out = len(rows) - 1, np.empty((len(places), 2), np.float32)
    for i in range(len(places)):
        place = min(places[i], np.float32(last)) if places[i] > 0 else np.float32(0)  # NaN must not index.
        j = int(place)
        u, half = place - np.float32(j), np.float32(0.5)
        before, here = np.uint64(max(j - 1, 0)), np.uint64(j)
        after, beyond = np.uint64(min(j + 1, last)), np.uint64(min(j + 2, last))
        for axis in range(2):
            a, b, c, d = rows[before, axis], rows[here, axis], rows[after, axis], rows[beyond, axis]
            leaving, arriving, rise = half * (c - a), half * (d - b), c - b
            cubic = leaving + arriving - rise - rise
            out[i, axis] = b + u * (leaving + u * (rise - leaving - cubic + u * cubic))
    return out


@subroutine
def nearby_mean(values: Floats32, reach: int) -> Floats32:
    """Under a triangular window that reaches twice as far."""
    return smoothed(smoothed(values, reach), reach)


@subroutine
def evenly_spaced(count: int, last: float) -> Floats32:
    """From 0 to `last`."""
    places = np.empty(count, np.float32)
    for i in range(count):
        places[i] = i * last / (count - 1)
    return places


@subroutine
def take_least(values: Floats) -> int:
    """Where the least value was. It becomes infinite, so the next call gives the next least."""
    least = 0
    for i in range(len(values)):
        least = i if values[i] < values[least] else least
    values[least] = np.inf
    return least
