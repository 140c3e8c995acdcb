"""Where a picture differs from its nearest reference."""

import cv2
import numpy as np

from sigverify.core.arrays import Bools, Floats32
from sigverify.core.differences import MarkedInk
from sigverify.core.result import Reason
from sigverify.offline.cells import CellGrid, Pair
from sigverify.offline.framing import HEIGHT, WIDTH
from sigverify.offline.matchers.cnn import State
from sigverify.offline.preprocessing import Ink

_DIFFERS = 1.6
"""Times the distance between the references."""
_NOTABLE_SHARE, _NOTABLE_ASPECT = 0.3, 0.22
_THIRDS = ("left", "middle", "right")


def _differing(costs: Floats32, spread: float) -> Bools:
    return np.asarray(cv2.GaussianBlur(costs, (0, 0), 0.8) > _DIFFERS * spread)


def explain(state: State, probe: CellGrid, nearest: Pair, spread: float) -> list[Reason]:
    differing, weights = np.array_split(_differing(nearest.costs, spread), 3, 1), np.array_split(probe.weights, 3, 1)
    thirds = zip(_THIRDS, differing, weights, strict=True)
    parts = [name for name, differs, ink in thirds if ink[differs].sum() > _NOTABLE_SHARE * ink.sum()]
    reasons = [Reason(f"differs_in_{name}_third", f"The shapes differ in the {name} third.") for name in parts]
    if len(parts) == len(_THIRDS):
        reasons = [Reason("differs_throughout", "The shapes differ throughout.")]
    if min(abs(probe.aspect - reference.aspect) for reference in state.references) > _NOTABLE_ASPECT:
        reasons.append(Reason("other_proportions", "It is wider or narrower for its height than any reference."))
    return reasons


def marked(ink: Ink, costs: Floats32, spread: float) -> MarkedInk:
    in_frame = cv2.resize(_differing(costs, spread).astype(np.float32), (WIDTH, HEIGHT))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return MarkedInk(
        ink.mask > 0, cv2.warpAffine(in_frame, ink.frame.to_frame, ink.mask.shape[::-1], flags=flags) > 0.5
    )
