"""Removing genuine scans that show the same signature as an earlier scan. Their pixels differ, so hashes miss them."""

import contextlib
from dataclasses import replace

from sigverify.core.errors import QualityError
from sigverify.core.extras import needing_extra
from sigverify.datasets.catalog import Catalog, Person
from sigverify.datasets.entries import Entry, Problem
from sigverify.datasets.spool import unpacked
from sigverify.jobs.progress import Progress
from sigverify.jobs.workers import Workers

with needing_extra("A corpus of scans", "scan"):
    from sigverify.offline.preprocessing import ink_of
    from sigverify.offline.replay import best_fits, sketch_of

_COPY_THRESHOLD = 0.8  # Under the replay guard's 1, so that the guard's own mistakes are still counted.


def _originals(stored: list[bytes]) -> dict[int, int]:
    """Map the position of each copy to the position of the earlier scan that it copies."""
    sketches, originals = dict[int, bytes](), {}
    for position, data in enumerate(stored):
        with contextlib.suppress(QualityError):
            ink = ink_of(unpacked(data))
            fit = min(best_fits(ink, b"".join(sketches.values())), key=lambda fit: fit.stiff, default=None)
            if fit and fit.stiff < _COPY_THRESHOLD:
                originals[position] = list(sketches)[fit.sketch]
            else:
                sketches[position] = sketch_of(ink)
    return originals


def _scans_of(person: Person) -> list[Entry]:
    return [entry for entry in person.genuines if entry.is_scan]


def without_rescans(catalog: Catalog, workers: Workers, progress: Progress) -> Catalog:
    people, copies = catalog.people, dict[Entry, Entry]()
    jobs = (list(map(catalog.stored, _scans_of(person))) for person in people)
    results = progress(workers.map(_originals, jobs, few=24), "Looking for copies", len(people))
    for originals, scans in zip(results, map(_scans_of, people), strict=True):
        copies |= {scans[copy]: scans[original] for copy, original in originals.items()}

    problems = list(catalog.problems)
    for copy, original in copies.items():
        message = f"It is another scan of {original.name}. Only that is used."
        problems.append(Problem(kind="duplicate", name=copy.name, message=message, harmless=True))
    corpora = tuple(corpus.map(lambda entry: None if entry in copies else entry) for corpus in catalog.corpora)
    return replace(catalog, corpora=corpora, problems=tuple(problems))
