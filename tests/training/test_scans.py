import json

import numpy as np
import pytest
import torch

import sigverify as sv
from sigverify.core.errors import TrainingError
from sigverify.core.network import Network
from sigverify.offline.cells import paired
from sigverify.offline.matchers.cnn import CnnMatcher
from sigverify.offline.preprocessing import ink_of
from sigverify.training.offline.losses import cell_costs
from sigverify.training.offline.network import exported, new_network
from tests.support import assert_error, command, fails


def test_training_measures_what_the_exported_matcher_does(on_paper):
    network, inks = new_network(0).eval(), [ink_of(on_paper(attempt)) for attempt in range(3)]
    outputs = network(torch.tensor(np.array([ink.picture() for ink in inks]))[:, None] / 255)
    matcher = CnnMatcher(Network(model := exported(network)), 2)
    pair = paired(matcher.describe(inks[0]), matcher.describe(inks[2]))
    forth, back = ((costs * weights).sum(2) for costs, weights in cell_costs(outputs[:1], outputs[1:]))
    assert (forth[0, 1] + back[1, 0]).item() / 2 == pytest.approx(pair.local, rel=0.02)
    assert len(model) < 2_600_000  # In float16. It would be twice that in float32.


def test_other_weights_are_refused(tmp_path):
    (tmp_path / "weights").write_text("none")
    with fails(TrainingError, "no_weights"):
        new_network(0, tmp_path / "weights")


@pytest.mark.slow
def test_the_command_trains_on_real_scans_and_keeps_the_pens_matchers(tmp_path, real_scan, verifier, template, writer):
    def hindi(person, label, number):
        return f"H-S-{person}-{label}-{number:02}.tif"

    for name in (
        hindi(person, label, number)
        for person in range(19, 34)
        for label, last in (("G", 6), ("F", 21))
        for number in range(1, last + 1)
    ):
        (tmp_path / name).write_bytes(real_scan(name))
    words = "train", tmp_path, "--scans", "--steps", 3, "-o", tmp_path.parent / "scanning"
    command(*words, check=True)
    ours = sv.Verifier(words[-1])
    assert ours.bundle.files["scan.onnx"] != verifier.bundle.files["scan.onnx"]
    assert ours.verify(template, writer.genuine(6)).score == verifier.verify(template, writer.genuine(6)).score
    unseen = ours.enroll(sv.read(real_scan(hindi(1, "G", number))) for number in range(1, 6))
    genuine, forged = (ours.verify(unseen, sv.read(real_scan(hindi(1, label, 9)))) for label in "GF")
    assert genuine.score > 0 > forged.score
    facts = json.loads(command("inspect", words[-1], "--json").stdout)
    assert (facts["fitted_on"]["bhsig-hindi"]["writers"], "cedar" in facts["fitted_on"]) == (15, False)
    assert "resnet18" in (words[-1] / "CARD.md").read_text()
    assert_error(
        command("calibrate", tmp_path, "--bundle", words[-1], "-o", tmp_path / "again", "-j", 1), "seen_writers"
    )
