"""What other devices, and people editing a recording, do to a timed trajectory."""

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.core.trajectory import IN_AIR, Trajectory

WEB_RATE = 60
WEB_PIXELS = 400


def clock_of(sample: Trajectory) -> Floats:
    if sample.t is None:
        raise ValueError("This effect needs a sample with timing.")
    return np.maximum.accumulate(sample.t)


def size_of(sample: Trajectory) -> float:
    """The longer side of the box around the ink."""
    ink = sample.stroke != IN_AIR
    return float(max(np.ptp(sample.x[ink]), np.ptp(sample.y[ink])))


def duration_of(sample: Trajectory) -> float:
    """Seconds from the first ink to the last."""
    return float(np.ptp(clock_of(sample)[sample.stroke != IN_AIR]))


def without_air_points(sample: Trajectory) -> Trajectory:
    return sample.select(sample.stroke != IN_AIR)


def transformed(
    sample: Trajectory, *, scale: float = 1, degrees: float = 0, shift: tuple[float, float] = (0, 0)
) -> Trajectory:
    """Scale the sample and turn it clockwise about the origin, then shift it."""
    moved = (sample.x + 1j * sample.y) * scale * np.exp(1j * np.radians(degrees)) + complex(*shift)
    return sample.replace(x=moved.real, y=moved.imag)


def jittered(sample: Trajectory, share: float, rng: np.random.Generator) -> Trajectory:
    """Add normal noise to each coordinate. Its standard deviation is `share` of the sample's size."""
    noise = rng.normal(0, share * size_of(sample), (2, len(sample)))
    return sample.replace(x=sample.x + noise[0], y=sample.y + noise[1])


def retimed(sample: Trajectory, seconds: float) -> Trajectory:
    """Speed the sample up or slow it down, so that it lasts `seconds`."""
    t = clock_of(sample)
    return sample.replace(t=(t - t[0]) * seconds / duration_of(sample))


def resampled(sample: Trajectory, rate: float) -> Trajectory:
    """Resample as a device would that runs at `rate` Hz and reports no points in the air."""
    ink = without_air_points(sample)
    t = clock_of(ink)
    ticks = np.arange(t[0], t[-1] + 1e-9, 1 / rate)
    before = np.searchsorted(t, ticks + 1e-9) - 1
    after = np.minimum(before + 1, len(t) - 1)
    touching = (ink.stroke[before] == ink.stroke[after]) | (ticks - t[before] < 1e-9)
    ticks = ticks[touching]
    channels = {name: getattr(ink, name) for name in ink.channels if name not in ("t", "stroke")}
    if ink.azimuth is not None:
        channels["azimuth"] = np.unwrap(ink.azimuth)
    values = {name: np.interp(ticks, t, channel) for name, channel in channels.items()}
    if ink.azimuth is not None:
        values["azimuth"] %= 2 * np.pi
    return ink.replace(t=ticks, stroke=ink.stroke[before[touching]], **values)


def as_web_capture(sample: Trajectory) -> Trajectory:
    """Imitate a browser: 60 Hz, whole pixels in a 400 px box, and no pressure, tilt or points in the air."""
    coarse = resampled(sample.replace(pressure=None, azimuth=None, altitude=None), WEB_RATE)
    scale = WEB_PIXELS / size_of(coarse)
    x, y = coarse.x - coarse.x.min(), coarse.y - coarse.y.min()
    return coarse.replace(x=np.rint(x * scale), y=np.rint(y * scale))


def with_instant_lifts(sample: Trajectory) -> Trajectory:
    """Imitate a pad that reports only contact, at a fixed rate: each stroke starts one step after the last."""
    ink = without_air_points(sample)
    steps = np.diff(clock_of(ink))
    steps[np.diff(ink.stroke) > 0] = np.median(steps)
    return ink.replace(t=np.r_[0, np.cumsum(steps)])
