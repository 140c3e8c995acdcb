"""Many DTW distances to the references and to their mean, and global measures."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sigverify import dtw
from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.core.matcher import Comparison
from sigverify.dtw.compiling import kernel
from sigverify.dtw.lanes import LANES
from sigverify.dtw.per_channel import channel_sweep
from sigverify.online.global_features import GLOBAL_NAMES, global_features
from sigverify.online.pair_distances import FLOOR, PAIR_DISTANCES, PAIR_NAMES, pair_distances
from sigverify.online.preprocessing import Motion
from sigverify.online.time_functions import (
    COST,
    PATH_CHANNELS,
    angle_onto,
    time_functions,
    unturned_channels,
    weighted_distance,
)
from sigverify.pipeline.registry import MatcherSource

_ABSURD_SPREAD = 100  # A cache with a larger spread is damaged, and would make every probe seem near.
# Distances are divided by this power of the references' spread. At 1, an unsteady template would let forgers in.
_SPREAD_POWER = 0.5
_DBA_ROUNDS = 5
_TO_MEAN = 1 + LANES
_GLOBALS = len(GLOBAL_NAMES)
_ALL_NAMES = (
    *(f"nearest.{name}" for name in PAIR_NAMES),
    *(f"average.{name}" for name in PAIR_NAMES),
    *(f"mean_template.{name}" for name in PAIR_NAMES[:_TO_MEAN]),
    *(f"{side}.{name}" for side in ("more", "less", "unusual") for name in GLOBAL_NAMES),
)
# Independent DTW adds nothing beyond the mean template, and weights on pressure do not carry over to another pad.
DISTANCE_NAMES = tuple(
    name
    for name in _ALL_NAMES
    if not name.startswith(("nearest.independent", "average.independent")) and "pressure" not in name
)


class Summary(NamedTuple):
    """The costly part of the state, which templates cache."""

    anchor: int
    """The most central reference. The others, and each probe, are turned onto it."""
    angles: Floats32
    spread: Floats32
    """Each distance between references: row 0 to the nearest other reference, row 1 averaged over all."""
    mean: Floats32
    stability: Floats32


class State(NamedTuple):
    summary: Summary
    frames: Floats32
    channels: Floats32
    starts: Ints
    """Where each reference begins in `frames` and `channels`, and where the last one ends."""
    features: Floats


@kernel
def _compare(
    anchor: int,
    spread: Floats32,
    mean: Floats32,
    stability: Floats32,
    frames: Floats32,
    channels: Floats32,
    starts: Ints,
    features: Floats,
    probe_frames: Floats32,
    seconds: float,
    strokes: int,
    independent_pairs: bool,
) -> tuple[Floats, int]:
    count = len(starts) - 1
    first, last = starts[anchor], starts[anchor + 1]
    probe = time_functions(probe_frames, angle_onto(frames[first:last], channels[first:last], probe_frames))
    out, nearest = np.empty(2 * PAIR_DISTANCES + _TO_MEAN + 3 * _GLOBALS), 0
    for k in range(PAIR_DISTANCES):
        out[k], out[PAIR_DISTANCES + k] = np.inf, 0.0
    for r in range(count):
        first, last = starts[r], starts[r + 1]
        pair = pair_distances(frames[first:last], channels[first:last], probe_frames, probe, independent_pairs)
        nearest = r if pair[0] < out[0] else nearest
        for k in range(PAIR_DISTANCES):
            out[k] = min(out[k], pair[k])
            out[PAIR_DISTANCES + k] += pair[k] / count
    at = 2 * PAIR_DISTANCES
    out[at] = weighted_distance(mean, probe, stability) + FLOOR
    independent = channel_sweep(mean, probe, stability)
    for c in range(LANES):
        out[at + 1 + c] = independent[c] / (len(mean) + len(probe)) + FLOOR
    for k in range(at + _TO_MEAN):
        out[k] = np.log(out[k]) - _SPREAD_POWER * np.log(spread[min(k // PAIR_DISTANCES, 1), k % PAIR_DISTANCES])
    at += _TO_MEAN
    probe_features = global_features(probe_frames, seconds, strokes)
    for k in range(_GLOBALS):
        usual = squares = 0.0
        for r in range(count):
            usual, squares = usual + features[r, k] / count, squares + features[r, k] ** 2 / count
        change, deviation = probe_features[k] - usual, np.sqrt(max(squares - usual**2, 0.0))
        out[at + k] = np.log1p(4 * max(change, 0.0))
        out[at + _GLOBALS + k] = np.log1p(4 * max(-change, 0.0))
        out[at + 2 * _GLOBALS + k] = np.log1p(abs(change) / (deviation + 0.05))
    return out, nearest


def _summarise(references: Sequence[Motion]) -> Summary:
    count = len(references)
    frames = [reference.frames for reference in references]
    unturned = list(map(unturned_channels, references))
    lengths = np.array([len(series) for series in frames])
    apart = dtw.distance_matrix([series[:, :PATH_CHANNELS] for series in unturned], cost=COST)
    anchor = int(np.argmin((apart / (lengths + lengths[:, None])).sum(axis=1)))
    angles = np.array([angle_onto(frames[anchor], unturned[anchor], series) for series in frames], np.float32)
    channels = [time_functions(series, float(angle)) for series, angle in zip(frames, angles, strict=True)]
    spread = np.ones((2, PAIR_DISTANCES), np.float32)
    if count > 1:
        pairs = np.full((count, count, PAIR_DISTANCES), np.nan)
        for i, j in itertools.combinations(range(count), 2):
            pairs[i, j] = pairs[j, i] = pair_distances(frames[i], channels[i], frames[j], channels[j], True)
        spread[:] = np.nanmin(pairs, axis=1).mean(axis=0), np.nanmean(pairs, axis=(0, 1))
    mean, stability = dtw.barycenter(channels, cost=COST, rounds=_DBA_ROUNDS, path_channels=PATH_CHANNELS)
    # Rounded as the cache stores them, so that a score is the same with the cache and without.
    mean, stability = (array.astype(np.float16).astype(np.float32) for array in (mean, stability / stability.mean()))
    return Summary(anchor, angles, spread, mean, stability)


def _cache_layout(references: int, length: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("anchor", "u1"),
            ("angles", "<f4", (references,)),
            ("spread", "<f4", (2, PAIR_DISTANCES)),
            ("mean", "<f2", (length, LANES)),
            ("stability", "<f2", (length,)),
        ]
    )


def _cached_summary(references: Sequence[Motion], cache: bytes) -> Summary | None:
    """The summary in `cache`, if it is sound. Kernels check no bounds, so nothing else may reach them."""
    layout = _cache_layout(len(references), round(sum(len(motion.frames) for motion in references) / len(references)))
    if len(cache) != layout.itemsize:
        return None
    record = np.frombuffer(cache, layout)[0]
    summary = Summary(int(record["anchor"]), *(record[name].astype(np.float32) for name in Summary._fields[1:]))
    finite = all(np.isfinite(array).all() for array in summary[1:])
    sound = finite and summary.anchor < len(references) and min(summary.spread.min(), summary.stability.min()) > 0
    return summary if sound and summary.spread.max() < _ABSURD_SPREAD else None


class MultiDtw:
    def __init__(self, all_distances: bool = False) -> None:
        """Stored bundles of format 4 have weights for `all_distances`."""
        self._all_distances = all_distances
        self.id = "multi-dtw-1" if all_distances else "multi-dtw-2"
        self.distance_names = _ALL_NAMES if all_distances else DISTANCE_NAMES
        self._columns = np.array([_ALL_NAMES.index(name) for name in self.distance_names])

    @classmethod
    def from_bundle(cls, source: MatcherSource) -> Self:
        return cls(bool(source.settings.get("all_distances")))

    def enroll(self, references: Sequence[Motion], cache: bytes | None = None) -> State:
        summary = (_cached_summary(references, cache) if cache else None) or _summarise(references)
        frames = [reference.frames for reference in references]
        return State(
            summary,
            np.concatenate(frames),
            np.concatenate([time_functions(f, float(angle)) for f, angle in zip(frames, summary.angles, strict=True)]),
            np.cumsum([0, *map(len, frames)]),
            np.array([global_features(motion.frames, motion.seconds, motion.strokes) for motion in references]),
        )

    def cache_of(self, state: State) -> bytes:
        summary = state.summary
        return np.array([tuple(summary)], _cache_layout(len(summary.angles), len(summary.mean))).tobytes()

    def compare(self, state: State, probe: Motion) -> Comparison:
        anchor, _, spread, mean, stability = state.summary
        references = state.frames, state.channels, state.starts, state.features
        of_probe = probe.frames, probe.seconds, probe.strokes
        distances, nearest = _compare(anchor, spread, mean, stability, *references, *of_probe, self._all_distances)
        return Comparison(distances[self._columns], nearest)
