"""Turning a sample by quarter turns, which loses nothing."""

import numpy as np

from sigverify.core.sample import Sample
from sigverify.core.scan import Scan


def turned(sample: Sample, quarters: int) -> Sample:
    """Clockwise, on a page whose y grows downward."""
    if isinstance(sample, Scan):
        return type(sample)(np.rot90(sample.colours, -quarters), sample.dpi)
    x, y = sample.x, sample.y
    for _ in range(quarters):
        x, y = -y, x
    azimuth = None if sample.azimuth is None else (sample.azimuth + quarters * np.pi / 2) % (2 * np.pi)
    return sample.replace(x=x, y=y, azimuth=azimuth)
