"""Floors on real signatures. Training in full takes too long here, so the encoders are the synthetic bundle's."""

import numpy as np
import pytest

import sigverify as sv
from benchmarks import common
from sigverify.bundles.bundle import Bundle
from sigverify.calibration.margin import made_safe
from sigverify.calibration.refitting import Refit
from sigverify.datasets import open_catalog
from sigverify.datasets.protocols import Split, cross_session
from sigverify.evaluation.evaluating import evaluate
from sigverify.evaluation.reports.report import report_of
from sigverify.evaluation.reports.summary import eer_of, outcome_shares
from sigverify.evaluation.systems import baseline, system_of
from sigverify.jobs.progress import silently
from sigverify.jobs.workers import Workers
from sigverify.synthesis.effects import with_instant_lifts
from tests.needs import need

pytestmark = pytest.mark.slow


def trials_of(verifiers, corpus, references=5, random_impostors=0):
    def protocol(writer, others, count):
        return cross_session(writer, others[:random_impostors], count)

    return common.trials_of(verifiers, corpus.writers, protocol, references, random_impostors=random_impostors > 0)


def for_every_fold(verifier):
    return dict.fromkeys(range(3), verifier)


@pytest.fixture(scope="module")
def task2(corpora):
    return corpora["svc2004-task2"]


@pytest.fixture(scope="module")
def catalog(real_files):
    return open_catalog([real_files / "svc2004" / "Task2"])


@pytest.fixture(scope="module")
def start(real_files, tmp_path_factory):
    """The synthetic bundle, with a residual network that the shipped recipe trains in fewer steps.

    It sees neither Task 2 nor the fingers of fold 0.
    """
    need("torch")
    from sigverify.training.cross_fitting import Settings
    from sigverify.training.online.task import OnlineTask
    from sigverify.training.scheduling import together
    from sigverify.training.trainer import train

    folder, synthetic = tmp_path_factory.mktemp("residual"), Bundle.load("synthetic")
    others = open_catalog([real_files / "svc2004" / "Task1", real_files / "mobisig"])
    task = OnlineTask(others, Settings(folder, steps=375), synthetic)
    people = [person for person in others.people if person.fold != 0]
    list(together([train(task.networks(people)["residual.onnx"], folder / "residual.onnx")]))
    networks = {**synthetic.files, "residual.onnx": (folder / "residual.onnx").read_bytes()}
    names = ("blstm.onnx", "gru.onnx", "siamese.onnx", "residual.onnx")
    return task.design.unfitted(task.matchers(people, {name: networks[name] for name in names}))


@pytest.fixture(scope="module")
def verifiers(catalog, start):
    with pytest.MonkeyPatch.context() as patch:  # Only the numbers of references that are scored below.
        patch.setattr("sigverify.calibration.online.DRAWS_BY_REFERENCES", {1: 2, 5: 2})
        bundles = Refit(catalog, start, workers=Workers(1)).bundles_by_fold()
    return {fold: sv.Verifier(bundle) for fold, bundle in bundles.items()}


def test_the_recipe_beats_plain_dtw_and_keeps_the_policy_on_writers_it_has_not_seen(verifiers, catalog):
    systems = [
        system_of("refit", {fold: verifier.bundle for fold, verifier in verifiers.items()}),
        baseline("plain-dtw"),
    ]
    fewer_impostors = cross_session.model_copy(update={"random_forgeries": 20})
    report = report_of(*evaluate(catalog, systems, fewer_impostors))
    assert report.skilled.eer <= 5
    assert report.random.eer <= 0.5
    assert report.skilled.plain_dtw_eer == pytest.approx(10.6, abs=0.3)
    assert report.gain_over_plain_dtw.interval[0] > 0
    assert report.outcomes["genuine"]["accept"] >= 65
    assert report.visits_accepted["genuine"].value >= 80
    assert report.visits_accepted["skilled"].value <= 2
    assert report.outcomes["genuine"]["reject"] <= 4
    assert report.outcomes["skilled"]["accept"] <= 2


def test_the_recipe_keeps_a_floor_on_fingers_that_it_has_not_seen(verifiers, corpora):
    unseen = [writer for writer in corpora["mobisig"].writers if writer.fold == 0]
    assert eer_of(common.trials_of(verifiers, unseen), "skilled") <= 11  # The synthetic bundle's DTW gives 12.4.


def test_one_reference_admits_no_more_forgers(verifiers, task2):
    assert outcome_shares(trials_of(verifiers, task2, 1))["skilled"]["accept"] <= 2


def test_a_forger_gains_little_by_choosing_channels(verifiers, task2):
    subsets = [(), ("pressure",), ("azimuth", "altitude", "device")]
    accepted = []
    for writer in task2.writers:
        verifier = verifiers[writer.fold]
        template = verifier.enroll(writer.genuines[:5])
        for forgery in writer.forgeries:
            results = (verifier.verify(template, forgery.replace(**dict.fromkeys(subset))) for subset in subsets)
            accepted.append("accept" in {result.decision for result in results})
    assert np.mean(accepted) <= 0.02


def test_pads_that_do_not_time_their_lifts_admit_no_more_forgers(verifiers, task2):
    def protocol(writer, others, count):
        for split in cross_session(writer, [], count):
            yield Split(*([with_instant_lifts(sample) for sample in group] for group in split))

    assert outcome_shares(common.trials_of(verifiers, task2.writers, protocol))["skilled"]["accept"] <= 2


def test_no_fold_is_scored_by_a_bundle_that_saw_it(verifiers, task2):
    folds = {writer.id: writer.fold for writer in task2.writers}
    for fold, verifier in verifiers.items():
        (seen,) = (corpus.writers for corpus in verifier.bundle.manifest.all_data if corpus.name == task2.name)
        assert {folds[writer] for writer in seen} == {0, 1, 2} - {fold}


@pytest.mark.parametrize("name", ["svc2004-task1", "svc2004-task2", "nfi"])
def test_the_synthetic_bundle_keeps_real_forgers_out_as_its_card_says(corpora, name):
    verifier = sv.Verifier("synthetic")
    trials = trials_of(for_every_fold(verifier), corpora[name])
    stated = verifier.bundle.manifest.all_error_rates[f"{name}, cross-session, 5 references"]
    assert outcome_shares(trials)["skilled"]["accept"] <= 2
    assert eer_of(trials, "skilled") == pytest.approx(stated["skilled_eer"], abs=0.3)


def test_the_shipped_margin_is_what_the_recipe_gives(catalog):
    # Task 2 needs the most of any corpus.
    bundle = Bundle.load("synthetic")
    remade = made_safe(bundle.changed("online", safety_margin=0.0), "online", catalog, silently)
    shipped = bundle.manifest.models["online"].safety_margin
    assert remade.manifest.models["online"].safety_margin == pytest.approx(shipped, abs=0.011)


def test_the_default_networks_have_learnt_from_real_forgers(task2):
    before, after = (
        eer_of(trials_of(for_every_fold(sv.Verifier(name, matcher="blstm")), task2), "skilled")
        for name in ("synthetic", "default")
    )
    assert after < 0.7 * before


def test_finger_signatures_against_random_impostors(verifier, corpora):
    # The default bundle has seen these writers, so this catches a broken bundle and is no error rate.
    assert eer_of(trials_of(for_every_fold(verifier), corpora["mobisig"], random_impostors=10), "random") <= 2
