"""How well a set of references agree: the enrolment guard, and the rating of a template."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigverify import dtw
from sigverify.core.arrays import Floats
from sigverify.core.reference import Rating
from sigverify.core.result import Reason
from sigverify.online.conditions import SHAPE, TIME
from sigverify.online.global_features import GLOBAL_NAMES, global_features
from sigverify.online.preprocessing import Motion
from sigverify.online.time_functions import COST, PATH_CHANNELS, time_functions

# All set on the development writers, whose own signatures lie about 1.6 apart and strangers' about 4.8.
_LONGEST_LINK = {TIME: 3.4, SHAPE: 3.0}
_USUAL_SPREAD = 1.7
_PLAIN_LENGTH = 3.0
_PLAIN_SPEED_PEAKS = 24.0
_WARN_BELOW = 0.7
_MOST_CAUTION = 1.0
_ADVISED_REFERENCES = 5


class Consistency(NamedTuple):
    spread: float
    """The mean dependent distance between references."""
    steadiness: float
    complexity: float

    @property
    def caution(self) -> float:
        """What is added to the accept threshold, since such signatures are easier to forge."""
        return _MOST_CAUTION * (1 - self.steadiness * self.complexity)


def _apart(motions: Sequence[Motion]) -> tuple[Floats, float]:
    """The distances between all of them, on what every device has, and the longest link allowed."""
    shared = TIME if all(motion.channels >= TIME for motion in motions) else SHAPE
    channels = [time_functions(motion.limited_to(shared).frames, 0.0)[:, :PATH_CHANNELS] for motion in motions]
    lengths = np.array([len(each) for each in channels])
    return dtw.distance_matrix(channels, cost=COST) / (lengths + lengths[:, None]), _LONGEST_LINK[shared]


def outside_largest_group(apart: Floats, longest_link: float) -> list[int]:
    # One group is the same as a minimum spanning tree with no edge over the limit.
    joined = apart <= longest_link
    for middle in range(len(apart)):
        joined |= joined[:, [middle]] & joined[middle]
    sizes = joined.sum(axis=1)
    largest = joined[sizes.argmax()]
    tied = (sizes[~largest] == sizes.max()).any()
    return list(range(len(apart))) if tied else np.flatnonzero(~largest).tolist()


def misfits(motions: Sequence[Motion]) -> list[int]:
    """The positions of the samples that are unlike the rest; all of them, if no group is the largest."""
    timed = [i for i, motion in enumerate(motions) if motion.channels >= TIME]
    if 1 < len(timed) < len(motions) and (outside := outside_largest_group(*_apart([motions[i] for i in timed]))):
        return [timed[i] for i in outside]
    return outside_largest_group(*_apart(motions))


def consistency_of(motions: Sequence[Motion]) -> Consistency:
    count, (apart, longest_link) = len(motions), _apart(motions)
    spread = float(apart.sum() / (count * (count - 1))) if count > 1 else _USUAL_SPREAD
    logs = np.mean([global_features(each.frames, each.seconds, each.strokes) for each in motions], axis=0)
    features = dict(zip(GLOBAL_NAMES, np.exp(logs).tolist(), strict=True))
    complexity = min(features["length"] / _PLAIN_LENGTH, 1.0)
    if all(motion.channels >= TIME for motion in motions):
        complexity = min(complexity, features["speed_peaks"] / _PLAIN_SPEED_PEAKS)
    steadiness = min(max((longest_link - spread) / (longest_link - _USUAL_SPREAD), 0.0), 1.0)
    return Consistency(spread, steadiness, complexity)


def rating_of(consistency: Consistency, references: int, *, timed: bool) -> Rating:
    advice = "Enrol again, signing naturally, or expect more reviews."
    warnings = {
        "few_references": references < _ADVISED_REFERENCES
        and f"Only {references} of the advised {_ADVISED_REFERENCES} signatures are enrolled. Expect more reviews.",
        "unsteady": consistency.steadiness < _WARN_BELOW and f"The signatures vary a lot. {advice}",
        "simple": consistency.complexity < _WARN_BELOW
        and "The signature is short or simple, so it is easier to forge. Use a fuller one, or expect more reviews.",
        "no_timing": not timed and "The recordings have no timing, so a signature gets review at best.",
    }
    enough = np.sqrt(min(references / _ADVISED_REFERENCES, 1))
    strength = consistency.steadiness * consistency.complexity * enough * (1 if timed else 0.5)
    return Rating(round(float(strength), 2), tuple(Reason(code, text) for code, text in warnings.items() if text))
