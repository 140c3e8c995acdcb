"""Whether two recordings accelerate alike on one even clock. A hand never keeps time that well.

This outlasts the jitter and resampling that wipe out the grain.
"""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import any_int, subroutine
from sigverify.online.affine import apply_affine, fit_affine
from sigverify.online.replay.aligning import interpolated, nearby_mean
from sigverify.online.replay.sketches import has_ink
from sigverify.online.time_functions import derivative

_REFINEMENTS = 2
_REACH = 2


@subroutine
def _acceleration(path: Floats32) -> Floats32:
    """In units of about its usual size, beside which the ridge of an affine fit is nothing."""
    acceleration = derivative(derivative(path))
    for i in range(len(path)):
        acceleration[i, 0], acceleration[i, 1] = 100 * acceleration[i, 0], 100 * acceleration[i, 1]
    return acceleration


@subroutine
def log_acceleration_gap(probe: Floats32, path: Floats32, straight_map: Floats32, grain: Floats32) -> float:
    """The mean log of the share of the probe's acceleration, in energy, that a known path leaves unexplained.

    `straight_map` is where the search for the clock starts.
    """
    n, ours, theirs = len(probe), _acceleration(probe), _acceleration(path)
    squares, weights, mean_energy = np.empty(n, np.float32), np.empty(n, np.float32), 1e-15
    for i in range(n):
        squares[i] = ours[i, 0] ** 2 + ours[i, 1] ** 2
        mean_energy += squares[i] / n
    energy, gaps = nearby_mean(squares, any_int(_REACH)), squares
    line = np.empty(n, np.float32)
    for i in range(n):
        line[i] = straight_map[i]
        energy[i] = abs(energy[i]) + 0.02 * mean_energy
        weights[i] = (has_ink(grain, i) + 1e-6) / (energy[i] / mean_energy + 0.1)
    for attempt in range(_REFINEMENTS + 1):
        facing = interpolated(theirs, line)
        facing = apply_affine(fit_affine(facing, ours, weights), facing)
        for i in range(n):
            squares[i] = (ours[i, 0] - facing[i, 0]) ** 2 + (ours[i, 1] - facing[i, 1]) ** 2
        gaps = nearby_mean(squares, any_int(_REACH))
        if attempt == _REFINEMENTS:
            break
        # A Gauss-Newton step for the line's middle and slope, which trusts the parts that fit already.
        change, total, first, second, pull, twist = derivative(facing), 1e-30, 0.0, 1e-30, 0.0, 0.0
        for i in range(n):
            trust, place = has_ink(grain, i) / (abs(gaps[i]) + 0.05 * energy[i]), i / n - 0.5
            firmness = trust * (change[i, 0] ** 2 + change[i, 1] ** 2)
            lead = trust * ((ours[i, 0] - facing[i, 0]) * change[i, 0] + (ours[i, 1] - facing[i, 1]) * change[i, 1])
            total, first, second = total + firmness, first + firmness * place, second + firmness * place**2
            pull, twist = pull + lead, twist + lead * place
        scale = len(path) / n / (1.001 * total * second - first**2)
        for i in range(n):
            line[i] += scale * (second * pull - first * twist + (i / n - 0.5) * (total * twist - first * pull))
    logs, inked = 0.0, 1e-9
    for i in range(n):
        if has_ink(grain, i):
            logs, inked = logs + np.log(np.float32(abs(gaps[i]) / energy[i] + 1e-4)), inked + 1
    return logs / inked
