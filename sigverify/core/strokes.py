"""Finding pen lifts in recordings that do not mark them."""

import numpy as np

from sigverify.core.arrays import Bools, Floats, Ints
from sigverify.core.trajectory import IN_AIR

_LIFT_SECONDS = 0.05
_LIFT_STEPS = 3.5
_LIFT_JUMP = 0.03  # Of the size. A gap without a jump is a pause: many devices report only movement.


def strokes_from_contact(touching: Bools) -> Ints:
    starts = np.diff(touching, prepend=False) & touching
    return np.where(touching, np.cumsum(starts) - 1, IN_AIR)


def strokes_from_gaps(x: Floats, y: Floats, t: Floats) -> Ints:
    """Start a stroke wherever both time and position jump."""
    steps = np.diff(t)
    if not (steps > _LIFT_SECONDS).any():
        return np.zeros(len(t), np.int64)
    late = steps > max(_LIFT_SECONDS, _LIFT_STEPS * float(np.median(steps[steps > 0])))
    far = np.hypot(np.diff(x), np.diff(y)) > _LIFT_JUMP * max(np.ptp(x), np.ptp(y))
    return np.concatenate([[0], np.cumsum(late & far)])


def find_strokes(x: Floats, y: Floats, t: Floats | None, pressure: Floats | None) -> Ints:
    """Strokes from whatever shows them: gaps in time, and runs of zero in a measured pressure."""
    strokes = np.zeros(len(x), np.int64) if t is None else strokes_from_gaps(x, y, t)
    if pressure is not None:
        zero = pressure <= 0
        # One zero alone is how some devices end a stroke, or a dropout.
        in_air = zero & (np.r_[zero[1:], False] | np.r_[False, zero[:-1]])
        if in_air.any() and not zero.all() and np.ptp(pressure[~zero]) > 0:
            strokes[in_air] = IN_AIR
    return strokes
