"""Weighing the signs that a timed recording was edited from known ones."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigverify.online.preprocessing import Motion
from sigverify.online.replay.measuring import measured

_USUAL_INK_FRAMES, _MOST_INK_FRAMES = 200, 400
# A briefer signature may vary in so few ways that a fresh one lies between two others, or is a mix of them.
_FRAMES_TO_LIE_BETWEEN, _FRAMES_TO_BE_A_MIX = 100, 140
# Two fresh signatures correlate about this much by chance, and up to this much if they are quick and cleanly recorded.
# The upper bound keeps earlier copies among the sketches from making a copy look usual.
_LEAST_USUAL, _MOST_USUAL = 0.2, 0.75
_MOST_USUAL_IF_ALONE = 0.5  # A lone sketch cannot show what is usual.
# Between the points of a slow device lies no grain, only the movement that all of a person's signatures share.
_POINTS_PER_SECOND, _ALLOWANCE_FOR_SLOW_DEVICE = (32, 45), (0.4, 0.0)
_SAME_GRAIN, _SAME_GRAIN_RETIMED, _BETWEEN_TWO, _LEFT_BY_A_MIX = 0.45, 0.48, 0.54, 0.3
_SAME_ACCELERATION, _LEAST_USUAL_GAP = -3.5, -2.6
_GRAIN_OF_A_PARENT = 0.6


class Evidence(NamedTuple):
    """Each is 1 at its limit, which lies just beyond the real signatures of the corpora that the docs list."""

    same_grain: float
    same_grain_retimed: float
    same_acceleration: float
    between_two: float
    """Of an average that was made after aligning two signatures."""
    mix_of_two: float
    """Of an average that was made point for point."""


def _excess_over_usual(correlations: Sequence[float]) -> float:
    """How far the best correlation stands out, on Fisher's scale."""
    most_usual = _MOST_USUAL if len(correlations) > 1 else _MOST_USUAL_IF_ALONE
    usual = min(max(statistics.median_low(correlations), _LEAST_USUAL), most_usual)
    return math.atanh(min(max(correlations), 0.99)) - math.atanh(usual)


def evidence_of_edits(motion: Motion, sketches: Sequence[bytes]) -> Evidence:
    """Every sketch must have steps."""
    measures = measured(motion, sketches)
    allowance = float(np.interp(measures.points_per_second, _POINTS_PER_SECOND, _ALLOWANCE_FOR_SLOW_DEVICE))
    # A brief signature agrees more often by chance.
    grainy_frames = measures.grainy_frames
    weight = (min(grainy_frames, _MOST_INK_FRAMES) / _USUAL_INK_FRAMES) ** 0.3
    even_excess, retimed_excess = (
        weight * (_excess_over_usual(correlations) - allowance)
        for correlations in (measures.grain_at_even_pace, measures.grain_at_changing_pace)
    )
    between = min(weight, grainy_frames / _FRAMES_TO_LIE_BETWEEN, 1) * measures.betweenness
    between += _GRAIN_OF_A_PARENT * max(even_excess, 0)
    usual_gap = max(statistics.median_high(measures.acceleration_gaps), _LEAST_USUAL_GAP)
    return Evidence(
        same_grain=even_excess / _SAME_GRAIN,
        same_grain_retimed=retimed_excess / _SAME_GRAIN_RETIMED,
        same_acceleration=math.sqrt(weight) * (min(measures.acceleration_gaps) - usual_gap / 2) / _SAME_ACCELERATION,
        between_two=between / _BETWEEN_TWO,
        mix_of_two=min(weight, grainy_frames / _FRAMES_TO_BE_A_MIX, 1)
        * math.log(measures.share_left_by_mixing, _LEFT_BY_A_MIX),
    )
