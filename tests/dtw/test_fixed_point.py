"""Paths that are found on whole numbers, against the exact kernel."""

import numpy as np
import pytest

from sigverify import dtw
from sigverify.online.matchers.learned_dtw import warping_path
from sigverify.online.preprocessing import prepare
from sigverify.online.time_functions import COST, PATH_CHANNELS, align, unturned_channels


def cost_along(pairs, a, b):
    return np.abs(a[pairs[:, 0]].astype(float) - b[pairs[:, 1]]).sum()


@pytest.mark.parametrize("size", [1e-20, 1, 1e9])
@pytest.mark.parametrize("lengths", [(1, 1), (1, 40), (17, 2), (16, 33), (130, 101)])
def test_the_path_is_as_good_as_the_best_at_any_size(lengths, size):
    rng = np.random.default_rng(0)
    a, b = (np.float32(size) * rng.standard_normal((length, 16), np.float32) for length in lengths)
    assert cost_along(warping_path(a, b), a, b) == pytest.approx(dtw.distance(a, b, cost=COST), rel=1e-4, abs=0)


def test_the_largest_differences_do_not_overflow():
    signs = np.random.default_rng(0).choice([-1, 1], (2, 60, 1))
    a, b = np.repeat(signs, 16, axis=2).astype(np.float32)
    assert cost_along(warping_path(a, b), a, b) == dtw.distance(a, b, cost=COST)


def test_signatures_are_aligned_by_their_leading_channels(writer):
    a, *others = (unturned_channels(prepare(sample)) for sample in (*writer.genuines(3), writer.forgery(0)))
    for b in others:
        exact = dtw.distance(a[:, :PATH_CHANNELS], b[:, :PATH_CHANNELS], cost=COST)
        assert align(a, b)[0] == pytest.approx(exact / (len(a) + len(b)), rel=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_shows_in_the_distance(value):
    a, b = np.random.default_rng(0).standard_normal((2, 30, 16), np.float32)
    a[7, 3] = value
    distance, pairs = align(a, b)
    assert not np.isfinite(distance)
    assert (pairs[0].tolist(), pairs[-1].tolist()) == ([0, 0], [29, 29])
