"""Made-up signatures and handwriting, as strokes. A point is x + iy in ems, with y downward from the baseline.

The sigma-lognormal writers know only a few Latin letters. Other scripts, capitals and digits come from the middle
lines of fonts' glyphs, which are then bent as a hand would bend them.
"""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from sigverify.core.trajectory import IN_AIR, Trajectory
from sigverify.offline.skeleton import skeleton_of
from sigverify.synthesis import SyntheticHand, SyntheticWriter
from sigverify.synthesis.population import invent_signature
from sigverify.training.segmenter.fonts import BASELINE, LINE_HEIGHT, Font, Random, any_number, any_script, word_in

Strokes = list[Any]
_EM = 72
_WORDS, _NUMBERS = 8, 4
_LETTER = re.compile(".[\u093e-\u094c\u09be-\u09cc]?")
"""With its vowel sign, if it has one."""


class Hand(NamedTuple):
    words: list[Strokes]
    numbers: list[Strokes]


def bounds(strokes: Strokes) -> tuple[complex, complex]:
    """The top left corner, and the size."""
    points = np.concatenate(strokes)
    return complex(points.real.min(), points.imag.min()), complex(np.ptp(points.real), np.ptp(points.imag))


def _letter_by_letter(font: Font, text: str, rng: Random) -> Any:
    """A picture of a word whose letters differ in size and place, as those of even the neatest hand do."""
    picture, left = np.zeros((int(LINE_HEIGHT * _EM), 2 * _EM * len(text)), np.uint8), 0.0
    for letter in font.pictures(_LETTER.findall(text), _EM):
        width, height = np.exp(rng.normal(0, [0.14, 0.1]))
        slant, rise = rng.normal(0, 0.08), rng.normal(0, 0.02 * _EM)
        # Letters hang from the top line in some scripts, so they are stretched about their upper part.
        placing = np.array([[width, slant, left - slant * 0.7 * _EM], [0, height, (1 - height) * 0.6 * _EM + rise]])
        picture = np.maximum(picture, cv2.warpAffine(letter, placing, picture.shape[::-1]))
        left += width * (letter.shape[1] - 0.35 * _EM) + rng.uniform(-0.03, 0.1) * _EM
    return picture


