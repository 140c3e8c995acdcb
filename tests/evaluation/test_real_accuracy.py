"""Floors on real signatures, with fusion and calibration fitted afresh on the other folds' writers."""

from dataclasses import replace

import numpy as np
import pytest

import sigverify as sv
from sigverify.evaluation.protocols import cross_session
from sigverify.evaluation.refitting import verifiers_by_fold
from sigverify.evaluation.report import evaluate
from sigverify.evaluation.runs import run
from sigverify.evaluation.summary import gain_over_baseline, outcome_shares
from sigverify.online.preprocessing import prepare
from sigverify.online.replay import find_original, sketch_of
from sigverify.synthesis import effects
from tests.support import codes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def done(corpora):
    return evaluate(list(corpora.values()), None)


@pytest.fixture(scope="module")
def verifiers(done, corpora):
    return dict(verifiers_by_fold(done.batches, list(corpora.values())))


@pytest.mark.parametrize(
    ("corpus", "skilled", "plain"), [("svc2004-task1", 9.0, 10.8), ("svc2004-task2", 8.5, 10.6), ("nfi", 2.3, 2.3)]
)
def test_equal_error_rates(done, corpus, skilled, plain):
    summary = done.report.corpora[corpus]
    assert summary.skilled.eer <= skilled
    assert summary.random.eer <= 0.5
    assert summary.skilled.plain_dtw_eer == pytest.approx(plain, abs=0.3)


def test_finger_signatures_against_strangers(done):
    assert done.report.corpora["mobisig"].random.eer <= 2.0


def test_the_gain_over_plain_dtw_survives_resampling(done):
    three = [trial for trial in done.trials if trial.corpus in ("svc2004-task1", "svc2004-task2", "nfi")]
    assert gain_over_baseline(three).interval[0] > 0


def test_the_default_policy(done):
    outcomes = done.report.corpora["svc2004-task2"].outcomes
    assert outcomes["genuine"]["accept"] >= 60
    assert outcomes["genuine"]["reject"] <= 4
    assert outcomes["skilled"]["accept"] <= 2
    assert done.report.refused_enrolments < 3


@pytest.mark.parametrize("references", [1, 3])
def test_few_references_admit_no_more_forgers(verifiers, corpora, references):
    runs = run(verifiers, corpora["svc2004-task2"].writers, cross_session, references, with_baseline=False)
    assert outcome_shares([trial for own in runs for trial in own])["skilled"]["accept"] <= 2


def test_a_forger_gains_little_by_choosing_channels(verifiers, corpora):
    subsets = [(), ("pressure",), ("azimuth", "altitude"), ("azimuth", "altitude", "device"), ("t",)]
    accepted = []
    for writer in corpora["svc2004-task2"].writers:
        verifier = verifiers[writer.fold]
        template = verifier.enroll(writer.genuines[:5])
        for forgery in writer.forgeries:
            accepted.append(
                "accept"
                in {verifier.verify(template, forgery.replace(**dict.fromkeys(each))).decision for each in subsets}
            )
    assert np.mean(accepted) <= 0.02


def test_no_fold_is_scored_by_a_bundle_that_saw_it(verifiers, corpora):
    folds = {writer.key: writer.fold for corpus in corpora.values() for writer in corpus.writers}
    for fold, verifier in verifiers.items():
        seen = {
            folds[f"{each.name}/{writer}"] for each in verifier.bundle.manifest.training_data for writer in each.writers
        }
        assert seen == {0, 1, 2} - {fold}


def test_the_shipped_bundle_is_what_the_recipe_gives(done, corpora, verifier, svc):
    rebuilt = sv.Verifier(done.bundle_fitted_on(list(corpora.values()), "default"))
    assert rebuilt.bundle.manifest.training_data == verifier.bundle.manifest.training_data
    template = verifier.enroll(sv.read(svc(1, attempt)) for attempt in range(1, 6))
    for attempt in (11, 21):
        ours, theirs = (each.verify(template, sv.read(svc(1, attempt))) for each in (verifier, rebuilt))
        assert (ours.score, ours.thresholds.accept) == pytest.approx((theirs.score, theirs.thresholds.accept), abs=0.05)


def test_no_real_genuine_is_a_replay(corpora):
    for writer in (writer for corpus in corpora.values() for writer in corpus.writers):
        motions = [prepare(sample) for sample in writer.genuines]
        sketches = [sketch_of(motion) for motion in motions]
        found = [find_original(motion, b"".join(sketches[:i] + sketches[i + 1 :])) for i, motion in enumerate(motions)]
        assert set(found) == {None}, writer.key


@pytest.mark.parametrize(
    ("copy", "share"),
    [
        (lambda sample: effects.transformed(sample, scale=0.6, degrees=-15, shift=(5, 9)), 1),
        (lambda sample: effects.jittered(sample, 0.003, np.random.default_rng(0)), 1),
        (lambda sample: effects.jittered(sample, 0.02, np.random.default_rng(0)), 1),
        (lambda sample: effects.retimed(sample, 1.2 * effects.duration_of(sample)), 0.98),
        (lambda sample: effects.resampled(sample, 70), 0.98),
        (effects.as_web_capture, 0.98),
    ],
)
def test_copies_of_real_references_are_replays(corpora, verifier, copy, share):
    caught = []
    for writer in (writer for name in ("svc2004-task1", "svc2004-task2", "nfi") for writer in corpora[name].writers):
        motions = [prepare(sample) for sample in writer.genuines]
        template = replace(verifier.enroll_unguarded(motions[:5]), remembered=tuple(map(sketch_of, motions[5:])))
        caught += [codes(verifier.verify(template, copy(sample))) == ["replay"] for sample in writer.genuines[:3]]
    assert np.mean(caught) >= share
