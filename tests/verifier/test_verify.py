import json
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import duration_of, resampled, retimed, transformed
from tests.support import ROOT, bare, codes, fails


def test_a_verifier_shows_only_what_the_docs_do(verifier, hand_verifier):
    table_of_calls = (ROOT / "docs" / "api.md").read_text().partition("`.enroll(")[2].partition("\n\n")[0]
    documented = {"enroll", *re.findall(r"^\| `\.(\w+)\(", table_of_calls, re.MULTILINE)}
    for instance in (verifier, hand_verifier):
        public = {name for name in dir(instance) if not name.startswith("_")}
        assert public == documented | {"bundle", "matcher", "slant", "id", "kind"}


def test_genuine_forgery_and_impostor(verifier, template, writer):
    genuine, forged, impostor = (
        verifier.verify(template, probe)
        for probe in (writer.genuine(5), writer.forgery(0), SyntheticWriter(1).genuine(0))
    )
    assert [genuine.decision, forged.decision, impostor.decision] == ["accept", "reject", "reject"]
    assert genuine.score > 1 > -1 > forged.score > impostor.score
    assert codes(genuine) == ["match"]
    assert codes(forged)[:2] == ["mismatch", "slower_than_usual"]


def test_the_json_record(verifier, template, writer):
    result = verifier.verify(template, writer.genuine(5))
    assert json.loads(result.to_json()) == {
        "decision": "accept",
        "score": result.score,
        "reasons": [{"code": "match", "message": "It matches what was enrolled."}],
        "condition": "pen",
        "channels": ["time", "pressure"],
        "references": 5,
        "thresholds": {"accept": result.thresholds.accept, "reject": result.thresholds.reject},
        "bundle_id": verifier.bundle.id,
        "template_revision": 1,
        "next_step": "done",
    }


def test_a_score_on_a_threshold_counts_for_the_signer_and_nan_never_accepts():
    decide = sv.Thresholds(accept=1.0, reject=-1.0).decide
    assert [decide(score) for score in (1.0, 0.99, -1.0, -1.01, math.nan)] == [
        "accept",
        "review",
        "review",
        "reject",
        "review",
    ]


def test_it_has_no_side_effects_and_is_the_same_on_threads(verifier, template, writer):
    blob, probes = template.to_bytes(), [writer.genuine(5), bare(writer.genuine(6)), writer.forgery(1)] * 8
    expected = [verifier.verify(template, probe) for probe in probes]
    fresh, copy = sv.Template.from_bytes(blob), pickle.loads(pickle.dumps(verifier))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda probe: copy.verify(fresh, probe), probes)) == expected
    assert template.to_bytes() == fresh.to_bytes() == blob


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        (lambda sample: transformed(sample, scale=0.5, shift=(400, 200)), 0.01),
        (lambda sample: transformed(sample, scale=3, shift=(400, 200)), 0.01),
        (lambda sample: transformed(sample, scale=1e-6, shift=(-1, 1)), 0.01),
        (lambda sample: sample.replace(pressure=sample.pressure * 8191), 0.01),
        (lambda sample: transformed(sample, degrees=-12), 0.2),
        (lambda sample: resampled(sample, 500), 0.2),
        (lambda sample: resampled(sample, 60), 0.3),
        (lambda sample: resampled(sample, 30), 0.6),
    ],
)
def test_the_same_signature_scores_nearly_the_same(verifier, template, writer, change, tolerance):
    for sample in (writer.genuine(5), writer.forgery(0)):
        before, after = verifier.verify(template, sample), verifier.verify(template, change(sample))
        assert after.decision == before.decision
        assert after.score == pytest.approx(before.score, abs=tolerance)


@pytest.mark.parametrize("values", [(0.5, 0.5), (0, 0), (1, 1), (0.5, 0)])
def test_placeholder_pressure_is_left_out(verifier, template, writer, values):
    sample = bare(writer.genuine(5))
    result = verifier.verify(template, sample.replace(pressure=[values[0]] * (len(sample) - 1) + [values[1]]))
    assert result == verifier.verify(template, sample)
    assert (result.decision, result.channels, codes(result)) == ("accept", ("time",), ["match", "pressure_missing"])


@pytest.mark.parametrize("pace", [0.1, 0.3, 0.5, 0.7, 1])
def test_hurrying_a_forgery_does_not_get_it_accepted(verifier, template, writer, pace):
    seconds = pace * duration_of(writer.genuine(0))
    assert "accept" not in {
        verifier.verify(template, retimed(bare(writer.forgery(i)), seconds)).decision for i in range(10)
    }


def test_nan_never_reaches_a_decision(verifier, template, writer, monkeypatch):
    sample = writer.genuine(5)
    for x in (np.full(len(sample), np.nan), np.where(np.arange(len(sample)) == 40, np.nan, sample.x)):
        with fails(sv.FormatError, "not_finite"):
            verifier.verify(template, sample.replace(x=x))
    monkeypatch.setattr(
        "sigverify.online.matchers.multi_dtw.MultiDtw.compare",
        lambda self, *_: sv.Comparison(np.full(len(self.distance_names), np.nan), 0),
    )
    with fails(sv.ModelError, "not_finite"):
        verifier.verify(template, sample)


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    points=st.integers(0, 400),
    rate=st.floats(3, 3000),
    kinds=st.lists(st.integers(0, 4), min_size=5, max_size=5),
)
def test_any_noise_is_refused_or_scored_and_never_accepted(verifier, template, seed, points, rate, kinds):
    rng = np.random.default_rng(seed)
    noises = [
        lambda: rng.normal(size=points),
        lambda: rng.normal(size=points).cumsum(),
        lambda: rng.integers(0, 2, points) * 1e12,
        lambda: rng.standard_cauchy(points) ** 3 % 1e14,
        lambda: np.arange(points) * 1e-300,
    ]
    x, y, pressure, jitter, lifts = (noises[kind]() for kind in kinds)
    sample = sv.Trajectory(
        x, y, (np.arange(points) + jitter) / rate, pressure, stroke=(lifts > 0) * (seed % 3 - 1), device="pen"
    )
    try:
        result = verifier.verify(template, sample)
    except sv.QualityError:
        return
    assert math.isfinite(result.score)
    assert result.decision != "accept"


def test_wrong_kinds_of_argument_get_a_hint(verifier, template, writer):
    with fails(sv.TemplateError, "not_a_template", "from_bytes"):
        verifier.verify(template.to_bytes(), writer.genuine(5))
    with fails(sv.FormatError, "not_a_sample", "read or loads"):
        verifier.verify(template, "U1S6.TXT")
    with fails(sv.PolicyError, "bad_policy"):
        verifier.verify(template, writer.genuine(5), policy={"false_accept_rate": 0.5})
