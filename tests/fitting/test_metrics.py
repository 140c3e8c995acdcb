import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

from sigverify.fitting.metrics import cautious_upper_cuts, eer, weighted_eers


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [
        ([3, 4], [1, 2], 0),
        ([1, 2], [3, 4], 1),
        ([2, 4, 5, 6], [0, 1, 1.5, 3], 0.25),
        ([1, 1], [1, 1], 0.5),
        ([-np.inf, 5], [0, 1], 0.5),
    ],
)
def test_eer_by_hand(genuine, impostor, expected):
    assert eer(genuine=np.array(genuine), impostor=np.array(impostor)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_eer_with_weights_and_ties_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    genuine, impostor = rng.normal(1.5, 1, 70).round(1), rng.normal(0, 1, 130).round(1)
    owners, counts = rng.integers(0, 10, 200), rng.integers(1, 4, (1, 10)).astype(float)
    false_accept, true_accept, _ = roc_curve(
        np.arange(200) < 70, np.r_[genuine, impostor], sample_weight=counts[0, owners]
    )
    expected = brentq(lambda rate: 1 - rate - np.interp(rate, false_accept, true_accept), 0, 1)
    assert weighted_eers(genuine=genuine, impostor=impostor, owners=owners, counts=counts)[0] == pytest.approx(expected)


def test_a_cut_when_all_writers_are_alike():
    scores, owners = np.tile(np.arange(100.0), 10), np.repeat(np.arange(10), 100)
    (cut,) = cautious_upper_cuts(scores, owners, np.array([0.055]), 0.75)
    assert (scores >= cut).mean() == 0.05


def test_a_cut_is_stricter_when_the_errors_sit_in_few_writers():
    scores, rate = np.arange(2000.0), np.array([0.02])
    spread_out = cautious_upper_cuts(scores, np.arange(2000) % 100, rate, 0.9)
    clustered = cautious_upper_cuts(scores, np.arange(2000) // 20, rate, 0.9)
    assert 1959 < spread_out < clustered
