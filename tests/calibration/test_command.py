import itertools
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigverify as sv
from sigverify.bundles.bundle import Bundle
from sigverify.calibration.adjusting import calibrate, fit_adjustments
from sigverify.calibration.calibrator import Method
from sigverify.core.errors import EvaluationError
from sigverify.datasets import open_catalog
from sigverify.datasets.protocols import cross_session
from sigverify.evaluation.evaluating import evaluate
from sigverify.evaluation.reports.report import report_of
from sigverify.evaluation.systems import system_of
from sigverify.pipeline.scoring import Case, Scoring
from sigverify.synthesis import SyntheticHand
from sigverify.synthesis.effects import as_web_capture
from tests.calibration.trial_rows import table, trial_rows
from tests.support import assert_error, codes, command, fails, write_person, write_signatures

SHIPPED = {name: Bundle.load(name) for name in ("default", "synthetic")}
PEN = Case("pen", ("time",), 5, fallback="pen")
POLICIES = [
    sv.Policy(false_accept_rate=a, false_reject_rate=r)
    for a, r in itertools.product((0.005, 0.01, 0.03, 0.2), (0.01, 0.02, 0.2))
]


def observed(label, mean, writers, count, *, later=True, setting="pen"):
    rng = np.random.default_rng(0)
    return trial_rows(label, lambda: rng.normal(mean, 0.7, count), range(writers), later_sitting=later, setting=setting)


def scorers(bundle, trials, case, policy):
    """Before and after calibrating."""
    model = bundle.manifest.models["online"]
    layer = fit_adjustments(table(trials), Method(confidence=0.9, adjusts=True))
    adjusted = model.changed(tables={"fused": model.tables["fused"].model_copy(update={"adjustments": [layer]})})
    return [Scoring(version, "fused").scorer(case, policy) for version in (model, adjusted)]


def moves(bundle, trials, policy=POLICIES[4], case=PEN):
    """How far accept and reject moved, on the scale of the scores before."""
    before, after = scorers(bundle, trials, case, policy)
    pairs = (after.accept, before.accept), (after.reject, before.reject)
    return [(new - after.shift) / after.gain - old for new, old in pairs]


@settings(max_examples=25)
@given(
    bundle=st.sampled_from(list(SHIPPED)),
    means=st.tuples(*[st.floats(-6, 6)] * 3),
    forged=st.sampled_from([(0, 0), (5, 20), (9, 100), (14, 4)]),
    genuine=st.sampled_from([(30, 15, False), (9, 50, True), (3, 4, True)]),
)
def test_without_the_data_for_it_accept_never_loosens_and_reject_never_tightens(bundle, means, forged, genuine):
    trials = [
        *observed("genuine", means[0], *genuine[:2], later=genuine[2]),
        *observed("skilled", means[1], *forged),
        *observed("random", means[2], 30, 20),
    ]
    for policy in POLICIES[::2]:
        accept, reject = moves(SHIPPED[bundle], trials, policy)
        assert (accept > -1e-9, reject < 1e-9) == (True, True)


def test_enough_data_moves_both_and_a_little_moves_them_only_to_safety():
    bundle, easy = SHIPPED["default"], [*observed("genuine", 0.8, 15, 10), *observed("skilled", -2.2, 15, 20)]
    accept, reject = moves(bundle, easy)
    assert (accept < -0.5, reject > 0.2) == (True, True)
    assert moves(bundle, easy, POLICIES[1])[0] == pytest.approx(0)  # 300 forgeries cannot vouch for 0.5%.
    for unproven in (
        moves(bundle, easy, case=PEN._replace(amount=10)),
        moves(bundle, [rows.assign(as_recorded=False) for rows in easy]),
    ):
        assert unproven == pytest.approx([0, 0])
    accept, reject = moves(bundle, [*observed("genuine", -2, 2, 5), *observed("skilled", 2, 2, 5)])
    assert (accept > 0.5, reject < -0.5) == (True, True)


def test_pen_against_finger_can_accept_only_once_such_forgeries_were_seen():
    bundle = SHIPPED["default"]

    def accept(setting, forged_writers):
        seen = [
            *observed("genuine", 1, 15, 10, setting="pen>finger"),
            *observed("skilled", -3, forged_writers, 20, setting="pen>finger"),
        ]
        return scorers(bundle, seen, PEN._replace(setting=setting), sv.Policy())[1].accept

    assert (accept("pen>finger", 15) is None, accept("pen>finger", 14), accept("finger>pen", 15)) == (False, None, None)


