import pytest

import sigverify as sv
from tests.support import bare, codes, fails


def on(device, sample):
    return sample.replace(t=None) if device == "untimed" else bare(sample, device=device)


@pytest.mark.parametrize(
    ("enrolled", "offered", "condition", "decision", "reasons"),
    [
        ("pen", "pen", "pen", "accept", []),
        ("finger", "finger", "finger", "accept", []),
        ("mouse", "mouse", "mouse", "accept", ["calibration_simulated"]),
        ("pen", None, "device_unknown", "accept", ["device_unknown"]),
        (None, "finger", "device_unknown", "accept", ["device_unknown"]),
        (None, None, "device_unknown", "accept", ["device_unknown"]),
        ("pen", "finger", "device_mismatch", "review", ["device_mismatch", "not_calibrated"]),
        ("finger", "mouse", "device_mismatch", "review", ["device_mismatch", "not_calibrated"]),
        ("pen", "untimed", "untimed", "review", ["no_timing"]),
        ("untimed", "pen", "untimed", "review", ["no_timing"]),
        ("untimed", "untimed", "untimed", "review", ["no_timing"]),
    ],
)
def test_the_best_outcome_of_each_condition(verifier, writer, enrolled, offered, condition, decision, reasons):
    template = verifier.enroll(on(enrolled, sample) for sample in writer.genuines(5))
    result = verifier.verify(template, on(offered, writer.genuine(5)))
    assert (result.condition, result.decision) == (condition, decision)
    assert [code for code in codes(result) if code not in ("match", "uncertain")] == reasons
    assert (result.thresholds.accept is None) == (decision == "review")
    assert verifier.verify(template, on(offered, writer.forgery(0))).decision != "accept"


def test_tilt_says_that_the_device_is_a_pen(verifier, template, writer):
    assert verifier.verify(template, writer.genuine(5).replace(device=None)).condition == "pen"


@pytest.mark.parametrize("count", [1, 2, 3, 5, 10])
def test_a_finger_needs_more_than_a_pen_and_an_unknown_device_most(verifier, writer, count):
    results = [
        verifier.verify(
            verifier.enroll(on(device, sample) for sample in writer.genuines(count)), on(device, writer.genuine(20))
        )
        for device in ("pen", "finger", None)
    ]
    pen, finger, unknown = (result.thresholds.accept for result in results)
    assert pen < finger <= unknown


def test_a_weaker_kind_in_a_mixed_template_gets_review_at_best(verifier, writer):
    template = verifier.enroll([*writer.genuines(5), *(on("finger", writer.genuine(i)) for i in range(5, 8))])
    by_pen, by_finger = (
        verifier.verify(template, writer.genuine(9)),
        verifier.verify(template, on("finger", writer.genuine(9))),
    )
    assert (by_pen.decision, by_pen.references) == ("accept", 5)
    assert (by_finger.decision, by_finger.references) == ("review", 3)
    assert "weaker_kind" in codes(by_finger)
    allowing = sv.Policy(accept_conditions={"weaker_kind"})
    assert verifier.verify(template, on("finger", writer.genuine(9)), allowing).decision == "accept"


def test_one_poorer_reference_does_not_cost_the_others_their_channels(verifier, writer):
    template = verifier.enroll([*writer.genuines(4), bare(writer.genuine(4))])
    full, plain = verifier.verify(template, writer.genuine(9)), verifier.verify(template, bare(writer.genuine(9)))
    assert (full.channels, full.references) == (("time", "pressure"), 4)
    assert (plain.channels, plain.references) == (("time",), 5)


def test_a_policy_can_name_the_untimed_condition(verifier, template, writer):
    allowing = sv.Policy(false_accept_rate=0.05, accept_conditions={"untimed"})
    assert verifier.verify(template, on("untimed", writer.genuine(5)), allowing).decision == "accept"


def test_rates_move_the_thresholds_and_not_the_score(verifier, template, writer):
    def under(**rates):
        return verifier.verify(template, writer.genuine(5), sv.Policy(**rates))

    strict, between, usual = (under(false_accept_rate=rate) for rate in (0.005, 0.007, 0.01))
    assert strict.thresholds.accept > between.thresholds.accept > usual.thresholds.accept
    assert under(false_reject_rate=0.05).thresholds.reject > usual.thresholds.reject
    assert strict.score == usual.score


def test_where_the_cuts_cross_the_stricter_governs_accept(verifier, template, writer):
    crossed = verifier.verify(
        template, writer.genuine(5), sv.Policy(false_accept_rate=0.2, false_reject_rate=0.2)
    ).thresholds
    loose = verifier.verify(
        template, writer.genuine(5), sv.Policy(false_accept_rate=0.2, false_reject_rate=0.01)
    ).thresholds
    assert crossed.accept > loose.accept + 0.5
    assert crossed.reject < crossed.accept


@pytest.mark.parametrize(
    "rates", [{"false_accept_rate": 1e-5}, {"false_reject_rate": 1e-4}, {"false_accept_rate": 0.9}]
)
def test_a_rate_that_the_data_cannot_support_is_refused(verifier, template, writer, rates):
    with fails(sv.PolicyError, "unsupported_rate", "supports"):
        verifier.verify(template, writer.genuine(5), sv.Policy(**rates))


@pytest.mark.parametrize(
    "text",
    [
        '{"false_accept_rate": 1}',
        '{"false_accept_rate": NaN}',
        '{"far": 0.01}',
        '{"accept_conditions": ["all"]}',
        "[",
        "3",
    ],
)
def test_a_malformed_policy(text):
    with fails(sv.PolicyError, "bad_policy"):
        sv.Policy.from_json(text)


def test_a_policy_round_trips():
    policy = sv.Policy(false_accept_rate=0.005, accept_conditions={"untimed"})
    assert sv.Policy.from_json(policy.to_json()) == policy
