"""Which patches of ink are parts of one signature, judged only by where they lie."""

from typing import Any

import cv2
import numpy as np

from sigverify.core.arrays import Bools, Floats
from sigverify.offline.paper import square

_IN_LINE = 1.55
"""The height of two words together, as a share of the taller one's."""
_ALONG, _ACROSS = 0.9, 0.3
"""The widest gaps within a signature, along it and across it, as shares of its shorter side."""
SIDEWAYS = 1.5
"""A patch that is this many times as tall as wide is taken to run downward."""
_STEP, _STRAY_SHARE, _OVERLAP, _WITHIN_THE_LINE = 4, 0.04, 0.4, 0.75
_LEAST_ROW, _LIKE = 0.15, 0.4
"""A row's least share of the ink, and its least width and height as shares of the largest row's."""
_LEAST_GAP, _ROW_GAP = 4, 0.12
"""Between two rows: in pixels, and as a share of a row's height."""
_LEVEL, _LONG = 0.8, 1.5
"""A line of words whose direction is less level than this cosine must have a word that is long in that direction."""
_SIDEWAYS_ROW = 2.0


def grown(mask: Bools, side: int) -> Bools:
    return np.asarray(cv2.dilate(mask.view(np.uint8), square(side))).view(bool)


def corners_of(mask: Bools) -> Floats:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x, y, x + width, y + height], float)


def _is_near(corners: Floats, others: Floats, along: float, across: float) -> Any:
    width, height = corners[2:] - corners[:2]
    reach = min(width, height) * np.array([across, along] if height > SIDEWAYS * width else [along, across])
    return (np.maximum(others[..., :2] - corners[2:], corners[:2] - others[..., 2:]) <= reach).all(axis=-1)


