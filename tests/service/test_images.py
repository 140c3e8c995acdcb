import pytest
from PIL import Image

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.scanning import scanned
from tests.offline.pages import as_pdf, card, letter, png_claiming, saved
from tests.service.bank import genuine, json_of, refusal, uploaded
from tests.support import FIXTURES


def test_an_image_gets_review_at_best_unless_the_policy_names_it(either_bank, on_paper):
    bank = either_bank
    bank.teller.post("subjects", {"id": "c1"})
    bank.teller.post("subjects/c1/enroll", {"samples": [uploaded(on_paper(attempt)) for attempt in range(5)]})
    json_of(bank.administrator.send("PUT", "policies/cheques", {"accept_conditions": ["image"]}))
    usual, allowed = bank.verify(uploaded(on_paper(6))), bank.verify(uploaded(on_paper(7)), policy="cheques")
    assert (usual["decision"], usual["reasons"][-1]["code"], allowed["decision"]) == (
        "review",
        "image_needs_review",
        "accept",
    )
    assert bank.verify(uploaded(on_paper(6)), policy="cheques")["reasons"][0]["code"] == "replay"
    assert bank.verify(genuine(8), policy="cheques")["decision"] == "review"
    assert sv.loads(bank.teller.get(f"attempts/{usual['id']}/signatures")["sample"]["url"]).pixels.min() < 100
    assert (
        sv.loads(bank.supervisor.get("subjects/c1/export")["attempt_samples"][usual["id"]]["png"]).pixels.tobytes()
        == on_paper(6).pixels.tobytes()
    )


def test_a_document_needs_its_page_and_a_link_takes_no_image(bank, on_paper):
    bank.enrol()
    document = uploaded(as_pdf(letter(), letter((on_paper(6), (150, 1500)))))
    for more, code in (({}, "several_samples"), ({"page": 1}, "no_signature"), ({"page": 3}, "no_page")):
        assert refusal(bank.teller.send("POST", "subjects/c1/verify", {"sample": document} | more)) == (422, code)
    assert bank.verify(document, page=2)["condition"] == "pen_against_scan"
    assert refusal(bank.tablet("verify")[1].send("POST", "capture/samples", {"sample": uploaded(on_paper(7))})) == (
        422,
        "not_pen_data",
    )


def test_a_card_is_enrolled_unless_another_signed_it_too(bank, on_paper):
    bank.teller.post("subjects", {"id": "c1"})
    specimens, officer = list(map(on_paper, range(2))), scanned(SyntheticWriter(9).genuine(0))
    refused = bank.teller.send("POST", "subjects/c1/enroll", {"samples": [uploaded(as_pdf(card(*specimens, officer)))]})
    assert (refusal(refused), len(refused.json()["error"]["boxes"])) == ((422, "several_signatures"), 3)
    assert bank.teller.post("subjects/c1/enroll", {"samples": [uploaded(as_pdf(card(*specimens)))]})["references"] == 2


def test_a_pinned_bundle_without_a_scan_matcher_says_so(open_bank, on_paper):
    bank = open_bank(bundle=FIXTURES / "format4" / "pen-only")
    bank.enrol()
    assert refusal(bank.teller.send("POST", "subjects/c1/verify", {"sample": uploaded(on_paper(6))})) == (
        409,
        "no_scan_matcher",
    )


def blank(width, height):
    """Only its header is whole, so whatever decodes it finds it cut off."""
    return uploaded(png_claiming(width, height))


def test_the_pixels_of_a_request_are_counted_before_any_is_decoded(bank):
    bank.enrol()
    small_page = saved(Image.new("1", (7000, 6000), 1), "PDF", resolution=1200)
    cases = [
        ("verify", {"sample": blank(6000, 6000)}, "cut_off"),
        ("verify", {"sample": blank(7000, 6000)}, "too_large"),
        ("verify", {"sample": uploaded(small_page)}, "too_large"),
        ("trials", {"sample": blank(7000, 6000), "label": "genuine"}, "too_large"),
        ("enroll", {"samples": [blank(6000, 6000)] * 3}, "cut_off"),
        ("enroll", {"samples": [blank(6000, 6000)] * 4}, "too_large"),
    ]
    refusals = [refusal(bank.teller.send("POST", f"subjects/c1/{route}", body)) for route, body, _ in cases]
    assert refusals == [(422, code) for *_, code in cases]
    tablet = bank.tablet("verify")[1]
    assert refusal(tablet.send("POST", "capture/samples", {"sample": blank(6000, 6000)})) == (422, "not_pen_data")


def test_a_huge_signature_is_kept_smaller_and_scores_as_in_the_library(bank, verifier, paper_template, on_paper):
    bank.teller.post("subjects", {"id": "c1"})
    bank.teller.post("subjects/c1/enroll", {"samples": [uploaded(on_paper(attempt)) for attempt in range(5)]})
    ink = Image.fromarray(on_paper(6).pixels)
    huge = saved(ink.resize((6000, 6000 * ink.height // ink.width)), "JPEG")
    attempt = bank.verify(uploaded(huge))
    kept = sv.loads(bank.supervisor.get("subjects/c1/export")["attempt_samples"][attempt["id"]]["png"])
    assert kept.pixels.size <= 9_000_000 < sv.read(huge).pixels.size
    assert attempt["score"] == pytest.approx(verifier.verify(paper_template, sv.read(huge)).score, abs=0.15)
