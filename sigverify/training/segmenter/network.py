"""A small U-Net. Its deepest layers see about 1,000 pixels across, so a mark's place on the page can count."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTHS = (16, 32, 56, 96, 128)
"""At 1/2 of the picture's size, 1/4, and so on."""
_DILATIONS = ((), (1,), (1,), (1, 2), (1, 2, 4, 7))


def _convolution(
    before: int, after: int, side: int = 3, stride: int = 1, dilation: int = 1, gain: float = 1
) -> nn.Conv2d:
    layer = nn.Conv2d(before, after, side, stride, dilation * (side - 1) // 2, dilation)
    nn.init.normal_(layer.weight, std=gain * (2 / before / side**2) ** 0.5)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


class _Stage(nn.Module):
    """Halves the picture. There is no batch normalisation, since each picture has its own shape."""

    def __init__(self, before: int, after: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.halving = _convolution(before, after, 4 if before < _WIDTHS[0] else 3, 2)
        self.residuals = nn.ModuleList(_convolution(after, after, dilation=reach, gain=0.4) for reach in dilations)

    def forward(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.halving(inputs).relu_()
        for layer in self.residuals:
            features = (features + layer(features)).relu_()
        return features


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(_Stage, (3, *_WIDTHS), _WIDTHS, _DILATIONS))
        self.narrowing = nn.ModuleList(_convolution(wide, narrow, 1, gain=0.5) for narrow, wide in pairwise(_WIDTHS))
        self.up = nn.ModuleList(_convolution(width, width, gain=0.8) for width in _WIDTHS[:-1])
        self.pen, self.roles = _convolution(_WIDTHS[0], 4, 1, gain=0.3), _convolution(_WIDTHS[1], 2, 1, gain=0.3)
        with torch.no_grad():  # Ink and cores are rare.
            self.pen.get_parameter("bias")[:] = self.roles.get_parameter("bias")[1] = -2.5

    def heads(self, tints: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds that each pixel is a pen's. Then, at 1/4 size: that such ink is a signature's, and of a core."""
        levels = [tints.contiguous(memory_format=torch.channels_last)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        decoded = [levels.pop()]
        for narrowing, layer in zip(reversed(self.narrowing), reversed(self.up), strict=True):
            context = functional.interpolate(narrowing(decoded[-1]), scale_factor=2.0)
            decoded.append(layer(levels.pop() + context).relu_())
        return functional.pixel_shuffle(self.pen(decoded[-1]).float(), 2), self.roles(decoded[-2]).float()

    def forward(self, tints: Tensor) -> Tensor:
        """All as probabilities at 1/4 size: the pen's 16 pixels of each cell, and then the two roles."""
        pen, roles = self.heads(tints)
        return torch.cat([functional.pixel_unshuffle(pen, 4), roles], 1).sigmoid()
