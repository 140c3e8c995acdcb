"""Each matcher alone, and the synthetic bundle."""

import pickle
from dataclasses import replace

import pytest

import sigverify as sv
from sigverify.core.network import Network
from sigverify.synthesis import SyntheticWriter
from tests.support import FIXTURES, codes, fails

ALONE = ("dtw", "blstm", "gru", "siamese", "residual")


@pytest.mark.parametrize("name", ALONE)
def test_one_matcher_decides_alone_on_anothers_template(name, verifier, template, writer):
    alone = pickle.loads(pickle.dumps(sv.Verifier(matcher=name)))
    probes = writer.genuine(5), writer.forgery(0), SyntheticWriter(1).genuine(0)
    genuine, forged, impostor = (alone.verify(template, probe) for probe in probes)
    assert genuine.score > 0 > forged.score
    assert (forged.decision != "accept", impostor.decision) == (True, "reject")
    assert genuine.bundle_id == f"{verifier.bundle.id}/{name}"
    assert genuine.score != verifier.verify(template, probes[0]).score


def test_a_bundle_without_networks_says_what_it_offers():
    with fails(sv.ModelError, "unknown_matcher", "Choose from: fused, dtw."):
        sv.Verifier(FIXTURES / "format4" / "pen-only", matcher="blstm")


def test_a_stored_template_spares_encoding_its_references(verifier, template, writer, monkeypatch):
    calls, encode = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *given: calls.append(1) or encode(*given))
    cached = verifier.verify(sv.Template.from_bytes(template.to_bytes()), writer.genuine(5))
    assert len(calls) == 4
    assert verifier.verify(replace(template, caches={}), writer.genuine(5)) == cached
    assert len(calls) == 4 + 3 * 6 + 1


def test_one_bundle_never_takes_anothers_cache(template, writer):
    synthetic, probe = sv.Verifier("synthetic"), writer.genuine(5)
    assert synthetic.verify(template, probe) == synthetic.verify(synthetic.enroll(writer.genuines(5)), probe)


def test_the_synthetic_bundle_has_seen_no_real_signature():
    models = sv.Verifier("synthetic").bundle.manifest.models
    pen, scans = models["online"], models["offline"]
    assert [corpus.name for corpus in (*pen.data, *pen.training.data)] == ["synthetic"] * 2
    assert all(corpus.name.startswith("synthetic") for corpus in (*scans.data, *scans.training.data))
    assert (pen.training.started_from, scans.training.started_from) == (None, "timm/resnet18.a1_in1k")


@pytest.mark.parametrize("device", ["pen", "finger"])
def test_its_accepts_say_once_that_the_calibration_is_simulated(writer, device):
    synthetic = sv.Verifier("synthetic")
    *references, probe = (sample.replace(device=device) for sample in writer.genuines(6))
    result = synthetic.verify(synthetic.enroll(references), probe)
    assert (result.decision, codes(result)) == ("accept", ["match", "calibration_simulated"])


def test_the_safety_margin_widens_review_on_both_sides(template, writer):
    bundle = sv.Verifier("synthetic").bundle
    verifiers = (sv.Verifier(bundle.changed("online", safety_margin=margin)) for margin in (0, 1))
    narrow, wide = (verifier.verify(template, writer.genuine(5)) for verifier in verifiers)
    assert (wide.score, wide.thresholds.accept - 1, wide.thresholds.reject + 1) == pytest.approx(
        (narrow.score, narrow.thresholds.accept, narrow.thresholds.reject)
    )
