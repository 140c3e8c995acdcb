import base64
import pickle
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import sigverify as sv
from tests.offline.pages import as_pdf, png_claiming, saved
from tests.support import command, fails

GREY = np.kron(np.array([[255, 255, 0], [255, 85, 255]], np.uint8), np.ones((32, 32), np.uint8))
PICTURE = Image.fromarray(GREY)
OPACITY = np.dstack([np.zeros_like(GREY)] * 3 + [255 - GREY])


@pytest.mark.parametrize(
    ("image", "format", "options"),
    [
        (PICTURE, "PNG", {}),
        (PICTURE.convert("P"), "PNG", {}),
        (PICTURE.convert("RGB"), "BMP", {}),
        (PICTURE, "GIF", {}),
        (PICTURE.convert("RGB"), "WEBP", {"lossless": True}),
        (PICTURE.convert("CMYK"), "JPEG", {"quality": 100}),
        (Image.fromarray(GREY.astype(np.uint16) * 257), "PNG", {}),
        (Image.fromarray(GREY.astype(np.float32) / 255), "TIFF", {}),
        (Image.fromarray(OPACITY), "PNG", {}),
    ],
)
def test_each_kind_of_file_gives_the_same_grey(image, format, options):
    data = saved(image, format, **options)
    address = f"data:image/{format.lower()};base64,{base64.b64encode(data).decode()}"
    for scan in (sv.read(data), sv.loads(data), sv.loads(address), sv.loads(address.partition(",")[2])):
        assert np.abs(scan.pixels.astype(int) - GREY).max() <= 1


@pytest.mark.parametrize(
    "array",
    [GREY, GREY / 255, GREY.astype(np.uint16) * 16, GREY.tolist(), GREY[..., None], np.dstack([GREY] * 3), OPACITY],
)
def test_arrays_of_any_depth(array):
    assert np.array_equal(sv.Scan(array).pixels, GREY)


@pytest.mark.parametrize("array", [[], [1, 2], [[1], [1, 2]], "text", np.zeros((2, 2, 5)), [[np.nan]]])
def test_what_is_no_picture(array):
    with pytest.raises(sv.FormatError):
        sv.Scan(array)


def test_a_scan_is_a_value():
    scan = sv.Scan(source := GREY.copy(), 300)
    source[:] = 0
    assert pickle.loads(pickle.dumps(scan)) == scan == sv.Scan(GREY, 300) != sv.Scan(GREY)
    assert (scan.pixels.flags.writeable, scan.crop((-5, 32, 69, 99)).pixels.shape) == (False, (32, 64))


def test_white_ink_on_nothing_does_not_vanish():
    white = np.dstack([np.full_like(GREY, 255)] * 3 + [255 - GREY])
    assert np.array_equal(sv.Scan(white).pixels, 255 - GREY)


def test_exif_rotation_and_a_faxs_unequal_dpi():
    (exif := Image.Exif())[0x0112] = 6
    assert np.array_equal(sv.read(saved(PICTURE.rotate(90, expand=True), "PNG", exif=exif)).pixels, GREY)
    fax = sv.read(saved(Image.fromarray(GREY[::2] > 0), "TIFF", compression="group4", dpi=(200, 100)))
    assert (fax.pixels.shape, fax.dpi, fax.pixels[5, 80], fax.pixels[60, 80]) == (GREY.shape, 200, 0, 255)
    assert sv.read(saved(PICTURE, "TIFF", dpi=(1, 1))).dpi is None


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_documents_give_each_page(kind):
    second = PICTURE.point(lambda level: 255 - level)
    data = as_pdf(PICTURE, second) if kind == "PDF" else saved(PICTURE, kind, save_all=True, append_images=[second])
    assert [page.pixels[9, 9] > 127 for page in sv.read_all(data)] == [True, False]
    with fails(sv.FormatError, "several_samples", "pages"):
        sv.read(data)


def test_only_the_page_that_is_asked_for_is_decoded(tmp_path, stored_paper_template, on_paper):
    signed = Image.fromarray(on_paper(6).pixels)
    data = bytearray(saved(PICTURE, "TIFF", save_all=True, append_images=[signed], compression="tiff_deflate"))
    data[8:20] = bytes(12)  # The first page's pixels.
    (path := tmp_path / "two.tiff").write_bytes(data)
    with fails(sv.FormatError, "cut_off"):
        sv.read(path, page=1)
    assert sv.read(path, page=2) == sv.loads(data, page=2) == sv.Scan(signed)
    assert command("verify", stored_paper_template, path, "--page", 2).returncode == 0
    for page in (0, 3, -1, "2"):
        with fails(sv.FormatError, "no_page"):
            sv.read(path, page=page)


