import json
import shutil

import pytest

import sigverify as sv
from sigverify.models.bundle import SHIPPED, Bundle
from tests.support import fails


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "default", tmp_path / "copy")


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_a_saved_bundle_decides_alike_and_never_replaces_a_folder(verifier, template, writer, tmp_path):
    verifier.bundle.save(tmp_path / "saved")
    assert sv.Verifier(tmp_path / "saved").verify(template, writer.genuine(5)) == verifier.verify(
        template, writer.genuine(5)
    )
    with fails(sv.ModelError, "exists"):
        verifier.bundle.save(tmp_path / "saved")
    assert [each.name for each in tmp_path.iterdir()] == ["saved"]


def test_the_default_names_its_data_and_terms(verifier):
    corpora = verifier.bundle.manifest.training_data
    assert {"svc2004-task1", "svc2004-task2", "nfi", "mobisig"} <= {corpus.name for corpus in corpora}
    assert all("unconfirmed" in corpus.terms for corpus in corpora)


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (lambda folder: shutil.rmtree(folder), "no_bundle"),
        (lambda folder: (folder / "fusion.json").unlink(), "no_bundle"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged"),
        (lambda folder: edit(folder / "fusion.json", lambda content: content["fusions"][0].update(bias=99)), "damaged"),
        (
            lambda folder: edit(folder / "manifest.json", lambda content: content["calibrations"][0].update(offset=9)),
            "damaged",
        ),
        (
            lambda folder: edit(folder / "manifest.json", lambda content: content.update(format_version=2)),
            "newer_version",
        ),
    ],
)
def test_a_harmed_bundle_does_not_load(folder, harm, code):
    harm(folder)
    with fails(sv.ModelError, code):
        sv.Verifier(folder)


def test_a_bundle_for_another_matcher_is_refused(verifier):
    with fails(sv.ModelError, "unknown_matcher"):
        sv.Verifier(
            Bundle.of(verifier.bundle.manifest.model_copy(update={"matcher": "future"}), verifier.bundle.fusion)
        )


def test_without_a_calibration_for_fingers_a_finger_gets_review(verifier, writer):
    kept = [each for each in verifier.bundle.manifest.calibrations if each.device != "finger"]
    pen_only = sv.Verifier(
        Bundle.of(verifier.bundle.manifest.model_copy(update={"calibrations": kept}), verifier.bundle.fusion)
    )
    *references, probe = (each.replace(device="finger") for each in writer.genuines(6))
    assert pen_only.verify(pen_only.enroll(references), probe).decision == "review"
