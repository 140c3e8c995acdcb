"""Knowing a sample that was used before. Templates store these sketches, so they are part of the template format."""

from typing import TYPE_CHECKING

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.core.reference import SCAN_SKETCH_MARK, SKETCH_BYTES
from sigverify.handwriting.pen_paths import Path, travelled

if TYPE_CHECKING:
    from sigverify.handwriting.pages import Page

_VALUES = SKETCH_BYTES - len(SCAN_SKETCH_MARK)
_GRID, _REACH = (12, 42), 2.0
_SAME_PATH, _SAME_PAGE = 0.96, 0.75
"""The share of a sketch's variance that a copy explains."""


def _steps_of(path: Path) -> Floats:
    ink = path.steps[path.steps[:, 3] == 0]
    length = (np.hypot(ink[:, 0], ink[:, 1]) + 1e-6).sum()
    steps = np.diff(travelled(ink, length / (_VALUES // 2 + 0.5))[:, :2], axis=0)
    return np.asarray(steps - steps.mean(axis=0))


def _density_of(page: "Page") -> Floats:
    """Of the ink on a grid, less what each line and column has as a whole."""
    down, across = (each - each.mean() for each in np.nonzero(page.mask))
    down -= across * (across @ down) / (across @ across)
    grid = np.histogram2d(down / down.std(), across / across.std(), _GRID, [[-_REACH, _REACH]] * 2)[0]
    return np.asarray(grid - grid.mean(axis=0) - grid.mean(axis=1, keepdims=True) + grid.mean())


def sketch_of(form: "Path | Page") -> bytes:
    mark, values = (bytes(4), _steps_of(form)) if isinstance(form, Path) else (SCAN_SKETCH_MARK, _density_of(form))
    levels = np.rint(127 * values / max(np.abs(values).max(), 1e-9)).astype(np.int8)
    return (mark + levels.tobytes()).ljust(SKETCH_BYTES, b"\0")


def likenesses(sketch: bytes, known: bytes) -> Floats:
    """To each of the `known`, from 0 to 1. A recording may have been turned, sheared or stretched."""
    own, others = (
        np.frombuffer(each, np.int8).reshape(-1, SKETCH_BYTES)[:, -_VALUES:] * 1.0 for each in (sketch, known)
    )
    axes = 1 if sketch.startswith(SCAN_SKETCH_MARK) else 2
    basis, others = np.linalg.qr(own.reshape(-1, axes))[0], others.reshape(-1, _VALUES // axes, axes)
    return np.asarray(((basis.T @ others) ** 2).sum(axis=(1, 2)) / np.maximum((others**2).sum(axis=(1, 2)), 1))


def find_original(sketch: bytes, known: bytes) -> int | None:
    alike = likenesses(sketch, known)
    floor = _SAME_PAGE if sketch.startswith(SCAN_SKETCH_MARK) else _SAME_PATH
    return int(alike.argmax()) if alike.max(initial=0) >= floor else None
