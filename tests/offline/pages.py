"""Synthetic documents."""

import io
import struct
import zlib

from PIL import Image, ImageChops, ImageDraw, ImageFont

WORDS = "Please pay the sum stated below to the order of the holder of this account, as agreed by both."


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def letter(*signed):
    """A typed page at 200 dpi. `signed` holds a scan and the corner at which it is put, for each signature."""
    page = Image.new("L", (1700, 2200), 255)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(30)
    for row in range(20):
        draw.text((150, 200 + 50 * row), (WORDS + " " + WORDS)[3 * row :][:95], 0, font)
    for scan, (x, y) in signed:
        ink = Image.fromarray(scan.pixels).point(lambda level: min(level * 1.2, 255))
        ink.thumbnail((520, 260))
        draw.text((x, y - 40), "Yours sincerely,", 0, font)
        draw.text((x, y + ink.height + 5), "Holder of the account", 0, font)
        draw.line([(x - 30, y + 0.8 * ink.height), (x + 560, y + 0.8 * ink.height)], 0, 2)
        page.paste(ImageChops.darker(page.crop((x, y, x + ink.width, y + ink.height)), ink), (x, y))
    return page


def as_pdf(*pages):
    return saved(pages[0], "PDF", save_all=True, append_images=pages[1:], resolution=200)


def png_claiming(width, height):
    data, header = (
        saved(Image.new("L", (96, 64)), "PNG"),
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0),
    )
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def card(*scans):
    """A specimen card, with a box for each signature."""
    draw = ImageDraw.Draw(page := Image.new("L", (1100, 200 + 300 * len(scans)), 255))
    draw.text((60, 50), "SPECIMEN SIGNATURES", 0, ImageFont.load_default(44))
    for row, scan in enumerate(scans):
        ink, top = Image.fromarray(scan.pixels).point(lambda level: min(level * 1.2, 255)), 150 + 300 * row
        ink.thumbnail((700, 240))
        page.paste(ink, (220, top + 30))
        draw.rectangle([60, top, 1040, top + 300], None, 0, 3)
    return page
