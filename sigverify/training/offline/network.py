"""The first half of ResNet-18, describing each cell of a picture."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigverify.core.errors import TrainingError
from sigverify.offline.cells import CELL, COLUMNS, LEARNED_DEPTH, ROWS
from sigverify.offline.framing import HEIGHT, WIDTH
from sigverify.offline.matchers.cnn import GENERAL_DEPTH
from sigverify.training.export import as_onnx, checked, halved

FIRST_WEIGHTS = "timm/resnet18.a1_in1k"
HESITATION_GAIN = 8
"""Turns a hesitation into log odds."""
_FROM_IMAGENET = ("conv1", "bn1", "layer", "general")
_INPUT_GAIN, _WEIGHT_GAIN, _WHITENING = 4, 2, 0.15
_NEIGHBOURS = [(down, across) for down in range(3) for across in range(3) if (down, across) != (1, 1)]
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


def _ink_in_cells(pictures: Tensor) -> Tensor:
    return (12 * functional.avg_pool2d(pictures, CELL + 4, CELL, 2)).clamp(max=1)


def _distinctness(cells: Tensor) -> Tensor:
    """Each cell's distance from the most like of its eight neighbours. Along a plain stroke it is near 0."""
    padded = functional.pad(cells, (1, 1, 1, 1))
    shifted = (padded[:, :, down : down + ROWS, across : across + COLUMNS] for down, across in _NEIGHBOURS)
    return 1 - torch.stack([(cells * other).sum(1, keepdim=True) for other in shifted]).amax(0)


class CellNetwork(nn.Module):
    """The second stage is there twice. One learns from signatures. The other stays as ImageNet left it, since what is
    learnt from a few hundred writers carries over only in part to other scripts and scanners."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2, self.general = (nn.Sequential(_Block(64, 128), _Block(128, 128)) for _ in range(2))
        self.head = nn.Sequential(
            nn.Conv2d(128, LEARNED_DEPTH, 1, bias=False), nn.BatchNorm2d(LEARNED_DEPTH, affine=False)
        )
        self.hesitation = nn.Sequential(nn.Conv2d(128, 32, 1), nn.ReLU(), nn.Conv2d(32, 1, 1))
        self.projection = nn.Conv2d(128, GENERAL_DEPTH, 1)

    def _edges(self, pictures: Tensor) -> Tensor:
        return self.layer1(functional.max_pool2d(self.bn1(self.conv1(_INPUT_GAIN * pictures)), 3, 2, 1).relu())  # type: ignore[no-any-return]

    def _learned(self, edges: Tensor) -> tuple[Tensor, Tensor]:
        shapes = self.layer2(edges)
        hesitation = (self.hesitation(shapes).float() / HESITATION_GAIN).tanh()
        return functional.normalize(self.head(shapes).float(), dim=1), hesitation

    def trained_part(self, pictures: Tensor) -> Tensor:
        """As `forward`, with only the learnt features, and with the ink alone as the weight."""
        cells, hesitation = self._learned(self._edges(pictures))
        return torch.cat([cells, _ink_in_cells(pictures), hesitation], 1)

    def forward(self, pictures: Tensor) -> Tensor:
        """For each cell: a unit vector, the cell's weight, and its hesitation."""
        edges = self._edges(pictures)
        learned, hesitation = self._learned(edges)
        general = functional.normalize(self.projection(self.general(edges)), dim=1)
        weights = (_ink_in_cells(pictures) * _WEIGHT_GAIN * _distinctness(general).square()).clamp(max=1)
        return torch.cat([learned / 2**0.5, general / 2**0.5, weights, hesitation], 1)

    @torch.no_grad()
    def fit_projection(self, pictures: Tensor) -> None:
        """The principal components of the general features where there is ink, a little whitened."""
        features = torch.cat([self.general(self._edges(batch)) for batch in torch.split(pictures, 16)])
        inked = features.permute(0, 2, 3, 1)[_ink_in_cells(pictures)[:, 0] > 0.5]
        variances, axes = torch.linalg.eigh(inked.T.cov())
        components = (axes[:, -GENERAL_DEPTH:] * variances[-GENERAL_DEPTH:] ** -_WHITENING).T
        self.projection.load_state_dict({"weight": components[..., None, None], "bias": -components @ inked.mean(0)})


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
        names = (name for name in network.state_dict() if name.startswith(_FROM_IMAGENET))
        trunk = {name: published[name.replace("general", "layer2")] for name in names}
        network.load_state_dict(trunk, strict=False)
    except (safetensors.SafetensorError, KeyError, RuntimeError):
        raise TrainingError("no_weights", f"{path} does not hold the weights of ResNet-18.") from None
    nn.init.orthogonal_(network.get_parameter("head.0.weight"), 0.5, torch.Generator().manual_seed(seed))
    for fixed in (network.conv1, network.bn1, network.layer1, network.general, network.projection):
        fixed.requires_grad_(False).eval()
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def exported(network: CellNetwork) -> bytes:
    """For one picture."""
    dots = torch.rand(1, 1, HEIGHT, WIDTH, generator=torch.Generator().manual_seed(0)) < 0.05
    picture = functional.avg_pool2d(dots.float(), 3, 1, 1)
    return checked(halved(as_onnx(network, picture)), picture.numpy(), network(picture), _TOLERANCE)
