"""A Siamese CNN describes each cell of a grid. Cells are matched to the best nearby, and so is the whole."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self, cast

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.core.matcher import Comparison
from sigverify.core.network import Network
from sigverify.offline.cells import COLUMNS, FAR, LEARNED_DEPTH, LEAST, LEVELS, ROWS, CellGrid, Pair, grid_of, paired
from sigverify.offline.preprocessing import Ink
from sigverify.pipeline.registry import MatcherSource
from sigverify.pipeline.schema import Strict, validated

COST_FLOOR = 0.01
"""Added to a cell's cost before its logarithm is taken."""
NETWORK_FILE = "scan.onnx"
GENERAL_DEPTH = 64

_SHAPE = ("mean", "nearest", "whole", "patchwork", "patchwork of logs", "proportions")
_LINE_QUALITY = ("mean over spread", "patchwork over spread", "roughness", "roughness over spread", "hesitation")


class Version(NamedTuple):
    """What a bundle's network takes and gives."""

    sees_tones: bool
    depth: int
    channels: int
    distance_names: tuple[str, ...]
    link_over_nearest: float
    link_over_usual: float
    """At enrolment, a sample may lie this many times as far from the rest as they do, or as references usually do."""


_DEPTH = LEARNED_DEPTH + GENERAL_DEPTH
_VERSIONS = {
    1: Version(False, LEARNED_DEPTH, LEARNED_DEPTH + 1, _SHAPE, 1.8, 1.6),
    2: Version(True, _DEPTH, _DEPTH + 2, _SHAPE + _LINE_QUALITY, 1.6, 1.3),
}


class Settings(Strict):
    version: Literal[1, 2] = 1


class Spreads(NamedTuple):
    """The references' mean distances from one another, or 1 for a lone reference."""

    local: float
    whole: float
    roughness: float
    patchwork: float


_WIDEST = Spreads(0.6, 0.6, 1.5, 0.6)
"""Spreads are capped, so that wild references cannot make everything seem near."""


class State(NamedTuple):
    references: list[CellGrid]
    distances: Floats
    """The local distance between each two."""
    spreads: Spreads


def _state_of(references: Sequence[CellGrid]) -> State:
    count = len(references)
    distances, best_costs = np.zeros((3, count, count)), np.full((count, ROWS, COLUMNS), np.float32(FAR))
    for first, second in itertools.combinations(range(count), 2):
        pair = paired(references[first], references[second])
        distances[:, first, second] = distances[:, second, first] = pair.local, pair.whole, pair.roughness
        best_costs[[first, second]] = np.minimum(best_costs[[first, second]], [pair.costs, pair.reference_costs])
    patchwork = np.mean([np.vdot(costs, grid.weights) for costs, grid in zip(best_costs, references, strict=True)])
    means = [*distances.sum(axis=(1, 2)) / max(count * (count - 1), 1), patchwork]
    spreads = np.clip(means, LEAST, _WIDEST) if count > 1 else np.ones(len(means))
    return State(list(references), distances[0], Spreads(*spreads.tolist()))


class CnnMatcher:
    takes_scans = True

    def __init__(self, network: Network, version: int) -> None:
        self._network, self.version = network, _VERSIONS[version]
        self.id, self.distance_names = f"cnn-cells/{version}/{network.digest}", self.version.distance_names

    @classmethod
    def from_bundle(cls, source: MatcherSource) -> Self:
        return cls(Network(source.files[NETWORK_FILE]), validated(Settings, source.settings).version)

    def describe(self, ink: Ink) -> CellGrid:
        """The network runs once for each sample, however often it is compared."""
        if self.id not in ink.workspace:
            picture = ink.picture(with_tones=self.version.sees_tones)
            outputs = self._network(picture[None] * np.float32(1 / 255), (self.version.channels, ROWS, COLUMNS))
            levels = np.rint(LEVELS * outputs.clip(-1, 1)).astype(np.int8)
            ink.workspace[self.id] = grid_of(levels.transpose(1, 2, 0).tobytes(), self.version.depth, ink.frame.aspect)
        return cast(CellGrid, ink.workspace[self.id])

    def enroll(self, references: Sequence[Ink], cache: bytes | None = None) -> State:
        return self.state_in(cache or b"", len(references)) or _state_of(list(map(self.describe, references)))

    def cache_of(self, state: State) -> bytes:
        numbers = [*(grid.aspect for grid in state.references), *state.spreads, *state.distances.ravel()]
        return np.array(numbers, "<f8").tobytes() + b"".join(grid.stored for grid in state.references)

    def state_in(self, cache: bytes, count: int) -> State | None:
        """None if it is not a sound cache for so many references."""
        start, size = 8 * (count + len(_WIDEST) + count * count), ROWS * COLUMNS * self.version.channels
        if len(cache) != start + count * size:
            return None
        numbers = np.frombuffer(cache[:start], "<f8")
        aspects, spreads, distances = np.split(numbers, [count, count + len(_WIDEST)])
        if not ((np.abs(numbers) < FAR).all() and ((spreads > 0) & (spreads <= max(_WIDEST))).all()):
            return None
        grids = [
            grid_of(cache[start + position * size :][:size], self.version.depth, aspect)
            for position, aspect in enumerate(aspects.tolist())
        ]
        return State(grids, distances.reshape(count, count), Spreads(*spreads.tolist()))

    def compare(self, state: State, probe: Ink) -> Comparison:
        grid, pairs = self.describe(probe), [self.pair_of(probe, reference) for reference in state.references]
        local, whole, roughness = np.log(np.mean([pair[:3] for pair in pairs], axis=0))
        nearest = int(np.argmin([pair.local for pair in pairs]))
        best_costs = np.min([pair.costs for pair in pairs], axis=0).clip(0)
        patchwork_of_logs = np.vdot(np.log(best_costs + COST_FLOOR), grid.weights)
        spread = Spreads(*np.log(state.spreads))
        share = 0.5 if len(pairs) > 2 else 0.3  # The spread of a few references is itself uncertain.
        aspect, hesitation = np.mean([(other.aspect, other.hesitation) for other in state.references], axis=0)
        distances = {
            "mean": local - share * spread.local,
            "nearest": np.log(pairs[nearest].local) - share * spread.local,
            "whole": whole - share * spread.whole,
            "patchwork": np.log(np.vdot(best_costs, grid.weights) + LEAST) - share * spread.patchwork,
            "patchwork of logs": patchwork_of_logs - share * spread.local,
            "proportions": abs(grid.aspect - aspect),
            "mean over spread": local - spread.local,
            "patchwork over spread": patchwork_of_logs - spread.local,
            "roughness": roughness - share * spread.roughness,
            "roughness over spread": roughness - spread.roughness,
            # Being more fluent than the references earns nothing, since a forger could smooth the picture.
            "hesitation": max(grid.hesitation - hesitation, 0),
        }
        return Comparison(np.array([distances[name] for name in self.distance_names]), nearest)

    def pair_of(self, probe: Ink, reference: CellGrid) -> Pair:
        """Each pair is kept with the probe, since explanations ask for it again."""
        if reference.stored not in probe.workspace:
            probe.workspace[reference.stored] = paired(self.describe(probe), reference)
        return cast(Pair, probe.workspace[reference.stored])
