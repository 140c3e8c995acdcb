"""What a release stored must open in every later one. The fixtures are synthetic, and are never rewritten."""

import pytest

import sigverify as sv
from tests.support import FIXTURES, codes

V1, V2, V3, V4 = (FIXTURES / f"format{version}" for version in (1, 2, 3, 4))


@pytest.mark.parametrize(
    ("name", "opening"),
    [("plain.template", {}), ("sealed.template", {"key": bytes(range(32)), "context": "customer-17"})],
)
@pytest.mark.parametrize("bundle", ["default", V1 / "bundle"])
def test_format_1(name, opening, bundle):
    *enrolled, admitted, attested, remembered, fresh, forgery = sv.read_all(V1 / "signatures.json")
    template = sv.Template.from_bytes((V1 / name).read_bytes(), **opening)
    assert [each.sample for each in template.references] == [*enrolled, admitted, attested]
    assert [(each.id, each.origin, each.attested_by) for each in template.references[2:]] == [
        ("r1.3", "enrolled", None),
        ("r2", "admitted", None),
        ("r3", "attested", "teller 7"),
    ]
    assert (template.revision, len(template.remembered)) == (4, 3)
    assert [warning.code for warning in template.references[0].rating.warnings] == ["few_references"]

    verifier = sv.Verifier(bundle)
    assert verifier.verify(template, fresh).decision == "accept"
    assert verifier.verify(template, forgery).decision == "reject"
    assert codes(verifier.verify(template, remembered)) == codes(verifier.verify(template, enrolled[0])) == ["replay"]


@pytest.mark.parametrize(
    ("matcher", "scores"),
    [
        ("fused", (2.236, -1.736)),
        ("dtw", (1.77, -1.325)),
        ("blstm", (2.513, -2.309)),
        ("gru", (2.343, -1.781)),
        ("siamese", (0.962, -0.813)),
    ],
)
def test_a_format_2_bundle_scores_as_when_it_was_stored(matcher, scores):
    verifier, probes = sv.Verifier(V2 / "bundle", matcher=matcher), sv.read_all(V1 / "signatures.json")[-2:]
    cached = sv.Template.from_bytes((V2 / "cached.template").read_bytes())
    for template in (cached, sv.Template.from_bytes((V1 / "plain.template").read_bytes())):
        assert [verifier.verify(template, each).score for each in probes] == pytest.approx(scores, abs=0.02)


def test_a_format_3_bundle_keeps_what_calibrate_added():
    verifier, template = sv.Verifier(V3 / "bundle"), sv.Template.from_bytes((V1 / "plain.template").read_bytes())
    results = [verifier.verify(template, each) for each in sv.read_all(V1 / "signatures.json")[-2:]]
    assert [each.score for each in results] == pytest.approx([1.62, -1.134], abs=0.02)
    assert (results[0].thresholds.accept, results[0].thresholds.reject) == pytest.approx((1.4092, -0.9966), abs=1e-4)


def test_a_format_4_bundle_and_a_template_with_scans():
    template = sv.Template.from_bytes((V4 / "mixed.template").read_bytes(), key=bytes(range(32)), context="customer-17")
    remembered, fresh = (sv.read(V4 / f"{name}.png") for name in ("remembered", "fresh"))
    assert [type(each.sample) for each in template.references] == [sv.Scan, sv.Scan, sv.Trajectory]
    assert sv.Verifier(V4 / "bundle").verify(template, fresh).score == pytest.approx(0.783, abs=0.03)
    verifier = sv.Verifier()
    assert verifier.verify(template, fresh).score > 0
    for copy in (remembered, template.references[0].sample):
        assert codes(verifier.verify(template, copy)) == ["replay"]


def test_a_handwriting_bundle_and_template():
    folder = FIXTURES / "handwriting1"
    template = sv.Template.from_bytes((folder / "mixed.template").read_bytes())
    (remembered, *words), page = sv.read_all(folder / "words.json"), sv.read(folder / "page.png")
    assert (template.kind, [type(each.sample) for each in template.references]) == (
        "handwriting",
        [sv.Trajectory] * 8 + [sv.Scan],
    )
    stored, verifier = sv.Verifier(folder / "bundle"), sv.Verifier("handwriting")
    assert [stored.verify(template, each).score for each in (words, page)] == pytest.approx([2.377, 4.233], abs=0.15)
    assert min(verifier.verify(template, each).score for each in (words, page)) > 0
    for copy in (remembered, template.references[0].sample, template.references[-1].sample):
        assert codes(verifier.verify(template, copy)) == ["replay"]


@pytest.mark.parametrize("bundle", ["default", V1 / "bundle"])
def test_a_sealed_gallery(bundle):
    with sv.Gallery.open(
        FIXTURES / "gallery1" / "sealed.gallery", sv.Verifier(bundle), key=bytes(range(32))
    ) as gallery:
        assert gallery["customer-17"] == sv.Template.from_bytes((V1 / "plain.template").read_bytes())
        found = gallery.identify(sv.read_all(V1 / "signatures.json")[-2])
    assert [(each.id, each.decision) for each in found] == [("customer-17", "accept"), ("customer-18", "reject")]
