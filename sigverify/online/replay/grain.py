"""Whether two recordings share their grain: the tremor of the hand and the rounding of the device.

Nobody repeats those. Smooth noise, bending, cropping and a change of pace all keep them.
"""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import any_int, subroutine
from sigverify.dtw.lanes import LANES, aligned_full, least_float, load, multiply_add, splat, store
from sigverify.online.replay.aligning import evenly_spaced, interpolated

SHIFTS = 2 * LANES
"""How many shifts are tried around a time map, half a frame apart."""
_FRAMES_PER_SHIFT = 10
_COST_OF_SHIFT = 4.0


@subroutine
def at_half_frames(grain: Floats32) -> Floats32:
    """A row for each of the two channels, with `SHIFTS` zeros at either end."""
    count = 2 * len(grain) - 1
    doubled, out = (
        interpolated(grain, evenly_spaced(count, len(grain) - 1.0)),
        np.empty((2, count + 2 * SHIFTS), np.float32),
    )
    for axis in range(2):
        for i in range(count + 2 * SHIFTS):
            out[axis, i] = doubled[i - SHIFTS, axis] if SHIFTS <= i < SHIFTS + count else 0.0
    return out


@subroutine
def grain_correlation(probe: Floats32, known: Floats32, time_map: Floats32) -> float:
    """The best correlation over shifts of the map that change slowly. `known` is what `at_half_frames` gives."""
    # Costs are negated correlations. A lane of infinity on either side stands for the shifts that are not tried.
    costs, energy = aligned_full(any_int(SHIFTS + 2 * LANES), np.inf), 1e-9
    low = high = splat(0.0)
    along, across = known[0], known[1]
    for i in range(len(probe)):
        step = i // 2
        half_frame = 2 * (time_map[step] + time_map[min(step + i % 2, len(time_map) - 1)])
        first = min(max(int(half_frame + 0.5) + SHIFTS - LANES, 0), len(along) - SHIFTS)
        ours_along, ours_across = splat(-probe[i, 0]), splat(-probe[i, 1])
        low = multiply_add(load(along, first), ours_along, multiply_add(load(across, first), ours_across, low))
        first += LANES
        high = multiply_add(load(along, first), ours_along, multiply_add(load(across, first), ours_across, high))
        energy += probe[i, 0] ** 2 + probe[i, 1] ** 2
        if i % _FRAMES_PER_SHIFT == 0 or i == len(probe) - 1:
            store(costs, LANES, low)
            store(costs, 2 * LANES, high)
            one, price = splat(1.0), splat(_COST_OF_SHIFT)
            low = least_float(
                low, multiply_add(least_float(load(costs, LANES - 1), load(costs, LANES + 1)), one, price)
            )
            high = least_float(
                high, multiply_add(least_float(load(costs, 2 * LANES - 1), load(costs, 2 * LANES + 1)), one, price)
            )
    least = 0.0
    for shift in range(SHIFTS):
        least = min(least, costs[LANES + shift])
    return -least / energy
