"""Saving a network and its optimiser in mid-training, without pickle."""

from pathlib import Path

import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sigverify.core.files import write_atomically
from sigverify.training.checkpoints import damaged


def save_state(checkpoint: Path, network: nn.Module, optimiser: Optimizer) -> None:
    tensors = {f"weights/{name}": each for name, each in network.state_dict().items()}
    for position, own in optimiser.state_dict()["state"].items():
        tensors |= {f"{position}/{name}": each for name, each in own.items()}
    # Cloned, since a GPU keeps a recurrent layer's weights in one shared block.
    write_atomically(
        checkpoint, safetensors.torch.save({name: each.contiguous().clone() for name, each in tensors.items()})
    )


def restore_state(checkpoint: Path, network: nn.Module, optimiser: Optimizer) -> int:
    """Gives the number of steps done."""
    try:
        groups: dict[str, dict[str, Tensor]] = {}
        for name, tensor in safetensors.torch.load(checkpoint.read_bytes()).items():
            group, _, own = name.partition("/")
            groups.setdefault(group, {})[own] = tensor.clone()
        network.load_state_dict(groups.pop("weights"))
        state = {int(position): own for position, own in groups.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(state[0]["step"])
    except (safetensors.SafetensorError, KeyError, RuntimeError, ValueError):
        raise damaged(checkpoint) from None
