import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from dtaidistance import dtw as peer
from dtaidistance import dtw_ndim
from hypothesis import given
from hypothesis import strategies as st

from sigverify import dtw
from sigverify.core.errors import SeriesError
from tests.support import fails

LOCAL_COSTS = {
    dtw.Cost.SQUARED: lambda gaps: (gaps**2).sum(-1),
    dtw.Cost.EUCLIDEAN: lambda gaps: np.sqrt((gaps**2).sum(-1)),
    dtw.Cost.MANHATTAN: lambda gaps: np.abs(gaps).sum(-1),
}


def textbook(a, b, cost=dtw.Cost.SQUARED, band=None, weights=None):
    n, m = len(a), len(b)
    local = LOCAL_COSTS[cost](np.reshape(a, (n, 1, -1)) - np.reshape(b, (1, m, -1)))
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if band is None or abs(i * (m - 1) - j * (n - 1)) <= band * (max(n, m) - 1):
                weight = 1 if weights is None else weights[i]
                table[i + 1, j + 1] = weight * local[i, j] + min(table[i, j], table[i, j + 1], table[i + 1, j])
    return table[n, m]


def series(length, width, seed):
    return np.random.default_rng(seed).normal(size=(length, width))


def test_by_hand():
    # 0-0, 3-2, 3-4, 7-7: the gaps are 0, 1, 1, 0.
    total, pairs = dtw.path([0, 3, 7], [0, 2, 4, 7])
    assert total == 2
    assert pairs.tolist() == [[0, 0], [1, 1], [1, 2], [2, 3]]
    assert dtw.distance([0, 3, 7], [0, 2, 4, 7], weights=[1, 2, 1]) == 4
    assert [dtw.distance([[0, 0]], [[3, 4]], cost=cost) for cost in dtw.Cost] == [25, 5, 7]


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from(list(dtw.Cost)),
    st.none() | st.integers(1, 12),
    st.booleans(),
)
def test_any_lengths_band_and_weights_match_the_textbook(n, m, cost, band, weighted):
    a, b = series(n, 2, n), series(m, 2, 100 + m)
    weights = np.abs(series(n, 1, 7)).ravel() + 0.1 if weighted else None
    expected = textbook(a, b, cost, band, weights)
    total, pairs = dtw.path(a, b, cost=cost, band=band, weights=weights)
    assert total == dtw.distance(a, b, cost=cost, band=band, weights=weights) == pytest.approx(expected, rel=1e-4)
    assert pairs[[0, -1]].tolist() == [[0, 0], [n - 1, m - 1]]
    assert {tuple(step) for step in np.diff(pairs, axis=0)} <= {(0, 1), (1, 0), (1, 1)}
    along = LOCAL_COSTS[cost](a[pairs[:, 0]] - b[pairs[:, 1]]) * (1 if weights is None else weights[pairs[:, 0]])
    assert along.sum() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("width", [1, 12, 33])
def test_agrees_with_both_peers(tslearn_metrics, width):
    a, b = series(283, width, 1), series(351, width, 2)
    assert dtw.distance(a, b) == pytest.approx(dtw_ndim.distance_fast(a, b, use_pruning=False) ** 2, rel=1e-5)
    expected_path, expected = tslearn_metrics.dtw_path(a, b)
    total, pairs = dtw.path(a, b)
    assert total == pytest.approx(expected**2, rel=1e-5)
    assert list(map(tuple, pairs)) == expected_path


@pytest.mark.parametrize(("n", "m", "width"), [(1, 1, 1), (3, 9, 2), (4, 1, 16), (203, 170, 12), (50, 61, 19)])
def test_each_channel_matches_dtaidistance(n, m, width):
    a, b = series(n, width, 3), series(m, width, 4)
    expected = [peer.distance(a[:, c], b[:, c], inner_dist="euclidean") for c in range(width)]
    assert dtw.channel_distances(a, b) == pytest.approx(expected, rel=1e-5)


