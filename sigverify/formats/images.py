"""PNG, JPEG, TIFF, BMP, WebP, GIF and PDF, a page at a time."""

import base64
import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from PIL import Image, ImageOps

from sigverify.core.errors import FormatError, SigverifyError, raise_if_out_of_memory
from sigverify.core.extras import needing_extra
from sigverify.core.limits import MAX_IMAGE_BYTES, MAX_PAGES, MAX_PIXELS
from sigverify.core.scan import Scan, too_many_pixels

_MAGIC_BYTES = {
    "png": (b"\x89PNG",),
    "jpeg": (b"\xff\xd8\xff",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0"),
    "gif": (b"GIF8",),
    "pdf": (b"%PDF", b"\xef\xbb\xbf%PDF"),  # Some servers put a byte-order mark first.
}
NAMES = (*_MAGIC_BYTES, "bmp", "webp")
_PDF_DPI = 300
_PDF_SCALE = _PDF_DPI / 72  # A point is 1/72 inch.
_PDF_IMAGE_OBJECT = 3  # FPDF_PAGEOBJ_IMAGE
_LONGEST_PAPER = 1224  # In points: the longer side of tabloid paper, which is a little over A3's.
_ASSUMED_DENSITIES = (0.95, 1.4)  # Pixels to a point, where a program took a scan to be of 72 or 96 dpi.
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_ORIENTATION, _FIRST_SIDEWAYS = 0x0112, 5
_PDFIUM = threading.Lock()  # PDFium is not thread-safe.


def kind_of(data: bytes) -> str | None:
    if (data[:4], data[8:12]) == (b"RIFF", b"WEBP"):
        return "webp"
    if (data[:2], data[15:18]) == (b"BM", bytes(3)):
        return "bmp"
    return next((name for name, prefixes in _MAGIC_BYTES.items() if data.startswith(prefixes)), None)


class _Picture:
    """An open image file."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image

    def page_count(self) -> int:
        # A camera's further frames are previews, and an animation's are not pages.
        return getattr(self._image, "n_frames", 1) if self._image.format == "TIFF" else 1

    def _dpi(self) -> tuple[float, float] | None:
        across, down = map(float, self._image.info.get("dpi", (0, 0)))
        # Files with no resolution often state 0 or 1.
        return (across, down) if across > 1 and down > 1 and 0.2 <= down / across <= 5 else None

    def pixel_count(self, index: int) -> float:
        self._image.seek(index)
        dpi = self._dpi() or (1, 1)
        return self._image.width * self._image.height * max(dpi) / min(dpi)  # `Scan` makes the pixels square.

    def embedded_pixel_count(self, index: int) -> float:
        return 0

    def scan(self, index: int) -> Scan:
        self._image.seek(index)
        dpi = self._dpi()
        if dpi and self._image.getexif().get(_ORIENTATION, 1) in range(_FIRST_SIDEWAYS, 9):
            dpi = dpi[1], dpi[0]
        white_is_zero = getattr(self._image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
        ImageOps.exif_transpose(self._image, in_place=True)
        if white_is_zero and self._image.mode in ("I;16", "F"):  # Pillow inverts only up to 8 bits.
            return Scan(ImageOps.invert(Image.fromarray(Scan(self._image).pixels)), dpi)
        return Scan(self._image, dpi)


class _Pdf:
    """An open PDF. Closing its document closes the pages and bitmaps that it gave."""

    def __init__(self, document: Any) -> None:
        self._document = document
        document.init_forms()  # Otherwise a signature in a form's field is not drawn.

    def page_count(self) -> int:
        return len(self._document)

    def _picture_sizes(self, index: int) -> list[tuple[int, int]]:
        return [image.get_px_size() for image in self._document[index].get_objects([_PDF_IMAGE_OBJECT])]

    def _scale(self, index: int) -> float:
        """Pixels to a point. A scan with no stated resolution makes a huge page, and is drawn at its own size."""
        if (longer_side := max(self._document.get_page_size(index))) > _LONGEST_PAPER:
            density = max(map(max, self._picture_sizes(index)), default=0) / longer_side
            if _ASSUMED_DENSITIES[0] < density < _ASSUMED_DENSITIES[1]:
                return float(density)
        return _PDF_SCALE

    def pixel_count(self, index: int) -> float:
        width, height = self._document.get_page_size(index)
        return float(width * height * self._scale(index) ** 2)

    def embedded_pixel_count(self, index: int) -> float:
        return float(sum(width * height for width, height in self._picture_sizes(index)))

    def scan(self, index: int) -> Scan:
        import pypdfium2

        if not self._document.formenv:
            # A page that was split from its form keeps its fields, but they are drawn only once made part of it.
            with closing(self._document[index]) as page:
                pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_NORMALDISPLAY)
        with closing(self._document[index].render(scale := self._scale(index))) as bitmap:
            return Scan(bitmap.to_pil(), _PDF_DPI if scale == _PDF_SCALE else None)


@contextmanager
def _opened_pdf(data: bytes) -> Iterator[_Pdf]:
    with needing_extra("Reading a PDF", "scan"):
        import pypdfium2
    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise FormatError("encrypted", "The PDF is encrypted. Save it without a password.") from None
            raise
        with closing(document):
            yield _Pdf(document)


class Pages:
    """The pages of an image file or a PDF. Each is decoded only when it is taken, and is not kept."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_IMAGE_BYTES:
            raise FormatError("too_large", f"The image is over {MAX_IMAGE_BYTES // 10**6} MB.")
        if (kind := kind_of(data)) is None:
            raise FormatError("unknown_format", f"The input is no image of a known kind: {', '.join(NAMES)}.")
        self._data, self._kind = data, kind
        with self._opened() as document:
            if (count := document.page_count()) > MAX_PAGES:
                raise FormatError("too_many_pages", f"The document has over {MAX_PAGES} pages.")
            self.pixel_counts = [document.pixel_count(index) for index in range(count)]
            """The size that each page will have as a `Scan`. It is known without decoding the page."""

    @contextmanager
    def _opened(self) -> Iterator[_Picture | _Pdf]:
        try:
            if self._kind == "pdf":
                with _opened_pdf(self._data) as document:
                    yield document
            else:
                with Image.open(io.BytesIO(self._data), formats=[self._kind.upper()]) as image:
                    yield _Picture(image)
        except Image.DecompressionBombError:
            raise too_many_pixels() from None
        except SigverifyError:
            raise
        except Exception as error:  # The decoders' errors share no other base class.
            raise_if_out_of_memory(error)
            raise FormatError("cut_off", f"The {self._kind.upper()} file is damaged or cut off.") from None

    def pixels_to_decode(self, index: int) -> float:
        """The pixels that decoding this page takes. A small page of a PDF can hold a huge picture."""
        with self._opened() as document:
            return max(self.pixel_counts[index], document.embedded_pixel_count(index))

    def __len__(self) -> int:
        return len(self.pixel_counts)

    def __getitem__(self, index: int) -> Scan:
        if self.pixel_counts[index] > MAX_PIXELS:
            raise too_many_pixels()
        with self._opened() as document:
            return document.scan(index)

    def __iter__(self) -> Iterator[Scan]:
        return (self[index] for index in range(len(self)))


def as_png(scan: Scan) -> bytes:
    file = io.BytesIO()
    Image.fromarray(scan.colours).save(file, "PNG", dpi=scan.dpi and (scan.dpi, scan.dpi))
    return file.getvalue()


def as_data_url(scan: Scan, longest_side: int) -> str:
    (picture := Image.fromarray(scan.colours)).thumbnail((longest_side, longest_side))
    return "data:image/png;base64," + base64.b64encode(as_png(Scan(picture))).decode()
