"""Templates that hold several kinds of reference."""

import pytest

import sigverify as sv
from tests.support import bare, codes, with_thresholds


def by_finger(sample):
    return bare(sample, device="finger")


@pytest.fixture(scope="module")
def fingers(writer):
    return [by_finger(writer.genuine(attempt)) for attempt in range(10, 15)]


@pytest.mark.parametrize("pens", [1, 2, 3])
def test_pens_outrank_fingers_and_scans_from_the_third(verifier, writer, fingers, on_paper, pens):
    scans = [on_paper(attempt) for attempt in (3, 4, 5)]
    for weaker, probe in ((fingers, by_finger(writer.genuine(9))), (scans, on_paper(6))):
        alone = verifier.verify(verifier.enroll(weaker), probe)
        mixed = verifier.verify(verifier.enroll([*weaker, *writer.genuines(pens)]), probe)
        assert (alone.decision, codes(mixed)[0], mixed.score) == ("accept", "match", alone.score)
        assert (mixed.thresholds == alone.thresholds) == (pens < 3)
        assert (mixed.decision, "weaker_kind" in codes(mixed)) == (("review", True) if pens == 3 else ("accept", False))


def test_two_stronger_kinds_do_not_add_up(verifier, writer, fingers, on_paper):
    template = verifier.enroll([*map(on_paper, (3, 4, 5)), *writer.genuines(2), *fingers[:2]])
    assert verifier.verify(template, on_paper(6)).decision == "accept"


def test_a_kind_that_does_not_lead_needs_more_than_it_would_alone(verifier, writer, fingers, on_paper):
    alone = verifier.verify(verifier.enroll(writer.genuines(1)), writer.genuine(9))
    for leading in (fingers, list(map(on_paper, (3, 4, 5)))):
        mixed = verifier.verify(verifier.enroll([writer.genuine(0), *leading]), writer.genuine(9))
        assert (mixed.references, mixed.score, "secondary_kind" in codes(mixed)) == (1, alone.score, True)
        assert mixed.thresholds.accept == pytest.approx(alone.thresholds.accept + 0.5)


@pytest.mark.parametrize("device", [None, "mouse"])
def test_another_device_meets_the_five_fingers_and_not_the_lone_pen(verifier, writer, fingers, device):
    template = verifier.enroll([writer.genuine(0), *fingers])
    assert verifier.verify(template, bare(writer.genuine(9), device=device)).references == 5


def test_a_lone_pen_does_not_lower_the_rating(verifier, writer, fingers, on_paper):
    for weaker in (fingers, list(map(on_paper, range(1, 6)))):
        assert verifier.enroll([writer.genuine(0), *weaker]).strength == verifier.enroll(weaker).strength


@pytest.mark.parametrize("with_pressure", [False, True])
def test_a_match_on_another_device_is_called_a_match(verifier, template, writer, with_pressure):
    named = sv.Policy(accept_conditions={"device_mismatch"})
    genuine = writer.genuine(9)
    samples = [genuine.replace(t=genuine.t * slowness) for slowness in (1, 1.5, 2, 2.5, 3)]
    firsts = set()
    for sample in (sample.replace(device="finger") if with_pressure else by_finger(sample) for sample in samples):
        result, if_named = verifier.verify(template, sample), verifier.verify(template, sample, named)
        assert (result.decision != "accept", result.next_step != "sign_again") == (True, True)
        assert result.reasons[0] == if_named.reasons[0]
        firsts.add(codes(result)[0])
    assert {"match", "uncertain"} <= firsts


def test_a_scan_cannot_lift_a_recording_that_fell_short(verifier, writer, on_paper):
    template = verifier.enroll([writer.genuine(0), *map(on_paper, (3, 4, 5))])
    first = writer.genuine(9)
    strict = with_thresholds(verifier, accept=verifier.verify(template, first).score - 0.49, reject=-9, visit_bonus=0.2)
    assert strict.verify(template, first).next_step == "sign_again"
    assert strict.verify(template, on_paper(6)).decision == "accept"
    assert strict.verify(template, [first, on_paper(6)]).next_step == "manual_review"
