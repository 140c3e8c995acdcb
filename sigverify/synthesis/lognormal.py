"""The sigma-lognormal model: a pen's velocity is a sum of overlapping arcs, each with a lognormal speed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sigverify.core.arrays import Bools, Floats

Points = NDArray[np.complex128]

_Z = np.linspace(-6, 6, 2401)
_NORMAL_CDF = np.array([(1 + math.erf(z / math.sqrt(2))) / 2 for z in _Z])


@dataclass(frozen=True)
class Plan:
    """One entry for each arc. Points are complex numbers x + iy, and the pen starts at 0."""

    targets: Points
    """Where each arc would end if the next did not begin first."""
    turns: Floats
    """Radians that the heading turns along each arc."""
    intervals: Floats
    """Seconds from the middle of the arc before to the middle of this one."""
    mu: Floats
    sigma: Floats
    in_air: Bools
    force: Floats
    """Pressure in the middle of each arc."""

    @property
    def middles(self) -> Floats:
        return np.cumsum(self.intervals)


def progress(plan: Plan, t: Floats) -> Floats:
    """How much of each arc is done at each time, from 0 to 1: shape (times, arcs)."""
    since_command = np.maximum(t[:, None] - (plan.middles - np.exp(plan.mu)), 1e-9)
    return np.asarray(np.interp((np.log(since_command) - plan.mu) / plan.sigma, _Z, _NORMAL_CDF))


def positions(plan: Plan, t: Floats) -> Points:
    chords = np.diff(plan.targets, prepend=0)
    turns = np.where(np.abs(plan.turns) < 1e-6, 1e-6, plan.turns)
    along = np.expm1(1j * turns * progress(plan, t)) / np.expm1(1j * turns)
    return np.asarray((chords * along).sum(axis=1))
