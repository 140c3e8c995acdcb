"""Finding signatures on a page: large, loose, curved strokes, with whatever beside them is not print."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Bools, Floats, Ints, Pixels
from sigverify.core.scan import Box
from sigverify.offline.paper import darkness_of, resized, square
from sigverify.offline.skeleton import skeleton_of

_PAGE_SIDE = 1650  # A4 or Letter at about 150 dpi. Lengths below are in these pixels, or in letters' heights.
_RULE_LENGTH = 115
_USUAL_LETTER = 14.0
_MOST_SEEDS = 40
_GAPS = (4.5, 2.5, 0.7)
"""To a stroke, to a smaller piece, and to a speck."""


class Candidate(NamedTuple):
    worth: float
    """About how many letters' heights of curved stroke it holds."""
    box: Box
    ink: Pixels
    """1 on and near its own strokes, for the box, at the working size."""


class _Pieces(NamedTuple):
    """The page's connected pieces of ink. The first is the paper."""

    labels: Any
    corners: Floats
    letter: float
    strokes: Bools
    """Those that could only be handwriting."""
    printed: Bools
    reach: Floats
    """Across how wide a gap each may join a signature. Under 0 if it may not."""
    worth: Floats


def _opened(mask: Any, rows: int, columns: int) -> Any:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((rows, columns), np.uint8))


def _without_rules(mask: Any) -> Any:
    thick = cv2.dilate(mask, square(3))
    bare = mask & (1 - (_opened(thick, 1, _RULE_LENGTH) | _opened(thick, _RULE_LENGTH, 1)))
    return bare | (cv2.morphologyEx(bare, cv2.MORPH_CLOSE, np.ones((11, 1), np.uint8)) & mask)


def _in_a_row_of_print(corners: Floats, letter: float, shape: tuple[int, ...]) -> Bools:
    """Printed letters stand on one line, to the pixel."""
    height = corners[:, 3] - corners[:, 1]
    small = (height > 0.5 * letter) & (height < 1.7 * letter)
    feet, places = (
        np.zeros(shape, np.float32),
        (corners[:, 3].astype(int) - 1, corners[:, [0, 2]].mean(axis=1).astype(int)),
    )
    np.add.at(feet, places, small * np.ceil((corners[:, 2] - corners[:, 0]) / (1.3 * letter)))
    return np.asarray(small & (cv2.boxFilter(feet, -1, (round(9 * letter), 3), normalize=False)[places] >= 5))


def _pieces_of(pixels: Pixels) -> _Pieces:
    mask = _without_rules((darkness_of(pixels) > 45).view(np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(2)))
    left, top, width, height, area = stats.T.astype(float)
    corners, letters = (
        np.column_stack([left, top, left + width, top + height]),
        (height >= 6) & (height <= 40) & (area >= 15),
    )
    letter = float(np.clip(np.percentile(height[letters], 65), 10, 18)) if letters.sum() > 60 else _USUAL_LETTER
    thin = skeleton_of((labels > 0).view(np.uint8))
    on = np.nonzero(thin)
    length = np.bincount(labels[on], minlength=count) + 1.0
    straight, forks = (
        np.bincount(labels[on], marked[on], count) / length
        for marked in (_opened(thin, 6, 1) | _opened(thin, 1, 8), cv2.boxFilter(thin, -1, (3, 3), normalize=False) > 3)
    )
    fill = area / (width * height)
    inside = (corners[:, :2] > 0).all(axis=1) & (corners[:, 2:] < mask.shape[::-1]).all(axis=1)
    ruled = (length < 1.1 * np.maximum(width, height)) & (length > 9 * letter)
    may_join = inside & ~ruled & (area > 7) & (area / length < 8) & (height < 22 * letter)
    may_join &= ~(printed := _in_a_row_of_print(corners, letter, mask.shape))
    large = (height > 1.8 * letter) | ((width > 5 * letter) & (height > 1.3 * letter) & (fill < 0.3))
    strokes = may_join & large & (straight < 0.62) & (fill < 0.4) & (width > 0.5 * letter)
    worth = length / letter * (1 - straight) * np.clip(1.3 - 2 * fill, 0.1, 1) * np.clip(1.25 - 2.5 * forks, 0.1, 1)
    sizes = [strokes | (may_join & (width > 2.5 * letter) & (fill < 0.3)), may_join & (length > letter), may_join]
    reach = letter * np.select(sizes, _GAPS, -np.inf)
    return _Pieces(labels, corners, letter, strokes, printed, reach, worth * np.where(strokes, 1, 0.4))


def _around(corners: Floats) -> Floats:
    return np.asarray(np.r_[corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)])


def _grown(pieces: _Pieces, seed: int, free: Bools) -> Ints:
    """Sideways, and only the large strokes may widen the band that it grows in."""
    corners, members = pieces.corners, np.array([seed])
    height = corners[:, 3] - corners[:, 1]
    while True:
        free[members] = False
        (left, _, right, _), (_, top, _, bottom) = (
            _around(corners[members]),
            _around(corners[members[pieces.strokes[members]]]),
        )
        shared = np.minimum(corners[:, 3], bottom) - np.maximum(corners[:, 1], top)
        level = shared > np.where(pieces.strokes, 0.5 * np.minimum(height, bottom - top), 0.6 * height)
        joining = np.flatnonzero(
            free & level & (np.maximum(corners[:, 0] - right, left - corners[:, 2]) < pieces.reach)
        )
        if not len(joining):
            return members
        members = np.r_[members, joining]


def candidates_on(pixels: Pixels, dpi: float | None = None) -> Iterator[Candidate]:
    scale = _PAGE_SIDE / max(pixels.shape)
    if dpi is not None and dpi >= 100:  # A cheque or a card is far smaller than a page.
        scale = min(scale, 200 / dpi)
    pieces = _pieces_of(resized(pixels, scale))
    free = pieces.reach > 0
    for seed in sorted(np.flatnonzero(pieces.strokes), key=lambda each: -pieces.worth[each])[:_MOST_SEEDS]:
        if not free[seed]:
            continue
        members = _grown(pieces, int(seed), free)
        left, top, right, bottom = _around(pieces.corners[members]).astype(int).tolist()
        width, height = right - left, bottom - top
        shaped = min(width / height / 2, 1) * min(height / (2.5 * pieces.letter), 1)
        # More than a signature's length is a note, or a picture.
        fitting = min(36 * pieces.letter / width, 14 * pieces.letter / height, 1) ** 3
        # People sign under a greeting or over their typed name. A note in the margin has neither.
        x, y = pieces.corners[pieces.printed, :2].T
        beside = ((x > left) & (x < right) & (y > top - 3 * pieces.letter) & (y < bottom + 3 * pieces.letter)).sum()
        placed = 1 if beside >= 4 or not pieces.printed.any() else 0.5
        ink = cv2.dilate(np.isin(pieces.labels[top:bottom, left:right], members).view(np.uint8), square(5))
        box = Box(*(round(each / scale) for each in (left, top, width, height)))
        yield Candidate(float(pieces.worth[members].sum() * shaped * fitting * placed), box, np.asarray(ink))
