import numba
import numpy as np
import pytest

from sigverify.dtw.lanes import LANES, greatest_lane, load, logarithm, place_of_least, store


@numba.njit
def logarithms(values):
    for start in range(0, len(values), LANES):
        store(values, start, logarithm(load(values, start)))
    return values


@numba.njit
def extremes(values):
    return place_of_least(load(values, 0)), greatest_lane(load(values, 0))


def test_logarithms_match_numpy():
    values = np.concatenate([np.geomspace(1e-30, 1e30, 4000), np.linspace(0.5, 2, 4000)]).astype(np.float32)
    assert logarithms(values.copy()) == pytest.approx(np.log(values.astype(float)), rel=3e-7, abs=1e-7)
    assert np.isnan(logarithms(np.tile(np.float32([np.nan, np.inf]), LANES // 2))).all()


def test_the_least_and_greatest_lane():
    for values in np.random.default_rng(0).uniform(0, 9, (50, LANES)).astype(np.float32):
        assert extremes(values) == (values.argmin(), values.max())
    assert extremes(np.zeros(LANES, np.float32)) == (0, 0)
