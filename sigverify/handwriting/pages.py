"""A page of handwriting as ink alone, at one size.

The size comes from the writing itself, since a file's stated resolution is often absent or wrong.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats, Ints, Pixels
from sigverify.core.errors import QualityError
from sigverify.core.scan import Scan
from sigverify.handwriting.pen_paths import Path, travelled
from sigverify.handwriting.ruling import without_ruling
from sigverify.handwriting.shear import shear_of
from sigverify.offline.contours import Contours, edges_of
from sigverify.offline.paper import darkness_of, ink_mask, quantiles, resized, square

GAP = 15
"""The usual distance between neighbouring strokes, at the working size. It is about that at 300 dpi."""

_LEAST_LETTERS, _CONTOUR_OF_A_LETTER = 10, 11
_LEAST_GAP, _ROUGH_GAP = 3.5, 11
_LONGEST_SIDE, _MOST_PIXELS = 4200, 40_000_000
_FAINTEST = 0.35
_MOST_INK = 0.4
_MARGIN = 8
_DRAWN_HEIGHT, _DRAWN_WIDTH, _DRAWN_LINE = 28, 5, 70


class Page(NamedTuple):
    mask: Pixels
    """1 on the ink, at about the size of the original image."""
    shear: float
    letters: float

    def as_written(self) -> Pixels:
        return sheared(self.mask, 0, GAP / gap_of(self.mask))

    def upright(self) -> Pixels:
        return sheared(self.mask, self.shear, GAP / gap_of(sheared(self.mask, self.shear, 1)))


def too_little() -> QualityError:
    return QualityError("too_little_writing", "There is too little writing. Give a few words, and better a few lines.")


def contours_of(mask: Pixels) -> Contours:
    if not len((contours := edges_of(mask)).points):
        raise too_little()
    return contours


def _gaps_across(mask: Any) -> Ints:
    flat = mask.ravel()
    starts = np.flatnonzero(flat[1:] > flat[:-1])
    return np.asarray(np.diff(starts)[np.diff(starts // mask.shape[1]) == 0])


def gap_of(mask: Pixels) -> float:
    """The usual distance from the start of one stroke to the start of the next, which a wider pen does not change."""
    gaps = np.sort(np.concatenate([_gaps_across(mask), _gaps_across(cv2.transpose(mask))]))
    if len(gaps) < 20:
        raise too_little()
    return float(np.exp(np.log(gaps[len(gaps) // 20 : 2 * len(gaps) // 5]).mean()))


def sheared(mask: Pixels, shear: float, scale: float) -> Pixels:
    height, width = mask.shape
    size = round(scale * (width + abs(shear) * height)) + 2 * _MARGIN, round(scale * height) + 2 * _MARGIN
    if size[0] * size[1] > _MOST_PIXELS:
        raise QualityError("not_handwriting", "The image holds far more than a page of handwriting. Crop it.")
    matrix = np.array([[scale, scale * shear, _MARGIN + max(-scale * shear * height, 0)], [0, scale, _MARGIN]], float)
    soft = cv2.GaussianBlur(mask * np.uint8(255), (0, 0), 0.7 / min(scale, 1))
    return (cv2.warpAffine(soft, matrix, size) > 115).view(np.uint8)


def _ink(darkness: Any) -> Pixels:
    """A mask of the ink. It omits marks far paler than the pen, such as most ruling and writing on the back."""
    mask = ink_mask(darkness)
    depths = cv2.dilate(darkness, square(5))
    (usual,) = quantiles(depths[mask.view(bool)], 0.85)
    return np.asarray(mask & (depths > _FAINTEST * usual))


def _without_specks(mask: Pixels, least: float) -> Pixels:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, ltype=cv2.CV_32S)
    kept = stats[:, cv2.CC_STAT_AREA] >= least
    return np.asarray(mask if kept.all() else mask & kept.take(np.asarray(labels, np.int32)))


def page_from(mask: Pixels) -> Page:
    x, y, width, height = cv2.boundingRect(mask)
    mask = np.pad(mask[y : y + height, x : x + width], 1)
    gap, contours = gap_of(mask), contours_of(mask)
    if (letters := len(contours.points) / gap / _CONTOUR_OF_A_LETTER) < _LEAST_LETTERS:
        raise too_little()
    if mask.mean() > _MOST_INK:
        raise QualityError("not_handwriting", "The image is mostly ink, unlike handwriting.")
    steps = (contours.points[contours.moved(round(gap / 2))] - contours.points)[::3]
    return Page(mask, shear_of(steps.real.astype(float), steps.imag.astype(float)), letters)


def page_of(scan: Scan) -> Page:
    pixels = scan.pixels
    if min(pixels.shape) < 16:
        raise too_little()
    darkness = darkness_of(resized(pixels, min(_LONGEST_SIDE / max(pixels.shape), 1)))
    gap = gap_of(mask := _without_specks(_ink(darkness), 4))
    if gap < _LEAST_GAP:
        raise QualityError("too_small", "The writing is too small in this image. Scan at 150 dpi or more.")
    if gap < _ROUGH_GAP and darkness.size * (GAP / gap) ** 2 < _MOST_PIXELS:  # Grey shows edges between the pixels.
        mask, gap = _ink(resized(darkness, GAP / gap)), GAP
    return page_from(_without_specks(without_ruling(mask, gap), (gap / 5) ** 2))


def kept_of(page: Page) -> Scan:
    """What a template keeps: the ink alone, in black and white."""
    return Scan(np.pad(page.mask, 2 * _MARGIN) == 0)


def drawn(paths: Sequence[Path]) -> Page:
    """Recordings as they would look on paper, one after another in lines."""
    strokes: list[Floats] = []
    for path in paths:
        points = travelled(path.steps, 0.08)
        pieces = np.split(points[:, :2], np.flatnonzero(np.diff(points[:, 3]) > 1e-4) + 1)
        strokes += [piece for piece in pieces if len(piece) > 2]
    placed, place = [], np.zeros(2)
    for stroke in strokes:
        size = np.ptp(stroke, axis=0).clip(max=_DRAWN_LINE)
        placed.append(((stroke - stroke.min(axis=0) + place + 1) * _DRAWN_HEIGHT).astype(np.int32))
        place = place + np.array([size[0] + 0.5, 0]) if place[0] < _DRAWN_LINE else np.array([0, place[1] + 4])
    if not placed:
        raise too_little()
    width, height = (np.concatenate(placed).max(axis=0) + _DRAWN_HEIGHT).clip(max=_LONGEST_SIDE)
    return page_from(cv2.polylines(np.zeros((height, width), np.uint8), placed, False, (1,), _DRAWN_WIDTH - 1))  # type: ignore[arg-type]
