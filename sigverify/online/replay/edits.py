"""Weighing the signs that a timed recording was edited from known ones."""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.core.reference import SKETCH_BYTES
from sigverify.core.trajectory import IN_AIR
from sigverify.dtw.compiling import any_int, inlined, kernel, subroutine
from sigverify.online.affine import gap_between
from sigverify.online.preprocessing import Motion
from sigverify.online.replay.acceleration import log_acceleration_gap
from sigverify.online.replay.aligning import aligned, nearby_mean, rhythm_of, straightened
from sigverify.online.replay.averages import most_betweenness, share_left_by_mixing, sideways_gaps
from sigverify.online.replay.grain import at_half_frames, grain_correlation
from sigverify.online.replay.sketches import Words, grain_in, outline_in, path_in, step_bytes
from sigverify.online.resampling import CONTACT, FRAME_RATE
from sigverify.online.time_maps import matching_rows

_SHORTLIST = 10
_GRAIN_IN_RANKING = 2.0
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


@subroutine
def _coarse_rhythm(steps: Words) -> Floats32:
    return rhythm_of(path_in(steps, any_int(2)))


@inlined
def _rough_likeness(coarse_rhythm: Floats32, grain: Floats32, steps: Words) -> float:
    """High for the original of a copy by its grain, and for the parents of an average by their rhythm."""
    known, log_gaps = _coarse_rhythm(steps), 0.0
    pairs = aligned(coarse_rhythm, known)
    for k in range(len(pairs)):
        log_gaps += np.log(gap_between(coarse_rhythm, pairs[k, 0], known, pairs[k, 1]) + np.float32(0.1))
    line = straightened(matching_rows(pairs), len(grain) // 2, any_int(2))
    return _GRAIN_IN_RANKING * grain_correlation(grain, at_half_frames(grain_in(steps)), line) - log_gaps / len(pairs)


@kernel
def _unpacked(steps: Words) -> tuple[Floats32, Floats32, Floats32]:
    path = path_in(steps, any_int(1))
    return path, rhythm_of(path), grain_in(steps)


@kernel
def _compared(
    path: Floats32, rhythm: Floats32, grain: Floats32, steps: Words
) -> tuple[float, float, float, Floats32, Floats32]:
    """The grain's correlation at an even pace and a changing one, the acceleration and sideways gaps, and the path."""
    known_path, known_rhythm, known_grain = _unpacked(steps)
    time_map, finer = matching_rows(aligned(rhythm, known_rhythm)), at_half_frames(known_grain)
    line = straightened(time_map, len(time_map), any_int(1))
    return (
        grain_correlation(grain, finer, line),
        grain_correlation(grain, finer, nearby_mean(time_map, any_int(5))),
        log_acceleration_gap(path, known_path, line, grain),
        sideways_gaps(path, known_path, time_map),
        known_path,
    )


def _steps_in(sketch: bytes) -> Words:
    return np.frombuffer(sketch, "<i2", offset=SKETCH_BYTES)


@kernel
def _rough_likenesses(steps: Words, grain: Floats32, known_steps: Words, starts: Ints) -> Floats:
    """All 0 if there is no need to choose. It runs even then, so that no later customer waits for it to compile."""
    likenesses = np.empty(len(starts) - 1)
    rhythm, must_choose = _coarse_rhythm(steps), len(likenesses) > _SHORTLIST
    for i in range(len(likenesses)):
        likenesses[i] = _rough_likeness(rhythm, grain, known_steps[starts[i] : starts[i + 1]]) if must_choose else 0.0
    return likenesses


def _shortlist(steps: Words, grain: Floats32, sketches: Sequence[bytes]) -> list[bytes]:
    parts = [sketch[SKETCH_BYTES:] for sketch in sketches]
    starts = np.array([0, *itertools.accumulate(len(part) // 2 for part in parts)])
    likenesses = _rough_likenesses(steps, grain, np.frombuffer(b"".join(parts), "<i2"), starts)
    return [sketches[index] for index in (-likenesses).argsort(kind="stable")[:_SHORTLIST]]


@kernel
def _recorded_points(x: Floats, y: Floats, stroke: Ints) -> Floats32:
    """The ink's points as the device gave them, from the first, at unit size."""
    points, count, first, size = np.empty((len(x), 2), np.float32), 0, -1, 1e-300
    for i in range(len(x)):
        if stroke[i] != IN_AIR:
            first = i if first < 0 else first
            size = max(size, abs(x[i] - x[first]), abs(y[i] - y[first]))
    for i in range(len(x)):
        if stroke[i] != IN_AIR:
            points[count, 0], points[count, 1], count = (x[i] - x[first]) / size, (y[i] - y[first]) / size, count + 1
    return points[:count]


def _excess_over_usual(correlations: Sequence[float]) -> float:
    """How far the best correlation stands out, on Fisher's scale."""
    most_usual = _MOST_USUAL if len(correlations) > 1 else _MOST_USUAL_IF_ALONE
    usual = min(max(statistics.median_low(correlations), _LEAST_USUAL), most_usual)
    return math.atanh(min(max(correlations), 0.99)) - math.atanh(usual)


def evidence_of_edits(motion: Motion, sketches: Sequence[bytes]) -> Evidence:
    """Every sketch must have steps."""
    sample = motion.sample
    steps, points = np.frombuffer(step_bytes(motion), "<i2"), _recorded_points(sample.x, sample.y, sample.stroke)
    path, rhythm, grain = _unpacked(steps)
    shortlist = _shortlist(steps, grain, sketches)
    even, retimed, acceleration_gaps, gaps, paths = zip(
        *(_compared(path, rhythm, grain, _steps_in(sketch)) for sketch in shortlist), strict=True
    )
    outlines = [outline_in(np.frombuffer(sketch, "<i2"), 0) for sketch in shortlist]
    share_left = min(share_left_by_mixing(path, paths), share_left_by_mixing(points, outlines))

    ink_frames = max(int(np.count_nonzero(motion.frames[:, CONTACT] > 0.5)), 1)
    rate = len(points) * FRAME_RATE / ink_frames
    allowance = float(np.interp(rate, _POINTS_PER_SECOND, _ALLOWANCE_FOR_SLOW_DEVICE))
    # A brief signature agrees more often by chance.
    grainy_frames = int(np.count_nonzero(grain[:, 0]))
    weight = (min(grainy_frames, _MOST_INK_FRAMES) / _USUAL_INK_FRAMES) ** 0.3
    even_excess, retimed_excess = (
        weight * (_excess_over_usual(correlations) - allowance) for correlations in (even, retimed)
    )
    between = min(weight, grainy_frames / _FRAMES_TO_LIE_BETWEEN, 1) * most_betweenness(np.array(gaps), grain)
    between += _GRAIN_OF_A_PARENT * max(even_excess, 0)
    usual_gap = max(statistics.median_high(acceleration_gaps), _LEAST_USUAL_GAP)
    return Evidence(
        same_grain=even_excess / _SAME_GRAIN,
        same_grain_retimed=retimed_excess / _SAME_GRAIN_RETIMED,
        same_acceleration=math.sqrt(weight) * (min(acceleration_gaps) - usual_gap / 2) / _SAME_ACCELERATION,
        between_two=between / _BETWEEN_TWO,
        mix_of_two=min(weight, grainy_frames / _FRAMES_TO_BE_A_MIX, 1) * math.log(share_left, _LEFT_BY_A_MIX),
    )
