"""Grouping the samples that were read into writers and corpora. Every duplicate is removed and reported."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

from sigverify.datasets import handwriting, published
from sigverify.datasets.catalog import USER_SOURCE, Catalog, Person
from sigverify.datasets.entries import FORGED, RANDOM, Entry, Listing, Place, Problem
from sigverify.datasets.folds import FOLDS, fold_of
from sigverify.datasets.spool import Spool
from sigverify.datasets.subjects import ALIAS_PREFIX, Corpus

_USER_TERMS = "Not stated."
_FOUND_TWICE = (
    "This file, and any more in the count, was found twice, as in an archive and its folder. Each is used once."
)
_NO_GENUINE = "It has no genuine signature."
_MCYT_100 = 100


class ParsedSample(NamedTuple):
    listing: Listing
    part: int
    """Its number, from 1, in a file of several samples. It is 0 in a file of one."""
    digest: str
    file_digest: bytes
    is_scan: bool
    stored: tuple[int, int] = (0, 0)

    @property
    def name(self) -> str:
        return f"{self.listing.name}#{self.part}" if self.part else self.listing.name

    @property
    def place(self) -> Place:
        return self.listing.place

    @property
    def label(self) -> tuple[str, int | str, int]:
        """Its corpus, its writer, and 0 if it is genuine or else FORGED or RANDOM."""
        return self.place.corpus, self.place.writer, min(self.place.sitting, 0)


def _grouped(samples: Iterable[ParsedSample], key: Callable[[ParsedSample], Hashable]) -> list[list[ParsedSample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[key(sample)].append(sample)
    return list(groups.values())


def _without_repeated_names(samples: list[ParsedSample], problems: list[Problem]) -> list[ParsedSample]:
    kept, copies = [], []
    for first, *others in _grouped(samples, lambda sample: (sample.place, sample.part)):
        if all(other.digest == first.digest for other in others):
            kept.append(first)
            copies += others
        else:
            message = f"A different file has the same name: {others[0].name}. Neither is used."
            problems.append(Problem(kind="duplicate", name=first.name, message=message, count=1 + len(others)))
    if copies:
        name = copies[0].name
        problems.append(Problem(kind="duplicate", name=name, message=_FOUND_TWICE, count=len(copies), harmless=True))
    return kept


def _without_repeated_content(samples: list[ParsedSample], problems: list[Problem]) -> list[ParsedSample]:
    def identity(sample: ParsedSample) -> Hashable:
        # Published corpora are known to overlap, and one writer's genuine signature may be another's random forgery.
        corpus = "" if sample.listing.from_user else sample.place.corpus
        return sample.digest, corpus, sample.label if sample.place.sitting == RANDOM else None

    kept = set()
    in_order = sorted(samples, key=lambda sample: (sample.place.sitting, sample.part))
    for first, *copies in _grouped(in_order, identity):
        agreed = all(copy.label == first.label for copy in copies)
        if agreed:
            kept.add(id(first))
        outcome = "Only that is used." if agreed else "Their writers or labels differ, so neither is used."
        for copy in copies:
            message = f"It holds the same {'image' if copy.is_scan else 'recording'} as {first.name}. {outcome}"
            count = 2 if not agreed and copy is copies[0] else 1  # The first sample is lost too.
            # BHSig260 comes with a thousand copies, and UTSig with one under two writers. They must not stop a run.
            harmless = not copy.listing.from_user and copy.is_scan
            problems.append(Problem(kind="duplicate", name=copy.name, message=message, count=count, harmless=harmless))
    return [sample for sample in samples if id(sample) in kept]


def _entry(sample: ParsedSample) -> Entry:
    listing = sample.listing
    sitting = "" if listing.place.sitting < 0 else listing.sitting or str(listing.place.sitting + 1)
    return Entry(sample.name, sitting, listing.device, listing.forgery, sample.stored, sample.is_scan)


def _person(corpus: str, samples: list[ParsedSample]) -> tuple[Person, tuple[Entry, ...]]:
    """One writer, and the random forgeries that are listed for that writer."""
    samples = sorted(samples, key=lambda sample: (sample.place, sample.part))
    groups = {group[0].place.sitting: group for group in _grouped(samples, lambda sample: sample.place.sitting)}
    forgeries, impostors = (tuple(map(_entry, groups.pop(number, ()))) for number in (FORGED, RANDOM))
    first = next(iter(groups.values()), samples)[0]
    listing, writer = first.listing, first.place.writer
    alias = ALIAS_PREFIX + first.digest[:16] if listing.from_user else listing.alias
    # A person who is in two published corpora has one fold in both.
    fold = 0 if listing.from_user else fold_of(corpus, int(alias.partition("/")[2] if alias else writer))
    sittings = tuple(tuple(map(_entry, group)) for group in groups.values())
    return Person(corpus, str(writer), fold, sittings, forgeries, alias, listing.pad, listing.one_day), impostors


def _dealt_into_folds(people: list[Person]) -> list[Person]:
    """Assign folds in turn, to writers with forgeries first, in the order of a hash of their signatures."""
    dealt = sorted(people, key=lambda person: (not person.forgeries, person.alias))
    folds = {person.id: position % FOLDS for position, person in enumerate(dealt)}
    return [replace(person, fold=folds[person.id]) for person in people]


def _checksum(samples: list[ParsedSample]) -> str:
    checksum = hashlib.sha256()
    for sample in samples:
        listing, place = sample.listing, repr(tuple(sample.place)).encode()
        if listing.from_user:
            checksum.update(f"{sample.digest}{listing.name!a}".encode())
        else:
            checksum.update(place + sample.file_digest)
        if listing.listed:
            checksum.update(place + f"{listing.sitting!a}{listing.device!a}{listing.forgery!a}".encode())
    return checksum.hexdigest()[:16]


def _rank(corpus: Corpus[Entry]) -> tuple[int, str]:
    """Published signature corpora come first, then the user's own as given, then published handwriting by name."""
    if corpus.name in published.SOURCES:
        return list(published.SOURCES).index(corpus.name), ""
    return len(published.SOURCES), corpus.name if handwriting.source_of(corpus.name) else ""


def assembled(samples: list[ParsedSample], problems: list[Problem], spool: Spool) -> Catalog:
    corpora, stated_impostors = [], {}
    samples = _without_repeated_content(_without_repeated_names(samples, problems), problems)
    for files in _grouped(samples, lambda sample: sample.place.corpus):
        name, from_user = files[0].place.corpus, files[0].listing.from_user
        if not from_user:
            files.sort(key=lambda sample: sample.place)
        if name == published.MCYT and not from_user:
            name = "mcyt-100" if int(files[-1].place.writer) < _MCYT_100 else "mcyt-330"
        people = []
        for writer_files in _grouped(files, lambda sample: sample.place.writer):
            person, impostors = _person(name, writer_files)
            if not person.sittings:
                problems.append(Problem(kind="too_few_samples", name=person.key, message=_NO_GENUINE))
                continue
            people.append(person)
            if impostors:
                stated_impostors[person.key] = impostors
        if people and from_user:
            corpora.append(Corpus(name, tuple(_dealt_into_folds(people)), _checksum(files), USER_SOURCE, _USER_TERMS))
        elif people:
            source = handwriting.source_of(name) or published.SOURCES[name]
            corpora.append(Corpus(name, tuple(people), _checksum(files), source, published.TERMS))
    return Catalog(tuple(sorted(corpora, key=_rank)), tuple(problems), stated_impostors, spool)
