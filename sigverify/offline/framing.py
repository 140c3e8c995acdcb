"""The picture that the network sees: level, stretched to one size, and with the pen's width and tone evened out."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats, Pixels
from sigverify.core.errors import QualityError
from sigverify.offline.skeleton import skeleton_of

HEIGHT, WIDTH = 128, 256
_DEVIATIONS = np.array([4.4, 5.3])
"""How many standard deviations of the ink the frame spans, across and down."""
_FINER = 2


class Framed(NamedTuple):
    points: Floats
    """Rows of (x, y) along the middle of the strokes, in the mask's pixels."""
    to_frame: Floats
    """The affine map from those to the picture's."""
    aspect: float
    """The log of its spread across over its spread down."""

    @property
    def size(self) -> float:
        """The standard deviation of the ink's place, in the mask's pixels."""
        return float(np.sqrt(self.points.var(axis=0).sum()))


def _check_signature(points: Floats, ink: int) -> None:
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(points.T)).clip(0)) if len(points) > 2 else (0, 0)
    stroke_width = ink / max(len(points), 1)
    if wide < max(2 * stroke_width, 8):
        raise QualityError("dot", "The image shows only a dot or a blot.")
    if narrow < 0.022 * wide:
        raise QualityError("straight_line", "The image shows only a straight line.")


def _warped(mask: Any, to_frame: Floats) -> Any:
    finer = _FINER * to_frame + [0, 0, (_FINER - 1) / 2]
    blur = 0.35 / np.linalg.norm(finer[:, :2], axis=1)
    soft = cv2.GaussianBlur(np.pad(mask, 4).astype(np.float32), (0, 0), sigmaX=blur[0], sigmaY=blur[1])
    finer[:, 2] -= 4 * finer[:, :2].sum(axis=1)
    return cv2.resize(
        cv2.warpAffine(soft, finer, (_FINER * WIDTH, _FINER * HEIGHT)), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA
    )


def frame_for(points: Floats) -> tuple[Floats, float]:
    """The `to_frame` and the `aspect` of a signature with these points."""
    centre, spread = points.mean(axis=0), np.cov(points.T)
    # The regression slope, since the principal axis is unstable for a signature that is as tall as it is wide.
    angle = np.arctan2(spread[0, 1], spread[0, 0])
    level = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    deviations = np.sqrt(np.diag(level @ spread @ level.T))
    linear = ([WIDTH, HEIGHT] / (_DEVIATIONS * deviations))[:, None] * level
    to_frame = np.column_stack([linear, [(WIDTH - 1) / 2, (HEIGHT - 1) / 2] - linear @ centre])
    return to_frame, float(np.log(deviations[0] / deviations[1]))


def framed(mask: Pixels) -> Framed:
    points = np.column_stack(np.divmod(np.flatnonzero(skeleton_of(mask).view(bool)), mask.shape[1])[::-1]).astype(float)
    _check_signature(points, cv2.countNonZero(mask))
    return Framed(points, *frame_for(points))


def picture_of(ink: Pixels, frame: Framed) -> Pixels:
    """`ink` is a mask, or the darkness on one."""
    # Once blurred, a wider stroke is mostly a darker one, so dividing by the ink in a stroke takes the pen away.
    ink_in_stroke = np.sqrt(np.linalg.det(frame.to_frame[:, :2])) * cv2.sumElems(ink)[0] / len(frame.points)
    picture = cv2.GaussianBlur(_warped(ink, frame.to_frame), (0, 0), 0.6) * np.float32(1.3 / ink_in_stroke)
    return np.asarray(cv2.convertScaleAbs(picture, alpha=255), np.uint8)
