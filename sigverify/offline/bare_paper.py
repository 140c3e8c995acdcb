"""Telling a picture of nothing but writing from one that has print too.

The segmenter doubts a very straight stroke or very neat letters. Where nothing else suggests print, they are writing.
"""

import cv2
import numpy as np

from sigverify.core.arrays import Bools
from sigverify.offline.patches import corners_of, grown
from sigverify.offline.segmenting import DARK, PEN, PERHAPS_PEN, Segmentation

_FEW, _MANY = 0.02, 0.15
"""Shares of the ink."""
_SURELY_PRINT, _SURELY_PEN = 0.04, 0.7
_RUNS_ON = 0.02
"""Of the picture's longer side."""


def _is_all_in_doubt(chances: np.ndarray) -> bool:
    """As for neat writing. Writing among print gives some pixels that are surely each."""
    low, middle = np.quantile(chances, [0.2, 0.5])
    return bool(low > _SURELY_PRINT and middle < _SURELY_PEN)


def writing_if_bare(segmentation: Segmentation) -> Bools | None:
    """All the ink but specks, or None if some of it is print."""
    pen, written = segmentation.pen, segmentation.pen > PEN
    if not written.any():
        return None
    ink = written | (segmentation.darkness > DARK)
    likely = ink & (pen > PERHAPS_PEN)
    doubted, total = ink & ~grown(likely, 3), np.count_nonzero(ink)
    if doubted.sum() > _MANY * total and not _is_all_in_doubt(pen[ink]):
        return None
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    writing = np.asarray((np.bincount(labels[likely], minlength=count) > 0).take(labels.astype(np.int32, copy=False)))
    if (attached := doubted & writing).sum() > _FEW * total and pen[attached].mean() < _SURELY_PRINT:
        return None
    # A printed line runs on beyond the writing at both ends, and a hand's last stroke at only one.
    beyond = np.abs(corners_of(writing) - corners_of(written)).reshape(2, 2).min(axis=0)
    if beyond.max() > _RUNS_ON * max(ink.shape) or segmentation.in_another_colour(written).sum() > _MANY / 2 * total:
        return None
    return writing
