"""Training a small network from nothing, with checkpoints."""

import math
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sigverify.core.errors import TrainingError
from sigverify.core.files import write_atomically
from sigverify.training.loop import CHECKPOINT_STEPS
from sigverify.training.scheduling import best_device
from sigverify.training.state import restore_state, save_state

_LEARNING_RATE, _WARM_UP_STEPS = 3e-3, 20
_SEEDING = threading.Lock()  # torch draws first weights from one generator for all threads.

Loss = Callable[[nn.ModuleList, np.random.Generator, str], Tensor]


def train(
    make: Callable[[], nn.ModuleList],
    loss_of: Loss,
    exported: Callable[[Any], bytes],
    steps: int,
    seed: int,
    target: Path,
) -> Iterator[float]:
    """Gives each step's loss, and at last writes the first part to `target`. A resumed run ends the same."""
    device, checkpoint = best_device(), target.with_suffix(".safetensors")
    with _SEEDING:
        torch.manual_seed(seed)
        parts = make().to(device)
    optimiser = torch.optim.AdamW(parts.parameters(), weight_decay=0.05)
    # Without the processor's support, bfloat16 is far slower than float32.
    halved = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    for step in range(restore_state(checkpoint, parts, optimiser) if checkpoint.exists() else 0, steps):
        decay = (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * decay * min((step + 1) / _WARM_UP_STEPS, 1)
        with torch.autocast(device, torch.bfloat16, enabled=halved):
            loss = loss_of(parts, np.random.default_rng([seed, step]), device)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if not nn.utils.clip_grad_norm_(parts.parameters(), 3.0).isfinite():
            raise TrainingError("diverged", f"Training diverged at step {step + 1}. Start again with another --seed.")
        optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0:
            save_state(checkpoint, parts, optimiser)
        yield loss.item()
    write_atomically(target, exported(parts[0]))
    checkpoint.unlink(missing_ok=True)
