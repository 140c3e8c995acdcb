"""The parts that pages are composed of. They are slow to make, so they are made once and used again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sigverify.training.segmenter import ornaments, writing
from sigverify.training.segmenter.fonts import Font, Random, any_dingbat, any_number, any_script, fonts_in, word_in

Item = TypeVar("Item")
_EM = 44
_CAPTIONS = ("Signature", "Authorised Signatory", "Please sign above", "Sincerely,", "Yours faithfully,", "Signed:")


def pick(items: Sequence[Item], rng: Random) -> Item:
    return items[int(rng.integers(len(items)))]


class Typeface(NamedTuple):
    """Pictures of ink, all of one height."""

    words: list[Any]
    numbers: list[Any]
    captions: list[Any]
    cross: Any

    def line(self, count: int, rng: Random) -> Any:
        return np.hstack([pick(self.numbers if rng.random() < 0.06 else self.words, rng) for _ in range(count)])


def _typeface(fonts: dict[str, list[Font]], rng: Random) -> Typeface:
    def font_for(script: str) -> Font:
        return pick([font for font in fonts[script] if not font.is_like_a_hand], rng)

    font, in_capitals = font_for(any_script(fonts, rng)), rng.random() < 0.25
    latin = font if font.script == "latin" else font_for("latin")
    words = [word_in(font.script, rng) + rng.choice(["", ",", ".", ":"], p=[0.85, 0.05, 0.05, 0.05]) for _ in range(24)]
    pictures = font.pictures([word.upper() if in_capitals else word for word in words], _EM)
    if rng.random() < 0.3:
        wear = rng.uniform(0.25, 0.6)
        pictures = [ornaments.worn(picture, wear, rng) for picture in pictures]
    return Typeface(
        pictures,
        latin.pictures([any_number(rng) for _ in range(3)] + [f"{rng.integers(10**9):09}:" for _ in range(2)], _EM),
        latin.pictures([caption.upper() if in_capitals else caption for caption in _CAPTIONS], _EM),
        latin.pictures([rng.choice(["X", "x", "By", "X:"])], _EM)[0],
    )


class Stock:
    def __init__(self, font_folders: list[Path], size: int, rng: Random) -> None:
        """`size` is the number of typefaces. The other parts go with it."""
        fonts, fewer = fonts_in(font_folders), range(size // 3 + 1)
        self.typefaces = [_typeface(fonts, rng) for _ in range(size)]
        self.hands = [writing.invent_hand(fonts, rng) for _ in range(size)]
        self.autographs = list(map(writing.invent_autograph, range(4 * size)))
        self.patterns = [ornaments.pattern(face.line(2, rng), rng) for face in self.typefaces[::3]]
        self.logos = [ornaments.logo(face.words[0], rng) for face in self.typefaces]
        self.logos += [any_dingbat(rng) for _ in fewer]
        self.stamps = [ornaments.stamp([face.line(n, rng) for n in (1, 2, 1, 5)], rng) for face in self.typefaces]
        self.rosettes = [ornaments.rosette(rng) for _ in fewer]
        self.crests = [ornaments.crest(self.logos[i], self.rosettes[i], rng) for i in fewer]
        self.dirt = [ornaments.dirt(rng) for _ in fewer]
