"""PNG, JPEG, TIFF, BMP, WebP, GIF and PDF, a page at a time."""

import base64
import io
import threading
from collections.abc import Iterator

from PIL import Image, ImageOps

from sigverify.core.errors import FormatError, SigverifyError
from sigverify.core.extras import needing_extra
from sigverify.core.limits import MAX_IMAGE_BYTES, MAX_PAGES
from sigverify.core.scan import Scan, check_pixel_count

_MARKS = {
    "png": (b"\x89PNG",),
    "jpeg": (b"\xff\xd8\xff",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0"),
    "gif": (b"GIF8",),
    "pdf": (b"%PDF",),
}
NAMES = (*_MARKS, "bmp", "webp")
_PDF_DPI, _POINTS_IN_AN_INCH = 300, 72
_ORIENTATION, _FIRST_SIDEWAYS = 0x0112, 5
_PDFIUM = threading.Lock()  # It is not safe between threads.


def kind_of(data: bytes) -> str | None:
    if (data[:4], data[8:12]) == (b"RIFF", b"WEBP"):
        return "webp"
    if (data[:2], data[15:18]) == (b"BM", bytes(3)):
        return "bmp"
    return next((name for name, marks in _MARKS.items() if data.startswith(marks)), None)


def _check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise FormatError("too_many_pages", f"The document has over {MAX_PAGES} pages.")


def _upright(image: Image.Image) -> Scan:
    check_pixel_count(*image.size)
    across, down = map(float, image.info.get("dpi", (0, 0)))
    if image.getexif().get(_ORIENTATION, 1) in range(_FIRST_SIDEWAYS, 9):
        across, down = down, across
    # Files with no resolution often state 0 or 1.
    stated = across > 1 and down > 1 and 0.2 <= down / across <= 5
    return Scan(ImageOps.exif_transpose(image), (across, down) if stated else None)


def _pictures(data: bytes, kind: str) -> Iterator[Scan]:
    with Image.open(io.BytesIO(data), formats=[kind.upper()]) as image:
        # A camera's further frames are previews, and an animation's are not pages.
        count = getattr(image, "n_frames", 1) if kind == "tiff" else 1
        _check_page_count(count)
        for page in range(count):
            image.seek(page)
            yield _upright(image)


def _pdf_pages(data: bytes) -> Iterator[Scan]:
    with needing_extra("Reading a PDF", "scan"):
        import pypdfium2
    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise FormatError("encrypted", "The PDF is encrypted. Save it without a password.") from None
            raise
        document.init_forms()  # Otherwise a signature in a form's field is not drawn.
        count = len(document)
    try:
        _check_page_count(count)
        for number in range(count):
            with _PDFIUM:
                page, scale = document[number], _PDF_DPI / _POINTS_IN_AN_INCH
                check_pixel_count(*(scale * side for side in page.get_size()))
                picture = page.render(scale, grayscale=True)
                scan = Scan(picture.to_pil(), _PDF_DPI)
                picture.close()
                page.close()
            yield scan
    finally:
        with _PDFIUM:
            document.close()


def pages_of(data: bytes) -> Iterator[Scan]:
    if len(data) > MAX_IMAGE_BYTES:
        raise FormatError("too_large", f"The image is over {MAX_IMAGE_BYTES // 10**6} MB.")
    if (kind := kind_of(data)) is None:
        raise FormatError("unknown_format", f"The input is no image of a known kind: {', '.join(NAMES)}.")
    try:
        yield from _pdf_pages(data) if kind == "pdf" else _pictures(data, kind)
    except Image.DecompressionBombError:
        check_pixel_count(float("inf"), 1)
    except SigverifyError:
        raise
    except Exception:  # The decoders' errors share no other base class.
        raise FormatError("cut_off", f"The {kind.upper()} file is damaged or cut off.") from None


def as_png(scan: Scan) -> bytes:
    file = io.BytesIO()
    Image.fromarray(scan.pixels).save(file, "PNG", dpi=scan.dpi and (scan.dpi, scan.dpi))
    return file.getvalue()


def as_data_url(scan: Scan, longest_side: int) -> str:
    (picture := Image.fromarray(scan.pixels)).thumbnail((longest_side, longest_side))
    return "data:image/png;base64," + base64.b64encode(as_png(Scan(picture))).decode()
