"""Whether two recordings share their grain: the tremor of the hand and the rounding of the device.

Nobody repeats those. Smooth noise, bending, cropping and a change of pace all keep them.
"""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import any_int, subroutine
from sigverify.dtw.lanes import LANES, add, aligned_full, least_float, load, multiply_add, splat, store

_SHIFTS = 2 * LANES  # They are tried around a time map, half a frame apart.
_FRAMES_PER_SHIFT = 10
_COST_OF_SHIFT = 4.0


@subroutine
def at_half_frames(grain: Floats32) -> Floats32:
    """A row for each of the two channels, with a cubic's value between each two frames, and zeros at either end."""
    n = len(grain)
    out = np.empty((2, 2 * n + 2 * _SHIFTS), np.float32)
    for axis in range(2):
        row = out[axis]
        for i in range(_SHIFTS):
            row[i] = row[2 * n + _SHIFTS + i] = 0.0
        for i in range(n):
            near = grain[i, axis] + grain[min(i + 1, n - 1), axis]
            far = grain[max(i - 1, 0), axis] + grain[min(i + 2, n - 1), axis]
            row[_SHIFTS + 2 * i], row[_SHIFTS + 2 * i + 1] = grain[i, axis], (9 * near - far) * 0.0625
    return out


@subroutine
def grain_correlation(probe: Floats32, known: Floats32, time_map: Floats32) -> float:
    """The best correlation over shifts of the map that change slowly. `known` is what `at_half_frames` gives."""
    # Costs are negated correlations. A lane of infinity on either side stands for the shifts that are not tried.
    costs, energy = aligned_full(any_int(_SHIFTS + 2 * LANES), np.inf), 1e-9
    low = high = splat(0.0)
    along, across, price = known[0], known[1], splat(_COST_OF_SHIFT)
    for i in range(len(probe)):
        step = i // 2
        half_frame = 2 * (time_map[step] + time_map[min(step + i % 2, len(time_map) - 1)])
        first = min(max(int(half_frame + 0.5) + _SHIFTS - LANES, 0), len(along) - _SHIFTS)
        ours_along, ours_across = splat(-probe[i, 0]), splat(-probe[i, 1])
        low = multiply_add(load(along, first), ours_along, multiply_add(load(across, first), ours_across, low))
        first += LANES
        high = multiply_add(load(along, first), ours_along, multiply_add(load(across, first), ours_across, high))
        energy += probe[i, 0] ** 2 + probe[i, 1] ** 2
        if i % _FRAMES_PER_SHIFT == 0 or i == len(probe) - 1:
            store(costs, LANES, low)
            store(costs, 2 * LANES, high)
            low = least_float(low, add(least_float(load(costs, LANES - 1), load(costs, LANES + 1)), price))
            high = least_float(high, add(least_float(load(costs, 2 * LANES - 1), load(costs, 2 * LANES + 1)), price))
    least = 0.0
    for shift in range(_SHIFTS):
        least = min(least, costs[LANES + shift])
    return -least / energy
