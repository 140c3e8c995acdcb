"""Signatures from a phone that was held sideways or upside down."""

import numpy as np
import pytest

import sigverify as sv
from sigverify.core.turning import turned
from sigverify.synthesis import SyntheticWriter, effects
from sigverify.synthesis.scanning import scanned
from tests.support import codes, with_thresholds

WORDS = {1: "a quarter anticlockwise", 2: "upside down", 3: "a quarter clockwise"}


def test_a_quarter_turn_is_clockwise_on_the_page():
    right_then_down = sv.Trajectory([0, 2, 2], [0, 0, 1], azimuth=[0, 0.1, 0.2], altitude=[1, 1.1, 1.2])
    down_then_left = turned(right_then_down, 1)
    assert (down_then_left.x.tolist(), down_then_left.y.tolist()) == ([0, 0, -1], [0, 2, 2])
    assert down_then_left.azimuth == pytest.approx(np.pi / 2 + np.array([0, 0.1, 0.2]))
    assert turned(sv.Scan(np.uint8([[1, 2], [3, 4]])), 1).pixels.tolist() == [[3, 1], [4, 2]]


@pytest.mark.parametrize("quarters", WORDS)
@pytest.mark.parametrize("timed", [True, False])
def test_a_turned_recording_scores_as_an_upright_one_under_a_higher_threshold(
    verifier, template, writer, quarters, timed
):
    sample = writer.genuine(7) if timed else writer.genuine(7).replace(t=None)
    policy = sv.Policy(false_accept_rate=0.05, accept_conditions={"untimed"})
    upright = verifier.verify(template, sample, policy)
    result = verifier.verify(template, effects.transformed(sample, degrees=90 * quarters), policy)
    assert (result.decision, codes(result)[:2]) == ("accept", ["match", "turned"])
    assert WORDS[quarters] in result.reasons[1].message
    assert result.score == pytest.approx(upright.score, abs=1e-3)
    assert result.thresholds.accept == pytest.approx(upright.thresholds.accept + 0.1)


@pytest.mark.parametrize("quarters", WORDS)
def test_a_turned_scan_is_accepted_once_whichever_way_it_comes_again(verifier, paper_template, on_paper, quarters):
    sideways = turned(on_paper(6), quarters)
    result = verifier.verify(paper_template, sideways)
    # The paper's tone is sampled on a grid that does not turn with the image, so the ink's tones differ slightly.
    upright = pytest.approx(verifier.verify(paper_template, on_paper(6)).score, abs=0.02)
    assert (result.decision, result.score) == ("accept", upright)
    assert WORDS[quarters] in result.reasons[1].message
    assert codes(verifier.verify(paper_template, on_paper(6), seen=[verifier.sketch(sideways)])) == ["replay"]
    assert codes(verifier.verify(paper_template, turned(on_paper(2), quarters))) == ["replay"]


def test_the_picture_from_a_sideways_phone(verifier, shared):
    template = verifier.enroll(map(sv.read, sorted(shared.glob("inputs/references/scan_reference?.jpg"))))
    assert verifier.verify(template, sv.read(shared / "inputs" / "canvas_turned_90.png")).decision == "accept"


@pytest.mark.parametrize("quarters", range(4))
def test_no_turn_helps_a_stranger_or_is_given_as_a_reason(verifier, template, paper_template, quarters):
    stranger = SyntheticWriter(9).genuine(0)
    for enrolled, sample in ((template, stranger), (paper_template, scanned(stranger))):
        result = verifier.verify(enrolled, turned(sample, quarters))
        assert (result.decision, "turned" in codes(result)) == ("reject", False)


def test_update_keeps_a_turned_sample_upright(verifier, template, writer):
    sideways = turned(writer.genuine(7), 1)
    change = verifier.update(template, sideways)
    assert change.admitted
    assert np.array_equal(change.template.references[-1].sample.x, writer.genuine(7).x)
    for again in (sideways, writer.genuine(7)):
        assert codes(verifier.verify(change.template, again)) == ["replay"]


def test_references_that_were_all_sideways_meet_an_upright_sample(verifier, writer):
    template = verifier.enroll(turned(sample, 1) for sample in writer.genuines(5))
    assert codes(verifier.verify(template, writer.genuine(7)))[:2] == ["match", "turned"]


@pytest.mark.parametrize("quarters", [(0, 1, 0, 2, 0), (0, 3, 0, 3), (0, 2)])
def test_enrolment_turns_the_odd_ones_out(verifier, writer, quarters):
    upright = writer.genuines(len(quarters))
    template = verifier.enroll(map(turned, upright, quarters))
    for reference, sample in zip(template.references, upright, strict=True):
        assert np.array_equal(reference.sample.x, sample.x)


def test_a_turned_pair_is_weighed_upright_and_says_so(verifier, template, writer):
    pair = [writer.genuine(7), writer.genuine(8)]
    scores = [verifier.verify(template, sample).score for sample in pair]
    strict = with_thresholds(verifier, accept=max(scores) + 0.1, reject=-1, visit_bonus=5)
    result = strict.verify(template, [turned(sample, 3) for sample in pair])
    assert (result.decision, codes(result)[:2]) == ("accept", ["match", "turned"])
    assert result.score == pytest.approx(np.mean(scores) + 5, abs=1e-3)


def test_the_differences_are_those_of_the_upright_sample(verifier, template, writer):
    upright, sideways = (verifier.differences(template, turned(writer.genuine(7), quarters)) for quarters in (0, 1))
    assert sideways.probe.points == pytest.approx(upright.probe.points, abs=1e-5)
