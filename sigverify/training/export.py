"""From torch to ONNX and back."""

import copy
import io
import threading
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sigverify.core.errors import ModelError, TrainingError
from sigverify.core.network import Network
from sigverify.online.network_inputs import INPUTS
from sigverify.training.networks import outputs_of

_CHECKED_LENGTHS = (4, 21, 150, 151, 1000)
_TOLERANCE = 1e-3
_EXPORTING = threading.Lock()  # The exporter keeps global state.


class _Unpadded(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.as_tensor(self.network(inputs, torch.ones_like(inputs[:, :, 0], dtype=torch.int64).sum(1)))


def as_onnx(network: nn.Module, example: Tensor, **options: Any) -> bytes:
    file = io.BytesIO()
    with _EXPORTING, warnings.catch_warnings(action="ignore"):
        # The newer exporter fails on a GRU of variable length.
        torch.onnx.export(network, (example,), file, input_names=["inputs"], opset_version=17, dynamo=False, **options)  # type: ignore[arg-type]
    return file.getvalue()


def exported(network: nn.Module) -> bytes:
    """The network as an ONNX model for one signature of any length, checked against torch."""
    network = copy.deepcopy(network).cpu().eval()
    # Without folding, weights keep their names.
    options = {"dynamic_axes": {"inputs": {1: "frames"}}, "do_constant_folding": False}
    check_export(model := as_onnx(_Unpadded(network), torch.zeros(1, 50, INPUTS), **options), network)
    return model


@torch.no_grad()
def check_export(model: bytes, network: nn.Module) -> None:
    """Torch takes the signatures as one padded batch, and onnxruntime takes each alone."""
    rng, runner = np.random.default_rng(0), Network(model)
    signatures = [rng.standard_normal((length, INPUTS), np.float32) for length in _CHECKED_LENGTHS]
    for signature, expected in zip(signatures, outputs_of(network, signatures), strict=True):
        gap = np.abs(runner(signature, tuple(expected.shape)) - expected.numpy()).max()
        if not gap <= _TOLERANCE:
            raise TrainingError("bad_export", f"The ONNX export differs from torch by {gap:.2g}. Nothing was saved.")


def load_weights(network: nn.Module, model: bytes) -> None:
    """Put the weights of an exported network back into torch."""
    stored = {each.name: each for each in onnx.load_from_string(model).graph.initializer}
    try:
        arrays = {name: onnx.numpy_helper.to_array(stored[f"network.{name}"]) for name in network.state_dict()}
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except (KeyError, RuntimeError):
        raise ModelError("unknown_matcher", "The bundle's networks are not of the kind that train makes.") from None
