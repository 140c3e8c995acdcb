"""The losses. They work on logarithms of the distances that the matchers use."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from sigverify.online.matchers.learned_dtw import warping_path
from sigverify.online.network_inputs import network_inputs
from sigverify.online.pooling import FLOOR
from sigverify.training.online.episodes import Episode, Episodes
from sigverify.training.online.networks import outputs_of

_MARGIN, _SHARPNESS = 0.08, 20
_PATCHWORK_SHARE = 0.6
# Ranking alone leaves the scale free. Pinning the boundary lets one threshold serve all writers, and lets a
# calibration fitted with one network serve another that was trained in the same way.
_BOUNDARY_WEIGHT = 0.2
_SAME_WRITER_BOUNDARY, _RANDOM_BOUNDARY, _PAIR_SHARPNESS = -0.5, 0.1, 10


def warped_distances(references: Sequence[Tensor], probes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """What `frame_distances` gives for each probe, with a gradient. Our kernel finds the paths."""
    frames, count = torch.cat([*references, *probes]), len(references)
    starts = np.cumsum([0, *map(len, references), *map(len, probes)])
    plain = np.split(frames.detach().cpu().numpy(), starts[1:-1])
    steps = []
    for p in range(count, len(plain)):
        for r in range(count):
            path = warping_path(plain[p], plain[r])
            steps.append(np.column_stack([path + np.array([starts[p], starts[r]]), np.full(len(path), r)]))
    of_probe, of_reference, reference = torch.from_numpy(np.concatenate(steps).T.copy()).to(frames.device)
    gaps = (frames.index_select(0, of_probe) - frames.index_select(0, of_reference)).abs().sum(1)
    costs = gaps.new_zeros(len(frames) * count).index_add(0, of_probe * count + reference, gaps).view(-1, count)
    lengths = torch.from_numpy(np.diff(starts)).to(frames.device)
    owner = torch.repeat_interleave(lengths)
    totals = costs.new_zeros(len(plain), count + 1).index_add(0, owner, torch.cat([costs, costs.amin(1, True)], 1))
    points = lengths[count:, None] + torch.cat([lengths[:count], lengths[:count].float().mean(0, True)])
    distances = totals[count:] / points
    return distances[:, :count], distances[:, count]


def _ranking_loss(genuine: Tensor, impostor: Tensor, sharpness: float) -> Tensor:
    return softplus(genuine[..., :, None] - impostor[..., None, :] + _MARGIN, sharpness).mean()


def _outputs(network: nn.Module, episode: Episode) -> list[Tensor]:
    return outputs_of(network, [network_inputs(motion.frames) for group in episode for motion in group])


def triplet_loss(network: nn.Module, episodes: Episodes, rng: np.random.Generator) -> Tensor:
    """For a frame encoder: each genuine probe should lie nearer the references, by DTW, than each impostor."""
    references, genuine, losses = 3, 3, []
    for _ in range(2):
        frames = _outputs(network, episodes.draw(references, genuine, 6, rng))
        to_references, to_patchwork = warped_distances(frames[:references], frames[references:])
        logs = (torch.lerp(to_references.mean(1), to_patchwork, _PATCHWORK_SHARE) + FLOOR).log()
        near, far = logs[:genuine], logs[genuine:]
        boundary = softplus(near + _MARGIN / 2, _SHARPNESS).mean() + softplus(_MARGIN / 2 - far, _SHARPNESS).mean()
        losses.append(_ranking_loss(near, far, _SHARPNESS) + _BOUNDARY_WEIGHT * boundary)
    return torch.stack(losses).mean()


def pair_loss(network: nn.Module, episodes: Episodes, rng: np.random.Generator) -> Tensor:
    """For the embedder: genuine pairs should be near, skilled pairs apart, and random pairs farther still."""
    references, genuine = 2, 2
    vectors = torch.stack(
        [torch.stack(_outputs(network, episodes.draw(references, genuine, 3, rng))) for _ in range(4)]
    )

    def log_distances(probes: Tensor) -> Tensor:
        cosines = vectors[:, :references] @ probes.transpose(1, 2)
        return ((2 - 2 * cosines).clamp_min(1e-4).sqrt() + FLOOR).log()

    near, far = log_distances(vectors[:, references:]).tensor_split([genuine], 2)
    random_impostors = log_distances(vectors.roll(1, 0)[:, : references + genuine])
    beyond = near - _SAME_WRITER_BOUNDARY, _SAME_WRITER_BOUNDARY - far, _RANDOM_BOUNDARY - random_impostors
    boundaries = torch.stack([softplus(excess, _PAIR_SHARPNESS).mean() for excess in beyond]).sum()
    return _ranking_loss(near.mean(1), far.mean(1), _PAIR_SHARPNESS) + boundaries / 2
