"""How steady and how intricate a set of pictured signatures is."""

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.offline.framing import Framed

_PLAIN_LENGTH = 9.0
"""Of stroke, in standard deviations of the ink. A line has 3.5."""
_MOST_CAUTION = 0.5


def complexity_of(frame: Framed) -> float:
    return min(len(frame.points) / float(np.sqrt(frame.points.var(axis=0).sum())) / _PLAIN_LENGTH, 1.0)


def steadiness_of(spread: float, references: int, usual_spread: float, longest_link: float) -> float:
    return float(np.clip((longest_link - spread) / (longest_link - usual_spread), 0, 1)) if references > 1 else 1.0


def caution_of(steadiness: float, complexity: float) -> float:
    """What is added to the accept threshold."""
    return _MOST_CAUTION * (1 - steadiness * complexity)


def longest_link_among(apart: Floats, usual_spread: float, longest_link: float) -> float:
    """Strangers who share a script can lie nearer than an unsteady writer's own, so a steady set allows less."""
    nearest = np.sort(apart, axis=1)[:, min(len(apart) - 1, 1)]
    return min(max(1.8 * float(np.median(nearest)), 1.6 * usual_spread), longest_link)
