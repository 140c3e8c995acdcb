"""The device is whatever the client says it is, so saying another must never help."""

from collections import Counter

import pytest

import sigverify as sv
from sigverify.synthesis import SyntheticHand, SyntheticWriter
from sigverify.synthesis.effects import as_web_capture
from tests.support import bare, codes, enroll_unguarded, with_pen_calibrations

DEVICES = ("pen", "finger", "mouse", None)
RANKS = {"reject": 0, "review": 1, "accept": 2}
ACROSS = sv.Policy(accept_conditions={"device_mismatch"})


def claiming(device, sample):
    """Without tilt, which would give a pen away."""
    return sample.replace(device=device, azimuth=None, altitude=None)


def improved(verifier, template, enrolled_on, probes):
    """The claims that did better than the enrolled device, and the outcomes that this one got."""
    claims, outcomes = [], Counter()
    for probe in probes:
        results = {device: verifier.verify(template, claiming(device, probe), ACROSS) for device in DEVICES}
        assert all(result.thresholds.decide(result.score) == result.decision for result in results.values())
        honest = results[enrolled_on or "pen"].decision
        claims += [device for device, result in results.items() if RANKS[result.decision] > RANKS[honest]]
        outcomes[honest] += 1
    return claims, outcomes


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("enrolled_on", DEVICES)
def test_no_claim_improves_an_outcome(verifier, writer, enrolled_on, count):
    template = verifier.enroll(claiming(enrolled_on, sample) for sample in writer.genuines(count))
    forgeries = [writer.forgery(attempt, skill=0.4 + attempt / 40) for attempt in range(24)]
    probes = [*forgeries, *(SyntheticWriter(seed).genuine(0) for seed in range(9, 15)), *writer.genuines(12)[5:]]
    claims, outcomes = improved(verifier, template, enrolled_on, probes)
    assert (claims, outcomes["reject"] > 0, outcomes["review"] > 0) == ([], True, True)


def test_another_device_is_accepted_only_if_the_policy_names_it(verifier, template, writer):
    probe = bare(writer.genuine(5), device="finger")
    usual, named = verifier.verify(template, probe), verifier.verify(template, probe, ACROSS)
    assert (usual.decision, named.decision) == ("review", "accept")
    assert codes(named) == ["match", "device_mismatch", "pressure_missing"]
    assert not verifier.update(template, probe, policy=ACROSS).admitted


def test_a_device_that_the_bundle_cannot_accept_is_not_accepted_under_another_name(verifier, writer):
    limited = with_pen_calibrations(
        verifier.bundle, lambda calibrations: [level for level in calibrations if level.setting != "finger"]
    )
    template = limited.enroll(claiming("finger", sample) for sample in writer.genuines(5))
    assert improved(limited, template, "finger", [writer.genuine(5)]) == ([], {"review": 1})


def test_a_claimed_finger_does_not_lift_a_reject_of_handwriting(hand_verifier, hand_template):
    words = SyntheticHand(2).words(10)
    decisions = [
        hand_verifier.verify(hand_template, [word.replace(device=device) for word in words]).decision
        for device in DEVICES
    ]
    assert decisions == ["reject"] * 4


def test_no_claim_helps_a_real_forger(verifier, corpora):
    for writer in corpora["svc2004-task2"].writers[:10]:
        template = verifier.enroll(writer.genuines[:5])
        assert improved(verifier, template, "pen", writer.forgeries[:10])[0] == []


@pytest.mark.parametrize(("corpus", "other_device"), [("svc2004-task2", "mouse"), ("mobisig", "pen")])
def test_across_devices_real_impostors_are_rejected_and_real_owners_are_not(corpora, verifier, corpus, other_device):
    writers, rejected = corpora[corpus].writers, {"genuine": [], "impostor": []}
    for writer, impostor in zip(writers, [*writers[1:], writers[0]], strict=True):
        template = enroll_unguarded(verifier, writer.genuines[:5])
        for label, probes in (("genuine", writer.sittings[1][:5]), ("impostor", impostor.genuines[:3])):
            results = [
                verifier.verify(template, as_web_capture(probe).replace(device=other_device)) for probe in probes
            ]
            rejected[label] += [result.decision == "reject" for result in results]
    assert sum(rejected["impostor"]) >= 0.9 * len(rejected["impostor"])
    assert sum(rejected["genuine"]) <= 0.05 * len(rejected["genuine"])
