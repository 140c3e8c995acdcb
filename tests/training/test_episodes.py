import itertools
from dataclasses import replace

import numpy as np
import pytest

from sigverify.core.errors import EvaluationError
from sigverify.datasets.synthetic import pen_writer
from sigverify.training.online.episodes import Effects, Episodes, Pace, training_subjects
from tests.support import fails
from tests.training.tasks import slowly_forged


@pytest.fixture(scope="module")
def people():
    return [pen_writer(seed) for seed in (4, 9, 14)]


def test_forgeries_at_genuine_speed_and_probes_without_pressure(people):
    slow = [slowly_forged(writer) for writer in people[:3]]
    rng = np.random.default_rng(0)
    for web, pace, (least, most) in (
        (1, Pace(1, 0.85, 1.15, exact=True), (0.7, 1.3)),
        (0, Pace(1, 1.3, 1.7), (1.15, 2)),
    ):
        episode = Episodes([(slow, 1)], Effects(web=web, no_pressure=0, forger_paces=[pace])).draw(3, 3, 6, rng)
        usual = np.mean([motion.seconds for motion in episode.references])
        assert all(least < motion.seconds / usual < most for motion in episode.impostors[:-1])
        assert {"pressure" in motion.channels for motion in itertools.chain(*episode)} == {not web}


def test_an_episode_can_be_without_timing(people):
    episode = Episodes([(people, 1)], Effects(no_timing=1)).draw(1, 1, 1, np.random.default_rng(0))
    assert {motion.channels for motion in itertools.chain(*episode)} == {frozenset()}


def test_a_fingers_pressure_is_not_trained_on(people):
    (subject,) = training_subjects([people[0].map(lambda sample: sample.replace(device="finger"))])
    assert people[0].genuines[0].pressure is not None
    assert {sample.pressure is None for sample in (*subject.genuines, *subject.forgeries)} == {True}


def test_unusable_signatures_end_in_an_error_and_not_a_loop(people):
    lines = [
        replace(writer, forgeries=(writer.forgeries[0].replace(y=writer.forgeries[0].x),)) for writer in people[:2]
    ]
    with fails(EvaluationError, "too_little_data"):
        Episodes([(lines, 1)], Effects(web=0)).draw(1, 1, 1, np.random.default_rng(0))


def test_only_usable_timed_signatures_are_trained_on(people):
    first, second = people[:2]
    junk = (first.genuines[0].replace(t=None), first.genuines[0].select([0]))
    spoilt = replace(first, sittings=(junk, *first.sittings), forgeries=junk + first.forgeries)
    assert training_subjects([spoilt, replace(second, forgeries=junk)]) == [first]
