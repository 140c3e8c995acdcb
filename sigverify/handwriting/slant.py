"""Measuring and changing the slant of handwriting, in degrees from upright. To the right is positive."""

import math
from typing import TypeVar, cast

import numpy as np
from PIL import Image

from sigverify.core.errors import FormatError
from sigverify.core.sample import Sample
from sigverify.core.scan import Scan, check_pixel_count
from sigverify.core.trajectory import Trajectory
from sigverify.handwriting.hands import form_of

Either = TypeVar("Either", Scan, Trajectory)
_STEEPEST = 75


def _checked(sample: Sample) -> Sample:
    if not isinstance(sample, Sample):
        raise FormatError("not_a_sample", f"Expected a sample from read or loads, not {type(sample).__name__}.")
    return sample


def estimate_slant(sample: Sample) -> float:
    """Raises `QualityError` if there is too little writing. The lines must run roughly level."""
    return math.degrees(math.atan(form_of(_checked(sample)).lean))


def correct_slant(sample: Either, degrees: float | None = None) -> Either:
    """A copy, sheared so that writing of this slant stands upright. By default the slant is estimated."""
    degrees = estimate_slant(sample) if degrees is None else degrees
    if not abs(degrees) <= _STEEPEST:
        raise FormatError("bad_slant", f"A slant lies between -{_STEEPEST} and {_STEEPEST} degrees.")
    lean = math.tan(math.radians(degrees))
    return cast(Either, _sheared(_checked(sample), lean))


def _sheared(sample: Sample, lean: float) -> Sample:
    if isinstance(sample, Trajectory):
        return sample.replace(x=sample.x + lean * (sample.y - sample.y.max())) if len(sample) else sample
    height, width = sample.pixels.shape
    check_pixel_count(*(size := (width + math.ceil(abs(lean) * height), height)))
    source = (1, -lean, min(lean * height, 0), 0, 1, 0)
    image, paper = Image.fromarray(sample.pixels), int(np.median(sample.pixels[::4, ::4]))
    return Scan(
        image.transform(size, Image.Transform.AFFINE, source, Image.Resampling.BILINEAR, fillcolor=paper), sample.dpi
    )
