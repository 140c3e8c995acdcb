"""Labelled samples, grouped by whose signature they claim to be."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigverify.core.trajectory import Trajectory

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
