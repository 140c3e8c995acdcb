"""From a recording to the motion that matchers compare.

Points in the air are dropped and every lift is bridged the same way, so a device that reports hover
and one that does not give the same motion.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Ints
from sigverify.core.errors import QualityError
from sigverify.core.limits import MAX_SIGNATURE_SECONDS
from sigverify.core.sample import not_a_sample
from sigverify.core.strokes import find_strokes
from sigverify.core.trajectory import IN_AIR, Trajectory
from sigverify.dtw.compiling import inlined, kernel
from sigverify.online.clock import repaired_clock
from sigverify.online.lifts import with_lifts_estimated
from sigverify.online.outline import ink_outline
from sigverify.online.quality import Measures, breadth_of, check_quality, noise_of
from sigverify.online.resampling import CONTACT, PRESSURE, TILT_X, TILT_Y, X, Y, resampled_frames
from sigverify.online.spline import spline_slopes

_ABSENT = np.empty(0)
_ABSENT.flags.writeable = False
_UNTIMED_SIZES_PER_SECOND = 2.5
_LONGEST_PERIOD = 0.04


@dataclass(frozen=True, eq=False)
class Motion:
    """A signature that passed the quality checks, at 100 frames a second, centred and of unit size."""

    sample: Trajectory
    frames: Floats32
    """Columns: x, y, pressure, tilt along x, tilt along y, contact. A channel that is left out is 0."""
    ripple: Floats32
    """The movement in x and y that is too quick for the frames. Only the replay check reads it."""
    outline: Floats32
    noise: float
    """On the recorded points, in the units of the outline."""
    seconds: float
    """From first ink to last, with pauses capped. Without timing, it stands for the length of the path."""
    strokes: int
    channels: frozenset[str]
    """Those of "time", "pressure" and "tilt" that are in use."""
    lifts_estimated: bool = False
    workspace: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """A cache of what has been derived from it."""

    def limited_to(self, channels: frozenset[str]) -> "Motion":
        """The same signature, as a device with only these channels would have recorded it."""
        if self.channels <= channels:
            return self
        limited: Motion | None = self.workspace.get(channels)
        if limited is None:
            limited = self.workspace[channels] = self._with_only(channels)
        return limited

    def _with_only(self, channels: frozenset[str]) -> "Motion":
        if "time" not in channels:
            return prepare(self.sample, timed=False)
        frames = self.frames.copy()
        if "pressure" not in channels:
            frames[:, PRESSURE] = 0
        if "tilt" not in channels:
            frames[:, TILT_X] = frames[:, TILT_Y] = 0
        return replace(self, frames=frames, channels=self.channels & channels)


@inlined
def _steady_clock(values: Floats) -> Floats:
    """The clock of a pen that moves at one speed, so that only the shape is left."""
    t = np.empty(len(values))
    t[0] = 0.0
    for i in range(1, len(t)):
        step = np.sqrt((values[i, X] - values[i - 1, X]) ** 2 + (values[i, Y] - values[i - 1, Y]) ** 2)
        t[i] = t[i - 1] + max(step / _UNTIMED_SIZES_PER_SECOND, 1e-5)
    return t


@kernel
def _prepare(
    x: Floats, y: Floats, t: Floats, pressure: Floats, azimuth: Floats, altitude: Floats, stroke: Ints
) -> tuple[tuple[int, float, float, float, float, float], int, Floats32, Floats32, Floats32]:
    nothing = np.empty((0, 2), np.float32)
    ink, n = np.empty(len(x), np.int64), 0
    left, right, top, bottom, hardest = np.inf, -np.inf, np.inf, -np.inf, 1e-300
    for i in range(len(x)):
        if stroke[i] != IN_AIR:
            ink[n], n = i, n + 1
            left, right, top, bottom = min(left, x[i]), max(right, x[i]), min(top, y[i]), max(bottom, y[i])
            hardest = max(hardest, pressure[i] if len(pressure) else 0.0)
    size = max(right - left, bottom - top, 0.0)
    if size == 0:
        return (n, 0.0, 0.0, 0.0, 0.0, 0.0), 0, nothing, nothing, nothing
    values, stamps, labels, strokes = np.empty((n, CONTACT)), np.empty(n), np.empty(n, np.int64), 0
    for k in range(n):
        i = ink[k]
        strokes += k == 0 or ink[k - 1] != i - 1 or stroke[i - 1] != stroke[i]
        labels[k], stamps[k] = strokes, t[i] if len(t) else 0.0
        values[k, X], values[k, Y] = (x[i] - left) / size, (y[i] - top) / size
        values[k, PRESSURE] = max(pressure[i], 0.0) / hardest if len(pressure) else 0.0
        values[k, TILT_X] = np.cos(azimuth[i]) * np.cos(altitude[i]) if len(azimuth) else 0.0
        values[k, TILT_Y] = np.sin(azimuth[i]) * np.cos(altitude[i]) if len(azimuth) else 0.0
    clock, period = repaired_clock(values, stamps, labels) if len(t) else (_steady_clock(values), 0.01)
    measures = (n, size, breadth_of(values), clock[-1], period, noise_of(values))
    if clock[-1] > MAX_SIGNATURE_SECONDS:
        return measures, strokes, nothing, nothing, nothing
    slopes, period = spline_slopes(clock, values), min(period, _LONGEST_PERIOD)
    frames, ripple = resampled_frames(clock, values, slopes, labels, period)
    return measures, strokes, frames, ripple, ink_outline(clock, values, slopes, labels, period)


def _strokes_of(sample: Trajectory) -> Ints:
    if len(sample) < 2 or sample.stroke[-1] > 0 or sample.stroke.any():
        return sample.stroke
    # One stroke may only mean that the caller did not mark the lifts.
    strokes = find_strokes(sample.x, sample.y, sample.t, sample.pressure)
    strokes.flags.writeable = False  # Numba would compile again for a writable array.
    return strokes


def prepare(sample: Trajectory, *, timed: bool = True) -> Motion:
    """Check a recording and preprocess it for pen matchers. With `timed=False`, only its shape is kept.

    Raises `QualityError` if it cannot be a signature. Example: `matcher.compare(state, prepare(sample))`.
    """
    if not isinstance(sample, Trajectory):
        raise not_a_sample(sample)
    t = sample.t if timed and sample.t is not None else _ABSENT
    pressure = sample.pressure if len(t) and sample.pressure is not None else _ABSENT
    azimuth = altitude = _ABSENT
    if len(t) and sample.azimuth is not None and sample.altitude is not None:
        azimuth, altitude = sample.azimuth, sample.altitude
    stroke = _strokes_of(sample)
    estimate = with_lifts_estimated(sample.x, sample.y, t, stroke) if len(t) else None
    t, stroke = estimate or (t, stroke)
    values, strokes, frames, ripple, outline = _prepare(sample.x, sample.y, t, pressure, azimuth, altitude, stroke)
    measures = Measures(*values)
    check_quality(measures)
    recorded = {"time": t, "pressure": pressure, "tilt": azimuth}
    channels = frozenset(name for name, series in recorded.items() if len(series))
    return Motion(
        sample, frames, ripple, outline, measures.noise, measures.seconds, strokes, channels, estimate is not None
    )


def timed_motions(samples: Iterable[Trajectory]) -> list[Motion]:
    """The samples preprocessed, leaving out any that is unusable or has no timing."""
    motions = []
    for sample in samples:
        with contextlib.suppress(QualityError):
            motions.append(prepare(sample))
    return [motion for motion in motions if "time" in motion.channels]
