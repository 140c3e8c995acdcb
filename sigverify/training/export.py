"""Exporting a network to ONNX, and checking the export against torch."""

import io
import threading
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sigverify.core.arrays import Floats32
from sigverify.core.errors import TrainingError
from sigverify.core.network import Network

_LARGE = 1000
_EXPORTING = threading.Lock()  # The exporter keeps global state.


def as_onnx(network: nn.Module, example: Tensor, **options: Any) -> bytes:
    file = io.BytesIO()
    with _EXPORTING, warnings.catch_warnings(action="ignore"):
        # The newer exporter fails on a GRU of variable length.
        torch.onnx.export(network, (example,), file, input_names=["inputs"], opset_version=17, dynamo=False, **options)  # type: ignore[arg-type]
    return file.getvalue()


def halved(model: bytes) -> bytes:
    """With the large weights stored as float16. onnxruntime widens them again when it loads."""
    parsed = onnx.load_from_string(model)
    for weight in parsed.graph.initializer:
        if (values := onnx.numpy_helper.to_array(weight)).size > _LARGE:
            name = weight.name
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            parsed.graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    return bytes(parsed.SerializeToString())


def checked(model: bytes, inputs: Iterable[Floats32], expected: Iterable[Tensor], tolerance: float = 1e-3) -> bytes:
    """Returns `model`, if onnxruntime gives what torch gave for each input."""
    runner = Network(model)
    for given, output in zip(inputs, expected, strict=True):
        gap = np.abs(runner(given, tuple(output.shape)) - output.detach().numpy()).max()
        if not gap <= tolerance:
            raise TrainingError("bad_export", f"The ONNX export differs from torch by {gap:.2g}. Nothing was saved.")
    return model
