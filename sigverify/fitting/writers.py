"""Labelled samples, grouped by whose signature they claim to be."""

import itertools
import zlib
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sigverify.core.trajectory import Trajectory
from sigverify.models.schema import TrainingCorpus

ALIAS_PREFIX = "sha256:"


@dataclass(frozen=True)
class Writer:
    corpus: str
    id: str
    fold: int
    sittings: tuple[tuple[Trajectory, ...], ...]
    """Genuine signatures, in the order written."""
    forgeries: tuple[Trajectory, ...]
    alias: str | None = None
    """What bundles call a writer whose id may be a person's name. It is the same in any corpus."""

    @property
    def key(self) -> str:
        return f"{self.corpus}/{self.id}"

    @property
    def genuines(self) -> tuple[Trajectory, ...]:
        return tuple(sample for sitting in self.sittings for sample in sitting)

    def random(self, purpose: str) -> np.random.Generator:
        """Draws that depend on nothing but this writer and the purpose."""
        return np.random.default_rng(zlib.crc32(f"{self.key}/{purpose}".encode()))


@dataclass(frozen=True)
class Corpus:
    name: str
    writers: tuple[Writer, ...]
    checksum: str
    """Of every file's bytes and place, however they were packed."""
    source: str
    terms: str


def described(corpora: Iterable[Corpus], used: Container[str]) -> list[TrainingCorpus]:
    """For a manifest: the writers whose keys are in `used`."""
    return [
        TrainingCorpus(name=each.name, source=each.source, terms=each.terms, checksum=each.checksum, writers=writers)
        for each in corpora
        if (writers := [writer.alias or writer.id for writer in each.writers if writer.key in used])
    ]


def merged(*lists: Iterable[TrainingCorpus]) -> list[TrainingCorpus]:
    found: dict[tuple[str, str, str], TrainingCorpus] = {}
    for corpus in itertools.chain(*lists):
        first = found.get(key := (corpus.name, corpus.checksum, corpus.terms), corpus)
        found[key] = first.model_copy(update={"writers": list(dict.fromkeys(first.writers + corpus.writers))})
    return list(found.values())


def writers_seen_in(data: Iterable[TrainingCorpus], corpora: Iterable[Corpus]) -> dict[str, int]:
    """For each corpus, how many of its writers are in `data`, going by their names."""
    seen = {
        writer if writer.startswith(ALIAS_PREFIX) else f"{each.name}/{writer}"
        for each in data
        for writer in each.writers
    }
    counts = {corpus.name: sum((writer.alias or writer.key) in seen for writer in corpus.writers) for corpus in corpora}
    return {name: count for name, count in counts.items() if count}


def strangers_to(writer: Writer, everyone: Sequence[Writer], count: int) -> list[Trajectory]:
    """Up to `count` genuine signatures of others, as random forgeries.

    They come from the same corpus and fold, so no device tells them apart and no model has seen them.
    """
    others = [
        other.genuines
        for other in everyone
        if (other.corpus, other.fold) == (writer.corpus, writer.fold) and other.id != writer.id
    ]
    rng = writer.random("strangers")
    shuffled = [
        [own[i] for i in rng.permutation(len(own))] for own in (others[i] for i in rng.permutation(len(others)))
    ]
    in_turn = (sample for turn in itertools.zip_longest(*shuffled) for sample in turn if sample is not None)
    return list(itertools.islice(in_turn, count))
