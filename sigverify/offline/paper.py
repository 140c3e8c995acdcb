"""Taking the paper away: its tone, uneven light, and which way round ink and paper are."""

from typing import Any

import cv2
import numpy as np

from sigverify.core.arrays import Floats32, Pixels
from sigverify.core.errors import QualityError

_WORKING_SIDES = (600, 1200)
_LEAST_SIDES = (16, 48)
_LEAST_CONTRAST = 20
_FULL_INK = (70, 150)
_PAPER_STEP, _PAPER_REACH = 4, 7


def square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)


def resized(pixels: Any, scale: float) -> Any:
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def quantiles(pixels: Any, *shares: float) -> list[int]:
    below = np.cumsum(cv2.calcHist([pixels], [0], None, [256], [0, 256]), dtype=np.float64)
    return [int(np.searchsorted(below, share * below[-1])) for share in shares]


def _is_light_on_dark(grey: Any) -> bool:
    """Most of an image is paper, and strokes are what differs from their surroundings."""
    (middle,) = quantiles(grey[::3, ::3], 0.5)
    if middle > 200:
        return False
    small = resized(grey, min(500 / max(grey.shape), 1))
    lighter = np.asarray(small.astype(np.float32) - cv2.medianBlur(small, 21))
    return bool((lighter**3).sum() > 0)


def dark_on_light(picture: Any) -> Any:
    """In grey or RGB."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.bitwise_not(picture) if _is_light_on_dark(grey) else picture


def _against_paper(pixels: Any) -> Any:
    """How much darker each pixel is than the paper around it, from 0 to 255, in each of its channels."""
    coarse = cv2.blur(pixels, (3, 3))[::_PAPER_STEP, ::_PAPER_STEP]
    paper = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, square(_PAPER_REACH))
    (usual,) = quantiles(paper, 0.75)
    # A blot of ink is far darker than any shadow, and must not pass for paper.
    paper = cv2.resize(np.maximum(paper, max(usual // 3, 1)), pixels.shape[1::-1])
    return cv2.bitwise_not(cv2.divide(pixels, paper, scale=255))


def darkness_of(grey: Any) -> Any:
    """How much darker each pixel is than the paper around it, from 0 to 255. Paper's own grain is 0."""
    darkness = _against_paper(dark_on_light(grey))
    low, middle = quantiles(darkness[::3, ::3], 0.16, 0.5)
    return cv2.threshold(darkness, middle + max(4 * (middle - low), 6), 0, cv2.THRESH_TOZERO)[1]


def tints_of(rgb: Any) -> Floats32:
    """The darkness in red, green and blue, by channel, row and column. The darkest ink is about 1, even if pale."""
    darkness = _against_paper(rgb)
    (darkest,) = quantiles(darkness.reshape(len(darkness), -1), 0.998)
    levels = (np.arange(256) / np.clip(darkest, *_FULL_INK)) ** 0.75
    planes = [cv2.LUT(plane, levels.astype(np.float32)) for plane in cv2.split(darkness)]
    return np.array(planes, np.float32)


def _part_with_ink(pixels: Any) -> Any:
    """A signature on a large empty sheet would be lost if the whole were made small."""
    scale = _WORKING_SIDES[1] / max(pixels.shape)
    x, y, width, height = cv2.boundingRect((darkness_of(resized(pixels, scale)) > _LEAST_CONTRAST).view(np.uint8))
    margin = max(width, height) // 8 + 8
    left, top, right, bottom = (
        max(round(edge / scale), 0) for edge in (x - margin, y - margin, x + width + margin, y + height + margin)
    )
    return pixels[top:bottom, left:right] if width else pixels


def check_size(pixels: Any) -> None:
    if min(pixels.shape) < _LEAST_SIDES[0] or max(pixels.shape) < _LEAST_SIDES[1]:
        raise QualityError("too_small", "The image is too small to show a signature. Scan at 150 dpi or more.")


def flattened(pixels: Any) -> Any:
    """The darkness at a working size."""
    if max(pixels.shape) > _WORKING_SIDES[1]:
        pixels = _part_with_ink(pixels)
    if (scale := float(np.clip(max(pixels.shape), *_WORKING_SIDES)) / max(pixels.shape)) != 1:
        pixels = resized(pixels, scale)
    return darkness_of(pixels)


def ink_mask(darkness: Any) -> Any:
    """Each stroke is cut at half its own depth, so a faint one is as wide as a dark one. Gives 0 and 1."""
    smooth = cv2.GaussianBlur(darkness, (3, 3), 0.6)
    counts = np.cumsum(cv2.calcHist([smooth], [0], None, [256], [0, 256]).ravel()[:_LEAST_CONTRAST:-1])
    if counts[-1] < 40:
        raise QualityError("blank", "The image is blank: it shows no ink.")
    faintest = np.clip(0.2 * (255 - np.searchsorted(counts, 0.3 * counts[-1])), 10, _LEAST_CONTRAST)
    peaks = cv2.dilate(smooth, square(5))
    # JPEG leaves ripples for some way around a dark stroke.
    cut = cv2.max(cv2.convertScaleAbs(peaks, alpha=0.5), cv2.convertScaleAbs(cv2.dilate(peaks, square(11)), alpha=0.12))
    return ((smooth >= cut) & (smooth >= round(faintest))).view(np.uint8)