def test_weighted_channels_match_the_textbook():
    a, b, weights = series(23, 3, 5), series(31, 3, 6), np.linspace(0.2, 3, 23)
    expected = [textbook(a[:, c], b[:, c], dtw.Cost.MANHATTAN, weights=weights) for c in range(3)]
    assert dtw.channel_distances(a, b, weights=weights) == pytest.approx(expected, rel=1e-5)


def test_batches_match_tslearn(tslearn_metrics):
    batch = [series(40 + 7 * i, 12, i) for i in range(5)]
    expected = tslearn_metrics.cdist_dtw(batch) ** 2
    assert dtw.distance_matrix(batch) == pytest.approx(expected, rel=1e-5)
    assert dtw.distance_matrix(batch[:2], batch[2:]) == pytest.approx(expected[:2, 2:], rel=1e-5)
    assert dtw.distance_matrix([], batch).shape == (0, 5)


@pytest.mark.parametrize("function", [dtw.distance, dtw.path, dtw.channel_distances])
@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (np.empty((0, 2)), "empty"),
        (np.full((3, 2), np.nan), "not_finite"),
        ([[0, 1], [np.inf, 2]], "not_finite"),
        ([[0, 1], [1e30, 2]], "not_finite"),
        ([["a", "b"]], "not_numeric"),
        (np.zeros((3, 3)), "bad_shape"),
        (np.zeros((3, 2, 2)), "bad_shape"),
    ],
)
def test_bad_series_are_refused_at_once(function, bad, code):
    for pair in ((bad, series(5, 2, 0)), (series(5, 2, 0), bad)):
        with fails(SeriesError, code):
            function(*pair)


@pytest.mark.parametrize("weights", [[1, 1], [1, 0, 1], [1, -1, 1]])
def test_bad_weights_are_refused(weights):
    with fails(SeriesError, "bad_weights"):
        dtw.distance([1, 2, 3], [1, 2], weights=weights)


def test_a_narrow_band_on_very_unequal_lengths_is_finite_and_symmetric():
    a, b = series(40, 2, 1), series(410, 2, 2)
    assert dtw.distance(a, b, band=5) == pytest.approx(textbook(a, b, band=5), rel=1e-5)
    assert dtw.distance(a, b, band=5) == dtw.distance(b, a, band=5)


@pytest.mark.parametrize("band", [1, 10, 15, 20])
def test_small_bands_on_float32_and_strided_arrays(tslearn_metrics, band):
    a, b = series(1000, 2, 1).astype(np.float32)[::2, 0], series(500, 2, 2)[::-1, 1]
    assert not a.flags.contiguous
    assert dtw.distance(a, b, band=band) == pytest.approx(textbook(a, b, band=band), rel=1e-5)
    assert dtw.distance(a, b, band=band) == pytest.approx(tslearn_metrics.dtw(a, b, "sakoe_chiba", band) ** 2, rel=1e-5)


def test_a_distance_takes_linear_memory_and_a_huge_path_is_refused():
    a, b = series(6000, 2, 1), series(6000, 2, 2)
    dtw.distance(a[:9], b[:9])
    tracemalloc.start()
    dtw.distance(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 100_000 < peak < 1_000_000
    with fails(SeriesError, "too_long", "100 MB"):
        dtw.path(a, b)


def test_the_kernels_are_right_without_wide_vectors(tmp_path):
    script = (
        "import numpy as np; from sigverify import dtw; a, b = np.random.default_rng(0).normal(size=(2, 90, 12));"
        "print(dtw.distance(a, b), dtw.channel_distances(a, b).sum())"
    )
    oldest = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run([sys.executable, "-c", script], env=oldest, capture_output=True, text=True, check=True)
    a, b = np.random.default_rng(0).normal(size=(2, 90, 12))
    expected = [textbook(a, b), dtw.channel_distances(a, b).sum()]
    assert list(map(float, printed.stdout.split())) == pytest.approx(expected, rel=1e-5)
