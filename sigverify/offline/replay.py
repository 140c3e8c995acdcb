"""Telling a copy of a known signature from a fresh one.

A hand never repeats a path exactly. An image is a copy if, after an affine map, the points of a known sketch lie on
the middle of its strokes.
"""

from collections.abc import Iterable

import numpy as np

from sigverify.core.arrays import Floats, Floats32
from sigverify.core.reference import SCAN_SKETCH_MARK, SKETCH_POINTS, joined_sketches
from sigverify.dtw.compiling import kernel
from sigverify.offline.framing import Framed
from sigverify.offline.orientation import FINER, views_of
from sigverify.offline.preprocessing import Ink

_FLOOR = 1.6  # In pixels of the finer frame. Fresh signatures lie about 3 apart, and copies under 1.
_FLOOR_IF_COARSE, _COARSE_PIXELS = 1.8, (1.3, 1.9)  # Where an image's own pixels are this large, a copy strays more.
_SKETCH_UNIT = 16
_FARTHEST = 6.0
_MOST_STRETCH_IF_TURNED = 0.15  # Otherwise any sketch could be squeezed onto one long stroke that now stands upright.
_ROUNDS, _ROUNDS_OF_GRACE = 14, 5


def _in_frame(frame: Framed) -> Floats:
    return np.asarray(frame.points @ frame.to_frame[:, :2].T + frame.to_frame[:, 2])


def sketch_of(ink: Ink) -> bytes:
    chosen = _in_frame(ink.frame)[np.linspace(0, len(ink.frame.points), 2 * SKETCH_POINTS - 1).astype(int)[1::2]]
    return SCAN_SKETCH_MARK + bytes(np.rint(chosen * _SKETCH_UNIT).clip(-32767, 32767).astype("<i2").tobytes())


@kernel
def _solved(system: Floats) -> None:
    """Gauss-Jordan elimination, in place. The last column becomes the solution."""
    for pivot in range(6):
        for column in range(6, pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(6):
            if row != pivot:
                for column in range(6, pivot - 1, -1):
                    system[row, column] -= system[row, pivot] * system[pivot, column]


@kernel
def _residuals(gaps: Floats32, sketches: Floats, most_stretch: float) -> Floats:
    """For each sketch, its points' mean gap to the ink after a robust fit."""
    height, width = gaps.shape
    mean_gaps, slope = np.empty(len(sketches)), np.empty(7)
    for index in range(len(sketches)):
        fit, mean_gaps[index] = np.zeros(6), _FARTHEST
        for turn in range(_ROUNDS):
            system, total, counted = np.zeros((6, 7)), 0.0, 0
            for point in sketches[index]:
                u, v = 2 * point[0] / width - 1, 2 * point[1] / height - 1
                x, y = point[0] + fit[0] + fit[1] * u + fit[2] * v, point[1] + fit[3] + fit[4] * u + fit[5] * v
                if not (1 <= x < width - 2 and 1 <= y < height - 2):
                    continue
                row, column = int(y + 0.5), int(x + 0.5)
                gap = gaps[row, column]
                total, counted = total + min(gap, _FARTHEST), counted + 1
                across = (gaps[row, column + 1] - gaps[row, column - 1]) / 2
                down = (gaps[row + 1, column] - gaps[row - 1, column]) / 2
                slope[0], slope[1], slope[2] = across, across * u, across * v
                slope[3], slope[4], slope[5], slope[6] = down, down * u, down * v, -gap
                weight = 1 / (1 + (gap / _FARTHEST) ** 2)
                for i in range(6):
                    for j in range(7):
                        system[i, j] += weight * slope[i] * slope[j]
            if 2 * counted < len(sketches[index]) or abs(fit[1]) / width + abs(fit[5]) / height > most_stretch / 2:
                break
            mean_gaps[index] = min(mean_gaps[index], total / counted)
            if turn >= _ROUNDS_OF_GRACE and mean_gaps[index] > 2 * _FLOOR:
                break
            for i in range(6):
                system[i, i] += 0.3
            _solved(system)
            for i in range(6):
                fit[i] += system[i, 6]
    return mean_gaps


def points_in(sketches: bytes) -> Floats:
    """For each sketch, its points in the pixels of a `View`."""
    return np.asarray(np.frombuffer(sketches, "<i2").reshape(-1, SKETCH_POINTS, 2)[:, 1:] * (FINER / _SKETCH_UNIT))


def upright_residuals(ink: Ink, sketches: bytes) -> Floats:
    return _residuals(views_of(ink)[0].gaps, points_in(sketches), np.inf)


def is_copy(ink: Ink, sketches: Iterable[bytes]) -> bool:
    """In any orientation, since a turned signature may be accepted."""
    points = points_in(joined_sketches(sketches, of_scans=True))
    for quarters, view in enumerate(views_of(ink)):
        floor = np.interp(view.pixel_size, _COARSE_PIXELS, (_FLOOR, _FLOOR_IF_COARSE))
        if (_residuals(view.gaps, points, _MOST_STRETCH_IF_TURNED if quarters else np.inf) < floor).any():
            return True
    return False