def _middle_lines(picture: Any, rounding: float) -> Strokes:
    skeleton = np.ascontiguousarray(skeleton_of((picture > 90).view(np.uint8)))
    outlines = cv2.findContours(skeleton, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    paths = [gaussian_filter1d(outline[:, 0] @ [1, 1j], rounding, mode="wrap")[::2] for outline in outlines]
    return [np.append(path, path[0] + 0.1) / _EM - BASELINE * 1j for path in paths] or [np.array([0, 0.1 - 0.3j])]


def _strokes_of(recording: Trajectory, height: float) -> Strokes:
    ink = recording.stroke != IN_AIR
    x, y = recording.x[ink], recording.y[ink]
    points = (x - x.min() + 1j * (y - np.quantile(y, 0.8))) * height / np.ptp(y)
    return np.split(points, np.flatnonzero(np.diff(recording.stroke[ink])) + 1)


def invent_hand(fonts: dict[str, list[Font]], rng: Random) -> Hand:
    def font_for(script: str) -> Font:
        like_hands = [font for font in fonts[script] if font.is_like_a_hand]
        plain = [font for font in fonts[script] if "serif" not in font.path.name.lower()]
        chosen = (like_hands if rng.random() < 0.85 else []) or plain or fonts[script]
        return chosen[rng.integers(len(chosen))]

    font, rounding, in_capitals = font_for(any_script(fonts, rng, 0.3)), rng.uniform(1.5, 5), rng.random() < 0.12
    texts = [word_in(font.script, rng, capitals=0.6) for _ in range(_WORDS)]
    texts = [text.upper() if in_capitals else text for text in texts]
    if font.script != "arabic" and rng.random() < 0.6:  # Arabic letters change shape with their neighbours.
        pictures = [_letter_by_letter(font, text, rng) for text in texts]
    else:
        pictures = font.pictures(texts, _EM)
    words = [_middle_lines(picture, rounding) for picture in pictures]
    if font.script == "latin" and rng.random() < 0.25:
        words = [_strokes_of(word, 1.1) for word in SyntheticHand(int(rng.integers(10**6))).words(_WORDS)]
    digits = font_for("latin").pictures([any_number(rng) for _ in range(_NUMBERS)], _EM)
    return Hand(words, [_middle_lines(picture, rounding) for picture in digits])


def invent_autograph(seed: int) -> Strokes:
    """A practised signature that spells little. The seeds are far above those of the demos' writers."""
    seed += 10**7
    return _strokes_of(SyntheticWriter(seed).genuine(0) if seed % 3 == 0 else invent_signature(seed), 1.6)


def bent(strokes: Strokes, rng: Random, amount: float) -> Strokes:
    """Each stroke is moved and turned a little, and then all are bent by a few smooth waves."""
    jitters = 0.03 * amount * (rng.standard_normal((len(strokes), 2, 2)) @ [1, 1j])
    lengths = list(map(len, strokes))
    points = np.concatenate(strokes)
    centres = np.repeat([stroke.mean() for stroke in strokes], lengths)
    shifts, turns = np.repeat(jitters, lengths, axis=0).T
    points = points + shifts + 2 * turns * (points - centres) / np.maximum(abs(points - centres), 1)
    for wavelength in (0.45, 0.7, 1.1, 1.8, 3, 5):
        phase = 2 * np.pi * ((points * np.exp(1j * rng.normal(0, 0.9))).real / wavelength + rng.random())
        points = points + 0.02 * amount * wavelength**0.7 * complex(*rng.standard_normal(2)) * np.sin(phase)
    return np.split(points, np.cumsum(lengths)[:-1])


def _in_a_row(words: list[Strokes], gap: float) -> Strokes:
    strokes, left = [], 0.0
    for word in words:
        corner, size = bounds(word)
        strokes += [stroke + left - corner.real for stroke in word]
        left += size.real + gap
    return strokes


def _slanted(strokes: Strokes, width: float, slant: float, turn: float) -> Strokes:
    return [(width * stroke.real + (1j - slant) * stroke.imag) * np.exp(1j * turn) for stroke in strokes]


def phrase(words: list[Strokes], count: int, rng: Random, widest_gap: float = 1) -> Strokes:
    row = _in_a_row([words[i] for i in rng.integers(len(words), size=count)], rng.uniform(0.3, widest_gap))
    return _slanted(bent(row, rng, rng.uniform(0.5, 1.5)), rng.uniform(0.75, 1.35), rng.normal(0.12, 0.2), 0)


def _through(points: Any) -> Any:
    return CubicSpline(np.arange(len(points)), points)(np.linspace(0, len(points) - 1, 14 * len(points)))


def _flourish(corner: complex, size: complex, rng: Random) -> Any:
    """An underline, a long straight stroke, a loop around the name, a zigzag, a dot or a scrawl."""
    kind = rng.integers(7)
    if kind < 2:
        across, level = np.linspace(rng.uniform(-0.3, 0.4), rng.uniform(0.7, 1.5), 4), rng.uniform(0.4, 1.3)
        path = across + 1j * (level + rng.normal(-0.12, 0.25) * (across - 0.5) + rng.normal(0, 0.025, 4))
    elif kind == 2:
        ends = rng.uniform(-0.2, 1.2, 2) + 1j * rng.uniform([-1, 0.8], [0.3, 1.8])
        path = np.linspace(ends[0], ends[1], 3) + rng.normal(0, 0.015, 3)
    elif kind == 3:
        angles = rng.uniform(0, 6.3) + np.linspace(0, rng.uniform(4, 8), 8)
        path = 0.5 + 0.5j + rng.uniform(0.4, 0.8) * np.exp(1j * angles) * (1 + rng.normal(0, 0.08, 8))
    elif kind == 4:
        count = rng.integers(3, 8)
        path = (
            0.5 + rng.uniform(0.1, 0.6, count) * (-1) ** np.arange(count) + 1j * np.sort(rng.uniform(0.2, 1.2, count))
        )
    elif kind == 5:
        path = complex(rng.uniform(0.2, 1.15), rng.uniform(0, 1.2)) + 0.008 * (rng.standard_normal((3, 2)) @ [1, 1j])
    else:
        path = rng.uniform(-0.1, 1.1, (rng.integers(4, 9), 2)) @ [1, 1j]
    bow = rng.normal(0, 0.015) * size.real * np.sin(np.linspace(0, 3, len(path)))
    return _through(corner + 1j * bow + path.real * size.real + 1j * path.imag * size.imag)


def _tail(strokes: Strokes, rng: Random) -> Any:
    """A quick stroke that runs on from the writing, nearly straight, and may double back under it."""
    points, (_, size) = np.concatenate(strokes), bounds(strokes)
    start = points[np.argsort(points.real)[int(rng.uniform(0.6, 1) * (len(points) - 1))]]
    heading = rng.choice([0, 0, 0, np.pi, rng.uniform(0, 2 * np.pi)]) + rng.normal(0, 0.08)
    step = np.exp(1j * heading) * abs(size) * rng.uniform(0.25, 1) / 3
    steps = step * np.exp(1j * rng.normal(0, 0.05) * np.arange(3))
    if rng.random() < 0.35:
        steps = np.r_[steps, 0.12j * step, -steps[::-1] * rng.uniform(0.5, 1.6) * np.exp(1j * rng.normal(0, 0.06))]
    return _through(start + np.r_[0, np.cumsum(steps)])


def _scrawl(rng: Random) -> Strokes:
    """Loops and spikes with no letters at all."""
    if rng.random() < 0.4:  # A few sweeping loops.
        count = rng.integers(5, 12)
        angles = np.cumsum(rng.uniform(0.9, 2.6, count))
        loops = rng.uniform(0.3, 1.2, count) * np.exp(1j * angles) + np.linspace(0, rng.uniform(0, 2), count)
        return [_through(loops.real * rng.uniform(0.7, 2) + 1j * loops.imag)]
    count = rng.integers(4, 22)
    across = np.linspace(0, rng.uniform(0.5, 4), count) + rng.normal(0, rng.uniform(0.1, 0.7), count)
    down = (-1) ** np.arange(count) * rng.lognormal(-1, 0.7, count).clip(0, 1.3) - 0.4
    return [_through(across + 1j * down)]


def signature(hands: list[Hand], autographs: list[Strokes], rng: Random) -> Strokes:
    """Some are a name in plain handwriting, so only their place tells them from the other fields."""
    kind, hand = rng.random(), hands[rng.integers(len(hands))]
    if kind < 0.4:
        return phrase(hand.words, int(rng.choice([1, 2, 2, 2, 3])), rng, widest_gap=2)
    parts = []
    for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
        if kind < 0.56 or rng.random() < 0.2:
            word = bent(hand.words[rng.integers(_WORDS)], rng, 2)
            left, growth = bounds(word)[0].real, rng.uniform(0, 1.5)  # The first letter is the largest.
            parts.append([s.real + 1j * s.imag * (1 + growth * np.exp(left - s.real)) for s in word])
        elif kind < 0.8:
            parts.append(bent(autographs[rng.integers(len(autographs))], rng, 1))
        else:
            parts.append(_scrawl(rng))
    strokes = _in_a_row(parts if kind < 0.56 or rng.random() < 0.4 else parts[:1], rng.uniform(-0.2, 1.4))
    corner, size = bounds(strokes)
    for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 1, 2, 3])):
        strokes += bent([_flourish(corner, size, rng)], rng, rng.uniform(0, 0.35))
    if rng.random() < 0.35:
        strokes.append(_tail(strokes, rng))
    turn = rng.normal(-0.05, 0.06) if rng.random() < 0.8 else rng.normal(-0.4, 0.3)
    return _slanted(strokes, rng.uniform(0.65, 1.4), rng.normal(0.1, 0.3), turn)
