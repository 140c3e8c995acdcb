"""What the residual network reads."""

import numpy as np
import pytest

import sigverify as sv
from sigverify.online.preprocessing import prepare
from sigverify.online.residual_inputs import INPUTS, POSITIVE_INPUTS, TYPICAL_INPUT, residual_inputs
from sigverify.online.time_functions import unturned_channels
from sigverify.online.time_maps import MAPPED_NAMES, STRIDE, extended_channels, laid_over
from sigverify.synthesis.effects import duration_of, jittered, retimed, transformed

FLOOR = 0.05


def own_channels(motion):
    return extended_channels(motion.frames, unturned_channels(motion))[::STRIDE]


def over(probe, reference):
    out = np.empty_like(own_channels(probe))
    laid_over(probe.frames, unturned_channels(probe), reference.frames, unturned_channels(reference), out)
    return out


def channel(array, name):
    return array[:, MAPPED_NAMES.index(name)]


def test_a_signature_laid_over_itself_is_itself(writer):
    motion = prepare(writer.genuine(0))
    assert over(motion, motion) == pytest.approx(own_channels(motion), abs=1e-3)


def test_a_reference_at_half_the_speed_and_turned(writer):
    sample = writer.genuine(0).select(writer.genuine(0).stroke == 0)
    probe = prepare(sample)
    facing = over(probe, prepare(transformed(retimed(sample, 2 * duration_of(sample)), degrees=12)))
    assert np.median(channel(facing, "map_slope")) == pytest.approx(np.log(2), abs=0.1)
    for name in ("velocity_x", "velocity_y", "stiff.velocity_y", "place_x", "place_y"):
        assert np.corrcoef(channel(facing, name), channel(own_channels(probe), name))[0, 1] > 0.97


def test_the_inputs_match_numpy(writer):
    *references, probe = map(prepare, writer.genuines(4))
    ours, theirs = own_channels(probe).astype(float), np.array([over(probe, reference) for reference in references])
    our_changes = np.diff(ours, axis=0, prepend=ours[:1])
    their_changes = np.diff(theirs, axis=1, prepend=theirs[:, :1])

    def discord(reach):
        def local(values):
            return np.array([values[max(i - reach, 0) : i + reach + 1].sum(axis=0) for i in range(len(values))])

        mean = their_changes.mean(axis=0)
        return 1.02 - local(our_changes * mean) / np.sqrt((local(our_changes**2) + FLOOR) * (local(mean**2) + FLOOR))

    expected = [
        np.abs(ours - theirs).min(axis=0) + FLOOR,
        np.abs(ours - theirs.mean(axis=0)) + FLOOR,
        theirs.std(axis=0) + FLOOR,
        np.abs(our_changes - their_changes).mean(axis=0) + FLOOR,
        (np.abs(our_changes) + FLOOR) / (np.abs(their_changes).mean(axis=0) + FLOOR),
        discord(2),
        discord(8),
    ]
    inputs = residual_inputs(references, probe)
    np.testing.assert_allclose(
        TYPICAL_INPUT * np.exp(inputs[:, :POSITIVE_INPUTS]), np.hstack(expected), rtol=1e-3, atol=2e-3
    )
    assert inputs[0, -4:] == pytest.approx([1 / 3, 0, 0, 1])


def test_the_shortest_and_the_longest_signatures_meet(writer):
    sample = writer.genuine(0)
    short, long = (prepare(retimed(sample, seconds)) for seconds in (0.21, 40))
    for probe, reference in ((short, long), (long, short)):
        inputs = residual_inputs([reference], probe)
        assert inputs.shape == ((len(probe.frames) + 1) // STRIDE, INPUTS)
        assert np.isfinite(inputs).all()
        assert inputs[:, :POSITIVE_INPUTS].min() > np.log(1e-4)


@pytest.mark.parametrize("device", ["pen", "finger"])
@pytest.mark.parametrize("bundle", ["default", "synthetic"])
def test_weights_below_zero_let_no_absurd_probe_in(corpora, bundle, device):
    """Some distances raise the score as they grow, so a forger might try to make them huge."""
    verifier, rng = sv.Verifier(bundle), np.random.default_rng(0)
    people = corpora["mobisig" if device == "finger" else "svc2004-task1"].writers[:8]
    for person, other in zip(people, np.roll(people, 1), strict=True):
        template, impostor = verifier.enroll(person.genuines[:5]), other.genuines[0]
        probes = [
            *(retimed(impostor, seconds) for seconds in (0.3, 15)),
            *(jittered(impostor, share, rng) for share in (0.01, 0.1, 1)),
            impostor.replace(x=3 * impostor.x),
            impostor.replace(stroke=np.arange(len(impostor)) // 4),
            impostor.select(np.arange(len(impostor) // 2)),
        ]
        assert "accept" not in {verifier.verify(template, probe).decision for probe in probes}
