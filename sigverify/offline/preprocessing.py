"""From a scan, or a recording that is drawn, to the ink that matchers compare."""

import functools
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from PIL import Image

from sigverify.core.arrays import Pixels
from sigverify.core.located import one_of
from sigverify.core.sample import Sample
from sigverify.core.scan import Cutout, Scan
from sigverify.offline.contours import Contours, edges_of, turning_of
from sigverify.offline.framing import Framed, framed, picture_of
from sigverify.offline.locating import likely_on
from sigverify.offline.paper import flattened, ink_mask, square
from sigverify.render.ink import draw_on_paper

_TURNING_LEG = 0.1
"""In standard deviations of the ink."""


@dataclass(frozen=True, eq=False, repr=False)
class Ink:
    """A signature as a picture."""

    sample: Sample
    """A recording, or the signature as it was cut out of the image."""
    darkness: Pixels
    """That, with the paper taken away."""
    mask: Pixels
    """1 on the signature, cropped to it."""
    tones: Pixels
    """The darkness on the mask and at its edge."""
    frame: Framed
    is_drawn: bool
    """Whether the sample is a recording."""
    workspace: dict[Any, Any] = field(default_factory=dict, init=False)
    """A cache of what has been derived from it."""

    @functools.cached_property
    def contours(self) -> Contours:
        return edges_of(self.mask)

    @functools.cached_property
    def turning(self) -> float:
        """How intricate it is, in radians. A circle's two edges turn by 12.6, and a written name's by about 150."""
        return turning_of(self.contours, int(_TURNING_LEG * self.frame.size) + 1)

    def picture(self, *, with_tones: bool = True) -> Pixels:
        return picture_of(self.tones if with_tones else self.mask, self.frame)

    def on_white(self) -> Cutout:
        """What a template keeps. It still holds the ink's tones, for a later model."""
        return Cutout(Image.fromarray(255 - self.darkness))


def ink_of(sample: Sample) -> Ink:
    """Raises `QualityError` unless the picture shows one signature."""
    if isinstance(sample, Scan):
        if not isinstance(sample, Cutout):
            sample = one_of(likely_on(sample)).crop
        darkness, is_drawn = flattened(sample.pixels), False
    else:
        darkness, is_drawn = flattened(np.asarray(draw_on_paper(sample))), True
    mask = ink_mask(darkness)
    x, y, width, height = cv2.boundingRect(mask)
    mask = mask[crop := np.s_[y : y + height, x : x + width]]
    tones = darkness[crop] * cv2.dilate(mask, square(3))
    return Ink(sample, darkness, mask, tones, framed(mask), is_drawn)