def gathered(ink: Bools, box: Floats) -> Bools:
    """The pieces at the box, then those near them, and so on. What is left is a stray mark."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    corners = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
    kept, count = _is_near(box, corners, 0.5, 0.5), 0
    kept[0] = False
    while kept.sum() > count:
        count, around = kept.sum(), np.r_[corners[kept, :2].min(axis=0), corners[kept, 2:].max(axis=0)]
        kept[1:] |= _is_near(around, corners[1:], _ALONG, _ACROSS)
    return np.asarray(kept[labels])


def continued(strokes: Bools, ink: Bools, gap: float) -> Bools:
    """With the pieces of `ink` that carry on their line, after gaps of up to the share `gap` of its height."""
    left, top, right, bottom = corners_of(strokes)
    if bottom - top > SIDEWAYS * (right - left):
        return continued(strokes.T.copy(), ink.T.copy(), gap).T.copy()
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    x, y, width, height = stats.T[:4]
    in_line = np.minimum(y + height, bottom) - np.maximum(y, top) > _WITHIN_THE_LINE * height
    in_line[0], reach, kept = False, gap * (bottom - top), np.zeros_like(in_line)
    while (near := in_line & ~kept & (x < right + reach) & (x + width > left - reach)).any():
        kept, left, right = kept | near, min(left, x[near].min()), max(right, (x + width)[near].max())
    return np.asarray(strokes | kept[labels])


def without_strays(ink: Bools, gap: float) -> Bools:
    """A stray mark is small, and farther from the rest than the share `gap` of their length."""
    if not ink.any():
        return ink
    coarse = cv2.dilate(ink.view(np.uint8), square(_STEP))[::_STEP, ::_STEP]
    reach = round(gap * max(cv2.boundingRect(coarse)[2:])) // 2 * 2 + 3
    rows, columns = np.nonzero(ink)
    groups = cv2.connectedComponents(cv2.dilate(coarse, square(reach)))[1][rows // _STEP, columns // _STEP]
    kept = np.zeros_like(ink)
    sizes = np.bincount(groups)
    kept[rows, columns] = sizes.take(groups.astype(int)) >= min(_STRAY_SHARE * len(groups), sizes.max())
    return kept


def _points(mask: Bools) -> Floats:
    return np.asarray(cv2.findNonZero(mask.view(np.uint8)), float).reshape(-1, 2)


def _extents(patches: list[Floats], direction: Floats) -> tuple[Floats, Floats]:
    """Where each patch starts and ends, along that direction and across it."""
    turned = [points @ np.array([direction, [-direction[1], direction[0]]]).T for points in patches]
    return np.array([points.min(axis=0) for points in turned]), np.array([points.max(axis=0) for points in turned])


def _heights(patches: list[Floats], direction: Floats) -> Floats:
    """Their standard deviations across that direction, which are least across the direction of the writing."""
    return np.array([(points @ [-direction[1], direction[0]]).std() for points in patches])


def _are_in_line(patches: list[Floats], direction: Floats, word_gap: float) -> bool:
    starts, ends = _extents(patches, direction)
    lengths, heights = (ends - starts).T
    if abs(direction[0]) < _LEVEL and not (lengths > _LONG * heights).any():
        return False  # Specimens on a card stand one under another.
    if (heights > _SIDEWAYS_ROW * lengths).all():
        return False  # So they do on a card that lies sideways.
    gap, height = starts[:, 0].max() - ends[:, 0].min(), ends[:, 1].max() - starts[:, 1].min()
    return bool(gap < word_gap * np.sqrt(heights.prod()) and height < _IN_LINE * heights.max())


def lies_within(part: Bools, whole: Bools) -> bool:
    """Whether much of the part's box is in the whole's."""
    starts, ends = _extents([_points(part), _points(whole)], np.array([1.0, 0.0]))
    return bool((ends.min(axis=0) - starts.max(axis=0)).clip(0).prod() >= _OVERLAP * (ends[0] - starts[0] + 1).prod())


def is_level_with(first: Bools, second: Bools) -> bool:
    """Whether their boxes are of a like height, and side by side. For a sideways page, swap across and down."""
    starts, ends = _extents([_points(first), _points(second)], np.array([1.0, 0.0]))
    sizes, shared = ends - starts, ends.min(axis=0) - starts.max(axis=0)
    return bool((shared > _LIKE * sizes.max(axis=0)).any())


def are_words_of_a_line(first: Bools, second: Bools, word_gap: float) -> bool:
    """`word_gap` is the widest gap between words, as a share of their height."""
    patches = [_points(first), _points(second)]
    between = patches[1].mean(axis=0) - patches[0].mean(axis=0)
    directions = np.eye(2)[np.abs(between).argmax()], between / max(np.hypot(*between), 1e-9)
    return _are_in_line(patches, min(directions, key=lambda direction: _heights(patches, direction).sum()), word_gap)


def rows_in(ink: Bools, word_gap: float) -> list[Bools]:
    """The ink, divided where a blank band parts two like patches that are not words of one line."""
    for axis in (0, 1):
        profile = np.count_nonzero(ink, axis=1 - axis)
        inked, share_before = np.flatnonzero(profile), np.cumsum(profile) / profile.sum()
        gaps = np.diff(inked) * (np.abs(share_before[inked[:-1]] - 0.5) < 0.5 - _LEAST_ROW)
        if not len(gaps) or gaps.max() < _LEAST_GAP:
            continue
        first = ink.copy()
        first.swapaxes(0, axis)[inked[gaps.argmax()] + 1 :] = False
        second = ink & ~first
        is_a_word_gap = are_words_of_a_line(first, second, word_gap)
        if is_a_word_gap and axis == 1:
            continue
        rows = [*rows_in(first, word_gap), *rows_in(second, word_gap)]
        if axis == 0 and len(rows) > 2:  # Two specimens together are as tall as a word that lies sideways.
            return rows
        if is_a_word_gap:
            continue
        sizes = np.array([cv2.boundingRect(row.view(np.uint8))[2:] for row in rows])
        if (sizes.min(axis=0) > _LIKE * sizes.max(axis=0)).all() and gaps.max() > _ROW_GAP * sizes[:, 1 - axis].min():
            return rows
    return [ink]
