"""A picture's strokes in each of four orientations, and a quick look at which would fit the references."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats, Floats32
from sigverify.offline.framing import HEIGHT, WIDTH, frame_for
from sigverify.offline.preprocessing import Ink

_FINER = 2
_COST_OF_ASPECT = 0.25
_BENEFIT_OF_THE_DOUBT = 0.1


class View(NamedTuple):
    gaps: Floats32
    """How far each pixel of a frame that is `_FINER` times as large lies from the middle of a stroke."""
    aspect: float


def _view_of(points: Floats) -> View:
    to_frame, aspect = frame_for(points)
    columns, rows = np.rint(_FINER * (points @ to_frame[:, :2].T + to_frame[:, 2])).astype(int).T
    inside = (columns >= 0) & (columns < _FINER * WIDTH) & (rows >= 0) & (rows < _FINER * HEIGHT)
    paper = np.ones((_FINER * HEIGHT, _FINER * WIDTH), np.uint8)
    paper[rows[inside], columns[inside]] = 0
    gaps = np.asarray(cv2.distanceTransform(paper, cv2.DIST_L2, 3), np.float32)
    return View(gaps, aspect)


def _views_of(ink: Ink) -> list[View]:
    """By the number of clockwise quarter turns."""
    upright = ink.frame.points
    views = [_view_of(points) for points in (upright, upright[:, ::-1] * [-1, 1])]
    return views + [view._replace(gaps=view.gaps[::-1, ::-1]) for view in views]


def turns_to_try(ink: Ink, points: Floats, aspects: Sequence[float]) -> list[int]:
    """`points` lie on the references' strokes, in the pixels of a frame, and `aspects` are the references'."""
    columns, rows = (
        np.rint(_FINER * points.reshape(-1, 2)).astype(int).clip(0, [_FINER * WIDTH - 1, _FINER * HEIGHT - 1]).T
    )
    costs = [
        np.log(view.gaps[rows, columns].mean() + 1e-3) + _COST_OF_ASPECT * abs(view.aspect - np.mean(aspects))
        for view in _views_of(ink)
    ]
    limit = min(min(costs) + _BENEFIT_OF_THE_DOUBT, costs[0])
    return [quarters for quarters in (1, 2, 3) if costs[quarters] <= limit]
