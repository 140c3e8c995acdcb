import struct

import numpy as np
import pytest

from sigverify.bundles.bundle import Bundle
from sigverify.core.network import Network
from sigverify.online.matchers.learned_dtw import WIDTH, LearnedDtw, frame_distances
from sigverify.online.pooling import FLOOR, pooled
from sigverify.online.preprocessing import prepare


def frames(*values):
    return np.pad(np.float32(values)[:, None], ((0, 0), (0, WIDTH - 1)))


def test_the_patchwork_takes_each_frame_from_the_reference_that_fits_it():
    # Costs by frame are 0, 0, 3 against the first reference, and 1, 0, 0 against the second.
    distances, patchwork = frame_distances(frames(0, 10, 23, 1, 10, 20), np.array([0, 3, 6]), frames(0, 10, 20))
    assert (*distances, patchwork) == pytest.approx((3 / 6, 1 / 6, 0))


@pytest.mark.parametrize("lengths", [(2, 2), (2, 90), (37, 16), (130, 101)])
def test_distances_agree_with_tslearn(tslearn_metrics, lengths):
    rng = np.random.default_rng(0)
    reference, probe = (rng.standard_normal((length, WIDTH), np.float32) for length in lengths)
    (distance,), patchwork = frame_distances(reference, np.array([0, lengths[0]]), probe)
    expected = tslearn_metrics.dtw_path_from_metric(reference, probe, metric="cityblock")[1] / sum(lengths)
    assert (distance, patchwork) == pytest.approx((expected, expected), rel=1e-5)


def test_pooling_by_hand():
    assert np.exp(pooled(np.array([3, 1]) - FLOOR, 4.0)) == pytest.approx([1, 2, 0.5, 1])


def test_the_spread_is_read_from_the_cache_unless_it_is_absurd(writer):
    matcher = LearnedDtw("gru", Network(Bundle.load("default").files["gru.onnx"]))
    references = list(map(prepare, writer.genuines(3)))
    state = matcher.enroll(references)

    def spread_after_storing(spread):
        cache = matcher.cache_of(state)
        return matcher.enroll(references, cache[:4] + struct.pack("<d", spread) + cache[12:]).spread

    assert spread_after_storing(0.625) == 0.625
    assert {spread_after_storing(spread) for spread in (0, -1, 1e30, np.nan)} == {state.spread}
