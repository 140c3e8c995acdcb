"""Bending a set of points onto a picture's strokes: iterative closest points, with a warp that grows more supple."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from sigverify.core.arrays import Floats, Ints, Pixels
from sigverify.dtw.compiling import kernel

_MARGIN, _WINDOW = 24, 3
"""In pixels: the paper around the strokes, and the reach of the piece of stroke that counts as straight."""
_CUT_SLACK = 1.0
_KNOTS = np.array([(across, down) for across in np.linspace(-1, 1, 7) for down in (-0.7, 0, 0.7)])
_KNOT_WIDTHS = np.array([0.33, 0.7])
_AFFINE, QUADRATIC = 3, 6
"""How many of a warp's first terms are free."""
_AFFINE_REACHES = np.array([0.06, 0.05, 0.04, 0.03, 0.03])
_QUADRATIC_REACHES = np.array([0.03, 0.02, 0.015, 0.01])
_FAR, _HOPELESS = 0.04, 0.028
"""These four are shares of the signature's size."""


class Strokes(NamedTuple):
    """The middle lines of a signature, with a margin of paper."""

    nearest: Ints
    """For each pixel, the number of the nearest point on them."""
    points: Floats
    pieces: Floats
    """For each point: the middle of the piece of stroke there, and its normal."""


@kernel
def _pieces(points: Floats, paper: Pixels) -> Floats:
    pieces = np.empty((len(points), 4))
    for index in range(len(points)):
        count = x = y = xx = xy = yy = 0.0
        for down in range(-_WINDOW, _WINDOW + 1):
            for across in range(-_WINDOW, _WINDOW + 1):
                if not paper[int(points[index, 1]) + down, int(points[index, 0]) + across]:
                    count, x, y = count + 1, x + across, y + down
                    xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
        angle = np.arctan2(2 * (xy - x * y / count), xx - yy - (x * x - y * y) / count) / 2
        pieces[index, 0], pieces[index, 1] = points[index, 0] + x / count, points[index, 1] + y / count
        pieces[index, 2], pieces[index, 3] = -np.sin(angle), np.cos(angle)
    return pieces


def strokes_through(skeleton: Floats, shape: tuple[int, ...]) -> Strokes:
    """`skeleton` holds whole pixels, row by row, of a picture of that shape."""
    points, paper = skeleton + _MARGIN, np.ones(np.add(shape, 2 * _MARGIN), np.uint8)
    paper[points[:, 1].astype(int), points[:, 0].astype(int)] = 0
    labels = cv2.distanceTransformWithLabels(paper, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return Strokes(cast(Ints, labels - 1), points, _pieces(points, paper))


@kernel
def _polynomials(places: Floats) -> Floats:
    terms = np.ones((len(places), QUADRATIC))
    for i in range(len(places)):
        x, y = places[i, 0], places[i, 1]
        terms[i, 1], terms[i, 2], terms[i, 3], terms[i, 4], terms[i, 5] = x, y, x * x, x * y, y * y
    return terms


def terms_at(places: Floats) -> Floats:
    """The terms of a warp, at places that run from -1 to 1 across and down: polynomials, and then local bumps."""
    bumps = np.exp(-np.square((places[:, None] - _KNOTS) / _KNOT_WIDTHS).sum(axis=-1) / 2)
    return np.hstack([_polynomials(places), bumps])


@kernel
def _solve(system: Floats) -> None:
    """Gauss-Jordan elimination, in place. The last column becomes the solution."""
    size = len(system)
    for pivot in range(size):
        for column in range(size, pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(size):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(pivot, size + 1):
                system[row, column] -= factor * system[pivot, column]


@kernel
def _offset(nearest: Ints, points: Floats, pieces: Floats, x: float, y: float) -> tuple[float, float, float]:
    """The way out from the strokes as a unit vector, and the signed distance along it. NaN where the picture ends."""
    height, width = nearest.shape
    x, y, edge = x + _MARGIN, y + _MARGIN, _MARGIN - _CUT_SLACK
    if not (0 <= x < width - 1 and 0 <= y < height - 1):
        return 0.0, 0.0, np.nan
    index = nearest[int(y + 0.5), int(x + 0.5)]
    across, down = x - points[index, 0], y - points[index, 1]
    to_point = np.sqrt(across * across + down * down)
    to_line = (x - pieces[index, 0]) * pieces[index, 2] + (y - pieces[index, 1]) * pieces[index, 3]
    if to_point > abs(to_line) + 1:  # Past the end of a stroke.
        if not (edge <= x < width - edge and edge <= y < height - edge):
            return 0.0, 0.0, np.nan
        return across / to_point, down / to_point, to_point - 1
    return pieces[index, 2], pieces[index, 3], to_line


@kernel
def bend(
    nearest: Ints, points: Floats, pieces: Floats, moved: Floats, terms: Floats, size: int, reaches: Floats
) -> Floats:
    """Moves the points `moved` in place by the first `size` terms, in one round for each of `reaches`. It gives their
    distances to the strokes.

    A point that is farther off than the round's reach pulls little. One that lies outside the picture gives NaN.
    """
    count = len(moved)
    slope, gaps = np.empty(2 * size + 1), np.empty(count)
    for reach in reaches:
        system = np.zeros((2 * size, 2 * size + 1))
        for i in range(count):
            across, down, gap = _offset(nearest, points, pieces, moved[i, 0], moved[i, 1])
            if np.isnan(gap):
                continue
            for term in range(size):
                slope[term], slope[size + term] = across * terms[i, term], down * terms[i, term]
            slope[-1], weight = -gap, 1 / (1 + (gap / reach) ** 2)
            for row in range(2 * size):
                for column in range(2 * size + 1):
                    system[row, column] += weight * slope[row] * slope[column]
        for row in range(2 * size):
            system[row, row] += 0.3
        _solve(system)
        for i in range(count):
            for term in range(size):
                moved[i, 0] += system[term, -1] * terms[i, term]
                moved[i, 1] += system[size + term, -1] * terms[i, term]
    for i in range(count):
        gaps[i] = abs(_offset(nearest, points, pieces, moved[i, 0], moved[i, 1])[2])
    return gaps


@kernel
def _misfit(gaps: Floats, size: float) -> float:
    total = 0.0
    for gap in gaps:
        total += _FAR / 2 if np.isnan(gap) else min(gap / size, _FAR)
    return total / len(gaps)


@kernel
def fit_roughly(nearest: Ints, points: Floats, pieces: Floats, starts: Floats, places: Floats, size: float) -> Floats:
    """Moves each start of each sketch in place, by an affine and then a quadratic warp. Gives how far each is off."""
    misfits = np.empty(starts.shape[:2])
    for sketch in range(len(places)):
        terms = _polynomials(places[sketch])
        for start in range(len(starts)):
            moved = starts[start, sketch]
            gaps = bend(nearest, points, pieces, moved, terms, _AFFINE, size * _AFFINE_REACHES)
            if _misfit(gaps, size) < _HOPELESS:
                gaps = bend(nearest, points, pieces, moved, terms, QUADRATIC, size * _QUADRATIC_REACHES)
            misfits[start, sketch] = _misfit(gaps, size)
    return misfits
