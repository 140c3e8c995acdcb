"""A sheet of paper, as a list of what is printed and written on it. Lengths are millimetres, and a place is x + iy."""

import colorsys
from typing import Any, NamedTuple

import numpy as np

from sigverify.training.segmenter import writing
from sigverify.training.segmenter.fonts import BASELINE, LINE_HEIGHT, Random
from sigverify.training.segmenter.stock import Stock, pick

Colour = Any
"""The share of red, green and blue that an ink lets through."""
_SOLID = np.full((1, 1), 255, np.uint8)
_PEN_COLOURS = {
    (0.05, 0.05, 0.07): 0.42,
    (0.08, 0.12, 0.5): 0.22,
    (0.15, 0.25, 0.7): 0.17,
    (0.2, 0.15, 0.45): 0.11,
    (0.7, 0.1, 0.15): 0.05,
    (0.1, 0.4, 0.25): 0.03,
}
"""With the share of pens that has each."""
_STAMP_COLOURS = ((0.8, 0.15, 0.2), (0.85, 0.3, 0.3), (0.4, 0.2, 0.65), (0.2, 0.3, 0.75))


class Print(NamedTuple):
    ink: Any
    corner: complex
    size: complex
    colour: Colour


class Pen(NamedTuple):
    colour: Colour
    width: float
    unevenness: float

    def fit_for(self, em: float) -> "Pen":
        """Nobody writes so small that the letters become a blot."""
        return self._replace(width=min(self.width, max(0.075 * em, 0.15)))


class Writing(NamedTuple):
    strokes: writing.Strokes
    pen: Pen
    is_signature: bool


def any_colour(rng: Random, strength: float = 1) -> Colour:
    colour = np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.3, 1), rng.uniform(0.25, 0.85)))
    return 1 - strength * (1 - colour)


def any_pen(rng: Random) -> Pen:
    colour = rng.choice(list(_PEN_COLOURS), p=list(_PEN_COLOURS.values())) + rng.normal(0, 0.04, 3)
    strength = 1 if rng.random() < 0.55 else rng.uniform(0.35, 1)
    width = float(np.clip(rng.lognormal(np.log(0.29), 0.48), 0.1, 0.9))
    return Pen(1 - strength * (1 - colour.clip(0, 1)), width, rng.choice([0, 0.08, 0.15, 0.25]))


