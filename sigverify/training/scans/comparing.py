"""The comparisons that the scan matcher's scores and thresholds are fitted on."""

import functools
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from sigverify.core.network import Network
from sigverify.fitting.scans import Compared
from sigverify.offline.consistency import complexity_of
from sigverify.offline.matcher import Described, Pair, ScanMatcher, distances_of, paired, state_of
from sigverify.training.scans.material import Cleaned, Penman

_COUNTS = (1, 1, 1, 2, 2, 3, 3, 5, 5, 10)
_MOST_GENUINES, _MOST_FORGERIES = 12, 20


class Job(NamedTuple):
    network: bytes
    penman: Penman
    strangers: list[Cleaned]
    drawn: Sequence[Cleaned]
    """The same person's recordings, if there are any."""


@functools.lru_cache(maxsize=1)
def _matcher(network: bytes) -> ScanMatcher:
    return ScanMatcher(Network(network))


def _spread_out(samples: Sequence[Cleaned], most: int) -> list[Cleaned]:
    return [samples[i] for i in np.linspace(0, len(samples) - 1, min(most, len(samples))).round().astype(int)]


def compare(job: Job) -> list[Compared]:
    penman, rng = job.penman, job.penman.random("comparing scans")
    # The last genuine signatures are the least like the first, and neighbouring forgeries are by one forger.
    genuine, forged = _spread_out(penman.genuines, _MOST_GENUINES), _spread_out(penman.forgeries, _MOST_FORGERIES)

    @functools.cache
    def described(sample: Cleaned) -> tuple[Described, float]:
        return _matcher(job.network).describe(frame := sample.frame), complexity_of(frame)

    @functools.cache
    def pair(probe: Cleaned, reference: Cleaned) -> Pair:
        return paired(described(probe)[0], described(reference)[0])

    def against(references: list[Cleaned], condition: Literal["scan", "pen_against_scan"]) -> Iterator[Compared]:
        state = state_of([described(each)[0] for each in references])
        about = (
            state.spreads[0],
            float(minimum_spanning_tree(state.apart).max()),
            float(np.mean([described(each)[1] for each in references])),
        )
        used = (
            references
            if condition == "scan"
            else [each for each in genuine if each.act in {own.act for own in references}]
        )
        labelled = {
            "genuine": [each for each in genuine if each not in used],
            "skilled": forged,
            "random": job.strangers,
        }
        for label, probes in labelled.items():
            if rows := [
                distances_of(state, described(each)[0], [pair(each, own) for own in references]).distances
                for each in probes
            ]:
                yield Compared(penman.corpus, penman.key, condition, len(references), label, *about, np.array(rows))

    found: list[Compared] = []
    for pool, condition in ((genuine, "scan"), (job.drawn[:_MOST_GENUINES], "pen_against_scan")):
        for count in (count for count in _COUNTS if count <= len(pool)):
            # Neighbours, since an enrolment's signatures are made one after another.
            first = int(rng.integers(len(pool) - count + 1))
            found += against(list(pool[first : first + count]), condition)  # type: ignore[arg-type]
    return found
