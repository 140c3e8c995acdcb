"""DTW between frames that a recurrent network has encoded."""

import struct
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
_HEADER = struct.Struct("<fd")  # A cache starts with the step of its values, and the references' spread.
_ABSURD_SPREAD = 100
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
    return _find_path(probe, reference)


@kernel
def frame_distances(frames: Floats32, starts: Ints, probe: Floats32) -> tuple[Floats, float]:
    """The distance to each reference, and to their patchwork: for each frame of the probe, the one that fits best.

    A writer's own slips seldom recur in all references at once, while a forger's differ from them all.
    """
    count = len(starts) - 1
    distances, costs, least = np.empty(count), np.empty(len(probe)), np.empty(len(probe))
    for r in range(count):
        reference = frames[starts[r] : starts[r + 1]]
        pairs, total = _find_path(probe, reference), 0.0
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


def _cache_of(frames: Floats32, starts: Ints) -> bytes:
    """Each value is kept as a whole number of steps, which takes a quarter of the room in a template."""
    step = np.abs(frames).max() / 127 + np.float32(1e-12)
    wholes = np.rint(frames / step).astype(np.int8)
    frames = wholes * step
    apart = [frame_distances(frames, starts[:r], frames[starts[r - 1] : starts[r]])[0] for r in range(2, len(starts))]
    return _HEADER.pack(step, spread_of(np.concatenate([[], *apart]))) + bytes(wholes)


def _state_in(cache: bytes, starts: Ints) -> State | None:
    """None unless the cache is sound. A damaged spread could make every probe seem near."""
    if len(cache) != _HEADER.size + starts[-1] * WIDTH:
        return None
    step, spread = _HEADER.unpack_from(cache)
    if not (0 < step < 1e6 and 0 < spread < _ABSURD_SPREAD):
        return None
    frames = np.frombuffer(cache, np.int8, offset=_HEADER.size).reshape(-1, WIDTH) * np.float32(step)
    return State(cache, frames, starts, spread)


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
        starts = np.cumsum([0, *map(_length_of, references)])
        state = _state_in(cache or b"", starts)
        if state is None:
            # Read back from a cache, so that a score is the same with one and without.
            state = _state_in(_cache_of(np.concatenate(list(map(self._frames, references))), starts), starts)
        if state is None:
            raise ModelError("not_finite", "A network gave absurdly large frames for this sample.")
        return state

    def cache_of(self, state: State) -> bytes:
        return state.stored

    def compare(self, state: State, probe: Motion) -> Comparison:
        distances, patchwork = frame_distances(state.frames, state.starts, self._frames(probe))
        return Comparison(pooled(distances, state.spread, patchwork), int(distances.argmin()))


def _length_of(motion: Motion) -> int:
    return -(-len(motion.frames) // STRIDE)
