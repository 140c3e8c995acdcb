import numpy as np
import pytest
import torch

import sigverify as sv
from sigverify.bundles.bundle import Bundle
from sigverify.core.errors import TrainingError
from sigverify.core.network import Network
from sigverify.online.matchers.learned_dtw import WIDTH, frame_distances
from sigverify.online.network_inputs import INPUTS
from sigverify.training.export import checked
from sigverify.training.online.losses import warped_distances
from sigverify.training.online.networks import NETWORK_NAMES, exported, load_weights, new_network, outputs_of
from tests.support import fails


def noise(*lengths, width=INPUTS):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((length, width), np.float32) for length in lengths]


@pytest.mark.parametrize("name", NETWORK_NAMES)
@torch.no_grad()
def test_an_output_depends_neither_on_padding_nor_on_the_rest_of_the_batch(name):
    model, network = Bundle.load("default").files[f"{name}.onnx"], new_network(name, 0)
    load_weights(network, model)
    signatures = noise(4, 5, 6, 7, 61, 62, 63, 64, 300)
    for signature, in_batch in zip(signatures, outputs_of(network, signatures), strict=True):
        unpadded = network(torch.from_numpy(signature)[None])[0]
        assert in_batch.numpy() == pytest.approx(unpadded.numpy(), abs=1e-4)
        assert Network(model)(signature, in_batch.shape) == pytest.approx(unpadded.numpy(), abs=1e-4)


def test_a_score_does_not_depend_on_what_was_verified_before(verifier, template, writer):
    first = verifier.verify(template, writer.genuine(5))
    verifier.verify(template, writer.forgery(0, skill=0))
    assert verifier.verify(template, writer.genuine(5)) == first == sv.Verifier().verify(template, writer.genuine(5))


@pytest.mark.parametrize(("name", "looks_ahead"), [("blstm", True), ("gru", False)])
def test_context_reaches_past_the_convolutions(name, looks_ahead):
    network, inputs = new_network(name, 0), torch.from_numpy(noise(64)[0]).requires_grad_()
    contexts = []
    network.from_context.register_forward_hook(lambda _, __, out: contexts.append(out))
    network(inputs[None], torch.tensor([64]))
    reach = torch.autograd.grad(contexts[0][0, 8].sum(), inputs)[0].abs().sum(1) > 0
    assert (bool(reach[10]), bool(reach[54])) == (True, looks_ahead)


@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_an_export_gives_its_weights_back_and_a_wrong_one_is_caught(name):
    network, other = new_network(name, 0), new_network(name, 1)
    model = exported(network)
    with fails(TrainingError, "bad_export"):
        checked(model, noise(21), outputs_of(other, noise(21)))
    load_weights(other, model)
    assert all(torch.equal(*pair) for pair in zip(network.parameters(), other.parameters(), strict=True))


def test_weights_of_another_kind_are_refused():
    with fails(sv.ModelError, "unknown_matcher"):
        load_weights(new_network("blstm", 0), Bundle.load("default").files["gru.onnx"])


def test_training_minimises_the_distances_that_verifying_uses():
    *references, first, second = noise(30, 41, 25, 33, 50, width=WIDTH)
    to_references, patchwork = warped_distances(
        [*map(torch.from_numpy, references)], [*map(torch.from_numpy, (first, second))]
    )
    for row, probe in enumerate((first, second)):
        distances, patched = frame_distances(np.concatenate(references), np.array([0, 30, 71, 96]), probe)
        assert [*to_references[row].tolist(), patchwork[row].item()] == pytest.approx([*distances, patched], rel=1e-5)


def test_the_gradient_through_the_path_by_hand():
    reference, probe = torch.zeros(2, WIDTH), torch.zeros(3, WIDTH)
    reference[:, 0], probe[:, 0] = torch.tensor([0.0, 10]), torch.tensor([1.0, 9, 8])
    distance, _ = warped_distances([reference.requires_grad_()], [probe.requires_grad_()])
    distance.sum().backward()
    assert distance.item() == pytest.approx((1 + 1 + 2) / 5)
    assert [*reference.grad[:, 0], *probe.grad[:, 0]] == pytest.approx([-0.2, 0.4, 0.2, -0.2, -0.2])
