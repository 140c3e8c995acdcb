"""Which of a writer's signatures are references and which are probes."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sigverify.core.trajectory import Trajectory
from sigverify.fitting.trials import timed_motions
from sigverify.fitting.writers import Writer
from sigverify.synthesis.effects import as_web_capture, duration_of, retimed

_MIXED_DRAWS = 10


class Split(NamedTuple):
    references: list[Trajectory]
    genuine: list[Trajectory]
    skilled: list[Trajectory]
    random: list[Trajectory]


Protocol = Callable[[Writer, list[Trajectory], int], Iterator[Split]]
"""Takes a writer, other people's signatures and the number of references. Gives nothing if the writer has too few."""


def _under(effect: Callable[[Trajectory], Trajectory], samples: list[Trajectory]) -> list[Trajectory]:
    """An unusable or untimed sample stays as it is, to be refused or reviewed."""
    usable = {id(motion.sample) for motion in timed_motions(samples)}
    return [effect(sample) if id(sample) in usable else sample for sample in samples]


def cross_session(writer: Writer, strangers: list[Trajectory], count: int) -> Iterator[Split]:
    """The first signatures of the first sitting, against later sittings; with one sitting, against its rest."""
    if len(writer.genuines) > count and len(first := writer.sittings[0]) >= count:
        probes = writer.genuines[len(first) if len(writer.sittings) > 1 else count :]
        yield Split(list(first[:count]), list(probes), list(writer.forgeries), strangers)


def mixed(writer: Writer, strangers: list[Trajectory], count: int) -> Iterator[Split]:
    """References drawn from all sittings. It hides drift, so it is far easier."""
    rng = writer.random("mixed")
    for _ in range(_MIXED_DRAWS if len(writer.genuines) > count else 0):
        shuffled = [writer.genuines[i] for i in rng.permutation(len(writer.genuines))]
        yield Split(shuffled[:count], shuffled[count:], list(writer.forgeries), strangers)


def retimed_forgeries(writer: Writer, strangers: list[Trajectory], count: int) -> Iterator[Split]:
    """Each forgery is played at the references' mean duration, so that slowness no longer betrays it."""
    for split in cross_session(writer, strangers, count):
        if durations := [duration_of(motion.sample) for motion in timed_motions(split.references)]:
            hurried = functools.partial(retimed, seconds=float(np.mean(durations)))
            yield split._replace(skilled=_under(hurried, split.skilled))


def web(writer: Writer, strangers: list[Trajectory], count: int) -> Iterator[Split]:
    """Probes as a web page would capture them, against references at full quality."""
    for references, *probes in cross_session(writer, strangers, count):
        yield Split(references, *(_under(as_web_capture, group) for group in probes))


PROTOCOLS: dict[str, Protocol] = {
    "cross-session": cross_session,
    "mixed": mixed,
    "retimed": retimed_forgeries,
    "web": web,
}
