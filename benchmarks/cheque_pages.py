"""Real signatures and real handwriting, put on the five designs of cheques.zip. The segmenter has seen none of them."""

import functools
import io
import json
import zipfile

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import sigverify as sv
from sigverify.offline.paper import darkness_of, resized

WIDTH = 2000
"""In pixels: a cheque of 17 cm, at 300 dpi."""
PENS = np.array([(20, 20, 25), (25, 40, 140), (40, 70, 180)]) / 255
PAYEES = {
    "blank2.jpg": (159, 110, 560, 45),
    "blank3.jpg": (159, 110, 560, 45),
    "blank4.jpg": (288, 205, 1000, 80),
    "blank5.jpg": (200, 102, 600, 43),
}
"""fields.json gives the payee's box for the first design only."""


def coverage_of(scan):
    """The ink from 0 to 1, cropped to it. Specks and a scanner's edge stay out of the crop."""
    darkness = darkness_of(scan.pixels)
    darkness = (darkness / np.percentile(darkness[darkness > 20], 80)).clip(0, 1).astype(np.float32)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate((darkness > 0.25).view(np.uint8), None))
    is_edge = (stats[:, 2:4].min(axis=1) < 12) & (stats[:, 2:4].max(axis=1) > 150)
    solid = (stats[:, 4] > 0.01 * stats[1:, 4].sum()) & ~is_edge
    solid[0] = False
    x, y, width, height = cv2.boundingRect(solid[labels].view(np.uint8))
    return darkness[y : y + height, x : x + width]


def lines_of(page):
    """The lines of a page of handwriting, each with only its own strokes."""
    ink = (page.pixels < 128).view(np.uint8)
    rows = cv2.GaussianBlur(ink.sum(axis=1, dtype=np.float32)[:, None], (0, 0), 12).ravel()
    middles = np.flatnonzero((rows[1:-1] > rows[:-2]) & (rows[1:-1] >= rows[2:]) & (rows[1:-1] > 0.5 * rows.max()))
    _, labels, _, centres = cv2.connectedComponentsWithStats(ink)
    line_of = np.abs(centres[:, 1:] - middles).argmin(axis=1)
    lines = [((line_of[labels] == line) & (ink > 0)).astype(np.float32) for line in range(len(middles))]
    return [line[line.any(axis=1)][:, line.any(axis=0).argmax() :] for line in lines if line.any()]


class Cheques:
    def __init__(self, data):
        self.designs = []
        with zipfile.ZipFile(data / "cheques.zip") as archive:
            for name, fields in json.loads(archive.read("cheques/fields.json")).items():
                blank = np.asarray(Image.open(io.BytesIO(archive.read(f"cheques/{name}"))))
                scale, fields = WIDTH / blank.shape[1], {"payee": PAYEES.get(name)} | fields
                self.designs.append(
                    (resized(blank, scale), {key: scale * np.array(box) for key, box in fields.items()})
                )
        with zipfile.ZipFile(data / "icdar2013-wi.zip") as archive:
            names = sorted(name for name in archive.namelist() if name.endswith("_1.tif"))[::7]
            self.hands = [lines_of(sv.read(archive.read(name))) for name in names]

    def filled_in(self, signature, design, rng):
        """A cheque in colour, and the box of its signature. With no signature, the box is None.

        The corpus of handwriting has no digits, so the date and the amount are words too.
        """
        blank, fields = self.designs[design % len(self.designs)]
        lines, ink, box = self.hands[rng.integers(len(self.hands))], np.zeros(blank.shape[:2], np.float32), None

        def put(coverage, x, y):
            part = ink[max(round(y), 0) :, round(x) :][: len(coverage), : coverage.shape[1]]
            np.maximum(part, coverage[: len(part), : part.shape[1]], out=part)
            return sv.Box(round(x), max(round(y), 0), part.shape[1], len(part))

        for x, y, width, height in (place for name, place in fields.items() if name != "signature"):
            line = resized(lines[rng.integers(len(lines))], rng.uniform(0.8, 1.1))
            words = line[:, : int(width * rng.uniform(0.5, 0.9))]
            put(words, x + 0.05 * width, y + 0.55 * height - len(words) / 2)
        if signature is not None:
            (x, y, width, height), coverage = fields["signature"], coverage_of(signature)
            room = rng.uniform(0.8, 1.1) * min(width / coverage.shape[1], 1.15 * height / len(coverage))
            coverage = resized(coverage, min(room, 1.2)).clip(0, 1)
            across, down = rng.uniform(0.2, 0.8), rng.uniform(0.3, 0.7)
            box = put(coverage, x + across * (width - coverage.shape[1]), y + down * height - len(coverage) / 2)
        return (blank * (1 - ink[..., None] * (1 - PENS[rng.integers(len(PENS))]).astype(np.float32))).astype("u1"), box


@functools.cache
def cheques_in(data):
    return Cheques(data)


def in_colour(cheque):
    """The file that a scanner would give, and its scale."""
    Image.fromarray(cheque).save(file := io.BytesIO(), "JPEG", quality=80, dpi=(300, 300))
    return file.getvalue(), 1


def bitonal(cheque):
    """As banks exchange them: at 200 dpi, with a threshold that follows the background."""
    grey = resized(cv2.cvtColor(cheque, cv2.COLOR_RGB2GRAY), 2 / 3)
    white = grey > 0.78 * cv2.blur(grey, (41, 41))
    Image.fromarray(white).save(file := io.BytesIO(), "TIFF", compression="group4", dpi=(200, 200))
    return file.getvalue(), 2 / 3


def _signed(page, coverage, centre, room):
    """`page` is a Pillow image in grey."""
    ink = resized(coverage, min(room[0] / coverage.shape[1], room[1] / len(coverage), 1.2)).clip(0, 1)
    corner = round(centre[0] - ink.shape[1] / 2), round(centre[1] - len(ink) / 2)
    page.paste(35, corner, Image.fromarray((255 * ink).astype(np.uint8)))


def on_a_printed_form(signature, seed):
    """The part of a form where one signs, with more print than writing. The seed picks the print."""
    rng, page = np.random.default_rng(seed), Image.new("L", (900, 380), 250)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(int(rng.integers(28, 52)))
    draw.text((30, rng.integers(15, 60)), "For EXAMPLE TRADING LIMITED", 20, font)
    draw.line([(30, foot := rng.integers(230, 290)), (870, foot)], 20, int(rng.integers(2, 5)))
    draw.text((rng.integers(30, 300), foot + 12), "Signature of applicant", 20, font)
    if signature is not None:
        _signed(page, coverage_of(signature), (450, 175), (600, 190))
    return sv.Scan(page)


def on_a_card(coverages, rng):
    """One under another: in boxes, or on bare paper."""
    coverages, is_printed = list(coverages), rng.random() < 0.5
    draw = ImageDraw.Draw(page := Image.new("L", (1100, 200 + 300 * len(coverages)), 248))
    if is_printed:
        draw.text((60, 50), "SPECIMEN SIGNATURES", 20, ImageFont.load_default(48))
    for row, coverage in enumerate(coverages):
        top = 150 + 300 * row
        if is_printed:
            draw.rectangle([60, top, 1040, top + 300], None, 40, 3)
            draw.text((75, top + 10), f"Specimen {row + 1}", 40, ImageFont.load_default(26))
        _signed(page, coverage, (550 + rng.normal(0, 40), top + 155 + rng.normal(0, 10)), (700, 235))
    return sv.Scan(page)
