"""Drawing a recording as boldly as the scan that it faces. A small signature on paper has far wider strokes."""

from collections.abc import Iterable

import cv2
import numpy as np

from sigverify.core.arrays import Pixels
from sigverify.offline.framing import Framed, framed

_MOST_REACH = 5


def _size(frame: Framed) -> float:
    return float(np.sqrt(frame.points.var(axis=0).sum()))


def boldness_of(pictures: Iterable[tuple[Pixels, Framed]]) -> float:
    """The strokes' mean width, as a share of the signature's size."""
    return float(np.mean([cv2.countNonZero(mask) / len(frame.points) / _size(frame) for mask, frame in pictures]))


def reach_for(drawn: Iterable[tuple[Pixels, Framed]], boldness: float) -> int:
    """How many pixels each side of their strokes must grow."""
    lacking = [(boldness - boldness_of([each])) * _size(each[1]) / 2 for each in drawn]
    return int(np.clip(np.rint(np.mean(lacking)), 0, _MOST_REACH))


def widened(mask: Pixels, reach: int) -> tuple[Pixels, Framed]:
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
    return (wide := np.asarray(cv2.dilate(np.pad(mask, reach), pen), np.uint8)), framed(wide)
