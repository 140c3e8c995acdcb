"""What a run keeps of its finished work, so that it can go on after a kill. Nothing is pickled."""

import json
import zipfile
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sigverify.core.errors import TrainingError
from sigverify.core.files import write_atomically

_RUN_FILE = "run.json"
_LAYOUT = 2
Value = TypeVar("Value")


def _damaged(path: Path) -> TrainingError:
    return TrainingError("damaged", f"{path} is damaged. Delete it to do that part again.")


def claim_folder(folder: Path, run: Mapping[str, object]) -> None:
    """`run` holds all that decides the results. A folder serves one run only."""
    run, record = {"version": version("sigverify"), "layout": _LAYOUT, **run}, folder / _RUN_FILE
    if record.exists():
        try:
            earlier = dict(json.loads(record.read_bytes()))
        except (TypeError, ValueError):
            raise TrainingError("other_run", f"{record} is not a run's. Name another --checkpoints.") from None
        if changed := [name for name, value in run.items() if earlier.get(name) != value]:
            raise TrainingError(
                "other_run",
                f"{folder} is from a run that differs in: {', '.join(changed)}. "
                "Delete it, or name another folder with --checkpoints.",
            )
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise TrainingError("other_run", f"{folder} holds other files. Name a new folder with --checkpoints.")
    write_atomically(record, json.dumps(run).encode())


def cached(path: Path, make: Callable[[], bytes], parse: Callable[[bytes], Value]) -> Value:
    """What `path` holds. It is made first if it is not there."""
    if not path.exists():
        write_atomically(path, make())
    try:
        return parse(path.read_bytes())
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
        raise _damaged(path) from None


def save_state(checkpoint: Path, network: nn.Module, optimiser: Optimizer) -> None:
    tensors = {f"weights/{name}": tensor for name, tensor in network.state_dict().items()}
    for position, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{position}/{name}": tensor for name, tensor in moments.items()}
    # Cloned, since a GPU keeps a recurrent layer's weights in one shared block.
    cloned = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(checkpoint, safetensors.torch.save(cloned))


def restore_state(checkpoint: Path, network: nn.Module, optimiser: Optimizer) -> int:
    """Returns the number of steps done."""
    try:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in safetensors.torch.load(checkpoint.read_bytes()).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        network.load_state_dict(groups.pop("weights"))
        state = {int(position): moments for position, moments in groups.items()}
        # A fused optimiser needs each moment to be laid out in memory as its parameter is.
        for position, parameter in enumerate(optimiser.param_groups[0]["params"]):
            for name in state[position].keys() - {"step"}:
                state[position][name] = parameter.detach().clone().copy_(state[position][name])
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(state[0]["step"])
    except (safetensors.SafetensorError, KeyError, RuntimeError, ValueError):
        raise _damaged(checkpoint) from None
