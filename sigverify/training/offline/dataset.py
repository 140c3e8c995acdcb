"""The training subjects for scans: everyone's signatures as clean ink, with recordings drawn."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sigverify.core.arrays import Pixels
from sigverify.core.errors import QualityError
from sigverify.core.scan import Scan
from sigverify.datasets.catalog import Catalog
from sigverify.datasets.entries import Entry
from sigverify.datasets.folds import SCANS_SUFFIX
from sigverify.datasets.spool import unpacked
from sigverify.datasets.subjects import Corpus, Subject
from sigverify.datasets.synthetic import pen_writer
from sigverify.jobs.progress import Progress
from sigverify.jobs.workers import Workers
from sigverify.offline.preprocessing import ink_of
from sigverify.synthesis.scanning import scanned

DRAWN_SUFFIX = "-drawn"
_MOST_OF_A_LABEL = 41


class Cleaned(NamedTuple):
    """Ink, compressed so that a whole corpus fits in memory."""

    shape: tuple[int, ...]
    packed: bytes

    def mask_and_tones(self) -> Pixels:
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(self.shape)


def _cleaned(stored: bytes) -> Cleaned | None:
    try:
        ink = ink_of(unpacked(stored))
    except QualityError:
        return None
    planes = np.array([ink.mask, ink.tones])
    return Cleaned(planes.shape, zlib.compress(planes.tobytes(), 1))


def _cleaned_subject(subject: Subject[bytes]) -> Subject[Cleaned]:
    return subject.map(_cleaned)


def _thinned(person: Subject[Entry]) -> Subject[Entry]:
    genuine, forged = (
        entries[:: len(entries) // _MOST_OF_A_LABEL + 1] for entries in (person.genuines, person.forgeries)
    )
    return replace(person, sittings=(genuine,), forgeries=forged)


def cleaned_subjects(catalog: Catalog, progress: Progress) -> Iterator[Subject[Cleaned]]:
    jobs = (_thinned(person).map(catalog.stored) for person in catalog.people)
    yield from progress(Workers().map(_cleaned_subject, jobs), "Cleaning", len(catalog.people))


def as_drawn(recordings: Catalog) -> Catalog:
    """Its corpora are named apart, since a bundle that has seen them drawn has not seen their timing."""

    def renamed(corpus: Corpus[Entry]) -> Corpus[Entry]:
        name = corpus.name + DRAWN_SUFFIX
        writers = tuple(replace(writer, corpus=name, alias=None) for writer in corpus.writers)
        return replace(corpus, name=name, writers=writers)

    return replace(recordings, corpora=tuple(map(renamed, recordings.corpora)))


def with_recordings(scans: Catalog, drawn: Catalog) -> Catalog:
    """Whoever gave both scans and recordings gets the recordings as a further sitting."""
    twins = {person.key.replace(DRAWN_SUFFIX, SCANS_SUFFIX): person.genuines for person in drawn.people}

    def joined(person: Subject[Entry]) -> Subject[Entry]:
        copied = tuple(
            replace(entry, stored=scans.spool.add(drawn.stored(entry))) for entry in twins.get(person.key, ())
        )
        return replace(person, sittings=(*person.sittings, copied)) if copied else person

    corpora = (replace(corpus, writers=tuple(map(joined, corpus.writers))) for corpus in scans.corpora)
    return replace(scans, corpora=tuple(corpora))


def scanned_writer(seed: int) -> Subject[Scan]:
    writer = pen_writer(seed)
    genuine, forged = (
        tuple(scanned(sample, seed + number) for number, sample in enumerate(samples))
        for samples in ([sample for sitting in writer.sittings for sample in sitting[:5]], writer.forgeries[::2])
    )
    return Subject(writer.corpus + DRAWN_SUFFIX, writer.id, writer.fold, (genuine,), forged)
