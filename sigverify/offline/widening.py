"""Drawing a recording as boldly as the scan that it meets. A small signature on paper has far wider strokes."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from sigverify.offline.framing import framed
from sigverify.offline.preprocessing import Ink

_MOST_REACH = 5


def boldness_of(inks: Iterable[Ink]) -> float:
    """The strokes' mean width, as a share of the signature's size."""
    return float(np.mean([cv2.countNonZero(ink.mask) / len(ink.frame.points) / ink.frame.size for ink in inks]))


def reach_for(drawn: Iterable[Ink], boldness: float) -> int:
    """How many pixels each side of their strokes must grow."""
    lacking = [(boldness - boldness_of([ink])) * ink.frame.size / 2 for ink in drawn]
    return int(np.clip(np.rint(np.mean(lacking)), 0, _MOST_REACH))


def widened(ink: Ink, reach: int) -> Ink:
    if reach and reach not in ink.workspace:
        pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
        mask, tones = (np.asarray(cv2.dilate(np.pad(plane, reach), pen), np.uint8) for plane in (ink.mask, ink.tones))
        ink.workspace[reach] = replace(ink, mask=mask, tones=tones, frame=framed(mask))
    return ink.workspace[reach] if reach else ink


def as_bold_as(ink: Ink, scans: Iterable[Ink]) -> Ink:
    """A scan stays as it is."""
    return widened(ink, reach_for([ink], boldness_of(scans))) if ink.is_drawn else ink
