"""What can go wrong while a sample is recorded, short of making it unusable."""

import numpy as np

from sigverify.core.arrays import Floats, Ints
from sigverify.core.result import Reason

INTERRUPTED = Reason("stroke_interrupted", "A stroke was cut short before the pen was lifted.")
SECOND_CONTACT = Reason("second_contact", "A palm, a second finger or another device touched too, and was left out.")
ZIGZAG = Reason("zigzag", "The line jumps to and fro between two places, as when two fingers are down.")
POINTS_LOST = Reason("points_lost", "The device sent points that did not arrive.")
SEVERAL_DEVICES = Reason("several_devices", "The strokes come from several kinds of device.")
CHANNEL_DROPPED = Reason("channel_dropped", "A channel was left out, as some strokes lack it or its unit is not known.")

BY_CODE = {
    warning.code: warning
    for warning in (INTERRUPTED, SECOND_CONTACT, ZIGZAG, POINTS_LOST, SEVERAL_DEVICES, CHANNEL_DROPPED)
}

_JUMP = 0.15  # Of the size.
_RETURN = 0.3  # Of the jump.
_JUMPS_IN_A_ROW = 6


def zigzags(x: Floats, y: Floats, stroke: Ints) -> bool:
    """Whether, several times in a row, a point lies far from the last and near the one before that."""
    if len(x) < _JUMPS_IN_A_ROW + 2:
        return False
    points = x + 1j * y
    steps = np.abs(points[1:-1] - points[:-2])
    jumps = steps > _JUMP * max(np.ptp(x), np.ptp(y))
    if np.count_nonzero(jumps) < _JUMPS_IN_A_ROW:
        return False
    jumps &= (np.abs(points[2:] - points[:-2]) < _RETURN * steps) & (stroke[2:] == stroke[:-2]) & (stroke[2:] >= 0)
    return bytes([True] * _JUMPS_IN_A_ROW) in jumps.tobytes()
