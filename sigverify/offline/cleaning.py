"""From a scan to the signature's ink alone."""

from typing import Any

import cv2
import numpy as np

from sigverify.core.arrays import Pixels
from sigverify.core.errors import QualityError
from sigverify.offline.lines import without_lines
from sigverify.offline.paper import ink_mask, square

_MOST_PIECES = 70
_SPECK = 14
_EDGE = 0.025
_GRID = 8
_NEARBY = 0.07
_STRAY_SHARE = 0.04


def _without_litter(mask: Any) -> Pixels:
    """Litter is specks, the scanner's edges, and small marks far from the rest."""
    height, width = mask.shape
    _, labels, stats, centres = cv2.connectedComponentsWithStats(mask, ltype=cv2.CV_32S)
    left, top, across, down, area = stats.T.astype(float)
    right, bottom, edge = left + across, top + down, _EDGE * max(mask.shape)
    in_a_margin = (right <= edge) | (bottom <= edge / 2) | (left >= width - edge) | (top >= height - edge / 2)
    touches = (left == 0).astype(int) + (top == 0) + (right == width) + (bottom == height)
    # A black border runs along an edge. A signature that touches one only meets it here and there.
    along = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=len(area))
    border = (along > 0.6 * np.maximum(across, down)) & (touches > 0)
    kept = ~(in_a_margin | border) & (area >= _SPECK / 3)
    kept[0] = False
    solid = kept & (area >= _SPECK)
    if solid.sum() > _MOST_PIECES:
        raise QualityError("not_a_signature", "The image holds far more than a signature. Crop it, or use locate.")
    coarse = np.zeros((height // _GRID + 1, width // _GRID + 1), np.uint8)
    for x, y, x_end, y_end in np.column_stack([left, top, right, bottom])[solid].astype(int) // _GRID:
        coarse[y : y_end + 1, x : x_end + 1] = 1
    reach = square(round(_NEARBY * max(cv2.boundingRect(coarse)[2:])) // 2 * 2 + 3)
    columns, rows = np.nan_to_num(centres).T.astype(int) // _GRID
    groups = cv2.connectedComponents(cv2.dilate(coarse, reach))[1][rows, columns]
    kept &= (groups > 0) & (np.bincount(groups, area * solid)[groups] >= _STRAY_SHARE * (area * solid).sum())
    # The pieces of a faint stroke are small too, but lie beside the others.
    kept &= solid | (cv2.dilate(coarse, square(3))[rows, columns] > 0)
    return np.asarray(mask if kept[1:].all() else kept.view(np.uint8).take(labels))


def signature_in(darkness: Pixels) -> Pixels:
    """1 where the signature's ink is, cropped to it."""
    mask = _without_litter(without_lines(ink_mask(darkness)))
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        raise QualityError("blank", "The image shows no ink, apart from specks and printed lines.")
    return mask[y : y + height, x : x + width]
