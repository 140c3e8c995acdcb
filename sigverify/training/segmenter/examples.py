"""Training examples: whole pages as the segmenter first sees them, and the close-ups that it sees next."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.offline.paper import tints_of
from sigverify.training.segmenter import layouts
from sigverify.training.segmenter.capturing import captured
from sigverify.training.segmenter.fonts import Random
from sigverify.training.segmenter.rendering import CORE, Window
from sigverify.training.segmenter.sheet import Sheet
from sigverify.training.segmenter.stock import Stock, pick
from sigverify.training.segmenter.writing import bounds

# There are few shapes, since torch prepares its convolutions anew for each.
_CLOSE_SHAPES = ((128, 448), (192, 512), (256, 416), (320, 352), (224, 672))
_CARD_SHAPES = ((448, 448), (320, 704), (576, 384), (608, 704))
_CLOSE_LAYOUTS = (layouts.slip,) * 3 + (layouts.cheque,) * 3 + (layouts.obstacle,) * 3 + (layouts.letter,)
_LEAST_CORE = 7
_SIDEWAYS, _UPSIDE_DOWN = 0.12, 0.08
Shape = tuple[int, int]


class Example(NamedTuple):
    tints: Floats32
    truth: Floats32
    """From 0 to 1, by plane, row and column."""


def _around(corner: complex, size: complex, shapes: tuple[Shape, ...], fill: float) -> Window:
    """The window of the nearest shape, of which the rectangle takes the share `fill`."""
    rows, columns = min(shapes, key=lambda shape: abs(np.log(shape[0] / shape[1] * size.real / size.imag)))
    density = fill * min(columns / size.real, rows / size.imag)
    return Window(corner + size / 2 - complex(columns, rows) / density / 2, density, (rows, columns))


def _any_signature(sheet: Sheet) -> tuple[complex, complex]:
    signatures = [written for written in sheet.writings if written.is_signature]
    if not signatures:
        return (sheet.size - 60 - 25j) * sheet.rng.uniform(0.4, 1), 60 + 25j
    return bounds(pick(signatures, sheet.rng).strokes)


def _whole(sheet: Sheet, shapes: tuple[Shape, ...]) -> Window:
    return _around(
        0, sheet.size, shapes, sheet.rng.uniform(0.97, 1.03) if sheet.maybe(0.7) else sheet.rng.uniform(0.6, 1)
    )


def _part_of_a_page(sheet: Sheet) -> Window:
    """Most of a page is plain text, so a window that often holds the signature teaches more."""
    rng, shape = sheet.rng, (448, 576)
    density, (corner, size) = rng.uniform(2.4, 3.8), _any_signature(sheet)
    extent = complex(*shape[::-1]) / density
    row = (corner + size / 2).imag - extent.imag * rng.uniform(0.15, 0.85) if sheet.maybe(0.8) else -5
    return Window(complex((sheet.size - extent).real * rng.random(), row), density, shape)


def _example(sheet: Sheet, window: Window, rng: Random) -> Example:
    """It is captured at a scanner's resolution, and then brought to the window's."""
    rows, columns = window.shape
    density = np.clip(rng.choice([6, 8, 8, 12]), 0.6 * window.density, rng.uniform(1.3, 2) * window.density)
    finer = density / window.density
    source = Window(window.corner, density, (round(finer * rows), round(finer * columns)))
    image, truth = captured(sheet, source, _LEAST_CORE * finer, rng)
    image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA if finer > 1 else cv2.INTER_CUBIC)
    truth = cv2.resize(truth, (columns, rows))
    planes: Any = truth.transpose(2, 0, 1) / np.float32(255)
    for plane in planes[:CORE]:  # A stroke that is thinner than a pixel still counts as ink.
        plane /= np.maximum(cv2.dilate(plane, np.ones((3, 3), np.uint8)), 0.3)
    quarters = rng.choice(4, p=[1 - _SIDEWAYS - _UPSIDE_DOWN, _SIDEWAYS / 2, _UPSIDE_DOWN, _SIDEWAYS / 2])
    return Example(*(np.ascontiguousarray(np.rot90(array, quarters, (1, 2))) for array in (tints_of(image), planes)))


def page(stock: Stock, rng: Random) -> Example:
    kind = rng.random()
    if kind < 0.45:
        sheet = layouts.cheque(stock, rng)
        return _example(sheet, _whole(sheet, (pick([(320, 704), (384, 864)], rng),)), rng)
    if kind < 0.64:
        sheet = (layouts.card if kind < 0.6 else layouts.note)(stock, rng)
        return _example(sheet, _whole(sheet, _CARD_SHAPES), rng)
    sheet = (layouts.letter if kind < 0.9 else layouts.form)(stock, rng)
    return _example(sheet, _part_of_a_page(sheet), rng)


def close_up(stock: Stock, rng: Random) -> Example:
    layout = pick(_CLOSE_LAYOUTS, rng)
    sheet = layout(stock, rng)
    if layout in (layouts.slip, layouts.obstacle) and sheet.maybe(0.45):
        return _example(sheet, _whole(sheet, _CLOSE_SHAPES), rng)
    fill = rng.uniform(0.6, 0.95) if sheet.maybe(0.75) else rng.uniform(0.98, 1.04)  # Many crops touch the ink.
    return _example(sheet, _around(*_any_signature(sheet), _CLOSE_SHAPES, fill), rng)
