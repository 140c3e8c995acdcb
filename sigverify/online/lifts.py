"""Giving pen lifts a duration where the recording has lost it.

A pad with a fixed rate and no points in the air starts each stroke one step after the last. Such a jump outweighs all
the real movement, and makes any two signatures with lifts in the same places look alike.
"""

import numpy as np

from sigverify.core.arrays import Floats, Ints
from sigverify.core.trajectory import IN_AIR
from sigverify.dtw.compiling import kernel

# A line through the median lifts of real signatures.
_LEAST_SECONDS, _SECONDS_PER_SIZE = 0.06, 0.25
_INSTANT_STEPS = 2.2  # One point may stand between two strokes, only to part them.
_INSTANT_SECONDS = 0.035
_TELLING_JUMP = 0.1  # Of the size.
_LEAST_JUMP, _SUDDEN = 0.03, 3  # Where lifts are not even marked: of the size, and in the steps on either side.


def _strokes_from_jumps(x: Floats, y: Floats) -> Ints:
    steps = np.hypot(np.diff(x), np.diff(y))
    beside = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    sudden = (steps > _SUDDEN * beside) & (steps > _LEAST_JUMP * max(np.ptp(x), np.ptp(y)))
    return np.asarray(np.cumsum(np.r_[0, sudden]))


@kernel
def _has_only_instant_lifts(t: Floats, stroke: Ints) -> bool:
    leaving, lifts = -1, 0
    for landing in range(len(t)):
        if stroke[landing] == IN_AIR:
            continue
        if leaving >= 0 and stroke[landing] != stroke[leaving]:
            lifted, lifts = t[landing] - t[leaving], lifts + 1
            # A stroke that starts on the last one's stamp may have its lift in its first step.
            seconds = lifted if lifted > 0 else t[min(landing + 1, len(t) - 1)] - t[leaving]
            if lifted < 0 or seconds > _INSTANT_SECONDS:
                return False
        leaving = landing
    return lifts > 0


def with_lifts_estimated(x: Floats, y: Floats, t: Floats, stroke: Ints) -> tuple[Floats, Ints] | None:
    """The clock and strokes, with each lift as long as is usual for its distance. None, if `t` has timed the lifts."""
    if not stroke.any():
        stroke = _strokes_from_jumps(x, y)
        stroke.flags.writeable = False  # Numba would compile again for a writable array.
    if not _has_only_instant_lifts(t, stroke):
        return None
    ink = np.flatnonzero(stroke != IN_AIR)
    changes = np.flatnonzero(np.diff(stroke[ink]))
    leaving, landing = ink[changes], ink[changes + 1]
    lifted = t[landing] - t[leaving]
    size = max(np.ptp(x[ink]), np.ptp(y[ink]))
    jumps = np.hypot(x[landing] - x[leaving], y[landing] - y[leaving])
    if jumps.max() <= _TELLING_JUMP * size or lifted.max() > _INSTANT_STEPS * np.ptp(t[ink]) / (len(ink) - 1):
        return None
    added = np.zeros(len(t))
    added[landing] = _LEAST_SECONDS + _SECONDS_PER_SIZE * jumps / size - lifted
    clock = t + np.cumsum(added)
    clock.flags.writeable = False
    return clock, stroke
