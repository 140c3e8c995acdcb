"""Measuring a timed recording against the known ones that it is most like."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.core.reference import SKETCH_BYTES
from sigverify.core.trajectory import IN_AIR
from sigverify.dtw.compiling import any_int, inlined, kernel
from sigverify.online.affine import gap_between
from sigverify.online.preprocessing import Motion
from sigverify.online.replay.acceleration import log_acceleration_gap
from sigverify.online.replay.aligning import aligned, nearby_mean, rhythm_of, straightened, take_least
from sigverify.online.replay.averages import (
    MIX_POINTS,
    most_betweenness,
    share_left_by_mixing,
    thin,
    write_sideways_gaps,
)
from sigverify.online.replay.grain import at_half_frames, grain_correlation
from sigverify.online.replay.sketches import Words, grain_in, outline_in, path_in, steps_of
from sigverify.online.resampling import CONTACT, FRAME_RATE
from sigverify.online.time_maps import matching_rows

_SHORTLIST = 10
_GRAIN_IN_RANKING = 2.0
_OUTLINE_WORDS = SKETCH_BYTES // 2


class Measures(NamedTuple):
    """The first three have a value for each known recording that was measured."""

    grain_at_even_pace: list[float]
    grain_at_changing_pace: list[float]
    acceleration_gaps: list[float]
    betweenness: float
    share_left_by_mixing: float
    points_per_second: float
    """Of the ink, as the device recorded it."""
    grainy_frames: int


@inlined
def _rough_likeness(coarse_rhythm: Floats32, grain: Floats32, steps: Words) -> float:
    """High for the original of a copy by its grain, and for the parents of an average by their rhythm."""
    known, log_gaps = rhythm_of(path_in(steps, any_int(2))), 0.0
    pairs = aligned(coarse_rhythm, known)
    for k in range(len(pairs)):
        log_gaps += np.log(gap_between(coarse_rhythm, pairs[k, 0], known, pairs[k, 1]) + np.float32(0.1))
    line = straightened(matching_rows(pairs), len(grain) // 2, any_int(2))
    return _GRAIN_IN_RANKING * grain_correlation(grain, at_half_frames(grain_in(steps)), line) - log_gaps / len(pairs)


@inlined
def _shortlist(steps: Words, grain: Floats32, sketches: Words, starts: Ints) -> Ints:
    count = len(starts) - 1
    unlikeness, chosen = np.empty(count), np.empty(min(count, _SHORTLIST), np.int64)
    for i in range(count):
        unlikeness[i] = 0.0
    if count > _SHORTLIST:
        rhythm = rhythm_of(path_in(steps, any_int(2)))
        for i in range(count):
            unlikeness[i] = -_rough_likeness(rhythm, grain, sketches[starts[i] + _OUTLINE_WORDS : starts[i + 1]])
    for k in range(len(chosen)):
        chosen[k] = take_least(unlikeness)
    return chosen


@inlined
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


@kernel
def _measured(
    steps: Words, frames: Floats32, x: Floats, y: Floats, stroke: Ints, sketches: Words, starts: Ints
) -> tuple[Floats, float, float, float, int]:
    path, grain, points = path_in(steps, any_int(1)), grain_in(steps), _recorded_points(x, y, stroke)
    rhythm, chosen = rhythm_of(path), _shortlist(steps, grain, sketches, starts)
    by_sketch, gaps = np.empty((3, len(chosen))), np.empty((len(chosen), len(path)), np.float32)
    paths = np.empty((len(chosen), MIX_POINTS, 2), np.float32)
    outlines = np.empty((len(chosen), MIX_POINTS, 2), np.float32)
    for k in range(len(chosen)):
        sketch = sketches[starts[chosen[k]] : starts[chosen[k] + 1]]
        known_path, finer = (
            path_in(sketch[_OUTLINE_WORDS:], any_int(1)),
            at_half_frames(grain_in(sketch[_OUTLINE_WORDS:])),
        )
        time_map = matching_rows(aligned(rhythm, rhythm_of(known_path)))
        line = straightened(time_map, len(time_map), any_int(1))
        by_sketch[0, k] = grain_correlation(grain, finer, line)
        by_sketch[1, k] = grain_correlation(grain, finer, nearby_mean(time_map, any_int(5)))
        by_sketch[2, k] = log_acceleration_gap(path, known_path, line, grain)
        write_sideways_gaps(path, known_path, time_map, gaps[k])
        thin(known_path, paths[k])
        thin(outline_in(sketch, any_int(0)), outlines[k])
    grainy_frames = ink_frames = 0
    for i in range(len(frames)):
        ink_frames += frames[i, CONTACT] > 0.5
    for i in range(len(grain)):
        grainy_frames += grain[i, 0] != 0
    share_left = min(share_left_by_mixing(path, paths), share_left_by_mixing(points, outlines))
    return (
        by_sketch,
        most_betweenness(gaps, grain),
        share_left,
        len(points) * FRAME_RATE / max(ink_frames, 1),
        grainy_frames,
    )


def measured(motion: Motion, sketches: Sequence[bytes]) -> Measures:
    """Every sketch must have steps."""
    sample, starts = motion.sample, np.array([0, *itertools.accumulate(len(sketch) // 2 for sketch in sketches)])
    known = np.frombuffer(b"".join(sketches), "<i2")
    by_sketch, *others = _measured(steps_of(motion), motion.frames, sample.x, sample.y, sample.stroke, known, starts)
    return Measures(*by_sketch.tolist(), *others)
