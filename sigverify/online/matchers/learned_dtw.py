"""DTW between frames that a recurrent network has encoded."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.core.errors import ModelError
from sigverify.core.matcher import Comparison
from sigverify.core.network import Network
from sigverify.dtw.compiling import kernel
from sigverify.dtw.fixed_point import path_finder
from sigverify.online.network_inputs import encoded
from sigverify.online.pooling import pooled, pooled_names, spread_of
from sigverify.online.preprocessing import Motion
from sigverify.pipeline.registry import MatcherSource

WIDTH = 16
STRIDE = 2
_find_path = path_finder(WIDTH)


class State(NamedTuple):
    stored: bytes
    frames: Floats32
    starts: Ints
    """Where each reference begins in `frames`, and where the last one ends."""
    spread: float


@kernel
def warping_path(probe: Floats32, reference: Floats32) -> Ints:
    """Pairs of (probe's frame, reference's frame). Both must have `WIDTH` channels."""
    return _find_path(probe, reference, np.empty(0, np.float32))


@kernel
def frame_distances(frames: Floats32, starts: Ints, probe: Floats32) -> tuple[Floats, float]:
    """The distance to each reference, and to their patchwork: for each frame of the probe, the one that fits best.

    A writer's own slips seldom recur in all references at once, while a forger's differ from them all.
    """
    count = len(starts) - 1
    distances, costs, least = np.empty(count), np.empty(len(probe)), np.empty(len(probe))
    for r in range(count):
        reference = frames[starts[r] : starts[r + 1]]
        pairs, total = warping_path(probe, reference), 0.0
        for i in range(len(probe)):
            costs[i] = 0.0
        for k in range(len(pairs)):
            i, j, cost = pairs[k, 0], pairs[k, 1], np.float32(0)
            for c in range(WIDTH):
                cost += abs(probe[np.uint64(i), c] - reference[np.uint64(j), c])
            costs[i] += cost
        for i in range(len(probe)):
            total, least[i] = total + costs[i], min(least[i], costs[i]) if r else costs[i]
        distances[r] = total / (len(probe) + len(reference))
    total = 0.0
    for i in range(len(probe)):
        total += least[i]
    return distances, total / (len(probe) + starts[count] / count)


def _packed(frames: Floats32) -> bytes:
    """A float32 step, then each value as a whole number of steps: a quarter of the size in a template."""
    step = np.abs(frames).max() / 127 + np.float32(1e-12)
    return bytes(step.astype("<f4").tobytes() + np.rint(frames / step).astype(np.int8).tobytes())


def _unpacked(stored: bytes, length: int) -> Floats32 | None:
    if len(stored) != 4 + length * WIDTH or not 0 < (step := np.frombuffer(stored, "<f4", 1)[0]) < 1e6:
        return None
    return np.asarray(np.frombuffer(stored, np.int8, offset=4).reshape(length, WIDTH) * step, np.float32)


class LearnedDtw:
    def __init__(self, name: str, network: Network) -> None:
        self._network = network
        self.id = f"{name}-1.{network.digest}"
        self.distance_names = pooled_names(name, "patchwork")

    @classmethod
    def from_bundle(cls, source: MatcherSource) -> Self:
        return cls(source.name, Network(source.files[f"{source.name}.onnx"]))

    def _frames(self, motion: Motion) -> Floats32:
        return encoded(motion, self._network, (_length_of(motion), WIDTH))

    def enroll(self, references: Sequence[Motion], cache: bytes | None = None) -> State:
        starts, stored = np.cumsum([0, *map(_length_of, references)]), cache or b""
        if (frames := _unpacked(stored, starts[-1])) is None:
            # Unpacked again, so that a score is the same with the cache and without.
            stored = _packed(np.concatenate([self._frames(motion) for motion in references]))
            if (frames := _unpacked(stored, starts[-1])) is None:
                raise ModelError("not_finite", "A network gave absurdly large frames for this sample.")
        apart = [
            frame_distances(frames, starts[:r], frames[starts[r - 1] : starts[r]])[0] for r in range(2, len(starts))
        ]
        return State(stored, frames, starts, spread_of(np.concatenate([[], *apart])))

    def cache_of(self, state: State) -> bytes:
        return state.stored

    def compare(self, state: State, probe: Motion) -> Comparison:
        distances, patchwork = frame_distances(state.frames, state.starts, self._frames(probe))
        return Comparison(pooled(distances, state.spread, patchwork), int(distances.argmin()))


def _length_of(motion: Motion) -> int:
    return -(-len(motion.frames) // STRIDE)
