"""From a scan, or a recording that is drawn, to the ink that matchers compare."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from PIL import Image

from sigverify.core.arrays import Pixels
from sigverify.core.located import one_of
from sigverify.core.sample import Sample
from sigverify.core.scan import Cutout, Scan
from sigverify.offline.framing import Framed, framed
from sigverify.offline.locating import likely_on
from sigverify.offline.paper import flattened, ink_mask
from sigverify.render.ink import draw_on_paper


@dataclass(frozen=True, eq=False, repr=False)
class Ink:
    """A signature as a picture."""

    sample: Sample
    """A recording, or the signature as it was cut out of the image."""
    darkness: Pixels
    """That, with the paper taken away."""
    mask: Pixels
    """1 on the signature, cropped to it."""
    frame: Framed
    is_drawn: bool
    """Whether the sample is a recording."""
    enlargement: float
    """How much the image was enlarged to reach the working size."""
    workspace: dict[Any, Any] = field(default_factory=dict, init=False)
    """A cache of what has been derived from it."""

    def on_white(self) -> Cutout:
        """What a template keeps. It still holds the ink's tones, for a later model."""
        return Cutout(Image.fromarray(255 - self.darkness))


def ink_of(sample: Sample) -> Ink:
    """Raises `QualityError` unless the picture shows one signature."""
    if isinstance(sample, Scan):
        if not isinstance(sample, Cutout):
            sample = one_of(likely_on(sample)).crop
        darkness = flattened(sample.pixels)
        is_drawn, enlargement = False, max(max(darkness.shape) / max(sample.pixels.shape), 1)
    else:
        darkness = flattened(np.asarray(draw_on_paper(sample)))
        is_drawn, enlargement = True, 1
    mask = ink_mask(darkness)
    x, y, width, height = cv2.boundingRect(mask)
    mask = mask[y : y + height, x : x + width]
    return Ink(sample, darkness, mask, framed(mask), is_drawn, enlargement)
