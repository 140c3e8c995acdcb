"""What is kept of a recording, so that a copy of it can be recognised. It is part of the template format.

    128 points of the outline (x, y as int16 LE) | steps

A step stands for two frames: x and y (int16 LE), then each frame's grain along and across the path (int8). A recording
without timing has no steps, nor has a sketch from a template of format 1 to 3.
"""

import numpy as np
from numpy.typing import NDArray

from sigverify.core.arrays import Floats32
from sigverify.core.reference import SKETCH_POINTS
from sigverify.dtw.compiling import any_int, inlined, kernel, subroutine
from sigverify.online.outline import POINTS_PER_SKETCH_POINT
from sigverify.online.preprocessing import Motion
from sigverify.online.resampling import CONTACT, X, Y
from sigverify.online.time_functions import derivative
from sigverify.online.time_maps import smoothed

Words = NDArray[np.int16]
WORDS_IN_STEP = 4

_OUTLINE_UNIT, _PATH_UNIT, _GRAIN_UNIT = 2048, 8192, 40
_SIZE_IN_DEVIATIONS = 3.7
_USUAL_ASPECT = 2.0


def _outline_bytes(motion: Motion) -> bytes:
    """The outline's every fourth point, centred, in units of the signature's size."""
    points = motion.outline[::POINTS_PER_SKETCH_POINT].astype(np.float64)
    points -= points.mean(axis=0)
    # Height counts too. Scaled by width alone, fresh signatures of a long, flat name would look like copies.
    across, along = np.sqrt(np.linalg.eigvalsh(np.cov(points.T)).clip(1e-12))
    size = _SIZE_IN_DEVIATIONS * along * np.sqrt(np.clip(_USUAL_ASPECT * across / along, 0.25, 1))
    return bytes(np.rint(points * _OUTLINE_UNIT / size).clip(-32767, 32767).astype("<i2").tobytes())


@subroutine
def headings(points: Floats32, crawl: float) -> Floats32:
    """Unit vectors along the path, which fade out under `crawl` times the mean speed."""
    velocity, mean_speed = derivative(points), 1e-9
    for i in range(len(points)):
        mean_speed += np.sqrt(velocity[i, 0] ** 2 + velocity[i, 1] ** 2) / len(points)
    for i in range(len(points)):
        length = np.sqrt(velocity[i, 0] ** 2 + velocity[i, 1] ** 2) + crawl * mean_speed
        velocity[i, 0], velocity[i, 1] = velocity[i, 0] / length, velocity[i, 1] / length
    return velocity


@inlined
def _grain(frames: Floats32, ripple: Floats32) -> Floats32:
    """The ripple along and across the path, at an even strength, so that a sharp turn counts no more than the rest."""
    n, heading = len(frames), headings(frames, 0.1)
    grain, energy = np.empty((n, 2), np.float32), np.empty(n, np.float32)
    for i in range(n):
        grain[i, 0] = ripple[i, 0] * heading[i, 0] + ripple[i, 1] * heading[i, 1]
        grain[i, 1] = ripple[i, 1] * heading[i, 0] - ripple[i, 0] * heading[i, 1]
    for axis in range(2):
        for i in range(n):
            energy[i] = grain[i, axis] ** 2
        nearby = smoothed(smoothed(energy, any_int(1)), any_int(2))
        for i in range(n):
            # The jolt at the end of a stroke is alike in all of a person's signatures.
            on_ink = 2 <= i < n - 2 and min(frames[i - 2, CONTACT], frames[i, CONTACT], frames[i + 2, CONTACT]) > 0.5
            grain[i, axis] *= on_ink / np.sqrt(max(nearby[i], 0.0) + 1e-12)
    return grain


@kernel
def _steps(frames: Floats32, ripple: Floats32) -> Words:
    count, grain = len(frames) // 2, _grain(frames, ripple)
    words = np.empty(count * WORDS_IN_STEP, np.int16)
    for step in range(count):
        at = step * WORDS_IN_STEP
        for axis in (X, Y):
            words[at + axis] = np.rint(min(max(frames[2 * step, axis] * _PATH_UNIT, -32767), 32767))
        for half in range(2):
            along, across = grain[2 * step + half, 0] * _GRAIN_UNIT, grain[2 * step + half, 1] * _GRAIN_UNIT
            words[at + 2 + half] = (int(np.rint(along)) & 255) | int(np.rint(across)) << 8
    return words


def steps_of(motion: Motion) -> Words:
    steps = _steps(motion.frames, motion.ripple)
    steps.flags.writeable = False  # As stored steps are. Numba would compile again for a writable array.
    return steps


def sketch_of(motion: Motion) -> bytes:
    return _outline_bytes(motion) + (steps_of(motion).astype("<i2").tobytes() if motion.channels else b"")


@subroutine
def outline_in(outlines: Words, index: int) -> Floats32:
    points = np.empty((SKETCH_POINTS, 2), np.float32)
    for i in range(SKETCH_POINTS):
        for axis in range(2):
            points[i, axis] = outlines[(index * SKETCH_POINTS + i) * 2 + axis] * np.float32(1 / _OUTLINE_UNIT)
    return points


@subroutine
def path_in(steps: Words, stride: int) -> Floats32:
    """The position at one step in every `stride`."""
    points = np.empty(((len(steps) // WORDS_IN_STEP + stride - 1) // stride, 2), np.float32)
    for i in range(len(points)):
        for axis in range(2):
            points[i, axis] = steps[i * stride * WORDS_IN_STEP + axis] * np.float32(1 / _PATH_UNIT)
    return points


@subroutine
def grain_in(steps: Words) -> Floats32:
    """A row for each frame. It is 0 where there is no ink."""
    grain = np.empty((len(steps) // WORDS_IN_STEP * 2, 2), np.float32)
    for i in range(len(grain)):
        word = steps[i // 2 * WORDS_IN_STEP + 2 + i % 2]
        grain[i, 0], grain[i, 1] = np.int8(word & 255) * (1 / _GRAIN_UNIT), (word >> 8) * (1 / _GRAIN_UNIT)
    return grain


@subroutine
def has_ink(grain: Floats32, step: int) -> bool:
    return bool(grain[2 * step, 0] != 0 or grain[2 * step, 1] != 0)
