from dataclasses import replace

import numpy as np
import pytest

import sigverify as sv
from sigverify.online.lifts import with_lifts_estimated
from sigverify.synthesis.effects import with_instant_lifts
from tests.support import codes

X, Y = np.array([0, 5, 10, 50, 55, 60, 95, 100.0]), np.zeros(8)
STEADY, STROKES = np.arange(8) / 100, np.array([0, 0, 0, 1, 1, 1, 2, 2])


@pytest.mark.parametrize("marked", [STROKES, np.zeros(8, int)])
def test_a_lift_that_took_no_time_gets_the_usual_time_for_its_distance(marked):
    clock, strokes = with_lifts_estimated(X, Y, STEADY, marked)
    assert np.diff(clock) == pytest.approx([0.01, 0.01, 0.06 + 0.25 * 0.4, 0.01, 0.01, 0.06 + 0.25 * 0.35, 0.01])
    assert strokes.tolist() == STROKES.tolist()


def test_timed_lifts_and_short_hops_are_left_alone():
    assert with_lifts_estimated(X, Y, STEADY + 0.2 * (STROKES == 2), STROKES) is None
    assert with_lifts_estimated(np.arange(30.0), np.zeros(30), np.arange(30) / 100, np.arange(30) // 10) is None


@pytest.fixture
def instant(svc):
    return [with_instant_lifts(sv.read(svc(2, attempt))) for attempt in range(1, 7)]


def test_the_result_says_so_and_a_copy_is_still_a_replay(verifier, svc, instant):
    timed = verifier.enroll(sv.read(svc(2, attempt)) for attempt in range(1, 6))
    assert "lifts_estimated" in codes(verifier.verify(timed, instant[5]))
    assert "lifts_estimated" not in codes(verifier.verify(timed, sv.read(svc(2, 6))))
    assert codes(verifier.verify(timed, instant[0])) == ["replay"]


def test_frames_that_were_cached_without_the_estimate_are_not_used(verifier, instant, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("sigverify.online.preprocessing.with_lifts_estimated", lambda *channels: None)
        stored = verifier.enroll(instant[:5]).to_bytes()
    template = sv.Template.from_bytes(stored)
    assert (
        verifier.verify(template, instant[5]).score == verifier.verify(replace(template, caches={}), instant[5]).score
    )
    assert codes(verifier.verify(template, instant[0])) == ["replay"]
