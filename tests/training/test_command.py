"""`sigverify train` on a small synthetic corpus, laid out as a user's own."""

import json
import re
import shutil
import subprocess
import sys
import time

import pytest

import sigverify as sv
from sigverify.bundles.bundle import SHIPPED, Bundle
from sigverify.datasets import load_corpora
from sigverify.datasets.provenance import writers_seen_in
from sigverify.synthesis.population import invent_person
from tests.support import FIXTURES, assert_error, bare, command, write_person

pytestmark = pytest.mark.slow


def brief(sample):
    """Played faster, since matching takes time with the square of the length."""
    return bare(sample, t=0.6 * sample.t)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "branch"
    for number in range(30):
        sittings, forgeries = invent_person(5 * number + 504)
        write_person(
            folder / f"customer{number}", [map(brief, sitting[:8]) for sitting in sittings], map(brief, forgeries)
        )
    return folder


@pytest.fixture(scope="module")
def trained(corpus):
    """Killed during training, and run again."""
    output, kept = corpus.parent / "ours", corpus.parent / "ours.checkpoints"
    arguments = ["train", corpus, "--folds", "-o", output, "--steps", 6, "--terms", "By consent.", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "sigverify", *map(str, arguments)], stderr=subprocess.DEVNULL
    ) as first:
        while first.poll() is None and len(list(kept.glob("*.onnx"))) < 2:
            time.sleep(0.02)
        first.kill()
    assert (first.returncode, output.exists()) == (-9, False)
    return output, kept, command(*arguments, check=True)


def test_it_goes_on_after_a_kill(trained):
    progress = trained[2].stderr
    assert progress.index("Training") < progress.index("Comparing")  # The first check by DTW was kept too.
    assert 0 < int(re.search(r"Training (\d+) networks", progress)[1]) <= 28 - 2


def test_the_bundle_decides_and_its_card_holds_the_measured_rates(trained, template, writer):
    output, _, done = trained
    verifier, report, card = sv.Verifier(output), json.loads(done.stdout), (output / "CARD.md").read_text()
    probes = writer.genuine(5), invent_person(0).sittings[0][0]
    assert [verifier.verify(template, probe).decision for probe in probes] == ["accept", "reject"]
    assert verifier.bundle.files["gru.onnx"] != Bundle.load("synthetic").files["gru.onnx"]
    assert (report["refitted"], report["writers"], report["skilled"]["eer"] < 15) == (True, 30, True)
    assert f"| branch, cross-session, 5 references | {report['skilled']['eer']:.2f} |" in card
    assert "By consent." in card
    assert not any(b"customer" in path.read_bytes() for path in output.iterdir())


def test_nothing_in_a_folds_bundle_has_seen_that_fold(trained, corpus):
    (branch,) = load_corpora([corpus])
    for fold, others in enumerate(["12", "02", "01"]):
        model = Bundle.load(trained[1] / f"bundle-{others}").manifest.models["online"]
        seen = {writer for data in (*model.data, *model.training.data) for writer in data.writers}
        assert {writer.fold for writer in branch.writers if writer.alias in seen} == {0, 1, 2} - {fold}
    assert writers_seen_in(Bundle.load(trained[0]).manifest.models["online"].training.data, [branch]) == {"branch": 30}


def test_further_figures_need_no_more_training(trained, corpus):
    same = ["--folds", "--checkpoints", trained[1], "--steps", 6, "--terms", "By consent."]
    again = command("train", corpus, *same, "--matcher", "siamese", "--references", 1)
    assert ("/siamese" in again.stdout, "Training" in again.stderr) == (True, False)
    assert_error(command("train", corpus, *same, "--seed", 1), "other_run", "seed")


def test_networks_that_know_the_writers_are_refused_under_any_name(trained, corpus, tmp_path):
    renamed = shutil.copytree(corpus, tmp_path / "renamed")
    assert_error(command("train", renamed, "--folds", "--from", trained[0], cwd=tmp_path), "seen_writers", "30 of")


def test_an_existing_bundle_and_other_peoples_folders_are_left_alone(trained, corpus, tmp_path):
    before = Bundle.load(trained[0]).id
    assert_error(command("train", corpus, "-o", trained[0]), "exists")
    assert_error(command("train", corpus, "--folds", "--checkpoints", trained[0]), "other_run", "other files")
    assert Bundle.load(trained[0]).id == before


def test_too_small_a_corpus(corpus, tmp_path):
    for count, words in ((3, "3 writers"), (6, "300 skilled forgeries")):
        for number in range(count):
            shutil.copytree(corpus / f"customer{number}", tmp_path / f"few{count}" / str(number))
        assert_error(command("train", tmp_path / f"few{count}", "-o", tmp_path / "out"), "too_little_data", words)
    assert not (tmp_path / "out").exists()
    assert [*tmp_path.rglob("*.safetensors"), *tmp_path.rglob("*.onnx")] == []


def test_a_start_that_is_damaged_newer_or_has_no_networks(corpus, tmp_path):
    start = shutil.copytree(SHIPPED / "synthetic", tmp_path / "start")
    (start / "gru.onnx").write_bytes(b"")
    assert_error(command("train", corpus, "--folds", "--from", start, cwd=tmp_path), "damaged")
    (start / "manifest.json").write_text('{"format_version": 9}')
    assert_error(command("train", corpus, "--folds", "--from", start, cwd=tmp_path), "newer_version")
    old = FIXTURES / "format4" / "pen-only"
    assert_error(command("train", corpus, "--folds", "--from", old, cwd=tmp_path), "no_networks")
    assert [path.name for path in tmp_path.iterdir()] == ["start"]
