"""A small training task for each network, on synthetic people."""

import functools
from dataclasses import replace

from sigverify.datasets.subjects import Subject
from sigverify.datasets.synthetic import pen_writer, synthetic_catalog
from sigverify.jobs.progress import silently
from sigverify.synthesis import SyntheticHand
from sigverify.training.handwriting import task as handwriting
from sigverify.training.handwriting.dataset import prepared_writers
from sigverify.training.offline import task as offline
from sigverify.training.offline.dataset import cleaned_subjects, scanned_writer
from sigverify.training.online import task as online
from sigverify.training.online.episodes import Effects, Episodes, Pace
from sigverify.training.online.residual import residual_task
from sigverify.training.segmenter.task import segmenter_task


def slowly_forged(writer):
    return replace(writer, forgeries=tuple(sample.replace(t=3 * sample.t) for sample in writer.genuines))


@functools.cache
def slow_episodes(seeds):
    """Only slowness betrays these forgers, and an untrained network hardly sees it."""
    return Episodes(
        [([slowly_forged(pen_writer(seed)) for seed in seeds], 1)], Effects(forger_paces=[Pace(1, 1.3, 1.7)])
    )


def pen_task(name, steps, **options):
    return online.network_task(name, slow_episodes(range(4, 154, 5)), steps, **{"rate": 3e-3} | options)


def scan_task(steps):
    return offline.network_task(
        list(cleaned_subjects(synthetic_catalog(scanned_writer, range(2), silently), silently)), steps
    )


def handwriting_task(name, steps):
    def writer(seed):
        hand = SyntheticHand(seed)
        samples = [hand.page(number, lines=1) for number in range(2)] if name == "cnn" else hand.words(8)
        return Subject("synthetic", str(seed), 0, (tuple(samples),), ())

    writers = prepared_writers(synthetic_catalog(writer, range(8), silently), silently, scans=name == "cnn")
    return handwriting.network_task(name, writers, steps)


TASKS = {
    **{name: functools.partial(pen_task, name, 60) for name in ("blstm", "gru", "siamese")},
    "residual": lambda: residual_task(slow_episodes(range(4, 154, 5)), 60, rate=0.02),
    "scan": functools.partial(scan_task, 24),
    "handwriting blstm": functools.partial(handwriting_task, "blstm", 30),
    "handwriting cnn": functools.partial(handwriting_task, "cnn", 30),
    "segmenter": functools.partial(segmenter_task, [], 28),
}
