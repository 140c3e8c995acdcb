"""The trainer. Every network is trained by this one loop, from a `NetworkTask`."""

import functools
import math
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import ChainedScheduler, CosineAnnealingLR, LinearLR
from torch.optim.swa_utils import AveragedModel

from sigverify.core.errors import TrainingError
from sigverify.core.files import write_atomically
from sigverify.training.checkpoints import restore_state, save_state

CHECKPOINT_STEPS = 50
_SEEDING = threading.Lock()  # torch draws first weights from one generator for all threads.


class Hyperparameters(NamedTuple):
    learning_rate: float = 3e-3
    warm_up_steps: int = 20
    final_rate_share: float = 0.0
    """The learning rate falls along a cosine to this share of itself."""
    weight_decay: float = 0.05
    max_gradient_norm: float = 3.0
    max_weight: float = math.inf
    """Where a network's outputs are normalised, its loss can stay finite while the weights run away."""
    averaged_share: float = 0.0
    """The weights that are kept are a running mean over about this share of the steps."""
    optimiser: Callable[..., torch.optim.Optimizer] = functools.partial(torch.optim.AdamW, fused=True)


class NetworkTask(NamedTuple):
    name: str
    build: Callable[[], nn.Module]
    loss: Callable[[Any, np.random.Generator], Tensor]
    """Draws a batch, and gives the network's loss on it."""
    export: Callable[[Any], bytes]
    steps: int
    seed: int
    hyperparameters: Hyperparameters = Hyperparameters()
    before_step: Callable[[int], None] = lambda step: None
    """Is told each step's number, for a task whose batches depend on it."""


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def mixed_precision() -> torch.autocast:
    """bfloat16, if the processor supports it. Otherwise that is far slower than float32."""
    device = best_device()
    return torch.autocast(device, torch.bfloat16, enabled=device == "cuda" or torch.cpu._is_avx512_bf16_supported())


def _scheduler(optimiser: torch.optim.Optimizer, steps: int, settings: Hyperparameters) -> ChainedScheduler:
    warm_up = LinearLR(optimiser, 1 / settings.warm_up_steps, total_iters=settings.warm_up_steps - 1)
    decay = CosineAnnealingLR(optimiser, steps, settings.final_rate_share * settings.learning_rate)
    return ChainedScheduler([warm_up, decay])


def train(task: NetworkTask, target: Path) -> Iterator[float]:
    """Yields each step's loss, and at last writes the exported network to `target`.

    It keeps a checkpoint beside `target`. Each step has its own seed, so a resumed run ends as an unbroken one does.
    """
    settings, checkpoint = task.hyperparameters, target.with_suffix(".safetensors")
    with _SEEDING:
        torch.manual_seed(task.seed)
        network = task.build().to(best_device())
    window = max(settings.averaged_share * task.steps, 1)
    averaged = AveragedModel(network, avg_fn=lambda mean, latest, count: mean.lerp(latest, 1 / min(count + 1, window)))
    weights = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = settings.optimiser(weights, settings.learning_rate, weight_decay=settings.weight_decay)
    scheduler = _scheduler(optimiser, task.steps, settings)
    state = nn.ModuleDict({"latest": network, "averaged": averaged})
    steps_done = restore_state(checkpoint, state, optimiser) if checkpoint.exists() else 0
    for _ in range(steps_done):
        optimiser.step()  # With no gradients this does nothing, but a scheduler must follow it.
        scheduler.step()
    for step in range(steps_done, task.steps):
        task.before_step(step)
        loss = task.loss(network, np.random.default_rng([task.seed, step]))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        gradient_norm = nn.utils.clip_grad_norm_(weights, settings.max_gradient_norm)
        optimiser.step()
        scheduler.step()
        if not (gradient_norm.isfinite() and nn.utils.get_total_norm(weights, math.inf) < settings.max_weight):
            raise TrainingError(
                "diverged",
                f"Training of {task.name} diverged at step {step + 1}. The last checkpoint is whole. "
                "Start again with a lower --learning-rate, or another --seed.",
            )
        averaged.update_parameters(network)
        if (step + 1) % CHECKPOINT_STEPS == 0:
            save_state(checkpoint, state, optimiser)
        yield loss.item()
    write_atomically(target, task.export(averaged.module.cpu().eval()))
    checkpoint.unlink(missing_ok=True)
