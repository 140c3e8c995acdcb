"""The pictures of one training step: a few writers' signatures and forgeries, varied as pens and scanners vary them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from sigverify.core.arrays import Floats32, Pixels
from sigverify.core.errors import QualityError
from sigverify.datasets.subjects import Subject
from sigverify.offline.framing import framed, picture_of
from sigverify.offline.lines import Line, erase
from sigverify.offline.paper import square
from sigverify.training.offline.dataset import DRAWN_SUFFIX, Cleaned

GROUP = 4
"""How many genuine signatures of each writer, and how many forgeries."""
_OTHER_PEN, _COARSE, _BITONAL, _ON_A_LINE = 0.5, 0.3, 0.5, 0.15
_MARGIN = 6


def _in_another_pen(mask: Any, rng: np.random.Generator) -> Any:
    ink: Any = np.pad(mask, _MARGIN).astype(np.float32)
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
    mask, tones = planes = sample.mask_and_tones()
    if rng.random() < _OTHER_PEN:
        mask = _in_another_pen(mask, rng)
        tones = mask if rng.random() < _BITONAL else mask * cv2.dilate(np.pad(tones, _MARGIN), square(3))
    if rng.random() < _ON_A_LINE:
        mask = tones = _off_a_line(mask, rng)
    try:
        return picture_of(tones, framed(mask))
    except QualityError:
        return picture_of(planes[1], framed(planes[0]))


def draw_batch(subjects: Sequence[Subject[Cleaned]], writers: int, rng: np.random.Generator) -> Floats32:
    """By writer and signature, the genuine ones first."""
    corpora = [subject.corpus for subject in subjects]
    sizes = Counter(corpora)
    # Small corpora come up more often than their size would say, and drawn ones less.
    chances = np.array([sizes[name] ** -0.5 * (0.3 if name.endswith(DRAWN_SUFFIX) else 1) for name in corpora])
    pictures = []
    for chosen in rng.choice(len(subjects), min(writers, len(subjects)), replace=False, p=chances / chances.sum()):
        classes = subjects[chosen].genuines, subjects[chosen].forgeries
        samples = [pool[i] for pool in classes for i in rng.choice(len(pool), GROUP, False)]
        pictures.append([_picture(sample, rng) * np.float32(rng.lognormal(0, 0.1) / 255) for sample in samples])
    return np.array(pictures)
