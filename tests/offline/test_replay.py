import numpy as np
import pytest
from scipy import ndimage

import sigverify as sv
from sigverify.offline import replay
from sigverify.offline.fitting import QUADRATIC, bend, strokes_through, terms_at
from sigverify.offline.preprocessing import ink_of
from sigverify.synthesis import scanning
from tests.support import codes

EDITS = scanning.photographed, scanning.warped, scanning.cropped


def test_points_are_bent_back_onto_a_circle_and_those_past_the_edge_do_not_count():
    skeleton = np.abs(np.hypot(*np.indices((201, 201)) - 100) - 100) < 0.5
    strokes = strokes_through(np.argwhere(skeleton)[:, ::-1].astype(float), skeleton.shape)
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    moved = 100 + places * [92, 95] + 3 * places**2
    moved[0] = 240, 100
    gaps = bend(*strokes, moved, terms_at(places), QUADRATIC, np.array([8.0, 4, 2, 1]))
    assert np.hypot(*(moved[1:] - 100).T) == pytest.approx(100, abs=0.5)
    assert (np.isnan(gaps[0]), gaps[1:].max() < 0.7) == (True, True)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_real_signature_is_a_copy_and_the_next_signing_is_not(real_scan, edit):
    for seed, name in enumerate(("original_9_{}.jpg", "H-S-2-G-0{}.tif", "B-S-7-G-0{}.tif")):
        known, fresh = (sv.read(real_scan(name.format(number))) for number in (1, 2))
        sketches = [replay.sketch_of(ink_of(known))]
        copy, other = (ink_of(edit(scan, np.random.default_rng(seed))) for scan in (known, fresh))
        assert (replay.is_copy(copy, sketches), replay.is_copy(other, sketches)) == (True, False)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_copy_is_found_in_any_orientation(on_paper, quarters):
    turned = sv.Scan(np.rot90(on_paper(0).pixels, quarters))
    assert replay.is_copy(ink_of(turned), [replay.sketch_of(ink_of(on_paper(0)))])


def test_two_signings_of_a_plain_flourish_are_not_copies(real_scan):
    inks = [ink_of(sv.read(real_scan(f"UTSig/Genuine/44/{number}.png"))) for number in (3, 5, 6, 7, 14, 17)]
    sketches = list(map(replay.sketch_of, inks[:2]))
    assert [replay.is_copy(ink, sketches) for ink in inks] == [True, True, False, False, False, False]


def test_a_sketch_cannot_be_squeezed_onto_the_bar_of_a_hindi_word(real_scan):
    first, fourth = (ink_of(sv.read(real_scan(f"H-S-4-G-0{number}.tif"))) for number in (1, 4))
    assert not replay.may_be_copy(first, [replay.sketch_of(fourth)])
    assert not replay.may_be_copy(fourth, [replay.sketch_of(first)])


def test_a_copy_that_is_too_shaky_to_prove_gets_review(verifier, paper_template, on_paper):
    pixels, outcomes = on_paper(0).pixels, []
    places = np.indices(pixels.shape, np.float32)
    for shake in np.arange(0.5, 3, 0.15):
        shaken = ndimage.map_coordinates(pixels, places + shake * np.sin(places[::-1] / 6), order=1, mode="nearest")
        result = verifier.verify(paper_template, sv.Scan(shaken))
        outcomes.append((result.decision, "replay" in codes(result), "possible_copy" in codes(result)))
    assert list(dict.fromkeys(outcomes))[:2] == [("reject", True, False), ("review", False, True)]
