import cv2
import numpy as np
import pytest

import sigverify as sv
from sigverify.core.scan import Cutout
from sigverify.offline.cells import best_matches, paired, roughness_of
from sigverify.offline.contours import edges_of, turning_of
from sigverify.offline.matchers.hinge import HingeMatcher
from sigverify.offline.preprocessing import ink_of
from sigverify.pipeline.registry import load_matcher
from sigverify.synthesis import scanning


@pytest.fixture(scope="module")
def matcher(verifier):
    return load_matcher(verifier.bundle.sources("offline")[0])


def test_best_matches_agree_with_trying_every_cell():
    probe, reference = np.random.default_rng(0).normal(0, 0.14, (2, 16, 32, 48)).astype(np.float32)
    moves = np.abs(np.argwhere(np.ones((16, 32)))[:, None] - np.argwhere(np.ones((16, 32))))
    every = 1 - probe.reshape(512, 48) @ reference.reshape(512, 48).T + 0.004 * (moves**2).sum(2)
    every[moves.max(2) > 3] = np.inf
    costs, chosen = best_matches(probe, reference)
    assert costs.reshape(2, 512) == pytest.approx(np.array([every.min(1), every.min(0)]), abs=1e-5)
    assert np.array_equal(chosen.reshape(2, 512), [every.argmin(1), every.argmin(0)])


def test_it_is_symmetric_finds_the_nearest_and_caches_exactly(matcher, on_paper):
    *references, probe = (ink_of(on_paper(attempt)) for attempt in range(4))
    state, grid = matcher.enroll(references), matcher.describe(probe)
    assert paired(grid, state.references[0]).local == pytest.approx(paired(state.references[0], grid).local, abs=1e-5)
    assert matcher.compare(state, references[1]).nearest == 1
    cache = matcher.cache_of(state)
    restored = matcher.state_in(cache, 3)
    assert np.array_equal(matcher.compare(restored, probe).distances, matcher.compare(state, probe).distances)
    assert (
        matcher.state_in(cache, 2)
        is matcher.state_in(cache[:-1], 3)
        is matcher.state_in(b"\xff" * 48 + cache[48:], 3)
        is None
    )


def test_roughness_is_none_for_an_even_shift_and_is_the_stray_of_a_lone_cell():
    chosen, costs, weights = np.arange(512).reshape(16, 32) + 1, np.zeros((16, 32), "f4"), np.zeros((16, 32), "f4")
    chosen[:, -1], weights[2:14, 2:30] = 0, 1 / 336
    weights += 1e-12
    assert roughness_of(chosen, costs, weights) == pytest.approx(0, abs=1e-4)
    chosen[8, 16] += 3 * 32
    costs[8, 16] = 1.05  # So poor a match that its neighbours do not follow it.
    assert roughness_of(chosen, costs, weights) == pytest.approx(3 / 336, rel=0.01)


@pytest.mark.parametrize("rings", [1, 3])
def test_each_edge_of_a_ring_turns_once(rings):
    mask = np.zeros((200, 600), np.uint8)
    for ring in range(rings):
        cv2.circle(mask, (100 + 200 * ring, 100), 80, 1, 5)
    assert turning_of(edges_of(mask), 12) == pytest.approx(rings * 4 * np.pi, rel=0.01)


def test_hinge_minds_a_slant_far_more_than_a_size(on_paper):
    matcher, scan = HingeMatcher(), on_paper(0)
    state = matcher.enroll([ink_of(scan)])
    larger, turned = (
        np.exp(matcher.compare(state, ink_of(Cutout(other.pixels))).distances[0])
        for other in (scanning.rescaled(scan, 1.5), scanning.turned(scan, 15))
    )
    assert 10 * larger < turned


def test_the_default_network_finds_a_real_forger_more_hesitant(matcher, real_scan):
    def hesitation(name):
        return np.mean([matcher.describe(ink_of(sv.read(real_scan(name % n)))).hesitation for n in range(1, 9)])

    assert hesitation("original_9_%d.jpg") < hesitation("forgeries_9_%d.jpg")
