import cv2
import numpy as np
import pytest

import sigverify as sv
from sigverify.offline.preprocessing import ink_of
from sigverify.offline.skeleton import skeleton_of
from sigverify.synthesis import scanning
from tests.offline.pages import letter
from tests.support import fails


def lit_from_one_side(pixels):
    return (pixels * np.linspace(0.45, 1, pixels.shape[1])).astype(np.uint8)


def blue_on_yellow(pixels):
    ink = 1 - pixels[..., None] / pixels.max()
    return ((1 - ink) * [250, 240, 170] + ink * [20, 40, 200]).astype(np.uint8)


def padded(pixels, width):
    return np.pad(pixels, width, constant_values=int(np.median(pixels)))


def littered(pixels):
    pixels, rng = padded(pixels, 90), np.random.default_rng(0)
    for y, x in rng.integers(0, 60, (25, 2)) * [1, 15]:
        pixels[y : y + 2, x : x + 3] = 0
    return pixels


def with_scanner_edges(pixels):
    pixels = padded(pixels, 70)
    pixels[:, :40], pixels[-3:] = 8, 60
    return pixels


def on_dots(pixels):
    pixels = padded(pixels, 40)
    pixels[round(0.6 * len(pixels)) :][:3, np.arange(pixels.shape[1]) % 8 < 5] = 30
    return pixels


CONDITIONS = {
    "dark paper": lambda pixels: (pixels * 0.55).astype(np.uint8),
    "uneven light": lit_from_one_side,
    "colour": blue_on_yellow,
    "light on dark": lambda pixels: 255 - pixels,
    "specks": littered,
    "edges": with_scanner_edges,
    "a whole empty sheet": lambda pixels: padded(pixels, ((2000, 900), (300, 1400))),
    "a dotted line": on_dots,
    "a box": lambda pixels: scanning.on_a_form(sv.Scan(padded(pixels, 40)), np.random.default_rng(2)).pixels,
    "150 dpi": lambda pixels: scanning.rescaled(sv.Scan(pixels), 0.5).pixels,
    "turned": lambda pixels: scanning.turned(sv.Scan(pixels), 5).pixels,
    "black and white": lambda pixels: scanning.binarised(sv.Scan(pixels)).pixels,
}


def likeness(first, second):
    pictures = (
        cv2.GaussianBlur(ink_of(scan).picture(with_tones=False), (0, 0), 1.5).ravel() for scan in (first, second)
    )
    return np.corrcoef(*pictures)[0, 1]


@pytest.mark.parametrize("condition", CONDITIONS.values(), ids=CONDITIONS)
def test_the_network_sees_the_same_signature(on_paper, condition):
    assert (
        likeness(on_paper(0), sv.Scan(condition(on_paper(0).pixels))) > 0.9 > 0.75 > likeness(on_paper(0), on_paper(1))
    )


def test_cedars_paper_does_not_reach_the_network(real_scan):
    scan = sv.read(real_scan("original_3_1.jpg"))
    assert likeness(scan, sv.Scan((scan.pixels * (254 / np.median(scan.pixels))).clip(0, 255))) > 0.98


def test_a_line_goes_and_the_strokes_that_cross_it_stay_whole(on_paper):
    clean = padded(on_paper(0).pixels, 60)
    ruled = cv2.line(clean.copy(), (0, round(0.62 * len(clean))), (clean.shape[1], round(0.63 * len(clean))), 20, 3)
    masks = [ink_of(sv.Scan(pixels)).mask for pixels in (clean, ruled)]
    pieces = [(cv2.connectedComponentsWithStats(mask)[2][1:, 4] > 60).sum() for mask in masks]
    assert masks[1].shape == pytest.approx(masks[0].shape, rel=0.03)
    assert (pieces[1], likeness(sv.Scan(clean), sv.Scan(ruled)) > 0.93) == (pieces[0], True)


def test_a_hands_underline_stays(on_paper):
    pixels, x = padded(on_paper(0).pixels, 60), np.arange(90, 800)
    curve = np.column_stack([x, len(pixels) - 70 + 6 * np.sin(x / 130) - x / 60])
    cv2.polylines(pixels, [(16 * curve).astype(np.int32)], False, int(pixels.min()), 3, cv2.LINE_AA, 4)
    lowest_rows = ink_of(sv.Scan(pixels)).mask[-30:]
    assert lowest_rows.any(axis=0).mean() > 0.85


def test_thinning_leaves_the_middle_and_keeps_a_loop():
    bar = np.pad(np.ones((5, 20), np.uint8), 2)
    assert set(np.nonzero(skeleton_of(bar))[0]) == {4}
    ring = skeleton_of(cv2.circle(np.zeros((60, 60), np.uint8), (30, 30), 20, 1, 7))
    assert np.abs(np.hypot(*(np.argwhere(ring) - 30).T) - 20).max() < 1.5
    assert cv2.connectedComponents(np.ascontiguousarray(1 - ring), connectivity=4)[0] == 3


def white():
    return np.full((300, 700), 255, np.uint8)


@pytest.mark.parametrize(
    ("pixels", "code"),
    [
        (white(), "blank"),
        (white() * 0, "blank"),
        (np.random.default_rng(0).normal(235, 4, (300, 700)), "blank"),
        (cv2.rectangle(white(), (20, 20), (680, 280), 0, 3), "no_signature"),
        (white()[:12, :30], "too_small"),
        (cv2.circle(white(), (300, 150), 7, 0, -1), "dot"),
        (cv2.line(white(), (200, 60), (420, 240), 0, 4), "straight_line"),
        (np.random.default_rng(0).integers(0, 256, (300, 700)), "blank|no_signature"),
        (letter(), "no_signature"),
    ],
)
def test_what_is_no_signature_is_an_error_and_not_a_mismatch(verifier, paper_template, pixels, code):
    with pytest.raises(sv.QualityError) as caught:
        verifier.verify(paper_template, sv.Scan(pixels))
    assert caught.value.code in code.split("|")
    with fails(sv.EnrollmentError, caught.value.code, "Sample 1"):
        verifier.enroll([sv.Scan(pixels)])
