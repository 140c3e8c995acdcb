"""The segmenter's loss, and its task for the trainer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from sigverify.training.export import as_onnx, checked, halved
from sigverify.training.muon import Muon
from sigverify.training.segmenter import examples
from sigverify.training.segmenter.network import Segmenter
from sigverify.training.segmenter.rendering import CORE, HANDWRITING, SIGNATURE
from sigverify.training.segmenter.stock import Stock
from sigverify.training.trainer import Hyperparameters, NetworkTask, best_device, mixed_precision

STEPS = 25_000
_TYPEFACES = 900
_BATCH = (examples.page,) * 2 + (examples.close_up,) * 3
_cross_entropy = functional.binary_cross_entropy_with_logits


def losses(network: Segmenter, example: examples.Example) -> Tensor:
    """For the pen's ink, for whether that is a signature's, and for the cores."""
    tints, truth = (torch.as_tensor(array, device=best_device())[None] for array in example)
    with mixed_precision():
        pen, roles = network.heads(tints)
    written, cells = torch.maximum(truth[:, SIGNATURE], truth[:, HANDWRITING]), functional.avg_pool2d(truth, 4)
    # Bare paper is easy, and a stroke's exact edge matters less than whether it is a pen's at all.
    is_edge = (functional.avg_pool2d(written, 3, 1, 1) > 0.02) & (written < 0.85)
    weights = (0.02 + tints.amax(1) + 0.4 * written + 0.8 * truth[:, SIGNATURE]) * (1 - 0.6 * is_edge)
    pen_loss = _cross_entropy(pen[:, 0], written, weights, reduction="sum") / weights.sum()
    signed, other = cells[:, SIGNATURE], cells[:, HANDWRITING]
    missed, mistaken = functional.softplus(-roles[:, 0]) * signed, functional.softplus(roles[:, 0]) * other
    role_loss = missed.sum() / (signed.sum() + 5) + mistaken.sum() / (other.sum() / 2 + signed.sum() / 2 + 5)
    core, chances = cells[:, CORE], roles[:, 1].sigmoid()
    dice = 1 - (2 * (chances * core).sum() + 10) / (chances.square().sum() + core.square().sum() + 10)
    core_loss = dice + _cross_entropy(roles[:, 1], core, reduction="sum") / (3 * core.sum() + 600)
    return torch.stack([8 * pen_loss, 0.6 * role_loss, core_loss])


def exported(network: nn.Module) -> bytes:
    model = as_onnx(network, torch.zeros(1, 3, 64, 64), dynamic_axes={"inputs": {2: "rows", 3: "columns"}})
    tints = torch.rand(1, 3, 96, 160, generator=torch.Generator().manual_seed(0)) ** 8
    return checked(halved(model), tints.numpy(), network(tints), tolerance=0.02)


class _Batches(Dataset[list[examples.Example]]):
    """A second process composes each step's examples while the step before it is learnt."""

    def __init__(self, stock: Stock, steps: int, seed: int) -> None:
        self._stock, self._steps, self._seed = stock, steps, seed
        self._coming: Iterator[list[examples.Example]] = iter(())
        self._next_step = -1
        self.current: list[examples.Example] = []

    def __getitem__(self, step: int) -> list[examples.Example]:
        rng = np.random.default_rng([self._seed, step])
        return [compose(self._stock, rng) for compose in _BATCH]

    def advance(self, step: int) -> None:
        if step != self._next_step:  # A resumed run starts at a later step.
            steps = range(step, self._steps)
            self._coming = iter(DataLoader(self, batch_size=None, sampler=steps, num_workers=1, collate_fn=list))
        self.current, self._next_step = next(self._coming), step + 1


def segmenter_task(font_folders: list[Path], steps: int = STEPS, seed: int = 0) -> NetworkTask:
    batches = _Batches(Stock(font_folders, min(_TYPEFACES, steps), np.random.default_rng(seed)), steps, seed)

    def loss(network: Segmenter, _: np.random.Generator) -> Tensor:
        return torch.stack([losses(network, example).sum() for example in batches.current]).mean()

    warm_up = min(steps // 4 + 1, 30)
    hyperparameters = Hyperparameters(
        0.009, warm_up, weight_decay=0.01, max_gradient_norm=2, averaged_share=0.02, optimiser=Muon
    )
    return NetworkTask("segmenter", Segmenter, loss, exported, steps, seed, hyperparameters, batches.advance)
