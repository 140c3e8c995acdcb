"""A picture as a grid of cells that a network has described, and the matching of two such grids."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats32, Ints
from sigverify.dtw.compiling import kernel, reordered
from sigverify.offline.framing import HEIGHT, WIDTH

CELL = 8
ROWS, COLUMNS = HEIGHT // CELL, WIDTH // CELL
LEARNED_DEPTH = 48
"""A cell's first features are learnt from signatures. Any further ones are general."""
REACH, COST_OF_MOVING = 3, 0.004
"""In cells, and for each squared cell."""
LEVELS = 127
LEAST, FAR = 1e-3, 9

_PLACES = np.indices((ROWS, COLUMNS), np.float32).reshape(2, -1).T.copy()
_NEIGHBOURHOOD = 2.0
"""The standard deviation, in cells, of the area that is expected to move as one."""


class CellGrid(NamedTuple):
    stored: bytes
    """As int8, so that a cache gives just what the network did."""
    cells: Floats32
    """By row, column and feature."""
    weights: Floats32
    whole: Floats32
    aspect: float
    hesitation: float
    """From -1 to 1: how much the strokes look drawn with care, as a forger's do. 0 if the network does not tell."""


class Pair(NamedTuple):
    local: float
    whole: float
    roughness: float
    """How far, in cells, the matches stray from where their neighbours' matches lie."""
    costs: Floats32
    """Of each of the probe's cells."""
    reference_costs: Floats32


def grid_of(stored: bytes, depth: int, aspect: float) -> CellGrid:
    """Each cell has `depth` features, then its weight, and then perhaps its hesitation."""
    values = np.frombuffer(stored, np.int8).reshape(ROWS, COLUMNS, -1).astype(np.float32)
    cells, weights = values[..., :depth], np.abs(values[..., depth]) + np.float32(LEAST)
    cells = cells / np.maximum(np.linalg.norm(cells, axis=2, keepdims=True), 1)
    whole = (cells * weights[..., None]).reshape(2, ROWS // 2, 4, COLUMNS // 4, depth).sum(axis=(1, 3)).ravel()
    weights /= weights.sum()
    hesitation = float(np.vdot(values[..., depth + 1 :].sum(axis=2), weights)) / LEVELS
    return CellGrid(stored, cells, weights, whole / max(np.linalg.norm(whole), LEAST), aspect, hesitation)


def embedding_of(signatures: Sequence[CellGrid]) -> Floats32:
    """One vector of length 1 for them all, by which a gallery makes its shortlist."""
    weighted = np.array([grid.cells[..., :LEARNED_DEPTH] * grid.weights[..., None] for grid in signatures])
    sums = weighted.reshape(-1, ROWS // 4, 4, COLUMNS // 4, 4, LEARNED_DEPTH).sum(axis=(0, 2, 4)).ravel()
    roots = np.sign(sums) * np.sqrt(np.abs(sums))
    return np.asarray(roots / max(np.linalg.norm(roots), LEAST), np.float32)


@reordered
def _dot(first: Floats32, second: Floats32, row: int, column: int, other: int, across: int) -> np.float32:
    total = np.float32(0)
    for feature in range(first.shape[2]):
        total += first[row, column, feature] * second[other, across, feature]
    return total


@kernel
def best_matches(probe: Floats32, reference: Floats32) -> tuple[Floats32, Ints]:
    """For each cell of the probe, and then of the reference: the cost of its best match, and that cell's number."""
    costs, chosen = np.full((2, ROWS, COLUMNS), np.float32(FAR)), np.zeros((2, ROWS, COLUMNS), np.int64)
    for row in range(ROWS):
        for other in range(max(row - REACH, 0), min(row + REACH + 1, ROWS)):
            for column in range(COLUMNS):
                for across in range(max(column - REACH, 0), min(column + REACH + 1, COLUMNS)):
                    moved = np.float32(1 + COST_OF_MOVING * ((other - row) ** 2 + (across - column) ** 2))
                    cost = moved - _dot(probe, reference, row, column, other, across)
                    if cost < costs[0, row, column]:
                        costs[0, row, column], chosen[0, row, column] = cost, other * COLUMNS + across
                    if cost < costs[1, other, across]:
                        costs[1, other, across], chosen[1, other, across] = cost, row * COLUMNS + column
    return costs, chosen


def roughness_of(chosen: Ints, costs: Floats32, weights: Floats32) -> float:
    """A writer's own signatures differ by a smooth warp. A forgery's best matches lie here and there."""
    moves = (_PLACES.take(chosen.ravel(), axis=0) - _PLACES).reshape(ROWS, COLUMNS, 2)
    trust = (weights * (1.05 - costs).clip(LEAST) ** 3)[..., None]
    sums = cv2.GaussianBlur(np.concatenate([moves * trust, trust], axis=2), (0, 0), _NEIGHBOURHOOD)
    strays = moves - sums[..., :2] / sums[..., 2:]
    return float(np.vdot(np.hypot(strays[..., 0], strays[..., 1]), weights))


def paired(probe: CellGrid, reference: CellGrid) -> Pair:
    (costs, back), (chosen, chosen_back) = best_matches(probe.cells, reference.cells)
    local = float(np.vdot(costs, probe.weights) + np.vdot(back, reference.weights)) / 2
    roughness = (roughness_of(chosen, costs, probe.weights) + roughness_of(chosen_back, back, reference.weights)) / 2
    whole = 1 - float(probe.whole @ reference.whole)
    return Pair(max(local, LEAST), max(whole, LEAST), max(roughness, LEAST), costs, back)
