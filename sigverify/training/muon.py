"""Muon (Jordan et al., 2024): momentum, with each step orthogonalised.

torch's own takes no convolutions, and works in bfloat16, which many processors only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.92
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            state = self.state[weight]
            state["step"] = state.get("step", torch.zeros(())) + 1
            momentum = state.setdefault("exp_avg", torch.zeros_like(weight)).lerp_(weight.grad, 1 - _MOMENTUM)
            direction = weight.grad.lerp(momentum, _MOMENTUM).reshape(len(weight) if weight.ndim > 1 else 1, -1)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(orthogonalised(direction).view(weight.shape), alpha=group["lr"])