@pytest.fixture
def stored_paper_template(tmp_path, paper_template):
    (path := tmp_path / "paper.template").write_bytes(paper_template.to_bytes())
    return path


def test_a_long_document_is_refused_whole_and_read_by_the_page():
    a4 = PICTURE.resize((83, 117))
    data = saved(a4, "PDF", save_all=True, append_images=[a4] * 39, resolution=10)
    with fails(sv.FormatError, "too_large", "one page at a time"):
        sv.read_all(data)
    assert sv.read(data, page=40).pixels.shape == pytest.approx((3510, 2490), abs=1)


def test_the_orientation_of_one_page_of_a_tiff():
    data = saved(PICTURE.rotate(90, expand=True), "TIFF", tiffinfo={0x0112: 6})
    assert np.array_equal(sv.read(data).pixels, GREY)


SHORT_OF_MEMORY = """
import os, resource, sys
import pypdfium2, sigverify as sv
used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (used + 40_000_000, -1))
try:
    sv.read(sys.argv[1])
except Exception as error:
    print(type(error).__name__)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It limits memory as Linux does.")
@pytest.mark.parametrize(("kind", "options"), [("PNG", {}), ("PDF", {"resolution": 300})])
def test_running_out_of_memory_is_not_called_damage(tmp_path, kind, options):
    (path := tmp_path / "sound").write_bytes(saved(Image.new("1", (9000, 9000), 1), kind, **options))
    assert subprocess.check_output([sys.executable, "-c", SHORT_OF_MEMORY, path], text=True) == "MemoryError\n"


def locked_pdf():
    """Its checks fit no password, the empty one included."""
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /ID [<00> <00>]" % (
        b"ab" * 32,
        b"cd" * 32,
    )
    return as_pdf(PICTURE).replace(b"trailer\n<<", b"trailer\n<< " + lock)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: png_claiming(10_001, 10_000), "too_large"),
        (lambda: png_claiming(60_000, 60_000), "too_large"),
        (lambda: b"\x89PNG" + bytes(100_000_000), "too_large"),
        (lambda: saved(PICTURE, "PDF", resolution=0.5), "too_large"),
        (lambda: as_pdf(*[PICTURE] * 201), "too_many_pages"),
        (lambda: saved(PICTURE, "TIFF", save_all=True, append_images=[PICTURE] * 200), "too_many_pages"),
        (locked_pdf, "encrypted"),
        *((lambda kind=kind: saved(PICTURE, kind)[:-60], "cut_off") for kind in ("PNG", "JPEG", "TIFF", "BMP", "WEBP")),
        (lambda: as_pdf(PICTURE)[:400], "cut_off"),
    ],
)
def test_refusals(make, code):
    with fails(sv.FormatError, code):
        sv.read_all(make())


def test_an_image_may_be_larger_than_a_pen_file(tmp_path):
    (path := tmp_path / "large.bmp").write_bytes(saved(Image.new("L", (4200, 4000), 200), "BMP"))
    assert (path.stat().st_size > 16_000_000, sv.read(path).pixels.shape) == (True, (4000, 4200))


def test_a_scan_keeps_its_colours():
    blue = np.dstack([GREY, GREY, np.full_like(GREY, 255)])
    scan = sv.Scan(blue, 300)
    assert np.array_equal(scan.colours, blue)
    assert np.array_equal(scan.crop((64, 0, 32, 32)).colours[0, 0], [0, 0, 255])
    assert pickle.loads(pickle.dumps(scan)) == scan != sv.Scan(scan.pixels, 300)
    assert sv.read(as_pdf(Image.fromarray(blue))).colours[20, 120] == pytest.approx([0, 0, 255], abs=8)
    assert sv.Scan(np.dstack([GREY] * 3)).colours.shape == GREY.shape


def test_a_deep_tiff_whose_white_is_zero():
    data = saved(Image.fromarray((255 - GREY).astype(np.uint16) * 257), "TIFF")
    black_is_zero, white_is_zero = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 0))
    assert np.array_equal(sv.read(data.replace(black_is_zero, white_is_zero)).pixels, GREY)
    assert np.array_equal(sv.read(data).pixels, 255 - GREY)


def test_a_byte_order_mark_before_a_pdf():
    assert sv.read(b"\xef\xbb\xbf" + as_pdf(PICTURE)) == sv.read(as_pdf(PICTURE))


@pytest.mark.parametrize("assumed_dpi", [72, 96])
def test_a_pdf_of_a_scan_with_no_resolution_is_drawn_at_the_scans_size(assumed_dpi):
    scan = sv.read(saved(PICTURE.resize((2480, 3508)), "PDF", resolution=assumed_dpi))
    assert (scan.pixels.shape, scan.dpi) == (pytest.approx((3508, 2480), abs=1), None)
