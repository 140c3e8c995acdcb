import numpy as np
import pytest
from dtaidistance import dtw_barycenter

from sigverify import dtw
from sigverify.core.errors import SeriesError
from tests.support import fails


def test_by_hand():
    # The middle point takes 4 from one series, and 5 and 6 from the other: three points over two series.
    mean, stability = dtw.barycenter([[0, 4, 10], [0, 5, 6, 10]], start=[0, 5, 10], rounds=1)
    assert mean.ravel().tolist() == [0, 5, 10]
    assert stability == pytest.approx([1, 2 / 3, 1])


def test_each_round_matches_dtaidistance():
    rng = np.random.default_rng(0)
    members = [np.cumsum(rng.normal(size=(length, 2)), axis=0) for length in (50, 61, 47, 55)]
    expected = members[0]
    for _ in range(3):
        expected = dtw_barycenter.dba(members, expected, use_c=False)
    assert dtw.barycenter(members, start=members[0], rounds=3).mean == pytest.approx(expected, abs=1e-4)


def test_it_keeps_a_peak_that_plain_averaging_flattens():
    peaks = [np.exp(-(((np.arange(60) - centre) / 3) ** 2)) for centre in (24, 30, 36)]
    assert np.mean(peaks, axis=0).max() < 0.4
    assert dtw.barycenter(peaks).mean.max() > 0.8


def test_trailing_channels_can_ride_along():
    members = [[[0, 100], [10, 0]], [[0, 0], [0, 50], [10, 100]]]
    mean = dtw.barycenter(members, start=[[0, 0], [10, 0]], path_channels=1).mean
    assert mean.tolist() == [[0, 50], [10, 50]]


def test_nothing_to_average():
    with fails(SeriesError, "empty"):
        dtw.barycenter([])