def test_a_finger_at_60_hz_against_a_pen_warns_and_can_be_calibrated(verifier, template, writer, signed, tmp_path):
    assert "svc2004-task2" in [corpus.name for corpus in verifier.bundle.manifest.all_data]
    assert "mobisig, cross-session, 5 references" in verifier.bundle.manifest.all_error_rates
    by_finger = as_web_capture(writer.genuine(5)).replace(device="finger")
    result = verifier.verify(template, by_finger)
    assert (result.decision, {"device_mismatch", "not_calibrated"} <= set(codes(result))) == ("review", True)
    for number in range(3):
        later = [as_web_capture(signed(number, attempt)).replace(device="finger") for attempt in (3, 4)]
        write_person(tmp_path / str(number), [[signed(number, attempt) for attempt in range(3)], later])
    fitted = calibrate(open_catalog([tmp_path]), verifier.bundle, "ours", references=2)
    findings = {finding.setting: finding for finding in fitted.findings}
    assert set(findings) == {"pen", "finger", "pen>finger", "finger>pen"}
    assert (findings["pen>finger"].later_genuines, findings["pen"].later_genuines) == (6, 0)
    assert "needs 300 skilled forgeries, of 10 writers or more. There are 0" in findings["pen>finger"].needs[0]
    assert sv.Verifier(fitted.bundle).verify(template, by_finger).decision == "review"
    with fails(EvaluationError, "seen_writers", "3 of these"):
        calibrate(open_catalog([tmp_path]), fitted.bundle, "again")


@pytest.mark.slow
def test_calibrating_on_half_of_an_unseen_corpus_improves_cllr_on_the_other_half(svc, tmp_path):
    for writer, attempt in itertools.product(range(1, 41), range(1, 41)):
        (half := tmp_path / ("odd" if writer % 2 else "even")).mkdir(exist_ok=True)
        shutil.copy(svc(writer, attempt), half)
    said = json.loads(
        command("calibrate", tmp_path / "odd", "--bundle", "synthetic", "-o", tmp_path / "ours", "--json").stdout
    )
    (finding,) = said["findings"]
    assert (finding["forgeries"], finding["later_genuines"], finding["accept_refitted"], finding["needs"]) == (
        400,
        200,
        True,
        [],
    )
    assert said["report"]["seen_writers"] == {}
    assert said["report"]["comparisons"]["before"]["corpora"]["svc2004-task2"]["cllr_gain"]["value"] > 0

    ours = Bundle.load(tmp_path / "ours")
    systems = [system_of("after", ours), system_of("before", SHIPPED["synthetic"])]
    report = report_of(
        *evaluate(open_catalog([tmp_path / "even"]), systems, cross_session.model_copy(update={"random_forgeries": 0}))
    )
    before = report.comparisons["before"].corpora["svc2004-task2"]
    assert before.cllr_gain.interval[0] > 0
    assert report.outcomes["genuine"]["accept"] > before.outcomes["genuine"]["accept"] + 10
    assert report.outcomes["skilled"]["accept"] <= 2
    # Real forgeries now stand behind the pen's threshold, but not behind the one for an unnamed device.
    verifier, probe = sv.Verifier(ours), sv.read(svc(2, 11)).replace(azimuth=None, altitude=None)
    template = verifier.enroll(sv.read(svc(2, attempt)) for attempt in range(1, 6))
    simulated = [
        "calibration_simulated" in codes(verifier.verify(template, probe.replace(device=device)))
        for device in ("pen", None)
    ]
    assert simulated == [False, True]


@pytest.mark.slow
def test_handwriting_is_calibrated_on_a_users_own_writers(hand_verifier, hand_template, hand, tmp_path):
    for seed in range(20, 35):
        (folder := tmp_path / "exams" / f"pupil{seed}").mkdir(parents=True)
        write_signatures(folder, dict(enumerate(SyntheticHand(seed).words(16), 1)))
    arguments = "calibrate", "exams", "--handwriting", "--references", 8, "-j", 1, "-o"
    said = json.loads(command(*arguments, "ours", "--json", cwd=tmp_path, check=True).stdout)
    finding = said["findings"][0]
    assert (finding["setting"], finding["scores_refitted"], finding["accept_refitted"]) == ("pen", True, True)
    assert not finding["reject_refitted"]  # Nobody wrote on a second day.
    assert said["report"]["outcomes"]["random"]["accept"] <= 2
    ours, genuine, other = sv.Verifier(tmp_path / "ours"), hand.words(5, 20), SyntheticHand(2).words(5)
    assert [ours.verify(hand_template, probe).decision for probe in (genuine, other)] == ["accept", "reject"]
    # These pupils wrote enough single words to refit the scores, but too few runs of five.
    for probe, is_rescaled in ((genuine[0], True), (genuine, False)):
        before, after = (verifier.verify(hand_template, probe) for verifier in (hand_verifier, ours))
        assert (after.score != before.score, after.thresholds != before.thresholds) == (is_rescaled, True)
    assert_error(command(*arguments, "again", "--bundle", "ours", cwd=tmp_path), "seen_writers")
    assert_error(command(*arguments, "again", "--bundle", "default", cwd=tmp_path), "bad_options")
