"""Cutting one signature's ink out of a page.

The strokes keep the picture's own pixels. Among print, patterns or stamps, the segmenter looks again from close up,
to say which pixels those are.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Bools, Pixels
from sigverify.core.errors import QualityError
from sigverify.core.scan import Box
from sigverify.offline.grouping import Page
from sigverify.offline.lines import without_lines
from sigverify.offline.paper import darkness_of, ink_mask, resized, square
from sigverify.offline.patches import grown, without_strays
from sigverify.offline.segmenting import PEN, PERHAPS_PEN, segmented

_MARGIN, _NEAR = 0.1, 0.03
"""Shares of the signature's longer side."""
_CLOSE_UP_PIXELS, _LONGEST_SIDE = 120_000, 1200
_SURE, _SURE_SHARE = 0.75, 0.1
"""A piece of ink is kept if the segmenter is this sure of this share of it."""
_PALEST = 0.35
"""What is paler than this share of the pen's usual darkness is a pattern."""
_EVENED_FROM, _DARKEST = 0.6, 0.9


class Cleaned(NamedTuple):
    pixels: Pixels
    """Grey, on white, with a margin."""
    box: Box
    """Of the ink, on the page."""


def no_signature() -> QualityError:
    return QualityError("no_signature", "No signature was found. Print and other handwriting do not count.")


def _at_size(plane: Any, shape: tuple[int, ...]) -> Any:
    return cv2.resize(plane, (shape[1], shape[0]))


def _distances_to(mask: Bools) -> Any:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def _darkness(part: Any) -> Any:
    return darkness_of(part if part.ndim == 2 else cv2.cvtColor(part, cv2.COLOR_RGB2GRAY))


def _without_rules(part: Any, strokes: Bools) -> Any:
    """Inside a signature the segmenter takes stretches of a printed line for ink. A ruler tells them more exactly."""
    mask = ink_mask(_darkness(part))
    writing = without_lines(mask, _at_size(grown(strokes, 3).view(np.uint8), mask.shape)).view(bool)
    if not (erased := mask.view(bool) & ~writing).any():
        return part
    paper = cv2.morphologyEx(part, cv2.MORPH_CLOSE, square(15))
    return cv2.copyTo(paper, (grown(erased, 5) & ~writing).view(np.uint8), part.copy())


def _on_bare_paper(part: Any, strokes: Bools) -> Any:
    darkness = _darkness(part)
    return darkness * _at_size(grown(strokes, 5).view(np.uint8), darkness.shape)


def _own_pixels(darkness: Any, pen: Any) -> Any:
    """The picture's strokes are finer than the segmenter's, which `pen` holds. Only beside print do those serve."""
    tight = (2 * _at_size(pen, darkness.shape) - 0.5).clip(0, 1)
    loose = (3 * _at_size(cv2.dilate(pen, square(3)), darkness.shape) - 0.9).clip(0, 1)
    tone = np.quantile(darkness[tight >= 0.5 * tight.max()], _DARKEST)
    beside_print = grown((darkness > _PALEST * tone) & (loose == 0), 2 * round(2 * len(darkness) / len(pen)) + 3)
    # Print under a stroke must not make it darker.
    return cv2.convertScaleAbs(np.minimum(darkness, tone) * np.where(beside_print, tight, loose))


def _from_close_up(part: Any, strokes: Bools, pen_on_page: Any) -> Any:
    """A stroke that the page's segmentation lost in part is followed to its end, unless that is other writing."""
    close_up = segmented(_without_rules(part, strokes), (_CLOSE_UP_PIXELS / (part.shape[0] * part.shape[1])) ** 0.5)
    pen, darkness, other_writing = close_up.pen, close_up.darkness, (pen_on_page > PEN) & ~strokes
    to_signature, to_other = (_at_size(_distances_to(mask), pen.shape) for mask in (strokes, other_writing))
    is_confirmed = _at_size(cv2.dilate(pen_on_page, square(3)), pen.shape) > PERHAPS_PEN
    is_likely = (pen > PERHAPS_PEN) & is_confirmed & (to_signature < _NEAR * max(strokes.shape))
    if not is_likely.any():
        raise no_signature()
    # Neat writing looks like print, so the segmenter may be sure of none of it.
    seeds = is_likely & (pen >= min(_SURE, np.median(pen[is_likely])))
    pen = pen * ~close_up.in_another_colour(seeds)
    ink = (pen > PERHAPS_PEN) & (to_signature <= to_other) & (darkness > _PALEST * np.quantile(darkness[seeds], 0.6))
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    is_kept = np.bincount(labels[ink & seeds], minlength=count) >= np.maximum(
        _SURE_SHARE * np.bincount(labels.ravel()), 4
    )
    if not is_kept.any():
        raise no_signature()
    kept = pen * grown(without_strays(is_kept.take(labels), _NEAR), 3)
    # Each stroke is cut at half its own certainty, so a doubtful one is as wide as a sure one.
    evened = kept / np.maximum(cv2.dilate(kept, square(5)), _EVENED_FROM)
    return _own_pixels(_darkness(part), evened)


def cut_out(page: Page, strokes: Bools) -> Cleaned:
    """Raises `QualityError` if there is no pen's ink at `strokes`."""
    x, y, width, height = cv2.boundingRect(strokes.view(np.uint8))
    if not width:
        raise no_signature()
    margin = round(_MARGIN * max(width, height)) + 4
    around = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    strokes, (rows, columns) = strokes[around], around
    top, left = round(rows.start / page.scale), round(columns.start / page.scale)
    part = page.picture[top:, left:][: round(len(strokes) / page.scale), : round(strokes.shape[1] / page.scale)]
    part = resized(part, reduction := min(_LONGEST_SIDE / max(part.shape[:2]), 1))

    if page.is_bare or not page.is_cluttered(strokes, around):
        ink = _on_bare_paper(part, strokes)
    else:
        planes: tuple[Any, ...] = part, strokes, page.segmentation.pen[around]
        part, strokes, pen = (np.rot90(plane, page.quarters).copy() for plane in planes)
        ink = np.rot90(_from_close_up(part, strokes, pen), -page.quarters)
    if not ink.any():
        raise no_signature()
    x, y, width, height = (round(side / reduction) for side in cv2.boundingRect((ink > ink.max() / 4).view(np.uint8)))
    return Cleaned(255 - ink, Box(left + x, top + y, width, height))
