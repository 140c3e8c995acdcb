import numpy as np
import pytest

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import as_web_capture, retimed, transformed
from tests.support import codes, fails


def warnings_of(template):
    return [warning.code for warning in template.warnings]


def test_from_1_to_30_samples(verifier, writer):
    one, five, thirty = (verifier.enroll(writer.genuines(count)) for count in (1, 5, 30))
    assert 0 < one.strength < five.strength <= 1
    assert (warnings_of(one), warnings_of(five), len(thirty.references)) == (["few_references"], [], 30)
    assert verifier.verify(thirty, writer.genuine(30)).decision == "accept"
    with fails(sv.EnrollmentError, "no_samples"):
        verifier.enroll([])
    with fails(sv.EnrollmentError, "too_many_samples", "30"):
        verifier.enroll(writer.genuines(31))
    with fails(sv.EnrollmentError, "not_a_list"):
        verifier.enroll(writer.genuine(0))


@pytest.mark.parametrize(
    "copy", [lambda sample: sample, lambda sample: transformed(sample, scale=2, degrees=9), as_web_capture]
)
def test_copies_are_named(verifier, writer, copy):
    with fails(sv.EnrollmentError, "replay", "Samples 2 and 5") as caught:
        verifier.enroll([*writer.genuines(4), copy(writer.genuine(1))])
    assert caught.value.samples == (1, 4)


@pytest.mark.parametrize(
    ("people", "at_fault"), [("AABAA", (2,)), ("BAABA", (0, 3)), ("AB", (0, 1)), ("AABB", (0, 1, 2, 3))]
)
def test_impostors_are_named(verifier, people, at_fault):
    with fails(sv.EnrollmentError, "inconsistent") as caught:
        verifier.enroll(SyntheticWriter(ord(person)).genuine(i) for i, person in enumerate(people))
    assert caught.value.samples == at_fault


@pytest.mark.parametrize("disguise", [{"t": None}, {"device": "finger"}])
def test_another_kind_of_device_does_not_hide_an_impostor(verifier, writer, disguise):
    with fails(sv.EnrollmentError, "inconsistent") as caught:
        verifier.enroll([*writer.genuines(4), SyntheticWriter(0).genuine(0).replace(**disguise)])
    assert caught.value.samples == (4,)


def test_an_unsteady_signature_enrols_with_a_stricter_accept(verifier, template, writer):
    unsteady = verifier.enroll(writer.forgery(i, skill=1) for i in range(5))
    assert warnings_of(unsteady) == ["unsteady"]
    assert unsteady.strength < 0.7 < template.strength
    strict, usual = verifier.verify(unsteady, writer.genuine(5)), verifier.verify(template, writer.genuine(5))
    assert strict.thresholds.accept > usual.thresholds.accept + 0.3
    assert "weak_template" in codes(strict)


def test_a_brief_signature_needs_a_higher_score(verifier, writer):
    settings = verifier.bundle.manifest.models["online"].settings | {"weakness": 0}
    verifier = sv.Verifier(verifier.bundle.changed("online", settings=settings))

    def lasting(seconds):
        *references, probe = (retimed(sample, seconds) for sample in writer.genuines(6))
        return verifier.verify(verifier.enroll(references), probe)

    brief, usual, long, longer = map(lasting, (1.5, 2.5, 4.2, 4.6))
    assert brief.thresholds.accept - usual.thresholds.accept == pytest.approx(0.8 * np.log(2.5 / 1.5), abs=0.02)
    assert long.thresholds.accept == pytest.approx(longer.thresholds.accept, abs=0.02)
    assert ["weak_template" in codes(result) for result in (brief, usual)] == [True, False]


def test_a_simple_signature_gets_a_warning(verifier):
    t, rng = np.arange(50) / 100, np.random.default_rng(0)
    ticks = [
        sv.Trajectory(t + 0.02 * np.sin(rng.uniform(9, 19) * t), np.sin(rng.uniform(7, 9) * t) / 5, t, device="pen")
        for _ in range(3)
    ]
    assert "simple" in warnings_of(verifier.enroll(ticks))
    assert verifier.enroll(ticks).strength < 0.4
