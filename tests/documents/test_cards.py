import json
import re

import pytest

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.scanning import scanned
from tests.offline.pages import as_pdf, card, letter
from tests.support import assert_error, command, fails


@pytest.fixture(scope="module")
def officer():
    return [scanned(SyntheticWriter(9).genuine(attempt), attempt) for attempt in range(2)]


@pytest.mark.parametrize(("specimens", "officers"), [(1, 1), (3, 1), (2, 2)])
def test_a_card_with_an_officers_signature_is_refused_with_its_boxes(verifier, on_paper, officer, specimens, officers):
    mixed = sv.Scan(card(*map(on_paper, range(specimens)), *officer[:officers]))
    with fails(sv.EnrollmentError, "several_signatures", "Sample 2 holds") as caught:
        verifier.enroll([on_paper(6), mixed])
    rows = [(box.y + box.height / 2 - 150) // 300 for box in caught.value.boxes]
    assert (caught.value.samples, rows) == ((1,), list(range(specimens + officers)))


def test_an_error_names_the_sample_and_not_the_place_among_its_signatures(verifier, on_paper, officer):
    with fails(sv.EnrollmentError, "inconsistent", "Sample 2 does") as caught:
        verifier.enroll([sv.Scan(card(*map(on_paper, range(3)))), officer[0]])
    assert caught.value.samples == (1,)
    with fails(sv.EnrollmentError, "replay", "Sample 1 holds copies"):
        verifier.enroll([sv.Scan(card(on_paper(0), on_paper(0)))])


def test_verify_takes_none_of_a_cards_signatures_silently(verifier, paper_template, on_paper, officer):
    with fails(sv.QualityError, "several_signatures") as caught:
        verifier.verify(paper_template, sv.Scan(card(on_paper(6), officer[0])))
    decisions = [verifier.verify(paper_template, located.crop).decision for located in caught.value.candidates]
    assert decisions == ["accept", "reject"]


def test_the_command_enrols_the_boxes_that_its_refusal_lists(tmp_path, verifier, on_paper, officer):
    (tmp_path / "card.pdf").write_bytes(as_pdf(letter(), card(on_paper(0), on_paper(1), officer[0])))
    assert_error(refused := command("enroll", "-o", "t", "card.pdf", cwd=tmp_path), "several_signatures")
    *customers, _ = re.findall(r"--box [\d,]+", refused.stderr)
    assert ("--page 2" in refused.stderr, (tmp_path / "t").exists()) == (True, False)
    words = "enroll", "-o", "t", "card.pdf", "--page", 2, *" ".join(customers).split(), "--json"
    assert json.loads(command(*words, cwd=tmp_path, check=True).stdout)["references"] == 2
    assert verifier.verify(sv.Template.from_bytes((tmp_path / "t").read_bytes()), on_paper(6)).decision == "accept"
    assert_error(command("enroll", "-o", "u", "card.pdf", "card.pdf", "--box", "0,0,9,9", cwd=tmp_path), "bad_options")
