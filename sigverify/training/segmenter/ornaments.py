"""What is printed beside words: patterns, logos, stamps and a copier's dirt. Each is a picture of ink from 0 to 255."""

from typing import Any

import cv2
import numpy as np
from PIL import Image

from sigverify.training.segmenter.fonts import Random

PATTERN_SHAPE = 700, 1600


def grain(shape: tuple[int, ...], size: float, rng: Random) -> Any:
    """Smooth noise with a standard deviation of about 1, whose blobs are `size` pixels across."""
    coarse = rng.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def turned(ink: Any, degrees: float) -> Any:
    return np.asarray(Image.fromarray(ink).rotate(degrees, Image.Resampling.BILINEAR, True))


def _draw(ink: Any, curves: Any, width: int, closed: bool = False) -> Any:
    points = [np.column_stack([16 * curve.real, 16 * curve.imag]).astype(np.int32) for curve in curves]
    return cv2.polylines(ink, points, closed, (255,), width, cv2.LINE_AA, 4)


def worn(ink: Any, wear: float, rng: Random) -> Any:
    """Print as a typewriter's ribbon and a few copies leave it: clogged here, and broken there."""
    soft = cv2.GaussianBlur(ink, (0, 0), 1.6) / np.float32(255)
    uneven = soft * (1 + wear * grain(ink.shape, 4, rng) + 0.6 * wear * grain(ink.shape, 25, rng))
    return np.asarray((uneven > rng.uniform(0.2, 0.45)) * np.uint8(255))


