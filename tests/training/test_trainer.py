import itertools
import shutil

import numpy as np
import pytest
import torch

from sigverify.core.errors import TrainingError
from sigverify.core.network import Network
from sigverify.training.online.networks import load_weights
from sigverify.training.online.task import network_task
from sigverify.training.scheduling import together
from sigverify.training.trainer import Hyperparameters, NetworkTask, train
from tests.support import fails
from tests.training.tasks import TASKS, pen_task, slow_episodes

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@torch.no_grad()
def mean_loss(task, network, batches):
    return np.mean([task.loss(network, np.random.default_rng(seed)).item() for seed in range(batches)])


@pytest.mark.parametrize("name", TASKS)
def test_a_short_run_learns_and_ends_the_same_after_a_kill(name, tmp_path, monkeypatch):
    task, networks = TASKS[name](), []
    monkeypatch.setattr("sigverify.training.trainer.CHECKPOINT_STEPS", task.steps - 3)
    whole = train(
        task._replace(export=lambda network: networks.append(network) or task.export(network)), tmp_path / "whole.onnx"
    )
    losses = list(itertools.islice(whole, task.steps - 1))
    shutil.copy(tmp_path / "whole.safetensors", tmp_path / "killed.safetensors")
    losses += whole
    assert list(train(task, tmp_path / "killed.onnx")) == losses[-3:]
    model = (tmp_path / "killed.onnx").read_bytes()
    assert model == (tmp_path / "whole.onnx").read_bytes()
    assert list(tmp_path.glob("*.safetensors")) == []

    if name in ("blstm", "gru", "siamese"):  # What it learnt must hold for other people.
        unseen, trained = network_task(name, slow_episodes(range(154, 200, 5)), 1), task.build()
        load_weights(trained, model)
        assert mean_loss(unseen, trained, 20) < 0.6 * mean_loss(unseen, task.build(), 20)
    else:
        assert mean_loss(task, networks[0].train(), 2) < 0.9 * mean_loss(task, task.build(), 2)
    if name == "segmenter":  # It takes any size, and finds nothing on a blank page.
        assert Network(model)(np.zeros((3, 64, 160), np.float32), (18, 16, 40))[[*range(16), 17]].max() < 0.25


def test_the_learning_rate_warms_up_and_then_falls_along_a_cosine(tmp_path):
    # Under a constant gradient, Adam moves a weight by the learning rate at each step.
    settings = Hyperparameters(learning_rate=1, warm_up_steps=4, weight_decay=0)
    task = NetworkTask(
        "line", lambda: torch.nn.Linear(1, 1), lambda line, rng: line.bias.sum(), lambda _: b"", 10, 0, settings
    )
    steps = np.arange(9)
    expected = np.minimum((steps + 1) / 4, 1) * (1 + np.cos(np.pi * steps / 10)) / 2
    assert -np.diff(list(train(task, tmp_path / "line.onnx"))) == pytest.approx(expected, abs=1e-5)


def test_the_seed_decides_the_run_whatever_runs_beside_it(tmp_path):
    targets = [tmp_path / f"{number}.onnx" for number in range(3)]
    trainers = [train(pen_task("gru", 3, seed=seed), target) for seed, target in zip((0, 1, 0), targets, strict=True)]
    assert len(list(together(trainers))) == 9
    first, other, again = (target.read_bytes() for target in targets)
    assert first == again != other


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """Of a run of 5 steps that was stopped after 2."""
    monkeypatch.setattr("sigverify.training.trainer.CHECKPOINT_STEPS", 2)
    list(itertools.islice(train(pen_task("blstm", 5), tmp_path / "blstm.onnx"), 2))
    return tmp_path / "blstm.safetensors"


@pytest.mark.parametrize("rate", [1e4, float("inf")])
def test_divergence_stops_every_job_and_leaves_the_checkpoint(checkpoint, tmp_path, rate):
    before = checkpoint.read_bytes()
    diverging = train(pen_task("blstm", 5, rate=rate), tmp_path / "blstm.onnx")
    with fails(TrainingError, "diverged", "blstm diverged at step 3"):
        list(together([diverging, train(pen_task("gru", 1000), tmp_path / "gru.onnx")]))
    assert checkpoint.read_bytes() == before
    assert list(tmp_path.glob("*.onnx")) == []


def test_a_damaged_checkpoint_is_named(checkpoint, tmp_path):
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with fails(TrainingError, "damaged", "blstm.safetensors is damaged"):
        next(train(pen_task("blstm", 5), tmp_path / "blstm.onnx"))
