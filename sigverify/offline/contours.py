"""The edges of ink, and the Hinge histogram of their shapes (Bulacu and Schomaker, 2007)."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats, Ints, Pixels

ANGLES = 24
_SHORTEST_CONTOUR = 13


class Contours(NamedTuple):
    """The edges of all the ink, as one row of points."""

    points: Any
    """x + iy, smoothed."""
    starts: Ints
    lengths: Ints

    def moved(self, steps: int) -> Ints:
        """For each point, which lies that many steps further along its own contour."""
        return np.asarray(self.starts + (np.arange(len(self.starts)) - self.starts + steps) % self.lengths, np.int64)

    def directions(self, leg: int) -> Floats:
        """From each point to the one that lies `leg` steps further, in radians."""
        return np.asarray(np.angle(self.points[self.moved(leg)] - self.points))


def edges_of(mask: Pixels) -> Contours:
    """Specks are left out, so there may be none."""
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    kept = [outline[:, 0] for outline in outlines if len(outline) >= _SHORTEST_CONTOUR]
    lengths = np.array(list(map(len, kept)), np.int64)
    x, y = np.concatenate([np.empty((0, 2)), *kept]).T.astype(np.float32)
    rough = Contours(x + 1j * y, np.repeat(lengths.cumsum() - lengths, lengths), np.repeat(lengths, lengths))
    return rough._replace(points=(rough.points[rough.moved(-1)] + rough.points + rough.points[rough.moved(1)]) / 3)


def angle_bins(contours: Contours, leg: int) -> Ints:
    return np.asarray(np.rint(contours.directions(leg) * (ANGLES / 2 / np.pi)).astype(np.int64) % ANGLES)


def counts_by_part(bins: Ints, size: int, part: Ints, parts: int) -> Floats:
    return np.bincount(part * size + bins, minlength=parts * size).reshape(parts, size).astype(np.float64)


def hinge(contours: Contours, part: Ints, parts: int, legs: Iterable[int]) -> Floats:
    """The whole table of both legs' angles, which also tells which side is ink, for each length of leg."""
    tables = []
    for leg in legs:
        onward = angle_bins(contours, leg)
        tables.append(counts_by_part(onward[contours.moved(-leg)] * ANGLES + onward, ANGLES**2, part, parts))
    return np.hstack(tables)


def turning_of(contours: Contours, leg: int) -> float:
    """How far the edges turn in all, left or right, in radians. Bends that are smaller than `leg` do not count."""
    onward = contours.directions(leg)
    turns = np.abs((onward - onward[contours.moved(-leg)] + np.pi) % (2 * np.pi) - np.pi)
    return float(turns[contours.lengths > 2 * leg].sum() / leg)
