"""Drawing the part of a sheet that a window shows, with the truth about each pixel."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.training.segmenter.fonts import Random
from sigverify.training.segmenter.ornaments import grain
from sigverify.training.segmenter.sheet import Colour, Print, Sheet, Writing
from sigverify.training.segmenter.writing import bounds

SIGNATURE, HANDWRITING, CORE = range(3)
"""The planes of the truth. A core is the middle of a signature's box, which tells one signature from the next."""
_CORE_INSET = 0.32
_THINNEST = 2.5  # In pixels. A thinner stroke is drawn larger and then reduced.


class Window(NamedTuple):
    corner: complex
    density: float
    """Pixels to a millimetre."""
    shape: tuple[int, int]

    def span(self, corner: complex, size: complex) -> tuple[slice, slice]:
        """The rows and columns of the part of a rectangle that shows."""
        start, extent = (corner - self.corner) * self.density, size * self.density
        spans = []
        for first, length, side in ((start.imag, extent.imag, self.shape[0]), (start.real, extent.real, self.shape[1])):
            end = round(first) + max(round(length), 1)
            spans.append(slice(min(max(round(first), 0), side), min(max(end, 0), side)))
        return spans[0], spans[1]


def _tint(image: Any, ink: Any, colour: Colour) -> None:
    passed = cv2.merge([cv2.convertScaleAbs(ink, alpha=float(share) - 1, beta=255) for share in colour])
    image[:] = cv2.multiply(image, passed, scale=1 / 255)


def _draw_print(image: Any, window: Window, printed: Print) -> None:
    rows, columns = window.span(printed.corner, printed.size)
    if not (part := image[rows, columns]).size:
        return
    start, extent = (printed.corner - window.corner) * window.density, printed.size * window.density
    ink = printed.ink
    for shown, first, length in ((rows, start.imag, extent.imag), (columns, start.real, extent.real)):
        low, high = ((edge - round(first)) * len(ink) / max(round(length), 1) for edge in (shown.start, shown.stop))
        ink = ink[int(low) : max(round(high), int(low) + 1)].T
    ink = cv2.resize(ink, part.shape[1::-1], interpolation=cv2.INTER_AREA if len(ink) > len(part) else cv2.INTER_LINEAR)
    # A line that is thinner than a pixel is paler.
    _tint(part, ink, 1 - (1 - printed.colour) * min(extent.real, extent.imag, 1))


def _draw_writing(image: Any, truth: Any, window: Window, written: Writing, rng: Random) -> None:
    corner, size = bounds(written.strokes)
    rows, columns = window.span(corner - 1 - 1j, size + 2 + 2j)
    if not (part := image[rows, columns]).size:
        return
    width = written.pen.width * window.density
    finer = min(max(_THINNEST / width, 1), 3)
    shape, origin = (round(len(part) * finer), round(part.shape[1] * finer)), complex(columns.start, rows.start)
    points = [((stroke - window.corner) * window.density - origin) * finer * 16 for stroke in written.strokes]
    lines = [stroke.view(float).reshape(-1, 2).astype(np.int32) for stroke in points]
    thickness = max(round(width * finer) - 1, 1)
    drawn = cv2.polylines(np.zeros(shape, np.uint8), lines, False, (255,), thickness, cv2.LINE_AA, 4)
    covered = cv2.resize(drawn, part.shape[1::-1], interpolation=cv2.INTER_AREA)
    ink = covered.astype(np.float32)
    if unevenness := written.pen.unevenness:
        pressure, fibres = grain(ink.shape, 3 * window.density, rng), grain(ink.shape, max(0.6 * width, 1.5), rng)
        ink = cv2.GaussianBlur(ink, (0, 0), 0.25 * width) * (1.05 + unevenness * (pressure + 0.6 * fibres))
    _tint(part, ink.clip(0, 255).astype(np.uint8), written.pen.colour)
    plane = truth[rows, columns, SIGNATURE if written.is_signature else HANDWRITING]
    np.maximum(plane, covered, out=plane)


def rendered(sheet: Sheet, window: Window, least_core: float, rng: Random) -> tuple[Any, Any]:
    """The picture in RGB, and the planes of its truth. A core is at least `least_core` pixels thick."""
    image, truth = np.full((*window.shape, 3), 255, np.uint8), np.zeros((*window.shape, 3), np.uint8)
    _tint(image, image[..., 0].copy(), sheet.paper)
    for printed in sheet.prints:
        _draw_print(image, window, printed)
    for written in sheet.writings:
        _draw_writing(image, truth, window, written, rng)
        if written.is_signature:
            corner, size = bounds(written.strokes)
            shorter = min(size.real, size.imag)
            inset = min(_CORE_INSET * shorter, (shorter - least_core / window.density) / 2) * (1 + 1j)
            truth[(*window.span(corner + inset, size - 2 * inset), CORE)] = 255
    return image, truth
