import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from sigverify.calibration.logistic import balanced_weights, fit_logistic


def data(shifts):
    genuine = np.arange(3000) < 1000
    return np.random.default_rng(0).normal(size=(3000, len(shifts))) + np.outer(~genuine, shifts), genuine


def test_it_matches_scikit_learn_at_even_odds():
    distances, genuine = data([1, 0.5])
    weights, bias = fit_logistic(distances, genuine, np.ones(3000), 0)
    expected = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-8).fit(distances, genuine)
    assert [*-weights, bias] == pytest.approx([*expected.coef_[0], *expected.intercept_], abs=1e-3)


def test_a_distance_that_would_help_a_forger_or_never_varies_gets_no_weight():
    distances, genuine = data([1, -1])
    weights, _ = fit_logistic(np.column_stack([distances, np.ones(3000)]), genuine, np.ones(3000), 0.01)
    assert weights[0] > 0.8
    assert weights[1:].tolist() == [0, 0]


def test_a_free_weight_may_be_negative_and_each_has_its_own_penalty():
    distances, genuine = data([1, -1, -1])
    free, penalties = np.array([False, True, False]), np.array([1e4, 0, 0])
    weights, _ = fit_logistic(distances, genuine, np.ones(3000), penalties, free=free)
    assert weights == pytest.approx([0, -1, 0], abs=0.1)


def test_a_strong_penalty_keeps_the_prior():
    weights, _ = fit_logistic(*data([1, 1]), np.ones(3000), 1e4, prior=np.array([0.3, 2]))
    assert weights == pytest.approx([0.3, 2], abs=1e-3)


def test_classes_get_their_shares_and_writers_count_alike():
    rows = pd.DataFrame({"label": ["genuine"] * 3 + ["forged"] * 2, "writer": list("ABBAA")})
    assert balanced_weights(rows, {"genuine": 1, "forged": 0.5}).tolist() == [0.5, 0.25, 0.25, 0.25, 0.25]
