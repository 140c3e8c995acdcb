import torch

from sigverify.training.muon import orthogonalised


def test_a_step_keeps_its_singular_vectors_and_evens_their_sizes():
    matrix = torch.randn(6, 20, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1.3, 6)[:, None]
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    in_that_basis = left.T @ orthogonalised(matrix) @ right.T
    assert (in_that_basis - in_that_basis.diag().diag()).abs().max() < 1e-3
    assert (in_that_basis.diag() - 1).abs().max() < 0.35
