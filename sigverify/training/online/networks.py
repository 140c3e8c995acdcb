"""The pen networks. Each takes a padded batch and its lengths, and nothing that it gives depends on the padding.

Without lengths there is no padding. That is how they are exported, since masking would take a sixth of their time.
"""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigverify.core.arrays import Floats32
from sigverify.core.errors import ModelError
from sigverify.online.matchers.learned_dtw import STRIDE, WIDTH
from sigverify.online.matchers.siamese import DIMENSIONS
from sigverify.online.network_inputs import INPUTS
from sigverify.training.export import as_onnx, checked

NETWORK_NAMES = ("blstm", "gru", "siamese")
_CHECKED_LENGTHS = (4, 21, 150, 151, 1000)
_FILTERS, _HIDDEN = 48, 32
_CONTRAST = 3.0
_SPANS = 8
_PAD_TO = 32  # Torch prepares its CPU kernels afresh for each new length.


class Convolutions(nn.Module):
    """Halves the frame rate, then widens what each frame sees."""

    def __init__(self, dilations: Sequence[int]) -> None:
        super().__init__()
        self.first = nn.Conv1d(INPUTS, _FILTERS, 3, STRIDE, 1)
        self.rest = nn.ModuleList(nn.Conv1d(_FILTERS, _FILTERS, 3, 1, gap, gap) for gap in dilations)

    def forward(self, inputs: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Frames as (signature, filter, time), and a mask as (signature, 1, time) that is 0 on any padding."""
        frames, mask = self.first(inputs.transpose(1, 2)).relu(), None
        if lengths is not None:
            mask = (STRIDE * torch.arange(frames.shape[2], device=frames.device) < lengths[:, None, None]).float()
        frames = _masked(frames, mask)
        for layer in self.rest:
            frames = _masked(frames + layer(frames).relu(), mask)
        return frames, mask


def _masked(frames: Tensor, mask: Tensor | None) -> Tensor:
    return frames if mask is None else frames * mask


def _mean_over_time(frames: Tensor, mask: Tensor | None) -> Tensor:
    """Of frames as (signature, channel, time)."""
    if mask is None:
        return frames.mean(2, keepdim=True)
    return (frames * mask).sum(2, keepdim=True) / mask.sum(2, keepdim=True)


def _reversed(frames: Tensor, lengths: Tensor | None) -> Tensor:
    """Each signature backward, with its padding still at the end."""
    if lengths is None:
        return frames.flip(1)
    count, longest, width = frames.shape
    places = (lengths[:, None] + longest - 1 - torch.arange(longest, device=frames.device)) % longest
    places = places + longest * torch.arange(count, device=frames.device)[:, None]
    return frames.reshape(-1, width).index_select(0, places.flatten()).reshape(count, longest, width)


class FrameEncoder(nn.Module):
    """Convolutions, then a recurrent layer. It gives `WIDTH` channels for every `STRIDE` frames."""

    def __init__(self, cell: type[nn.LSTM] | type[nn.GRU], *, both_ways: bool) -> None:
        super().__init__()
        self.convolutions = Convolutions([1])
        self.onward = cell(_FILTERS, _HIDDEN, batch_first=True)
        # Torch's own second direction would start in the padding, and packed sequences train far slower.
        self.back = cell(_FILTERS, _HIDDEN, batch_first=True) if both_ways else None
        self.from_frames = nn.Linear(_FILTERS, WIDTH)
        self.from_context = nn.Linear(_HIDDEN * (1 + both_ways), WIDTH, bias=False)

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        frames, mask = self.convolutions(inputs, lengths)
        # Context changes slowly, so the recurrent layer takes frames in pairs, at half the cost.
        pairs = functional.avg_pool1d(functional.pad(frames, (0, 1)), 2).transpose(1, 2).contiguous()
        context = self.onward(pairs)[0]
        if self.back is not None:
            pair_counts = None if lengths is None else (lengths + 2 * STRIDE - 1) // (2 * STRIDE)
            context = torch.cat([context, _reversed(self.back(_reversed(pairs, pair_counts))[0], pair_counts)], 2)
        of_frame = torch.arange(frames.shape[2], device=frames.device) // 2
        out = self.from_frames(frames.transpose(1, 2)) + self.from_context(context).index_select(1, of_frame)
        # With one contrast for all, a plain signature's forgeries lie as far off as an ornate one's.
        channels = out.transpose(1, 2)
        contrast = _mean_over_time((channels - _mean_over_time(channels, mask)).abs(), mask).sum(1, keepdim=True)
        return torch.as_tensor(out * (_CONTRAST / (contrast + 1e-3)))


class Embedder(nn.Module):
    """One vector of length 1 for a signature. Frames are pooled in overlapping spans of time, which keeps order."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = Convolutions([1, 2, 4])
        self.from_frames = nn.Linear(_FILTERS, DIMENSIONS // _SPANS)

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        frames, mask = self.convolutions(inputs, lengths)
        count = frames.shape[2] if mask is None else mask.sum(2, keepdim=True)
        place = _SPANS * (torch.arange(frames.shape[2], device=frames.device) + 0.5) / count
        offsets = place - (torch.arange(_SPANS, device=frames.device)[:, None] + 0.5)
        weights = _masked(torch.exp(-1.4 * offsets * offsets), mask)
        spans = weights @ frames.transpose(1, 2) / weights.sum(-1, keepdim=True)
        return functional.normalize(self.from_frames(spans).flatten(1))


def new_network(name: str, seed: int) -> nn.Module:
    network: nn.Module
    if name == "siamese":
        network = Embedder()
    else:
        network = FrameEncoder(nn.LSTM, both_ways=True) if name == "blstm" else FrameEncoder(nn.GRU, both_ways=False)
    generator = torch.Generator().manual_seed(seed)
    for weights in network.parameters():
        bound = weights[0].numel() ** -0.5 if weights.ndim > 1 else 0.1
        nn.init.uniform_(weights, -bound, bound, generator)
    return network


def outputs_of(network: nn.Module, signatures: Sequence[Floats32]) -> list[Tensor]:
    """Each signature's output, without padding."""
    device, lengths = next(network.parameters()).device, list(map(len, signatures))
    padded = np.zeros((len(signatures), -(-max(lengths) // _PAD_TO) * _PAD_TO, INPUTS), np.float32)
    for row, signature in zip(padded, signatures, strict=True):
        row[: len(signature)] = signature
    outputs = network(torch.from_numpy(padded).to(device), torch.tensor(lengths, device=device)).unbind()
    return [out[: -(-length // STRIDE)] if out.ndim == 2 else out for out, length in zip(outputs, lengths, strict=True)]


def exported(network: nn.Module) -> bytes:
    """For one signature of any length. In the check, torch takes several as one padded batch."""
    # Without folding, weights keep their names.
    options = {"dynamic_axes": {"inputs": {1: "frames"}}, "do_constant_folding": False}
    model, rng = as_onnx(network, torch.zeros(1, 50, INPUTS), **options), np.random.default_rng(0)
    signatures = [rng.standard_normal((length, INPUTS), np.float32) for length in _CHECKED_LENGTHS]
    return checked(model, signatures, outputs_of(network, signatures))


def load_weights(network: nn.Module, model: bytes) -> None:
    """Put the weights of an exported network back into torch."""
    # Bundles of format 4 have a prefix before each name.
    stored = {tensor.name.removeprefix("network."): tensor for tensor in onnx.load_from_string(model).graph.initializer}
    try:
        arrays = {name: onnx.numpy_helper.to_array(stored[name]) for name in network.state_dict()}
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except (KeyError, RuntimeError):
        raise ModelError("unknown_matcher", "The bundle's networks are not of the kind that train makes.") from None
