"""Whether two signatures make the same marks in another order."""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import inlined, subroutine
from sigverify.online.affine import gap_between
from sigverify.online.resampling import CONTACT
from sigverify.online.time_functions import derivative

_LEAST_STROKE = 0.15  # In sizes. Dots say nothing about order.
_PROBES, _STRIDE = 12, 2
_DIRECTION_WEIGHT = 0.08
_CLOSE_FIT = 0.075
_STEP_BACK = 0.12


@subroutine
def _headings(frames: Floats32) -> Floats32:
    headings = derivative(frames)
    for i in range(len(headings)):
        scale = _DIRECTION_WEIGHT / (np.sqrt(headings[i, 0] ** 2 + headings[i, 1] ** 2) + 1e-3)
        headings[i, 0], headings[i, 1] = headings[i, 0] * scale, headings[i, 1] * scale
    return headings


@inlined
def order_differs(reference: Floats32, probe: Floats32) -> bool:
    """Finds each long stroke of the probe in the reference, by place and heading, and checks their order."""
    reference_headings, probe_headings = _headings(reference), _headings(probe)
    latest, first, length = -1.0, 0, 0.0
    for end in range(1, len(probe) + 1):
        if end < len(probe) and probe[end, CONTACT] > 0.5:
            length += gap_between(probe, end, probe, end - 1)
            continue
        if length >= _LEAST_STROKE:
            fit = when = when_squared = 0.0
            for k in range(_PROBES):
                j, best, place = first + (end - first) * (2 * k + 1) // (2 * _PROBES), np.inf, 0.0
                for i in range(0, len(reference), _STRIDE):
                    cost = gap_between(reference, i, probe, j) + gap_between(reference_headings, i, probe_headings, j)
                    if cost < best and reference[i, CONTACT] > 0.5:
                        best, place = cost, i / len(reference)
                fit += best / _PROBES
                when += place / _PROBES
                when_squared += place**2 / _PROBES
            # A stroke whose points land all over the reference was not found at all.
            together = np.sqrt(max(when_squared - when**2, 0.0)) < 0.05 + 0.4 * (end - first) / len(probe)
            if fit < _CLOSE_FIT and together:
                if when < latest - _STEP_BACK:
                    return True
                latest = max(latest, when)
        first, length = end + 1, 0.0
    return False
