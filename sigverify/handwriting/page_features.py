"""What is counted on a page: Directions, Hinge, Fraglets, and a CNN's descriptors pooled by VLAD."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints, Pixels, unit
from sigverify.core.network import Network
from sigverify.handwriting.pages import contours_of
from sigverify.offline.contours import ANGLES, Contours, angle_bins, counts_by_part, hinge

PATCH, DEPTH, BITMAP = 16, 64, 20
HINGE_LEGS, _DIRECTION_LEG = (3, 5, 10, 20), 5
_COARSER = 2
_POINTS_TO_A_PATCH, _MOST_PATCHES, _AT_ONCE = 4, 20_000, 500
_LEAST_FRAGLET, _ONE_LINE = 30, 1.5
_FRAGLET_SHARPNESS, _VLAD_SHARPNESS = 25, 10


class Codebooks(NamedTuple):
    fraglets: Floats32
    projection: Floats32
    """Centres and whitens the CNN's descriptors. Its last row is the offset."""
    centres: Floats32


class Counted(NamedTuple):
    """A page's features that need no trained model. The `_parts` say in which strip each fraglet or patch lies."""

    directions: Floats
    hinge: Floats
    fraglets: Floats32
    fraglet_parts: Ints
    patches: Pixels
    patch_parts: Ints


def directions(contours: Contours, part: Ints, parts: int) -> Floats:
    return counts_by_part(angle_bins(contours, _DIRECTION_LEG) % (ANGLES // 2), ANGLES // 2, part, parts)


def cut_apart(mask: Pixels, contours: Contours) -> Pixels:
    """Cut wherever the lower contour is lowest and the stroke is one line thick."""
    points, cut = contours.points, mask.copy()
    y, thickness = points.imag, round(_ONE_LINE * 2 * mask.sum() / len(points)) + 1
    before, after = (y[contours.moved(steps)] for steps in (-5, 5))
    lowest = (y >= y[contours.moved(-1)]) & (y > y[contours.moved(1)]) & (y > before) & (y > after)
    columns, rows = np.rint(points.real[lowest]).astype(int), np.ceil(y[lowest]).astype(int)
    above = (rows[:, None] - np.arange(-1, thickness + 1)).clip(0, len(mask) - 1)
    ink = mask[above, columns[:, None]]
    thin = (ink[:, 0] == 0) & (ink[:, 2] == 1) & (ink[:, -1] == 0)
    cut[above[thin], columns[thin, None]] = 0
    return cut


def fraglets(mask: Pixels, contours: Contours) -> tuple[Floats32, Any]:
    """Each piece as a small blurred bitmap of unit length, and its middle as x + iy."""
    _, labels, stats, middles = cv2.connectedComponentsWithStats(cut_apart(mask, contours), ltype=cv2.CV_32S)
    chosen = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= _LEAST_FRAGLET)
    bitmaps = np.zeros((len(chosen), BITMAP, BITMAP), np.float32)
    for bitmap, label in zip(bitmaps, chosen, strict=True):
        x, y, width, height = stats[label, :4]
        across, down = (max(round(side * (BITMAP - 2) / max(width, height)), 1) for side in (width, height))
        piece = (labels[y : y + height, x : x + width] == label).astype(np.float32)
        top, left = (BITMAP - down) // 2, (BITMAP - across) // 2
        bitmap[top : top + down, left : left + across] = cv2.resize(piece, (across, down), interpolation=cv2.INTER_AREA)
        bitmap[:] = cv2.GaussianBlur(bitmap, (5, 5), 1)
    return unit(bitmaps.reshape(-1, BITMAP**2)), middles[chosen] @ np.array([1, 1j])


def patches_at(mask: Pixels, points: Any) -> Pixels:
    side = PATCH * _COARSER
    soft = np.pad(cv2.GaussianBlur(mask * np.uint8(255), (0, 0), _COARSER / 2), side // 2)
    windows = np.lib.stride_tricks.sliding_window_view(soft, (side, side))[:, :, 1::_COARSER, 1::_COARSER]
    return np.asarray(windows[np.rint(points.imag).astype(int), np.rint(points.real).astype(int)])


def counted(mask: Pixels, parts: int = 1) -> Counted:
    """The parts are upright strips that hold equal amounts of ink."""
    contours = contours_of(mask)
    edges = np.quantile(contours.points.real, np.arange(1, parts) / parts)
    part, (bitmaps, middles) = np.searchsorted(edges, contours.points.real), fraglets(mask, contours)
    sampled = slice(None, None, max(_POINTS_TO_A_PATCH, len(part) // _MOST_PATCHES))
    return Counted(
        directions(contours, part, parts),
        hinge(contours, part, parts, HINGE_LEGS),
        bitmaps,
        np.searchsorted(edges, middles.real),
        patches_at(mask, contours.points[sampled]),
        part[sampled],
    )


def descriptors(patches: Pixels, network: Network) -> Floats32:
    batches = np.array_split(patches * np.float32(1 / 255), 1 + len(patches) // _AT_ONCE)
    return np.concatenate([network(batch, (len(batch), DEPTH)) for batch in batches])


def projected(described: Floats32, projection: Floats32) -> Floats32:
    return unit(described @ projection[:-1] + projection[-1])


def memberships(rows: Floats32, centres: Floats32, sharpness: float) -> Floats32:
    """Each row's share in each centre: mostly the nearest."""
    closeness = sharpness * (2 * rows @ centres.T - (centres**2).sum(axis=1))
    shares = np.exp((closeness - closeness.max(axis=1, keepdims=True)).clip(-30))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def vlad(rows: Floats32, centres: Floats32) -> Floats32:
    """For each centre, the sum of its rows' offsets from it."""
    shares = memberships(rows, centres, _VLAD_SHARPNESS)
    return np.asarray(shares.T @ rows - shares.sum(axis=0)[:, None] * centres).ravel()


def page_histograms(page: Counted, network: Network, books: Codebooks) -> dict[str, Floats]:
    """By feature, a row for each part of the writing. Rows add up, over parts and over samples."""
    rows, parts = projected(descriptors(page.patches, network), books.projection), range(len(page.hinge))
    shapes = memberships(page.fraglets, books.fraglets, _FRAGLET_SHARPNESS)
    return {
        "directions": page.directions,
        "hinge": page.hinge,
        "fraglets": np.array([shapes[page.fraglet_parts == part].sum(axis=0) for part in parts], np.float64),
        "vlad": np.array([vlad(rows[page.patch_parts == part], books.centres) for part in parts], np.float64),
    }
