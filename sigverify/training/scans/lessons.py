"""The pictures of one training step: a few writers' signatures and forgeries, varied as pens and scanners vary them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from sigverify.core.arrays import Floats32, Pixels
from sigverify.core.errors import QualityError
from sigverify.offline.framing import framed
from sigverify.offline.lines import Line, erase
from sigverify.training.scans.material import DRAWN_SUFFIX, Cleaned, Penman

GROUP = 4
"""How many genuine signatures of each writer, and how many forgeries."""
_OTHER_PEN, _COARSE, _ON_A_LINE = 0.6, 0.3, 0.25


def _in_another_pen(mask: Any, rng: np.random.Generator) -> Any:
    ink: Any = np.pad(mask, 6).astype(np.float32)
    if rng.random() < _COARSE:
        scale = rng.uniform(0.4, 0.7)
        ink = cv2.resize(cv2.resize(ink, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), ink.shape[::-1])
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.6, 1.5))
    depth = cv2.dilate(ink, np.ones((5, 5), np.uint8))
    return (ink > np.maximum(rng.uniform(0.15, 0.65) * depth, rng.uniform(0.1, 0.25))).view(np.uint8)


def _off_a_line(mask: Pixels, rng: np.random.Generator) -> Pixels:
    """As cleaning leaves it, after it was signed across a printed line."""
    line = Line(rng.uniform(0.2, 1) * len(mask), rng.uniform(-0.02, 0.02), 0, mask.shape[1], int(rng.integers(2, 6)))
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    crossed = mask | (np.abs(rows + 0.5 - line.start - line.slope * columns) < line.thickness / 2)
    erase(crossed, line)
    return np.asarray(crossed)


def _picture(sample: Cleaned, rng: np.random.Generator) -> Pixels:
    mask = _in_another_pen(sample.mask, rng) if rng.random() < _OTHER_PEN else sample.mask
    try:
        return framed(_off_a_line(mask, rng) if rng.random() < _ON_A_LINE else mask).picture
    except QualityError:
        return sample.frame.picture


def lesson(teachers: Sequence[Penman], writers: int, rng: np.random.Generator) -> Floats32:
    """By writer and signature, the genuine ones first."""
    sizes = Counter(each.corpus for each in teachers)
    # Small corpora come up more often than their size would say, and drawn ones less.
    chances = np.array(
        [sizes[each.corpus] ** -0.5 * (0.3 if each.corpus.endswith(DRAWN_SUFFIX) else 1) for each in teachers]
    )
    pictures = []
    for chosen in rng.choice(len(teachers), min(writers, len(teachers)), replace=False, p=chances / chances.sum()):
        penman = teachers[chosen]
        samples = [own[i] for own in (penman.genuines, penman.forgeries) for i in rng.choice(len(own), GROUP, False)]
        pictures.append([_picture(each, rng) * np.float32(rng.lognormal(0, 0.1) / 255) for each in samples])
    return np.array(pictures)
