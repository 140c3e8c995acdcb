"""What a thief might do to a stolen recording, so that it is not known for a copy."""

import numpy as np

from sigverify import dtw
from sigverify.core.arrays import Floats
from sigverify.core.trajectory import Trajectory
from sigverify.synthesis.effects import clock_of, size_of, without_air_points

_WAVES = 12


def _wander(sample: Trajectory, hertz: float, rng: np.random.Generator) -> Floats:
    """For each point, noise of unit deviation that holds no frequency above `hertz`."""
    phases = np.outer(clock_of(sample), rng.uniform(0, hertz, _WAVES)) + rng.random(_WAVES)
    noise = np.sin(2 * np.pi * phases).sum(axis=1)
    return np.asarray((noise - noise.mean()) / noise.std())


def with_smooth_noise(sample: Trajectory, share: float, rng: np.random.Generator, hertz: float = 2) -> Trajectory:
    """Add slow noise to each coordinate. Its standard deviation is `share` of the sample's size."""
    x_noise, y_noise = (share * size_of(sample) * _wander(sample, hertz, rng) for _ in range(2))
    return sample.replace(x=sample.x + x_noise, y=sample.y + y_noise)


def with_wandering_pace(sample: Trajectory, share: float, rng: np.random.Generator) -> Trajectory:
    """Speed some parts up and slow others down, typically by `share`."""
    steps = np.diff(clock_of(sample)) * np.exp(share * _wander(sample, 1.5, rng)[1:])
    return sample.replace(t=np.r_[0, np.cumsum(steps)])


def warped(sample: Trajectory, share: float, rng: np.random.Generator) -> Trajectory:
    """Bend the page, so that it is stretched and sheared by up to `share` in places."""
    size, points = size_of(sample), np.stack([sample.x, sample.y])
    wave_numbers, phases = rng.uniform(4, 9, (2, 2, 1)) / size, rng.uniform(0, 2 * np.pi, (2, 2, 1))
    x, y = points + share * (np.sin(wave_numbers * points + phases) / wave_numbers).sum(axis=1)
    return sample.replace(x=x, y=y)


def cropped(sample: Trajectory, share: float) -> Trajectory:
    """Drop `share` of the points at each end."""
    dropped = int(share * len(sample))
    return sample.select(np.arange(dropped, len(sample) - dropped))


def _at_unit_size(sample: Trajectory) -> Floats:
    points = np.stack([sample.x, sample.y], axis=1)
    points -= points.mean(axis=0)
    return np.asarray(points / np.sqrt((points**2).sum(axis=1).mean()))


def averaged(first: Trajectory, second: Trajectory, *, aligned: bool) -> Trajectory:
    """The mean of two paths, on the clock of the first. Points face each other by DTW if `aligned`, or by number."""
    first, second = without_air_points(first), without_air_points(second)
    ours, theirs = _at_unit_size(first), _at_unit_size(second)
    facing = np.linspace(0, len(second) - 1, len(first))
    if aligned:
        _, pairs = dtw.path(*(np.hstack([points, 8 * np.gradient(points, axis=0)]) for points in (ours, theirs)))
        facing = np.bincount(pairs[:, 0], pairs[:, 1]) / np.bincount(pairs[:, 0])
    x, y = ((ours[:, axis] + np.interp(facing, np.arange(len(second)), theirs[:, axis])) / 2 for axis in range(2))
    return first.replace(x=x * size_of(first) / 3, y=y * size_of(first) / 3)
