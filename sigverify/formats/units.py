"""Conversions to the units of `Trajectory` that several formats share."""

import numpy as np

from sigverify.core.arrays import Floats


def elapsed_seconds(stamps: Floats, per_second: float) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):  # `Trajectory` refuses what overflows.
        return np.asarray((stamps - stamps[:1]) / per_second)


def tablet_angles(azimuth_degrees: Floats, altitude_degrees: Floats) -> dict[str, Floats]:
    """Angles from a Wintab driver, whose azimuth turns clockwise from the tablet's top edge.

    Drivers write junk while the pen is out of range. Those points take the last sound angles.
    """
    sound = (np.abs(azimuth_degrees) <= 720) & (altitude_degrees >= 0) & (altitude_degrees <= 90)
    if not sound.any():
        return {}
    last_sound = np.maximum.accumulate(np.where(sound, np.arange(len(sound)), np.argmax(sound)))
    return {
        "azimuth": np.radians((azimuth_degrees[last_sound] - 90) % 360),
        "altitude": np.radians(altitude_degrees[last_sound]),
    }
