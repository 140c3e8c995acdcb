"""Pen signatures as they would look on paper, and what scanners, pens and forms do to a picture."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy import ndimage
from scipy.spatial.transform import Rotation

from sigverify.core.scan import Scan
from sigverify.core.trajectory import Trajectory
from sigverify.render.ink import draw_on_paper


def _image(scan: Scan) -> Image.Image:
    return Image.fromarray(scan.pixels)


def _paper(scan: Scan) -> int:
    return int(np.median(scan.pixels))


def scanned(sample: Trajectory, seed: int = 0) -> Scan:
    """Draw a recording as if it were scanned. The seed picks the pen, the paper and the scanner's noise."""
    rng = np.random.default_rng(seed)
    ink = 1 - np.asarray(draw_on_paper(sample, rng.uniform(2.5, 5)).filter(ImageFilter.GaussianBlur(0.6))) / 255
    pixels = rng.uniform(225, 252) * (1 - rng.uniform(0.55, 0.95) * ink) + rng.normal(0, 2, ink.shape)
    return Scan(pixels.clip(0, 255).astype(np.uint8), 300)


def rescaled(scan: Scan, factor: float) -> Scan:
    size = (max(round(side * factor), 1) for side in scan.pixels.shape[::-1])
    method = Image.Resampling.BOX if factor < 1 else Image.Resampling.BICUBIC
    return Scan(_image(scan).resize(tuple(size), method), scan.dpi and scan.dpi * factor)  # type: ignore[arg-type]


def as_jpeg(scan: Scan, quality: int) -> Scan:
    _image(scan).save(file := io.BytesIO(), "JPEG", quality=quality)
    return Scan(Image.open(file), scan.dpi)


def turned(scan: Scan, degrees: float) -> Scan:
    return Scan(_image(scan).rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=_paper(scan)), scan.dpi)


def binarised(scan: Scan) -> Scan:
    """Binarise at Otsu's threshold, as a black and white scanner would."""
    counts = np.bincount(scan.pixels.ravel(), minlength=256) / scan.pixels.size
    below, moment = np.cumsum(counts), np.cumsum(counts * np.arange(256))
    between = (moment[-1] * below - moment) ** 2 / np.maximum(below * (1 - below), 1e-9)
    return Scan(scan.pixels > np.argmax(between), scan.dpi)


def in_another_pen(scan: Scan, tone: float, wider: float) -> Scan:
    """`tone` multiplies the ink's darkness. Strokes get `wider` pixels, from -1 to 2."""
    image, paper = _image(scan), _paper(scan)
    changed = image.filter(ImageFilter.MinFilter(3) if wider > 0 else ImageFilter.MaxFilter(3))
    pixels = np.asarray(Image.blend(image, changed, abs(wider) / 2), np.float32)
    return Scan((paper - tone * (paper - pixels)).clip(0, 255).astype(np.uint8), scan.dpi)


def with_other_tools(scan: Scan, rng: np.random.Generator) -> Scan:
    """Another pen, a coarser scanner, or both, and a little askew."""
    scan, change = turned(scan, rng.normal(0, 2.5)), rng.choice(["pen", "scanner", "both"])
    if change != "scanner":
        scan = in_another_pen(scan, rng.uniform(0.5, 1.2), rng.choice([-0.7, 1, 2]))
    if change == "pen":
        return scan
    scan = rescaled(scan, rng.uniform(0.5, 0.7))
    return binarised(scan) if rng.random() < 0.5 else scan


def on_a_form(scan: Scan, rng: np.random.Generator) -> Scan:
    """Add a form's ruled line through the lower half, and half the time a box, all slightly askew."""
    (height, width), oversize = scan.pixels.shape, 2
    form = Image.new("L", (oversize * width, oversize * height), 255)
    draw, tone, thickness = ImageDraw.Draw(form), int(rng.integers(0, 120)), int(rng.integers(3, 9))
    row, inset = rng.uniform(0.45, 0.75) * form.height, rng.uniform(0.02, 0.08) * np.array(form.size)
    draw.line([(0, row), (form.width, row)], tone, thickness)
    if rng.random() < 0.5:
        draw.rectangle([*inset, *(form.size - inset)], None, tone, thickness)
    lines = form.rotate(rng.uniform(-1, 1), Image.Resampling.BILINEAR, fillcolor=255).reduce(oversize)
    return Scan((scan.pixels * (np.asarray(lines) / 255)).astype(np.uint8), scan.dpi)


def _with_margin(scan: Scan) -> Image.Image:
    return ImageOps.expand(_image(scan), max(scan.pixels.shape) // 6, _paper(scan))


def photographed(scan: Scan, rng: np.random.Generator) -> Scan:
    """Simulate a photo from up to 35 degrees off the vertical, with the camera two widths of the paper away."""
    image, lean, towards = _with_margin(scan), np.radians(rng.uniform(15, 35)), rng.uniform(0, 2 * np.pi)
    tilt = Rotation.from_rotvec(lean * np.array([np.cos(towards), np.sin(towards), 0])).as_matrix()
    distance, (x, y) = 2 * max(image.size), np.divide(image.size, 2)
    camera = np.array([[distance, 0, x], [0, distance, y], [0, 0, 1]])
    to_paper = np.linalg.inv(camera @ np.column_stack([tilt[:, :2], tilt @ [-x, -y, 0] + [0, 0, distance]]))
    coefficients = (to_paper / to_paper[2, 2]).ravel()[:8].tolist()
    seen = image.transform(
        image.size, Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BICUBIC, fillcolor=_paper(scan)
    )
    return printed_and_scanned(Scan(seen), rng)


def warped(scan: Scan, rng: np.random.Generator) -> Scan:
    """Bend it in waves that are a half to a whole of its length long, by 0.5 to 1.5% of that length."""
    pixels, length = np.asarray(_with_margin(scan)), max(scan.pixels.shape)
    places = np.indices(pixels.shape, np.float32)
    waves = [
        np.sin(2 * np.pi * (places[axis] / length / rng.uniform(0.5, 1) + rng.random())) * rng.uniform(0.005, 0.015)
        for axis in (1, 0)
    ]
    return Scan(ndimage.map_coordinates(pixels, places + length * np.array(waves), order=1, mode="nearest"), scan.dpi)


def cropped(scan: Scan, rng: np.random.Generator) -> Scan:
    """Cut 3 to 15% of the ink off one side, and put the rest on clean paper."""
    pixels = np.rot90(scan.pixels, quarters := int(rng.integers(4))).copy()
    columns = np.nonzero(pixels < _paper(scan) - 40)[1]
    pixels[:, : int(np.quantile(columns, rng.uniform(0.03, 0.15)))] = _paper(scan)
    return Scan(np.rot90(pixels, -quarters), scan.dpi)


def printed_and_scanned(scan: Scan, rng: np.random.Generator) -> Scan:
    """Simulate printing and scanning: another size, angle and tone, spread ink, blur, grain and JPEG."""
    moved = turned(rescaled(scan, rng.uniform(0.6, 1.4)), rng.uniform(-4, 4))
    spread = in_another_pen(moved, rng.uniform(0.7, 1.2), rng.uniform(0, 1.2))
    blurred = np.asarray(_image(spread).filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1))))
    grainy = blurred * rng.uniform(0.85, 1) + rng.normal(0, 3, blurred.shape)
    return as_jpeg(Scan(grainy.clip(0, 255).astype(np.uint8)), 75)
