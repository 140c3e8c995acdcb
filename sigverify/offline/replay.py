"""Telling a copy of a known signature from a fresh one.

A hand never repeats a path exactly. An image is a copy if, after a smooth warp, the points of a known sketch lie on
the middle of its strokes. A few plain strokes can be warped onto any like them, so those must fit more exactly.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from sigverify.core.arrays import Floats
from sigverify.core.reference import SCAN_SKETCH_MARK, SKETCH_POINTS, joined_sketches
from sigverify.offline.fitting import QUADRATIC, bend, fit_roughly, strokes_through, terms_at
from sigverify.offline.framing import HEIGHT, WIDTH, frame_for
from sigverify.offline.preprocessing import Ink

_SKETCH_UNIT = 16
_MIDDLE = np.array([WIDTH - 1, HEIGHT - 1]) / 2
_CUT_SHARES = np.array([0.06, 0.14])
"""A cropped copy lies elsewhere in its frame, so fits also start from a sketch that lacks such a share on one side."""
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])
_FINALISTS = 3
_STIFF_REACHES, _SUPPLE_REACHES = np.array([2, 1.5, 1]), np.array([8, 6, 5, 4, 3, 2, 1.5, 1, 1])
_USUAL_SIZE, _FARTHEST, _LEAST_INSIDE = 120, 4, 0.7
_NEIGHBOURS, _LEAST_SCALE, _MOST_CRUSHED = 0.3, 0.55, 0.05
_TURNINGS = (30, 50, 72, 100, 150)
_STIFF_FLOORS = (0.45, 0.68, 0.88, 0.95, 1.05)
_SUPPLE_FLOORS = (0.27, 0.33, 0.56, 0.64, 0.75)
"""In pixels, for a signature of each turning. Fresh signatures stay about 1.6 from a warped sketch, and copies 0.4."""
_DOUBTFUL = 1.25
"""Times the floor. Most of what fits this well is copied, but a very steady hand can do it too."""


class Fit(NamedTuple):
    sketch: int
    """Its position among those given."""
    stiff: float
    """The points' mean distance from the strokes, after a warp such as a camera makes. Under 1 it is a copy."""
    supple: float
    """The same after local bends too."""


def sketch_of(ink: Ink) -> bytes:
    frame = ink.frame
    chosen = frame.points[np.linspace(0, len(frame.points), 2 * SKETCH_POINTS - 1).astype(int)[1::2]]
    in_frame = chosen @ frame.to_frame[:, :2].T + frame.to_frame[:, 2]
    return SCAN_SKETCH_MARK + bytes(np.rint(in_frame * _SKETCH_UNIT).clip(-32767, 32767).astype("<i2").tobytes())


def points_in(sketches: bytes) -> Floats:
    """For each sketch, its points in the pixels of a frame."""
    return np.asarray(np.frombuffer(sketches, "<i2").reshape(-1, SKETCH_POINTS, 2)[:, 1:] / _SKETCH_UNIT)


def _as_if_cut(sketches: Floats) -> Floats:
    """For each side and share: NaN for the points there, and the rest spread over the frame as the whole was."""
    inward = np.array([sign * sketches[..., axis] for axis in (0, 1) for sign in (1, -1)])
    edges = np.sort(inward)[..., np.ceil(_CUT_SHARES * (sketches.shape[1] - 1)).astype(int)]
    kept = (inward >= np.moveaxis(edges, -1, 0)[..., None]).reshape(-1, *sketches.shape[:2], 1)
    shares = (kept / kept.sum(axis=2, keepdims=True)).mT
    centred = sketches - shares @ sketches
    standard = centred / (np.sqrt(shares @ centred**2) + 1e-9)
    return np.where(kept, standard * sketches.std(1, keepdims=True) + sketches.mean(1, keepdims=True), np.nan)


def _on_ink(ink: Ink, in_frame: Floats, quarters: int) -> Floats:
    """The points in the ink's own pixels, if the frame is that of the ink after so many clockwise turns."""
    turn = np.linalg.matrix_power(_QUARTER_TURN, quarters)
    back = cv2.invertAffineTransform(frame_for(ink.frame.points @ turn)[0])
    return np.asarray((in_frame @ back[:, :2].T + back[:, 2]) @ turn.T)


def _mean_gap(gaps: Floats) -> float:
    inside = gaps[~np.isnan(gaps)]
    return float(inside.clip(max=_FARTHEST).mean()) if len(inside) >= _LEAST_INSIDE * len(gaps) else _FARTHEST


def _is_crushed(before: Floats, after: Floats, size: float) -> bool:
    """Any points fit if a warp may squeeze them onto one stroke, such as the bar over a Hindi word."""
    apart = pdist(before)
    neighbours = (apart > 0) & (apart < _NEIGHBOURS * size)
    crushed = pdist(after)[neighbours] < _LEAST_SCALE * apart[neighbours]
    return bool(crushed.sum() > _MOST_CRUSHED * neighbours.sum())


def best_fits(ink: Ink, sketches: bytes) -> list[Fit]:
    """Of the few sketches that come nearest. They are tried in any orientation, since a turned one may be accepted."""
    if not len(points := points_in(sketches)):
        return []
    turned = [_on_ink(ink, points, quarters) for quarters in (1, 2, 3)]
    starts = np.concatenate([_on_ink(ink, np.array([points, *_as_if_cut(points)]), 0), turned])
    strokes, places = strokes_through(ink.frame.points, ink.mask.shape), points / _MIDDLE - 1
    misfits = fit_roughly(*strokes, fitted := starts.copy(), places, ink.frame.size)
    scale, fits = max(ink.frame.size / _USUAL_SIZE, 1), []
    stiff_floor, supple_floor = (
        float(np.interp(ink.turning, _TURNINGS, row)) for row in (_STIFF_FLOORS, _SUPPLE_FLOORS)
    )
    for sketch in np.argsort(misfits.min(axis=0))[:_FINALISTS]:
        best, terms, gaps = (misfits[:, sketch].argmin(), sketch), terms_at(places[sketch]), []
        for free, reaches in ((QUADRATIC, _STIFF_REACHES), (terms.shape[1], _SUPPLE_REACHES)):
            gap = _mean_gap(bend(*strokes, fitted[best], terms, free, scale * reaches))
            gaps.append(_FARTHEST if _is_crushed(starts[best], fitted[best], ink.frame.size) else gap)
        stiff, supple = gaps
        fits.append(Fit(int(sketch), stiff / stiff_floor, supple / supple_floor))
    return fits


def _least_misfit(ink: Ink, sketches: Iterable[bytes]) -> float:
    if (joined := joined_sketches(sketches, of_scans=True)) not in ink.workspace:
        ink.workspace[joined] = min((min(fit.stiff, fit.supple) for fit in best_fits(ink, joined)), default=np.inf)
    return float(ink.workspace[joined])


def is_copy(ink: Ink, sketches: Iterable[bytes]) -> bool:
    return _least_misfit(ink, sketches) < 1


def may_be_copy(ink: Ink, sketches: Iterable[bytes]) -> bool:
    return _least_misfit(ink, sketches) < _DOUBTFUL
