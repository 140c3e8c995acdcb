"""On normal scores at +2 and -2 with unit variance, the true log likelihood ratio is 4 times the score."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from sigverify.calibration.calibrator import Method, fit_calibration
from sigverify.calibration.online import OnlineDesign
from sigverify.calibration.thresholds import random_impostor_curve, tail_thresholds, upper_thresholds, visit_scores
from sigverify.calibration.trials import TrialTable
from tests.calibration.trial_rows import table, trial_rows

TIME, PRESSURE, TILT = "time", "time+pressure", "time+pressure+tilt"


def normal(separations, writers=range(200), count=100):
    """`separations` gives the genuine mean for each set of channels. The forgeries' mean is minus that."""
    rng = np.random.default_rng(0)
    return table(
        *(
            trial_rows(label, lambda mean=sign * separation: rng.normal(mean, 1, count), [writer], channels=channels)
            for writer in writers
            for channels, separation in separations.items()
            for label, sign in (("genuine", 1), ("skilled", -1))
        )
    )


def in_fused_units(calibration, curve, rate):
    return (dict(curve)[rate] - calibration.offset) / calibration.slope


def test_the_likelihood_ratio_and_the_thresholds():
    (fitted,) = fit_calibration(normal({TIME: 2}), Method())
    assert (fitted.slope, fitted.offset) == pytest.approx((4 / np.log(10), 0), rel=0.1, abs=0.05)
    assert in_fused_units(fitted, fitted.accept, 0.01) == pytest.approx(norm.isf(0.01, -2), abs=0.08)
    assert in_fused_units(fitted, fitted.reject, 0.02) == pytest.approx(norm.ppf(0.02, 2), abs=0.08)


def test_two_independent_tries_at_the_channels_halve_the_rate_allowed_to_each():
    fitted = fit_calibration(normal({TIME: 2, PRESSURE: 2}), Method())[0]
    assert in_fused_units(fitted, fitted.accept, 0.01) == pytest.approx(norm.isf(0.005, -2), abs=0.08)


def test_the_score_of_each_visit():
    scores = pd.Series([0.0, 4, 1, 7]).groupby(["a", "a", "a", "b"])
    assert visit_scores(scores, 0.5).tolist() == [2.5, 4, 3, 7.5]


def test_the_accept_threshold_holds_for_whole_visits():
    (fitted,) = fit_calibration(normal({TIME: 2}).assign(visit_bonus=1.5), Method())
    first, second = fitted.slope * np.random.default_rng(1).normal(-2, 1, (2, 400_000)) + fitted.offset
    accept = dict(fitted.accept)[0.01]
    assert ((first >= accept) | ((first + second) / 2 + 1.5 >= accept)).mean() == pytest.approx(0.01, abs=0.0015)
    assert (first >= accept).mean() < 0.006


def test_rates_that_the_samples_cannot_show_are_left_out():
    assert fit_calibration(normal({TIME: 2}, range(7)), Method())[0].accept[0][0] == 0.005
    assert fit_calibration(normal({TIME: 2}, range(2)), Method()) == []


def test_a_channel_seen_only_with_poor_forgers_is_not_trusted_more_for_it():
    # Pressure adds nothing here, but only the writers whose forgers score 3 lower have it.
    hard, easy = normal({TIME: 2}, range(60)), normal({TIME: 2}, range(60, 120))
    easy.loc[easy.label == "skilled", "fused"] -= 3
    plain, richer = fit_calibration(table([hard, easy, easy.assign(channels=PRESSURE)]), Method())
    assert (richer.slope, richer.offset) == pytest.approx((plain.slope, plain.offset), abs=1e-3)


@pytest.mark.parametrize("worst_group", ["holds", "shifts_accept"])
def test_accept_holds_in_the_corpus_with_the_best_forgers(worst_group):
    easy, hard = normal({TIME: 3}, range(150)).assign(group="a"), normal({TIME: 1}, range(150, 200)).assign(group="b")
    (fitted,) = fit_calibration(table([easy, hard]), Method(rescales=False, worst_group=worst_group))
    assert dict(fitted.accept)[0.01] == pytest.approx(norm.isf(0.01, -1), abs=0.12)


@pytest.mark.parametrize(
    ("separations", "expected"),
    [({PRESSURE: 1, TILT: 2}, True), ({PRESSURE: 1, TILT: 1}, False), ({PRESSURE: 1}, False)],
)
def test_tilt_is_used_only_if_it_measurably_helps(separations, expected):
    kept = OnlineDesign().worth_calibrating(normal(separations, range(30), 20))
    assert (TILT in set(kept.channels)) is expected


def test_a_threshold_when_all_writers_are_alike():
    scores, owners = np.tile(np.arange(100.0), 10), np.repeat(np.arange(10), 100)
    (threshold,) = upper_thresholds(scores, owners, np.array([0.055]), 0.75)
    assert (scores >= threshold).mean() == 0.05


def test_a_threshold_is_stricter_when_the_errors_sit_in_few_writers():
    scores, rate = np.arange(2000.0), np.array([0.02])
    spread_out = upper_thresholds(scores, np.arange(2000) % 100, rate, 0.9)
    clustered = upper_thresholds(scores, np.arange(2000) // 20, rate, 0.9)
    assert 1959 < spread_out < clustered


def test_a_fitted_tail_is_exact_for_exponential_scores_and_is_not_ruled_by_one_writer():
    scores, owners = np.random.default_rng(0).exponential(2, 80_000), np.arange(80_000) % 80
    rates = np.array([0.001, 0.01, 0.2])
    assert tail_thresholds(scores, owners, rates) == pytest.approx(-2 * np.log(rates), rel=0.02)
    with_one_easy_writer = np.where(owners == 0, 15.0, scores)
    assert upper_thresholds(with_one_easy_writer, owners, rates)[1] > 15
    assert 10 < tail_thresholds(with_one_easy_writer, owners, rates)[1] < 13


def test_thresholds_for_random_impostors_hold_on_fresh_scores_even_beyond_the_data():
    rng = np.random.default_rng(0)
    curve = random_impostor_curve(rng.normal(-3, 1.5, 30_000), rng.integers(100, size=30_000), 30_000)
    assert [rate for rate, _ in curve[:3]] == [1e-5, 1e-4, 2e-4]
    fresh = rng.normal(-3, 1.5, 3_000_000)
    shares = np.array([(fresh >= threshold).mean() / rate for rate, threshold in curve])
    assert shares.max() < 1.3
    assert shares[3:].min() > 0.5


def test_some_rows_of_a_trial_table_come_back_from_their_bytes():
    rows = normal({TIME: 2, "": 1}, range(2), 3)
    trials = TrialTable(rows, np.arange(2 * len(rows), dtype=np.float32).reshape(-1, 2), ["a", "b"])
    stored = TrialTable.from_bytes(trials.with_rows(rows[5:]).to_bytes())
    assert stored.rows.to_dict("list") == rows[5:].to_dict("list")
    assert (stored.distances.tolist(), stored.distance_names) == (trials.distances[5:].tolist(), ["a", "b"])
