"""The loss that puts genuine signatures nearer than forgeries, under one threshold for everyone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sigverify.datasets.subjects import Subject
from sigverify.offline.cells import COLUMNS, COST_OF_MOVING, ROWS, best_matches
from sigverify.offline.framing import HEIGHT, WIDTH
from sigverify.offline.matchers.cnn import COST_FLOOR
from sigverify.training.offline.batches import GROUP, draw_batch
from sigverify.training.offline.dataset import Cleaned
from sigverify.training.offline.network import HESITATION_GAIN, CellNetwork
from sigverify.training.trainer import best_device, mixed_precision

_WRITERS = 4
_WEIGHT, _HESITATION = -2, -1
"""Among a cell's channels."""
_MARGIN, _SOFTNESS = 0.15, 0.1
_WRITERS_VARY = np.array([[0.05, 0.08, 0.02], [0.1, 0.05, 0.02]])
_MIRRORED = 0.3


def _bent(pictures: Tensor, rng: np.random.Generator) -> Tensor:
    """All of a writer's signatures are bent alike, which makes a new writer, and then each a little."""
    writers, count = pictures.shape[:2]
    maps = (np.eye(2, 3) + _WRITERS_VARY * rng.standard_normal((writers, 1, 2, 3))) * np.where(
        rng.random((writers, 1, 1, 3)) < _MIRRORED, -1, 1
    )
    maps = maps + rng.normal(0, 0.012, (writers, count, 2, 3))
    bends = rng.normal(0, 0.03, (writers, 1, 2, 4, 7)) + rng.normal(0, 0.004, (writers, count, 2, 4, 7))
    flat, affine, coarse = (
        torch.as_tensor(array).to(pictures).flatten(0, 1) for array in (pictures[:, :, None], maps, bends)
    )
    smooth = functional.interpolate(
        functional.interpolate(coarse, (ROWS, COLUMNS), mode="bicubic"), (HEIGHT, WIDTH), mode="bilinear"
    )
    grid = functional.affine_grid(affine, list(flat.shape), align_corners=False) + smooth.permute(0, 2, 3, 1)
    return functional.grid_sample(flat, grid, align_corners=False)


def cell_costs(probes: Tensor, references: Tensor) -> list[tuple[Tensor, Tensor]]:
    """The costs of each probe's cells against each reference, with their weights; and then the other way.

    The matcher's kernel picks the matches, which take the gradient.
    """
    sides = [side.permute(0, 2, 3, 1) for side in (probes, references)]
    first, second = (np.ascontiguousarray(side[..., :_WEIGHT].detach().cpu()) for side in sides)
    chosen = torch.as_tensor(
        np.array([[best_matches(a, b)[1] for b in second] for a in first]), device=probes.device
    ).flatten(3)
    cells, costs = torch.arange(ROWS * COLUMNS, device=probes.device), []
    for side, other, best in zip(sides, sides[::-1], (chosen[:, :, 0], chosen[:, :, 1].transpose(0, 1)), strict=True):
        places = best + len(cells) * torch.arange(len(other), device=probes.device)[:, None]
        matched = other[..., :_WEIGHT].flatten(0, 2).index_select(0, places.flatten()).view(*best.shape, -1)
        likeness = (matched * side[..., :_WEIGHT].flatten(1, 2)[:, None]).sum(3)
        moved = (best // COLUMNS - cells // COLUMNS) ** 2 + (best % COLUMNS - cells % COLUMNS) ** 2
        weights = functional.normalize(side[..., _WEIGHT].detach().flatten(1) + 1e-5, 1)
        costs.append((1 - likeness + COST_OF_MOVING * moved, weights[:, None]))
    return costs


def _logs(writer: Tensor, random_impostor: Tensor) -> tuple[Tensor, Tensor]:
    """For each probe and reference, the log of their distance, and of the patchwork of the other references."""
    (forth, weights), (back, back_weights) = cell_costs(torch.cat([writer, random_impostor[None]]), writer[:GROUP])
    local = ((forth * weights).sum(2) + (back * back_weights).sum(2).T) / 2
    without_each = (forth[:, None] + 9 * torch.eye(GROUP, device=writer.device)[..., None]).amin(2)
    return local.clamp(min=1e-3).log(), ((without_each.clamp(min=0) + COST_FLOOR).log() * weights).sum(2)


def _matching_loss(outputs: Tensor) -> Tensor:
    """`outputs` is by writer and signature. The next writer stands in as a random forger."""
    local, patchwork = map(torch.stack, zip(*map(_logs, outputs, outputs.roll(1, 0)[:, 0]), strict=True))
    others = ~torch.eye(GROUP, dtype=torch.bool, device=outputs.device)
    genuine, forged = local[:, :GROUP][:, others].view(-1, GROUP, GROUP - 1), local[:, GROUP:]
    half_spread = genuine.mean((1, 2))[:, None] / 2
    genuine_sets = (genuine.mean(2) + 2 * patchwork.diagonal(0, 1, 2)) / 3 - half_spread
    forged_sets = (forged.mean(2) + 2 * patchwork[:, GROUP:].mean(2)) / 3 - half_spread
    across_writers, by_reference = (
        genuine_sets.flatten()[:, None] - forged_sets.flatten(),
        genuine[..., None] - forged.mT[:, :, None],
    )
    return _penalty(across_writers) + _penalty(by_reference) / 2


def _hesitation_loss(outputs: Tensor) -> Tensor:
    """Forgeries hesitate more than that writer's own signatures. Writers are not compared, since some are slow."""
    weights = functional.normalize(outputs[:, :, _WEIGHT].detach().flatten(2), 1, dim=2)
    odds = HESITATION_GAIN * (outputs[:, :, _HESITATION].flatten(2) * weights).sum(2)
    return functional.softplus(odds[:, :GROUP, None] - odds[:, None, GROUP:]).mean()


def _penalty(excess: Tensor) -> Tensor:
    return functional.softplus((excess + _MARGIN) / _SOFTNESS).mean()


def batch_loss(subjects: Sequence[Subject[Cleaned]], network: CellNetwork, rng: np.random.Generator) -> Tensor:
    pictures = torch.from_numpy(draw_batch(subjects, _WRITERS, rng)).to(best_device())
    with mixed_precision():
        outputs = network.trained_part(_bent(pictures, rng).to(memory_format=torch.channels_last))
    outputs = torch.unflatten(outputs, 0, pictures.shape[:2])
    return _matching_loss(outputs) + _hesitation_loss(outputs) / 2