def crest(emblem: Any, surround: Any, rng: Random) -> Any:
    """An engraved badge, which is the same on the left and on the right."""
    half = np.maximum(cv2.resize(surround, (200, 200)), cv2.resize(emblem, (200, 200)) // rng.integers(1, 3).item())
    half = worn(half, 0.5, rng)[:, : rng.integers(100, 200)]
    return np.hstack([half, half[:, ::-1]])


def _waves(rng: Random) -> Any:
    ink, x = np.zeros(PATTERN_SHAPE, np.uint8), np.arange(-8, PATTERN_SHAPE[1] + 8, 4)
    spacing, width = rng.uniform(6, 40), int(rng.choice([1, 1, 1, 2]))
    for _ in range(rng.integers(1, 4)):
        height, length, drift = spacing * rng.uniform(0, 5), np.exp(rng.uniform(2, 5.5)), rng.normal(0, 0.02)
        slope = rng.choice([0, 0, rng.normal(0, 0.4)])
        rows = np.arange(-700, 1400, spacing)[:, None]
        _draw(ink, x + 1j * (rows + slope * x + height * np.sin(x / length + drift * rows)), width)
    return ink


def rosette(rng: Random) -> Any:
    angles, petals = np.linspace(0, 2 * np.pi, 1400), rng.integers(5, 30)
    depth, curl, count = rng.uniform(0.08, 0.45), rng.choice([0, rng.uniform(0, 0.3)]), rng.integers(1, 9)
    phases = petals * angles + 2 * np.pi * np.arange(count)[:, None] / count
    curves = (1 - depth + depth * np.cos(phases)) * np.exp(1j * (angles + curl * np.sin(phases)))
    if rng.random() < 0.5:  # A spirograph's loops.
        laps = rng.integers(1, 7)
        curves = [(1 - depth) * np.exp(1j * laps * angles) + depth * np.exp(rng.choice([-1j, 1j]) * petals * angles)]
    rings = [scale * curve for scale in (1, 0.6, 0.3)[: rng.integers(1, 4)] for curve in curves]
    return _draw(np.zeros((400, 400), np.uint8), 196 * np.array(rings) + 200 + 200j, int(rng.choice([1, 1, 2, 3])))


def logo(word: Any, rng: Random) -> Any:
    ink = np.zeros((160, 160), np.uint8)
    for _ in range(rng.integers(1, 6)):
        tone, width = (int(rng.choice([255, 255, 255, 130, 0])),), int(rng.choice([-1, -1, 2, 4, 9]))
        first, second = rng.integers(10, 150, (2, 2)).tolist()
        kind = rng.integers(4)
        if kind == 0:
            cv2.rectangle(ink, first, second, tone, width)
        elif kind == 1:
            cv2.ellipse(ink, (80, 80), rng.integers(15, 75, 2).tolist(), 0, 0, 360, tone, width, cv2.LINE_AA)
        elif kind == 2:
            corners = 80 + 80j + rng.uniform(30, 75) * np.exp(2j * np.pi * np.arange(n := rng.integers(3, 9)) / n)
            _draw(ink, [corners], abs(width), closed=True)
        else:
            cv2.fillPoly(ink, [rng.integers(5, 155, (rng.integers(3, 7), 2)).astype(np.int32)], tone, cv2.LINE_AA)
    if rng.random() < 0.4:
        ink[45:115, 20:140] = cv2.absdiff(ink[45:115, 20:140], cv2.resize(word, (120, 70)))
    return np.maximum(ink, ink[:, ::-1]) if rng.random() < 0.4 else ink


def _ribbons(rng: Random) -> Any:
    """Sheaves of curves that fan out and cross."""
    ink, x = np.zeros(PATTERN_SHAPE, np.uint8), np.arange(-8, PATTERN_SHAPE[1] + 8, 8)
    for _ in range(rng.integers(1, 5)):
        first, last = (
            x
            + 1j * (rng.uniform(100, 600) + rng.uniform(50, 400) * np.sin(x / rng.uniform(80, 400) + rng.uniform(0, 7)))
            for _ in range(2)
        )
        _draw(ink, first + (last - first) * np.linspace(0, 1, rng.integers(8, 70))[:, None] ** rng.uniform(1, 2), 1)
    return ink


def pattern(word: Any, rng: Random) -> Any:
    """A cheque's background, squared paper, a halftone or mottling."""
    kind, (height, width) = rng.integers(10), PATTERN_SHAPE
    if kind >= 8:
        return _ribbons(rng)
    if kind < 3:
        return _waves(rng)
    if kind == 3:
        return (120 + 90 * grain(PATTERN_SHAPE, np.exp(rng.uniform(0.7, 4.5)), rng)).clip(0, 255).astype(np.uint8)
    side = int(np.exp(rng.uniform(np.log(6), np.log(110))))
    if kind == 4:
        tile = np.zeros((side + 12, side + 12), np.uint8)
        tile[: rng.integers(1, 3)] = 255
        tile[:, : rng.integers(0, 3)] = 255
    elif kind == 5:
        tile = cv2.resize(word, None, fx=(scale := rng.uniform(0.15, 0.8)), fy=scale, interpolation=cv2.INTER_AREA)
    else:
        tile = cv2.resize(logo(word, rng) if kind == 6 else rosette(rng), (side, side), interpolation=cv2.INTER_AREA)
    tiled = np.tile(tile, (3 * width // 2 // len(tile) + 1, 3 * width // 2 // tile.shape[1] + 1))
    turn = cv2.getRotationMatrix2D((0.75 * width, 0.75 * width), 0 if kind == 4 else rng.choice([0, 0, 45, 30]), 1)
    return cv2.warpAffine(tiled, turn - [[0, 0, width / 4], [0, 0, 0.75 * width - height / 2]], (width, height))


def stamp(lines: list[Any], rng: Random) -> Any:
    """A rubber stamp, round or square, unevenly inked. `lines` are four pictures of text."""
    is_round, width = rng.random() < 0.55, int(rng.integers(2, 10))
    ink = np.zeros((360, 360) if is_round else (int(rng.integers(150, 260)), 480), np.uint8)
    count, inset = int(rng.integers(1, 4)), int(rng.integers(60, 90)) if is_round else 25
    row = min((len(ink) - 2 * inset) // count, 85)
    for number, line in enumerate(lines[:count]):
        top = (len(ink) - count * row) // 2 + number * row
        ink[top : top + row, inset:-inset] = cv2.resize(line[:, : 7 * len(line)], (ink.shape[1] - 2 * inset, row))
    if is_round:
        inner = int(rng.choice([160, 152, 115]))
        for radius in (172, inner):
            cv2.circle(ink, (180, 180), radius, (255,), width, cv2.LINE_AA)
        if inner < 150:
            polar = np.zeros((900, 180), np.uint8)
            polar[:, 118:170] = np.rot90(cv2.resize(lines[3], (900, 52)), -1)
            flags = cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS | cv2.INTER_LINEAR
            ink = np.maximum(ink, cv2.warpPolar(polar, (360, 360), (180, 180), 180, flags))
    elif rng.random() < 0.7:
        cv2.rectangle(ink, (6, 6), (ink.shape[1] - 7, len(ink) - 7), (255,), width)
    inking = 1 - rng.choice([0, 0.2, 0.45]) * (grain(ink.shape, 3, rng) + grain(ink.shape, 90, rng))
    return turned((ink * inking.clip(0, 1)).astype(np.uint8), rng.choice([0, rng.normal(0, 15)]))


def dirt(rng: Random) -> Any:
    """Specks, a smear or a punched hole."""
    ink = cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 90, (255,), -1)
    if rng.random() < 0.15:
        return ink
    spread = cv2.GaussianBlur(ink, (0, 0), 25) / 255
    return np.asarray((grain(ink.shape, rng.uniform(1.5, 7), rng) * spread > rng.uniform(0.2, 2.3)) * 255, np.uint8)
