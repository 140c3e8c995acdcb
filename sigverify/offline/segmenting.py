"""What the segmenter sees in a picture: which pixels are a pen's, and which of those are a signature's."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Bools, Floats32, Pixels
from sigverify.core.network import Network
from sigverify.offline.paper import resized, tints_of

WEIGHTS = Path(__file__).with_name("segmenter.onnx")
CELL = 4
PEN, PERHAPS_PEN = 0.4, 0.25
DARK = 0.25
"""From this `darkness`, a pixel counts as ink."""
_COARSEST_CELL = 32
_OTHER_HUE = 0.6


class Segmentation(NamedTuple):
    """Probabilities. `pen` is for each pixel of the scaled picture, and the others for each cell of it."""

    pen: Floats32
    signed: Floats32
    """That a pen's ink here is a signature's, and not other handwriting."""
    core: Floats32
    """That this is the middle of a signature's box. Each signature has one core, however many words it has."""
    darkness: Floats32
    """About 1 for full ink, whether printed or written."""
    tints: Floats32
    """That darkness in red, green and blue."""

    def in_another_colour(self, written: Bools) -> Bools:
        """Where ink lets through a colour that the pen at `written` does not. A stroke over a stamp is not such."""
        if not written.any():
            return written
        hues = self.tints / np.maximum(self.darkness, 1e-3)
        surest = written & (self.pen >= np.quantile(self.pen[written], 0.8))
        least = _OTHER_HUE * np.median(hues[:, surest], axis=1)
        return np.asarray((hues < least[:, None, None]).any(axis=0) & (self.darkness > DARK))


@functools.cache
def segmenter() -> Network:
    return Network(WEIGHTS.read_bytes())


def segmented(picture: Pixels, scale: float) -> Segmentation:
    """`picture` is dark on light, in grey or RGB."""
    small: Any = resized(picture, scale)
    tints = tints_of(small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB))
    height, width = small.shape[:2]
    padded = np.pad(tints, ((0, 0), (0, -height % _COARSEST_CELL), (0, -width % _COARSEST_CELL)))
    rows, columns = padded.shape[1] // CELL, padded.shape[2] // CELL
    outputs = segmenter()(padded, (CELL * CELL + 2, rows, columns))
    pen = outputs[:-2].reshape(CELL, CELL, rows, columns).transpose(2, 0, 3, 1).reshape(padded.shape[1:])
    return Segmentation(pen[:height, :width], outputs[-2], outputs[-1], tints.max(axis=0), tints)
