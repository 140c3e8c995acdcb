"""How well a set of pen signatures agree, and how intricate they are."""

import math
import struct
from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat

from sigverify import dtw
from sigverify.core.arrays import Floats
from sigverify.online.conditions import SHAPE, TIME
from sigverify.online.global_features import GLOBAL_NAMES, global_features
from sigverify.online.preprocessing import Motion
from sigverify.online.time_functions import COST, PATH_CHANNELS, time_functions
from sigverify.pipeline.modality import Consistency
from sigverify.pipeline.reference_quality import outside_largest_group, steadiness_of
from sigverify.pipeline.schema import Strict

# One writer's signatures lie about 1.6 apart, and different writers' about 4.8.
_LONGEST_LINK = {TIME: 3.4, SHAPE: 3.0}
_USUAL_SPREAD = 1.7
_PLAIN_LENGTH = 3.0
_PLAIN_SPEED_PEAKS = 24.0
_SHORTEST_SECONDS, _USUAL_SECONDS, _LONGEST_SECONDS = 1.2, 2.5, 4.0
_NOTABLE_WEAKNESS = 0.3
_CACHE = struct.Struct("<3d")


def _distances(motions: Sequence[Motion]) -> tuple[Floats, float]:
    """The distance between each two, on the channels that every device has, and the longest link allowed."""
    shared = TIME if all(motion.channels >= TIME for motion in motions) else SHAPE
    series = [time_functions(motion.limited_to(shared).frames, 0.0)[:, :PATH_CHANNELS] for motion in motions]
    lengths = np.array(list(map(len, series)))
    return dtw.distance_matrix(series, cost=COST) / (lengths + lengths[:, None]), _LONGEST_LINK[shared]


def _measured(motions: Sequence[Motion]) -> tuple[float, float, float]:
    """The spread, the steadiness and the complexity."""
    count = len(motions)
    distances, longest_link = _distances(motions)
    spread = float(distances.sum() / (count * (count - 1))) if count > 1 else _USUAL_SPREAD
    logs = np.mean([global_features(motion.frames, motion.seconds, motion.strokes) for motion in motions], axis=0)
    features = dict(zip(GLOBAL_NAMES, np.exp(logs).tolist(), strict=True))
    complexity = min(features["length"] / _PLAIN_LENGTH, 1.0)
    if all(motion.channels >= TIME for motion in motions):
        complexity = min(complexity, features["speed_peaks"] / _PLAIN_SPEED_PEAKS)
    return spread, steadiness_of(spread, _USUAL_SPREAD, longest_link), complexity


def _brevity(motions: Sequence[Motion]) -> float:
    """It is 0 for the usual duration, or without timing, and negative for a longer signature."""
    if not all(motion.channels >= TIME for motion in motions):
        return 0.0
    seconds = sum(motion.seconds for motion in motions) / len(motions)
    return math.log(_USUAL_SECONDS / min(max(seconds, _SHORTEST_SECONDS), _LONGEST_SECONDS))


class OffsetWeights(Strict):
    """How far the accept threshold moves with the references. The defaults are those of bundle format 4."""

    weakness: NonNegativeFloat = 1.0
    """For the most unsteady or simple."""
    brevity: NonNegativeFloat = 0.0
    """For each factor of e by which they last less than usual. A short signature gives a forger more luck."""


class OnlineQuality:
    cache_size = _CACHE.size

    def __init__(self, weights: OffsetWeights | None = None) -> None:
        self._weights = weights or OffsetWeights()

    def outliers(self, samples: Sequence[Motion]) -> list[int]:
        """Timed signatures are first compared among themselves, since timing tells people apart better."""
        timed = [position for position, motion in enumerate(samples) if motion.channels >= TIME]
        if 1 < len(timed) < len(samples):
            outliers = outside_largest_group(*_distances([samples[position] for position in timed]))
            if outliers:
                return [timed[index] for index in outliers]
        return outside_largest_group(*_distances(samples))

    def consistency(self, references: Sequence[Motion], states: list[object], cache: bytes | None) -> Consistency:
        spread, steadiness, complexity = _CACHE.unpack(cache) if cache else (math.nan, 0, 0)
        if not (math.isfinite(spread) and 0 <= steadiness <= 1 and 0 <= complexity <= 1):
            spread, steadiness, complexity = _measured(references)
        weakness = 1 - steadiness * complexity
        offset = self._weights.weakness * weakness + self._weights.brevity * _brevity(references)
        return Consistency(spread, steadiness, complexity, offset, is_weak=weakness > _NOTABLE_WEAKNESS)

    def cache_of(self, consistency: Consistency) -> bytes:
        return _CACHE.pack(consistency.spread, consistency.steadiness, consistency.complexity)
