"""The residual network, and what it learns from. Every frame is an example, so it trains in about a minute."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from sigverify.online.residual_inputs import INPUTS, residual_inputs
from sigverify.training.export import as_onnx, checked
from sigverify.training.online.episodes import Effects, Episodes, Pace
from sigverify.training.trainer import Hyperparameters, NetworkTask

EFFECTS = Effects(
    web=0.15,
    no_pressure=0.4,
    no_timing=0.1,
    forger_paces=(Pace(0.5, 4.0, 4.0), Pace(0.3, 0.87, 1.25, exact=True), Pace(0.2, 0.5, 0.87, exact=True)),
    turning=0.0,
    distortion=0.0,
)
_HYPERPARAMETERS = Hyperparameters(learning_rate=4e-3, warm_up_steps=200, averaged_share=0.1)
_HIDDEN, _DROPOUT = 32, 0.2
_PAIRS, _CROP = 16, 48
_MASKS = 4  # Crops share dropout masks, since drawing one for each would take longer than the step.
_REFERENCE_COUNTS = (1, 2, 3, 3, 5, 5, 5, 5, 5, 8)
_STEPS_PER_EPISODE, _BUFFERED_EPISODES = 2, 300
_CHECKED_LENGTHS = (2, 21, 150, 1000)


class ResidualNetwork(nn.Module):
    """Each frame gets a vote and a weight. It is not recurrent, and it never sees a pair of signals."""

    def __init__(self) -> None:
        super().__init__()
        # Beside the hidden units, one output is a linear path from the inputs to the vote.
        self.first = nn.Linear(INPUTS, _HIDDEN + 1)
        self.context = nn.Conv1d(_HIDDEN, _HIDDEN, 5, padding=2)
        self.vote_and_weight = nn.Linear(_HIDDEN, 2)

    def forward(self, inputs: Tensor, kept: Tensor | None = None) -> Tensor:
        """The log odds of a forgery, for each of (trial, frame, input). `kept` is a dropout mask."""
        hidden, linear_vote = self.first(inputs if kept is None else inputs * kept).split([_HIDDEN, 1], 2)
        hidden = functional.gelu(hidden)
        hidden = hidden + functional.gelu(self.context(hidden.transpose(1, 2))).transpose(1, 2)
        vote, weight = self.vote_and_weight(hidden).split(1, 2)
        # No frame can lose all its weight, so that a forger cannot hide the bad parts.
        weight = weight.sigmoid() + 0.05
        return torch.as_tensor(((vote + linear_vote) * weight).sum(1) / weight.sum(1))


class _Trials(NamedTuple):
    genuine: list[NDArray[np.float16]]
    impostors: list[NDArray[np.float16]]


def _crop(trials: list[NDArray[np.float16]], rng: np.random.Generator) -> NDArray[np.float16]:
    """The ends are drawn more often, since fewer crops reach them. A short signature is repeated."""
    inputs = trials[rng.integers(len(trials))]
    last_start = max(len(inputs) - _CROP, 0)
    start = min(max(int(rng.integers(-_CROP // 4, last_start + _CROP // 4)), 0), last_start)
    return inputs.take(np.arange(start, start + _CROP), axis=0, mode="wrap")


def _exported(network: nn.Module) -> bytes:
    rng = np.random.default_rng(0)
    trials = [rng.standard_normal((length, INPUTS), np.float32) for length in _CHECKED_LENGTHS]
    model = as_onnx(network, torch.ones(1, 50, INPUTS), dynamic_axes={"inputs": {1: "frames"}})
    return checked(model, trials, [network(torch.from_numpy(inputs)[None])[0] for inputs in trials])


class _Buffer:
    """The trials of a few hundred episodes, which are replaced in turn. Making one costs more than a step does."""

    def __init__(self, episodes: Episodes, size: int, seed: int) -> None:
        self._episodes, self._size, self._seed = episodes, size, seed
        self._oldest = 0
        self.trials: dict[int, _Trials] = {}

    def advance(self, step: int) -> None:
        self._oldest = step // _STEPS_PER_EPISODE
        self.trials.pop(self._oldest - 1, None)

    def draw(self, rng: np.random.Generator) -> _Trials:
        number = self._oldest + int(rng.integers(self._size))
        if number not in self.trials:
            self.trials[number] = self._made(np.random.default_rng([self._seed, number, 1]))
        return self.trials[number]

    def _made(self, rng: np.random.Generator) -> _Trials:
        references, genuine, impostors = self._episodes.draw(rng.choice(_REFERENCE_COUNTS), 4, 5, rng)
        return _Trials(
            [residual_inputs(references, probe).astype(np.float16) for probe in genuine],
            [residual_inputs(references, probe).astype(np.float16) for probe in impostors],
        )


def residual_task(episodes: Episodes, steps: int, seed: int = 0, rate: float | None = None) -> NetworkTask:
    buffer = _Buffer(episodes, min(_BUFFERED_EPISODES, steps), seed)

    def loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        crops = np.stack([_crop(group, rng) for _ in range(_PAIRS) for group in buffer.draw(rng)])
        masks = (rng.random((_MASKS, _CROP, INPUTS), np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
        kept = masks.repeat(len(crops) // _MASKS, axis=0)
        device = next(network.parameters()).device
        log_odds = network(torch.from_numpy(crops).to(device).float(), torch.from_numpy(kept).to(device))
        genuine, impostor = log_odds.view(_PAIRS, 2).unbind(1)
        return (functional.softplus(genuine) + functional.softplus(-impostor)).mean() / 2

    def export(network: nn.Module) -> bytes:
        buffer.trials.clear()  # A run holds many tasks, and each buffer takes 300 MB.
        return _exported(network)

    hyperparameters = _HYPERPARAMETERS._replace(learning_rate=rate or _HYPERPARAMETERS.learning_rate)
    return NetworkTask("residual", ResidualNetwork, loss, export, steps, seed, hyperparameters, buffer.advance)
