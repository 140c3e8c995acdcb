"""The pictures in the test data's `inputs` folder. Each stands for a kind of paper that a bank holds."""

import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

import sigverify as sv
from sigverify.offline.preprocessing import ink_of
from tests.support import codes, command, fails


@pytest.fixture(scope="module")
def inputs(shared):
    return shared / "inputs"


@pytest.fixture(scope="module")
def enrolled(verifier, inputs):
    return verifier.enroll(sv.read(inputs / "references" / f"scan_reference{number}.jpg") for number in range(1, 6))


@pytest.mark.parametrize(
    "name",
    [
        "references/scan_control_accepted.jpg",
        "letter_one_line.png",
        "letter_two_word_signature_cut_by_locate.pdf",
        "signature_widget_without_acroform.pdf",
        "a4_scan_without_resolution.pdf",
        "pad_caption_and_x_line.png",
        "cheque_guilloche.jpg",
        "photo_hard_shadow.jpg",
        "photo_slip_on_wooden_desk.jpg",
        "canvas_turned_90.png",
    ],
)
def test_the_signer_is_accepted(verifier, enrolled, inputs, name):
    assert verifier.verify(enrolled, sv.read(inputs / name)).decision == "accept"


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize(
    "name", ["letter_two_word_signature_cut_by_locate.pdf", "cheque_guilloche.jpg", "pad_caption_and_x_line.png"]
)
def test_a_page_may_be_sideways_or_upside_down(verifier, enrolled, inputs, name, quarters):
    result = verifier.verify(enrolled, sv.Scan(np.rot90(sv.read(inputs / name).colours, quarters)))
    assert (result.decision, "turned" in codes(result)) == ("accept", True)


def stored_with_its_print(template, scan):
    """As a release without the segmenter kept a reference: whole, and not marked as cut out."""
    (reference,) = template.references
    kept = dataclasses.replace(reference, sample=sv.Scan(scan.pixels), sketch=reference.sketch[:4] + bytes(508))
    return sv.Template.from_bytes(sv.Template((kept,), caches=template.caches).to_bytes())


@pytest.mark.parametrize("bundle", ["default", "synthetic"])
@pytest.mark.parametrize("is_old", [False, True])
def test_print_is_no_evidence(inputs, bundle, is_old):
    verifier = sv.Verifier(bundle)
    names = "reference", "unsigned", "stranger", "genuine"
    form, unsigned, stranger, genuine = (sv.read(inputs / f"form_{name}.png") for name in names)
    template = verifier.enroll([form])
    (reference,) = template.references
    height, width = ink_of(reference.sample).mask.shape
    assert width / height == pytest.approx(3.3, abs=0.4)  # With either line of print it would be under 2.8.
    if is_old:
        template = stored_with_its_print(template, form)
    with fails(sv.QualityError, "no_signature"):
        verifier.verify(template, unsigned)
    # One reference is too little for the matcher to reject it outright.
    assert verifier.verify(template, stranger).score < -0.5
    assert verifier.verify(template, genuine).decision != "reject"
    assert codes(verifier.verify(template, form)) == ["replay"]
    if is_old:
        updated = verifier.update(template, genuine, attested_by="teller 7").template
        assert (len(updated.references), updated.references[0].sample) == (2, sv.Scan(form.pixels))


def test_a_card_gives_three_references_and_the_command_shows_them(inputs, tmp_path, verifier):
    card = inputs / "card_three_signatures.png"
    assert len(verifier.enroll([sv.read(card)]).references) == 3
    done = command("enroll", "-o", "t", card, "--plot", "taken.png", "--json", cwd=tmp_path, check=True)
    tops = [place["box"]["y"] for place in json.loads(done.stdout)["taken"]]
    assert tops == pytest.approx([50, 410, 770], abs=40)
    thirds = np.split(np.asarray(Image.open(tmp_path / "taken.png").convert("L"))[30:-10], 3, axis=1)
    assert all((third < 180).sum() > 500 for third in thirds)


@pytest.mark.parametrize(
    "name", ["letter_two_word_signature_cut_by_locate.pdf", "signature_widget_without_acroform.pdf"]
)
def test_a_signature_of_two_words_is_one_box(inputs, name):
    (located,) = sv.locate(inputs / name)
    assert located.box == pytest.approx((373, 1716, 627, 192), abs=12)


def test_two_signatures_under_one_stamp_both_enrol(verifier, inputs):
    template = verifier.enroll(sv.read(inputs / f"same_stamp_enrol_{number}.jpg") for number in (1, 2))
    control = sv.read(inputs / "references" / "scan_control_accepted.jpg")
    assert (len(template.references), verifier.verify(template, control).decision) == (2, "accept")


def test_an_unsigned_cheque_has_no_signature(inputs):
    assert sv.locate(inputs / "unsigned_cheque_with_rosette.png") == []


@pytest.mark.parametrize("name", ["H-S-103-G-01.tif", "H-S-116-G-19.tif", "H-S-138-G-10.tif"])
def test_a_small_neat_name_is_taken_whole_and_not_for_print(real_scan, name):
    scan = sv.read(real_scan(name))
    (located,) = sv.locate(scan)
    columns = np.flatnonzero((scan.pixels < 128).sum(axis=0) > 3)
    assert (located.box.x, located.box.width) == pytest.approx((columns[0], np.ptp(columns)), abs=15)
