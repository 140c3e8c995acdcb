"""The affine map that best lays one set of points over another."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32
from sigverify.dtw.compiling import reordered, subroutine
from sigverify.dtw.lanes import flat


@reordered
def _moments(source: Floats32, target: Floats32, weights: Floats32) -> tuple[float, ...]:
    """Weighted sums of the coordinates and their products. Flat arrays have a known stride, as vector code needs."""
    n = x = y = u = v = xx = xy = yy = xu = yu = xv = yv = 0.0
    for i in range(len(source) // 2):
        w = float(weights[i]) if len(weights) else 1.0
        sx, sy = np.float64(source[np.uint64(2 * i)]), np.float64(source[np.uint64(2 * i + 1)])
        tu, tv = np.float64(target[np.uint64(2 * i)]), np.float64(target[np.uint64(2 * i + 1)])
        wx, wy = w * sx, w * sy
        n, x, y, u, v = n + w, x + wx, y + wy, u + w * tu, v + w * tv
        xx, xy, yy = xx + wx * sx, xy + wx * sy, yy + wy * sy
        xu, yu, xv, yv = xu + wx * tu, yu + wy * tu, xv + wx * tv, yv + wy * tv
    return n, x, y, u, v, xx, xy, yy, xu, yu, xv, yv


@subroutine
def fit_affine(source: Floats32, target: Floats32, weights: Floats32) -> Floats:
    """Least squares over matched rows of two columns (x, y). Each row of the result is (x factor, y factor, offset).

    Empty `weights` mean all ones.
    """
    n, x, y, u, v, xx, xy, yy, xu, yu, xv, yv = _moments(flat(source), flat(target), weights)
    x, y, u, v = x / n, y / n, u / n, v / n
    # The small ridge keeps the solution finite for points on a line.
    xx, xy, yy = xx / n - x * x + 1e-7, xy / n - x * y, yy / n - y * y + 1e-7
    determinant = xx * yy - xy * xy
    out = np.empty((2, 3))
    for row, (mean, with_x, with_y) in enumerate(((u, xu, yu), (v, xv, yv))):
        along_x, along_y = with_x / n - x * mean, with_y / n - y * mean
        out[row, 0] = (along_x * yy - along_y * xy) / determinant
        out[row, 1] = (along_y * xx - along_x * xy) / determinant
        out[row, 2] = mean - out[row, 0] * x - out[row, 1] * y
    return out


@subroutine
def apply_affine(transform: Floats, points: Floats32) -> Floats32:
    out = np.empty((len(points), 2), np.float32)
    xx, xy, x0 = np.float32(transform[0, 0]), np.float32(transform[0, 1]), np.float32(transform[0, 2])
    yx, yy, y0 = np.float32(transform[1, 0]), np.float32(transform[1, 1]), np.float32(transform[1, 2])
    given, moved = flat(points), flat(out)
    for i in range(len(points)):
        at_x, at_y = np.uint64(2 * i), np.uint64(2 * i + 1)
        x, y = given[at_x], given[at_y]
        moved[at_x], moved[at_y] = xx * x + xy * y + x0, yx * x + yy * y + y0
    return out


@subroutine
def gap_between(a: Floats32, i: int, b: Floats32, j: int) -> float:
    return float(np.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2))


@subroutine
def mean_gap(a: Floats32, b: Floats32) -> float:
    total = 0.0
    for i in range(len(a)):
        total += gap_between(a, i, b, i)
    return total / len(a)
