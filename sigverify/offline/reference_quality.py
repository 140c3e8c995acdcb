"""How well a set of scanned signatures agree, and how intricate they are."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from pydantic import PositiveFloat

from sigverify.offline.matchers.cnn import CnnMatcher, State
from sigverify.offline.preprocessing import Ink
from sigverify.offline.widening import as_bold_as
from sigverify.pipeline.modality import Consistency
from sigverify.pipeline.reference_quality import outside_largest_group, steadiness_of
from sigverify.pipeline.schema import Strict

_PLAIN_LENGTH = 9.0
"""The length of stroke, in standard deviations of the ink, below which a signature is simple. A line has 3.5."""
_LARGEST_OFFSET = 0.5
_COST_OF_PLAINNESS, _PLAINEST = 1.5, 0.25


def mean_turning(references: Sequence[Ink]) -> float:
    return float(np.exp(np.log1p([ink.turning for ink in references]).mean()))


class Guards(Strict):
    """Limits on the CNN's distances, which are fitted with it. The defaults apply until they are fitted."""

    usual_spread: PositiveFloat = 0.3
    longest_link: PositiveFloat = 0.6
    """Enrolment refuses a sample that is farther than this from all the rest."""
    plain_turning: PositiveFloat | None = None
    """A signature that turns less than this is simple. A bundle that states none goes by the strokes' length."""

    def complexity(self, references: Sequence[Ink]) -> float:
        if self.plain_turning:
            return min(mean_turning(references) / self.plain_turning, 1.0)
        lengths = [len(ink.frame.points) / ink.frame.size for ink in references]
        return float(np.minimum(np.divide(lengths, _PLAIN_LENGTH), 1).mean())

    def consistency(self, count: int, spread: float, complexity: float) -> Consistency:
        spread = spread if count > 1 else self.usual_spread
        steadiness = steadiness_of(spread, self.usual_spread, self.longest_link)
        if self.plain_turning:
            # A few sweeping strokes match a forger's as closely as the writer's own.
            offset = _LARGEST_OFFSET * (1 - steadiness) - _COST_OF_PLAINNESS * math.log(max(complexity, _PLAINEST))
        else:
            offset = _LARGEST_OFFSET * (1 - steadiness * complexity)
        return Consistency(spread, steadiness, complexity, offset)


class OfflineQuality:
    cache_size = 1

    def __init__(self, cnn: CnnMatcher, guards: Guards) -> None:
        self._cnn, self._guards = cnn, guards

    def outliers(self, samples: Sequence[Ink]) -> list[int]:
        if scans := [ink for ink in samples if not ink.is_drawn]:
            samples = [as_bold_as(ink, scans) for ink in samples]
        distances = self._cnn.enroll(samples).distances
        # An impostor can be nearer than an unsteady writer's own samples, so a steady set gets a tighter limit.
        nearest = np.sort(distances, axis=1)[:, min(len(distances) - 1, 1)]
        version, usual = self._cnn.version, self._guards.usual_spread
        longest_link = max(version.link_over_nearest * float(np.median(nearest)), version.link_over_usual * usual)
        return outside_largest_group(distances, min(longest_link, self._guards.longest_link))

    def consistency(self, references: Sequence[Ink], states: list[object], cache: bytes | None) -> Consistency:
        level = cache[0] if cache else round(255 * self._guards.complexity(references))
        return self._guards.consistency(len(references), cast(State, states[0]).spreads.local, level / 255)

    def cache_of(self, consistency: Consistency) -> bytes:
        return bytes([round(255 * consistency.complexity)])
