"""What a scanner, a fax or a camera makes of a sheet."""

from typing import Any

import cv2
import numpy as np

from sigverify.training.segmenter.fonts import Random
from sigverify.training.segmenter.ornaments import grain
from sigverify.training.segmenter.rendering import HANDWRITING, SIGNATURE, Window, rendered
from sigverify.training.segmenter.sheet import Sheet, any_colour

_PHOTOGRAPHED, _BITONAL, _GREY = 0.22, 0.38, 0.3


def _desk(shape: tuple[int, int], rng: Random) -> Any:
    """Wood, cloth or stone."""
    texture = grain(shape, np.exp(rng.uniform(0.7, 4)), rng)
    if rng.random() < 0.6:
        along = np.add.outer(np.arange(shape[0]), rng.normal(0, 0.3) * np.arange(shape[1])).astype(np.float32)
        texture = np.sin(along / np.float32(rng.uniform(1, 8)) + 2 * grain(shape, rng.uniform(60, 300), rng))
    shading = cv2.convertScaleAbs(texture, alpha=rng.uniform(0, 40), beta=190)
    return cv2.merge([cv2.convertScaleAbs(shading, alpha=share) for share in any_colour(rng, rng.uniform(0.4, 1))])


def _lay_down(image: Any, truth: Any, paper: tuple[slice, slice], is_photo: bool, rng: Random) -> tuple[Any, Any]:
    """Puts the paper on a desk or under a scanner's lid, askew or in perspective."""
    shape = image.shape[:2]
    if image[paper].size < image.size and (is_photo or rng.random() < 0.6):
        around = _desk(shape, rng) if is_photo else np.full_like(image, rng.choice([255, 255, 225, 10]))
        around[paper], image = image[paper], around
        on_paper = np.zeros_like(truth)
        on_paper[paper], truth = truth[paper], on_paper
    if not is_photo and rng.random() < 0.4:
        return image, truth
    corners = np.array([0, shape[1], shape[1] + 1j * shape[0], 1j * shape[0]])
    centre = corners.mean()
    moved = centre + (corners - centre) * np.exp(1j * rng.normal(0, 0.06 if is_photo else 0.012))
    moved += is_photo * 0.035 * min(shape) * (rng.standard_normal((4, 2)) @ [1, 1j])
    before, after = (side.view(float).reshape(4, 2).astype(np.float32) for side in (corners, moved))
    warp = cv2.getPerspectiveTransform(before, after)
    return (
        cv2.warpPerspective(image, warp, shape[::-1], borderMode=cv2.BORDER_REPLICATE),
        cv2.warpPerspective(truth, warp, shape[::-1]),
    )


def _lit(image: Any, rng: Random) -> Any:
    """Uneven light, and often the hard shadow of a hand or a phone."""
    height, width = image.shape[:2]
    light = (0.85 + 0.09 * grain((height, width), max(height, width) / 2, rng)).clip(0.5, 1)
    if rng.random() < 0.6:
        start, size = rng.uniform(-0.2, 0.9, 2), rng.uniform(0.2, 0.8, 2)
        outline = start + size * [[0, 0], [1, 0], [1, 1], [0, 1]] + rng.normal(0, rng.choice([0, 0.1]), (4, 2))
        shadow = cv2.fillPoly(np.zeros_like(light), [(outline * [width, height]).astype(np.int32)], (1,))
        softness = int(np.exp(rng.uniform(0.7, 4)))
        light = light * (1 - np.float32(rng.uniform(0.15, 0.65)) * cv2.blur(shadow, (softness, softness)))
    planes = [cv2.convertScaleAbs(light, alpha=255 * cast) for cast in rng.uniform(0.85, 1, 3)]
    return cv2.multiply(image, cv2.merge(planes), scale=1 / 255)


def _bitonal(image: Any, truth: Any, rng: Random) -> Any:
    """An operator sets the threshold so that the writing shows, though thin strokes may break."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if rng.random() < 0.4:  # A bank's scanner follows the background, which thins whatever lies beside dark print.
        reach = int(rng.integers(15, 60))
        grey = cv2.divide(grey, cv2.blur(grey, (reach, reach)), scale=235)
    paper, written = (
        float(np.median(grey[::8, ::8])),
        grey[np.maximum(truth[..., SIGNATURE], truth[..., HANDWRITING]) > 150],
    )
    ink = float(np.percentile(written, 60)) if written.size else paper / 3
    threshold = ink + (paper - ink) * rng.uniform(0.1, 0.8)
    noise = np.float32((paper - threshold) * rng.uniform(0, 0.3)) * grain(grey.shape, 1.5, rng)
    black = grey + noise < threshold
    for x, y in rng.integers(0, grey.shape[::-1], (int(rng.choice([0, 0, 20, 300])), 2)).tolist():
        black[y : y + 1 + x % 3, x : x + 1 + y % 3] = True
    return cv2.cvtColor(np.where(black, np.uint8(0), np.uint8(255)), cv2.COLOR_GRAY2RGB)


def captured(sheet: Sheet, window: Window, least_core: float, rng: Random) -> tuple[Any, Any]:
    """The picture in RGB, and its truth."""
    is_photo = rng.random() < _PHOTOGRAPHED
    image, truth = _lay_down(*rendered(sheet, window, least_core, rng), window.span(0, sheet.size), is_photo, rng)
    if rng.random() < 0.8:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.1 if window.density > 7 else 0.7))
    if is_photo:
        image = _lit(image, rng)
    elif rng.random() < _BITONAL:
        return _bitonal(image, truth, rng), truth
    if rng.random() < 0.7:
        noise = cv2.convertScaleAbs(grain(window.shape, 1.5, rng), alpha=(level := rng.uniform(0, 5)), beta=3 * level)
        image = cv2.subtract(image, cv2.merge([noise] * 3))
    if rng.random() < _GREY:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.5:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))])[1]
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return image, truth
