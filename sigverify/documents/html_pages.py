"""What the examiner's page and the batch's queue share. Both are one file, which loads nothing and runs nothing."""

import base64
import io
from collections.abc import Iterator

import jinja2
from PIL import Image

from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.formats.images import as_data_url
from sigverify.render import ink_as_svg

MARK = b"<!doctype html><!-- sigverify: checks -->"
"""Such a page starts with this, so that a later one may replace it."""


def image_url(image: Image.Image, format: str) -> str:
    image.save(file := io.BytesIO(), format, quality=85)
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"


def sample_url(sample: Sample, longest_side: int = 640) -> str:
    if isinstance(sample, Scan):
        return as_data_url(sample, longest_side)
    return "data:image/svg+xml;base64," + base64.b64encode(ink_as_svg(sample, line_width=4).encode()).decode()


def page_from(name: str, /, **values: object) -> Iterator[bytes]:
    """In parts, so that a long page need not fit in memory."""
    loader = jinja2.PackageLoader("sigverify.documents")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    yield MARK
    for part in environment.get_template(f"{name}.html.jinja").generate(values):
        yield part.encode(errors="backslashreplace")
