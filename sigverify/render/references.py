"""A template's references, side by side."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from sigverify.core.reference import Reference
from sigverify.core.scan import Scan
from sigverify.render.ink import draw_ink

_COLUMNS, _WIDTH, _HEIGHT, _MARGIN = 3, 400, 220, 28


def draw_references(references: Sequence[Reference]) -> Image.Image:
    """The picture is biometric personal data."""
    rows, columns = -(-len(references) // _COLUMNS), min(len(references), _COLUMNS)
    draw = ImageDraw.Draw(sheet := Image.new("RGB", (columns * _WIDTH, rows * _HEIGHT), "white"))
    for index, reference in enumerate(references):
        sample, left, top = reference.sample, index % _COLUMNS * _WIDTH, index // _COLUMNS * _HEIGHT
        picture = Image.fromarray(sample.pixels) if isinstance(sample, Scan) else draw_ink(sample)
        fitted = ImageOps.pad(picture, (_WIDTH - 2 * _MARGIN, _HEIGHT - 2 * _MARGIN), color="white")
        sheet.paste(fitted, (left + _MARGIN, top + _MARGIN))
        draw.rectangle([left + 4, top + 4, left + _WIDTH - 5, top + _HEIGHT - 5], outline="#d4d4d8")
        draw.text((left + 12, top + 8), reference.id, "#52525b", ImageFont.load_default(16))
    return sheet
