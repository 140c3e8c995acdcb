"""The first half of ResNet-18, describing each cell of a picture."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigverify.core.errors import TrainingError
from sigverify.offline.framing import HEIGHT, WIDTH
from sigverify.offline.matchers.cnn import CELL, DEPTH
from sigverify.training.export import as_onnx, checked, halved

FIRST_WEIGHTS = "timm/resnet18.a1_in1k"
_INPUT_GAIN = 4
_TOLERANCE = 0.02


class _Block(nn.Module):
    """Its parts are named as in the published weights."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, after // before, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        shortcut = [nn.Conv2d(before, after, 1, 2, bias=False), nn.BatchNorm2d(after)] if before != after else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu_())) + self.downsample(inputs)).relu_()  # type: ignore[no-any-return]


class CellNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2 = nn.Sequential(_Block(64, 128), _Block(128, 128))
        self.head = nn.Sequential(nn.Conv2d(128, DEPTH, 1, bias=False), nn.BatchNorm2d(DEPTH, affine=False))

    def forward(self, pictures: Tensor) -> Tensor:
        """For each cell, a unit vector and then how much ink is there."""
        edges = functional.max_pool2d(self.bn1(self.conv1(_INPUT_GAIN * pictures)), 3, 2, 1).relu()
        cells = functional.normalize(self.head(self.layer2(self.layer1(edges))).float(), dim=1)
        return torch.cat([cells, (12 * functional.avg_pool2d(pictures, CELL + 4, CELL, 2)).clamp(max=1)], 1)


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(FIRST_WEIGHTS, "model.safetensors"))
    except Exception as error:  # Its errors share no other base class.
        raise TrainingError(
            "no_weights", f"{FIRST_WEIGHTS} cannot be downloaded ({type(error).__name__}). Give its file as --weights."
        ) from None


def new_network(seed: int, weights: Path | None = None) -> CellNetwork:
    network, path = CellNetwork(), weights or _downloaded()
    try:
        published = safetensors.torch.load_file(path)
        # Three colours become one, and ink counts upward from 0.
        published["conv1.weight"] = -published["conv1.weight"].sum(1, keepdim=True)
        trunk = {name: published[name] for name in network.state_dict() if not name.startswith("head")}
        network.load_state_dict(trunk, strict=False)
    except (safetensors.SafetensorError, KeyError, RuntimeError):
        raise TrainingError("no_weights", f"{path} does not hold the weights of ResNet-18.") from None
    nn.init.orthogonal_(network.get_parameter("head.0.weight"), 0.5, torch.Generator().manual_seed(seed))
    for early in (network.conv1, network.bn1, network.layer1):  # Edges are the same in ink as in photographs.
        early.requires_grad_(False)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def exported(network: CellNetwork) -> bytes:
    """For one picture."""
    dots = torch.rand(1, 1, HEIGHT, WIDTH, generator=torch.Generator().manual_seed(0)) < 0.05
    picture = functional.avg_pool2d(dots.float(), 3, 1, 1)
    return checked(halved(as_onnx(network, picture)), picture.numpy(), network(picture), _TOLERANCE)