class Sheet:
    """One typeface, one colour of print, one hand and one pen serve most of a sheet, as on real ones."""

    def __init__(self, stock: Stock, size: complex, rng: Random) -> None:
        self.stock, self.size, self.rng = stock, size, rng
        self.prints: list[Print] = []
        self.writings: list[Writing] = []
        self.typeface, self.hand, self.pen = pick(stock.typefaces, rng), pick(stock.hands, rng), any_pen(rng)
        self.colour = np.full(3, rng.choice([0, 0.1, rng.uniform(0, 0.6)])) if self.maybe(0.75) else any_colour(rng)
        self.paper = any_colour(rng, rng.uniform(0, 0.35) if self.maybe(0.4) else 0)
        self.rule_width, self.rule_gap = rng.lognormal(np.log(0.25), 0.5), rng.choice([0, 0, 0, 0, 0.8, 2])

    def maybe(self, chance: float) -> bool:
        return bool(self.rng.random() < chance)

    def anywhere(self) -> complex:
        return complex(self.rng.uniform(0, self.size.real), self.rng.uniform(0, self.size.imag))

    def picture(self, ink: Any, centre: complex, width: float, colour: Colour) -> None:
        size = width * complex(1, ink.shape[0] / ink.shape[1])
        self.prints.append(Print(ink, centre - size / 2, size, colour))

    def text(self, content: Any, start: complex, em: float, room: float = 999, centred: bool = False) -> float:
        """Prints a picture of text, or so many words, from `start` on the baseline. Returns where it ends."""
        if isinstance(content, int):
            typeface = self.typeface if self.maybe(0.8) else pick(self.stock.typefaces, self.rng)
            content = typeface.line(content, self.rng)
        pixel = LINE_HEIGHT * em / len(content)
        content = content[:, : max(int(room / pixel), 1)]
        size = pixel * complex(*content.shape[::-1])
        corner = start - 1j * BASELINE * em - centred * size.real / 2
        self.prints.append(Print(content, corner, size, self.colour))
        return float((corner + size).real)

    def block(self, corner: complex, size: complex, colour: Colour) -> None:
        self.prints.append(Print(_SOLID, corner, size, colour))

    def rule(self, start: complex, length: float) -> None:
        dashes = np.tile(np.repeat([255, 0], 4), int(length / self.rule_gap) + 1) if self.rule_gap else [255]
        self.prints.append(Print(np.array([dashes], np.uint8), start, complex(length, self.rule_width), self.colour))

    def box(self, corner: complex, size: complex, columns: int = 1, rows: int = 1) -> None:
        for row in np.linspace(0, size.imag, rows + 1):
            self.block(corner + 1j * row, complex(size.real, self.rule_width), self.colour)
        for column in np.linspace(0, size.real, columns + 1):
            self.block(corner + column, complex(self.rule_width, size.imag), self.colour)

    def pattern(self, corner: complex, size: complex) -> None:
        ink, pixel = pick(self.stock.patterns, self.rng), max(self.rng.uniform(0.09, 0.16), size.real / 1600)
        ink = ink[: int(size.imag / pixel) + 1, : int(size.real / pixel) + 1]
        self.prints.append(Print(ink, corner, size, any_colour(self.rng, self.rng.uniform(0.08, 0.7))))

    def stamp(self, centre: complex) -> None:
        colour = any_colour(self.rng, self.rng.uniform(0.5, 1)) if self.maybe(0.7) else self.colour
        if self.maybe(0.4):
            colour = (np.array(pick(_STAMP_COLOURS, self.rng)) + self.rng.normal(0, 0.06, 3)).clip(0, 1)
        self.picture(pick(self.stock.stamps, self.rng), centre, self.rng.uniform(16, 48), colour)

    def logo(self, centre: complex, width: float) -> None:
        colour = any_colour(self.rng) if self.maybe(0.5) else self.colour
        self.picture(pick(self.stock.logos if self.maybe(0.8) else self.stock.crests, self.rng), centre, width, colour)

    def barcode(self, corner: complex, size: complex) -> None:
        bars = np.repeat(np.arange(60) % 2 * 255, self.rng.integers(1, 5, 60)).astype(np.uint8)[None]
        self.prints.append(Print(bars if size.real > size.imag else bars.T.copy(), corner, size, self.colour))

    def write(self, start: complex, room: float, words: int = 0, turn: float = 0) -> float:
        """Writes so many words by hand, or else a number, from `start` on the baseline. Returns where it ends."""
        rng = self.rng
        strokes = writing.phrase(self.hand.words if words else self.hand.numbers, words or 1, rng)
        if words in (1, 2) and self.maybe(0.15):  # A payee's name can look just like a signature.
            strokes = writing.bent(pick(self.stock.autographs, rng), rng, 1)
        width = writing.bounds(strokes)[1].real
        em = min(rng.uniform(4, 10.5), max(room / width, 3))
        if words and room > em * width + 15 and self.maybe(0.25):  # A line through the rest of the room.
            line = np.linspace(width + 0.5, room / em * rng.uniform(0.8, 1), 40) - 0.3j
            strokes = strokes + writing.bent([line], rng, 0.5)
        scale = em * np.exp(1j * (turn + rng.normal(0, 0.012)))
        start += 1j * rng.normal(-0.7, 0.7)
        self.writings.append(Writing([start + scale * stroke for stroke in strokes], self.pen.fit_for(em), False))
        return float(start.real + em * width)

    def sign(self, centre: complex, room: complex, strokes: writing.Strokes | None = None) -> tuple[complex, complex]:
        """Signs within `room`, and returns the signature's corner and size."""
        strokes = strokes or writing.signature(self.stock.hands, self.stock.autographs, self.rng)
        corner, size = writing.bounds(strokes)
        scale = min(room.real / size.real, room.imag / size.imag)
        placed = [centre + scale * (stroke - corner - size / 2) for stroke in strokes]
        pen = self.pen if self.maybe(0.75) else any_pen(self.rng)
        if self.maybe(0.3):  # A quick hand presses less, and a pasted signature is often reduced.
            pen = pen._replace(width=max(pen.width * self.rng.uniform(0.35, 0.9), 0.09))
        self.writings.append(Writing(placed, pen.fit_for(scale), True))
        return writing.bounds(placed)
