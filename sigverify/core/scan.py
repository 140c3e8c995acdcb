"""A picture of writing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from sigverify.core.arrays import Pixels
from sigverify.core.errors import FormatError
from sigverify.core.limits import MAX_PIXELS
from sigverify.core.result import Reason


class Box(NamedTuple):
    """In pixels, from the top left corner."""

    x: int
    y: int
    width: int
    height: int


def too_many_pixels() -> FormatError:
    return FormatError("too_large", f"The image is over {MAX_PIXELS // 10**6} megapixels.")


def check_pixel_count(width: float, height: float) -> None:
    if not width * height <= MAX_PIXELS:
        raise too_many_pixels()


def _as_bytes(values: NDArray[Any]) -> Pixels:
    """Scale to 0..255. White is 1 if no value is above 1, 255 if none is above 255, and else the largest value."""
    if values.dtype == np.uint8 and values.max() > 1:
        return values
    if not np.isfinite(values).all():
        raise FormatError("not_finite", "The image holds values that are not finite.")
    values = values.astype(np.float32) - min(float(values.min()), 0)
    largest = float(values.max())
    return np.rint(values * (255 / (1 if largest <= 1 else max(largest, 255)))).astype(np.uint8)


def _opaque(image: Image.Image) -> Image.Image:
    """In 8-bit grey or RGB."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_as_bytes(np.asarray(image)))
    if image.mode == "LAB":
        return image.getchannel(0)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    grey, opacity = (image := image.convert("RGBA")).convert("LA").split()
    # Light ink on nothing would vanish on white.
    shown = np.asarray(grey)[np.asarray(opacity) > 127]
    light_ink = 0 < shown.size < grey.width * grey.height / 2 and np.percentile(shown, 1) > 200
    return Image.composite(image.convert(mode), Image.new(mode, grey.size, "black" if light_ink else "white"), opacity)


def _has_colour(image: Image.Image) -> bool:
    if image.mode != "RGB":
        return False
    red, green, blue = image.resize((image.width // 2 + 1, image.height // 2 + 1), Image.Resampling.NEAREST).split()
    return not red == green == blue


def _image_of(pixels: ArrayLike | Image.Image) -> Image.Image:
    if isinstance(pixels, Image.Image):
        check_pixel_count(*pixels.size)
        return pixels
    try:
        values = np.asarray(pixels)
    except ValueError:
        values = np.empty(0)
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3) or not values.size or values.shape[2:] > (4,):
        raise FormatError("bad_image", "Expected numbers of shape (height, width), or with 1 to 4 channels last.")
    check_pixel_count(*values.shape[:2])
    levels = _as_bytes(values)
    return Image.fromarray(levels.reshape(levels.shape[:2]) if levels.shape[2:] <= (1,) else levels)


def _frozen(image: Image.Image) -> Pixels:
    (pixels := np.asarray(image)).flags.writeable = False
    return pixels


class Scan:
    """An immutable image of a signature or of handwriting.

    Args:
        pixels: A Pillow image, or an array of any depth: grey or RGB, with or without opacity.
        dpi: The resolution. If it differs (across, down), as in a fax, the pixels are resampled to be square.

    Raises `FormatError` if this is not an image, or is too large. Example: `sv.Scan(Image.open("card.png"), 300)`.
    """

    __slots__ = ("_colours", "_dpi", "_pixels")

    def __init__(self, pixels: ArrayLike | Image.Image, dpi: float | tuple[float, float] | None = None) -> None:
        image, (across, down) = _opaque(_image_of(pixels)), dpi if isinstance(dpi, tuple) else (dpi, dpi)
        self._dpi = None
        if across is not None and down is not None:
            if not (0 < across < math.inf and 0.2 <= down / across <= 5):
                raise FormatError("bad_image", "The resolution must be above 0, and alike across and down.")
            self._dpi = float(max(across, down))
            size = round(image.width * self._dpi / across), round(image.height * self._dpi / down)
            check_pixel_count(*size)
            if size != image.size:
                image = image.resize(size, Image.Resampling.BILINEAR)
        self._pixels = _frozen(image.convert("L") if image.mode == "RGB" else image)
        self._colours = _frozen(image) if _has_colour(image) else self._pixels

    @property
    def pixels(self) -> Pixels:
        """Rows of grey levels, from 0 for black to 255."""
        return self._pixels

    @property
    def colours(self) -> Pixels:
        """Rows of red, green and blue levels. For an image with no colour, this is `pixels`."""
        return self._colours

    @property
    def dpi(self) -> float | None:
        return self._dpi

    @property
    def warnings(self) -> tuple[Reason, ...]:
        return ()

    def crop(self, box: Box | tuple[int, int, int, int]) -> "Scan":
        """Return the part inside `box`, or raise `FormatError` if it is empty. Example: `page.crop((x, y, w, h))`."""
        x, y, width, height = map(round, box)
        part = self._colours[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if not part.size:
            raise FormatError("bad_box", "The box is empty, or lies outside the image.")
        return Scan(Image.fromarray(part), self._dpi)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scan) and self._dpi == other.dpi and np.array_equal(self._colours, other.colours)

    def __hash__(self) -> int:
        return hash((self._dpi, self._pixels.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (Image.fromarray(self._colours), self._dpi)

    def __repr__(self) -> str:
        return f"<Scan of {self._pixels.shape[1]} by {self._pixels.shape[0]} pixels>"


class Cutout(Scan):
    """The ink of one signature on white, as it was taken from a page. It is not searched or cleaned again."""

    __slots__ = ()
