import cv2
import numpy as np
import pytest

import sigverify as sv
from sigverify.handwriting import page_features, pages, replay
from sigverify.handwriting.matchers.descriptors import whitened
from sigverify.handwriting.pen_features import histograms
from sigverify.handwriting.pen_paths import frames_of, path_of
from sigverify.handwriting.preprocessing import writing_of
from sigverify.handwriting.ruling import without_ruling
from sigverify.synthesis import scanning
from tests.support import fails


def zigzag(shear=0.0, teeth=8):
    """Downstrokes of height 1 with this shear, joined by flat upstrokes."""
    x, y = np.repeat(np.arange(teeth), 2) * 1.5, np.tile([0.0, 1.0], teeth)
    fine = np.linspace(0, len(x) - 1, 600)
    x, y = (np.interp(fine, np.arange(len(x)), axis) for axis in (x - shear * y, y))
    return sv.Trajectory(x, y)


def test_a_rectangle_has_two_directions_and_mostly_straight_hinges():
    mask = np.pad(np.ones((101, 301), np.uint8), 5)
    contours, part = pages.contours_of(mask), np.zeros(800, int)
    (directions,) = page_features.directions(contours, part, 1)
    (hinge,) = page_features.hinge(contours, part, 1, page_features.HINGE_LEGS)
    # Of each side, all but the five or six steps that turn a corner.
    assert directions[[0, 6]] == pytest.approx([2 * 295, 2 * 95], abs=4)
    assert hinge.reshape(4, 24, 24).sum(axis=(1, 2)).tolist() == [800] * 4
    assert np.trace(hinge.reshape(4, 24, 24)[2]) == pytest.approx(800 - 4 * 18, abs=12)


def test_fraglets_are_cut_where_the_ink_is_lowest():
    x = np.arange(30, 330)
    wave = np.column_stack([x, 50 - 25 * np.cos((x - 30) * 2 * np.pi / 100)]).astype(np.int32)
    mask = cv2.polylines(np.zeros((100, 360), np.uint8), [wave], False, 1, 4)
    bitmaps, middles = page_features.fraglets(mask, pages.contours_of(mask))
    assert np.sort(middles.real) == pytest.approx([54, 130, 230, 305], abs=5)
    assert np.linalg.norm(bitmaps, axis=1) == pytest.approx(1)


def test_vlad_sums_the_offsets_from_the_nearest_centre():
    rows, centres = np.float32([[1, 1], [-1, 2], [10, 3]]), np.float32([[0, 0], [9, 0]])
    assert page_features.vlad(rows, centres) == pytest.approx([0, 3, 1, 3], abs=1e-5)


def test_whitening_centres_and_shrinks():
    whitening = np.float32([[1, 1], [0.75**0.5, 0]])
    direction, length = whitened(np.float32([13, 5]), whitening)
    assert [*direction, length] == pytest.approx([0.6, 0.8, 5])


def test_a_path_is_measured_in_its_own_strokes():
    path = path_of(zigzag())
    assert (path.letters, path.timed) == (pytest.approx(15 / 2.8), False)
    frames = frames_of(path, timed=False)
    assert len(frames) == pytest.approx((8 + 7 * np.hypot(1.5, 1)) / 0.2, rel=0.03)
    by_direction = histograms(frames)[: 24 * 9].reshape(24, 9).sum(axis=1)
    assert by_direction.sum() == pytest.approx(len(frames))
    assert by_direction[5:8].sum() == pytest.approx(8 / 0.2, rel=0.2)


def test_unit_place_and_a_clock_s_origin_change_nothing(hand):
    word = hand.word(0)
    moved = word.replace(x=word.x * 0.013 + 70, y=word.y * 0.013 - 9, t=word.t + 1e6)
    assert frames_of(path_of(moved), timed=True) == pytest.approx(frames_of(path_of(word), timed=True), abs=0.01)


@pytest.mark.parametrize("degrees", [-25, 0, 12])
def test_the_slant_of_strokes_that_lean_by_a_known_angle(degrees):
    shear = np.tan(np.radians(degrees))
    assert sv.estimate_slant(zigzag(shear)) == pytest.approx(degrees, abs=1)
    paper = np.full((160, 900), 255, np.uint8)
    for x in range(60, 840, 22):
        cv2.line(paper, (round(x + 50 * shear), 30), (round(x - 50 * shear), 130), 0, 4, cv2.LINE_AA)
    assert sv.estimate_slant(sv.Scan(paper)) == pytest.approx(degrees, abs=1)


def test_correcting_sets_real_writing_upright(real_page, hand):
    for sample in (real_page(3, 1), real_page(4, 3), hand.word(0)):
        upright = sv.correct_slant(sample)
        assert sv.estimate_slant(upright) == pytest.approx(0, abs=1)
        assert sv.estimate_slant(sv.correct_slant(upright, -20)) == pytest.approx(20, abs=1.5)
    assert (upright.t.tolist(), upright.y.tolist()) == (sample.t.tolist(), sample.y.tolist())
    page = real_page(3, 1)
    for degrees in (-40, 40):
        assert (sv.correct_slant(page, degrees).pixels < 128).sum() == pytest.approx(
            (page.pixels < 128).sum(), rel=0.02
        )
    with fails(sv.FormatError, "bad_slant"):
        sv.correct_slant(page, float("nan"))


@pytest.mark.parametrize(("slope", "squared"), [(0, False), (0.03, False), (-0.01, True)])
def test_ruling_goes_and_the_writing_stays(real_page, slope, squared):
    writing = (real_page(5, 1).pixels < 128).view(np.uint8)
    (height, width), ruled = writing.shape, writing.copy()
    for y in range(-80, height + 80, 95):
        cv2.line(ruled, (0, y), (width, round(y + slope * width)), 1, 2)
    for x in range(40, width * squared, 95):
        cv2.line(ruled, (x, 0), (round(x - slope * height), height), 1, 2)
    left = without_ruling(ruled, 15)
    assert (left > writing).sum() < 0.08 * (ruled > writing).sum()
    assert (writing > left).sum() < 0.03 * writing.sum()
    assert (without_ruling(writing, 15) == writing).all()


def test_words_that_hang_from_a_line_keep_it():
    mask = np.zeros((200, 2000), np.uint8)
    for left in range(20, 1700, 290):
        mask[60:65, left : left + 260] = 1
        mask[60:110, left : left + 260][:, np.arange(260) % 20 < 5] = 1
    assert (without_ruling(mask, 15) == mask).all()


def test_copies_are_told_from_fresh_writing(hand, real_page):
    def alike(first, second):
        return replay.is_copy(writing_of(first), [replay.sketch_of(writing_of(second))])

    word, rng = hand.word(0), np.random.default_rng(0)
    turned = (word.x + 1j * word.y) * 0.3 * np.exp(0.1j)
    assert alike(word.replace(x=turned.real, y=turned.imag, t=word.t * 1.3), word)
    assert alike(scanning.printed_and_scanned(real_page(1, 1), rng), real_page(1, 1))
    assert not any(alike(word, other) for other in hand.words(10, 1))
    assert not any(alike(real_page(1, 1), other) for other in (real_page(1, 2), real_page(2, 1)))
