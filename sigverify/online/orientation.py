"""A quick look at whether a recording would fit a reference better if it were turned."""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import any_int, kernel
from sigverify.online.preprocessing import Motion
from sigverify.online.time_functions import align, time_functions
from sigverify.online.time_maps import every_nth

_STRIDE = 3
_CLEARLY_NEARER = 0.9  # A stranger's signature is about as far off every way, and is not worth a second try.


@kernel
def _best_quarters(reference: Floats32, probe: Floats32) -> int:
    known, frames = time_functions(every_nth(reference, any_int(_STRIDE)), 0.0), every_nth(probe, any_int(_STRIDE))
    best, least = 0, np.inf
    for quarters in range(4):
        distance = align(known, time_functions(frames, quarters * np.pi / 2))[0]
        if quarters == 0:
            distance *= _CLEARLY_NEARER
        if distance < least:
            best, least = quarters, distance
    return best


def turns_to_try(reference: Motion, probe: Motion) -> list[int]:
    if min(len(reference.frames), len(probe.frames)) < 4 * _STRIDE:
        return []
    quarters = _best_quarters(reference.frames, probe.frames)
    return [quarters] if quarters else []
