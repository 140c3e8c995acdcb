"""Finding a warping path on 16-bit whole numbers, which puts two channels in each vector lane.

It is for series of 16 columns of like size, under the Manhattan cost. The path can differ from the best one only where
two ways cost the same to within the rounding. Callers sum their distances along it from the unrounded values.
"""

import functools
from collections.abc import Callable

import numpy as np

from sigverify.core.arrays import Floats32, Ints
from sigverify.dtw.compiling import any_bool, any_int, inlined, subroutine
from sigverify.dtw.dependent import NO_BAND, as_columns, as_rows, sweep_kernel
from sigverify.dtw.lanes import FIXED_POINT, LANES, flat, gap, greatest, greatest_lane, load, splat

# Half of a frame's differences are summed in 16 unsigned bits, and each is at most twice this.
_LARGEST_WHOLE = 2**16 // LANES - 1


@subroutine
def _largest_size(series: Floats32) -> float:
    sizes = splat(1e-30)
    for i in range(len(series)):
        sizes = greatest(gap(load(series, i * LANES), splat(0.0)), sizes)
    return float(greatest_lane(sizes))


@subroutine
def _rounded(series: Floats32, scale: float) -> Floats32:
    """Each float32 of the result only carries the bits of two int16."""
    values, wholes, factor = flat(series), np.empty(series.size, np.int16), np.float32(scale)
    for i in range(len(values)):
        wholes[i] = np.int32(np.rint(values[i] * factor))
    return wholes.view(np.float32).reshape(len(series), LANES // 2)


@functools.cache
def path_finder(channels: int) -> Callable[[Floats32, Floats32], Ints]:
    """A subroutine of two unchecked series. Only the first `channels` decide the path."""
    width = channels // 2
    sweep = sweep_kernel(width, FIXED_POINT, plain=True)

    def find_path(a: Floats32, b: Floats32) -> Ints:
        scale = _LARGEST_WHOLE / max(_largest_size(a), _largest_size(b))
        rows = as_rows(_rounded(a, scale), np.empty(0, np.float32), any_int(width))
        columns = as_columns(_rounded(b, scale), any_int(width))
        return sweep(rows, columns, len(a), any_int(NO_BAND), any_bool(True))[1]

    return inlined(find_path)
