"""A batch's results as a queue for a person to work through, the most suspect first."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sigverify.core.errors import SigverifyError
from sigverify.documents.batch_results import is_replay
from sigverify.documents.batch_rows import Job, Settings, check_of, in_jobs, opened_rows, rows_in
from sigverify.documents.html_pages import page_from, sample_url
from sigverify.jobs.workers import Workers

OUTCOMES = ("replay", "reject", "error", "review", "accept")
_SIDE, _REFERENCES_SHOWN = 360, 3


class Pictures(NamedTuple):
    sample: str | None = None
    references: Sequence[str] = ()


def outcome_of(result: dict[str, Any]) -> str:
    return "replay" if is_replay(result) else str(result["decision"])


def most_suspect_first(results: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(results, key=lambda result: (OUTCOMES.index(outcome_of(result)), result.get("score", 0)))


def _pictures(job: Job) -> list[Pictures]:
    pictures = []
    for _, opened in opened_rows(job):
        try:
            _, template, probe = opened()
            references = [sample_url(reference.sample, _SIDE) for reference in template.references[:_REFERENCES_SHOWN]]
            pictures.append(Pictures(sample_url(probe.samples[0], _SIDE), references))
        except SigverifyError:  # The row's result says what is wrong.
            pictures.append(Pictures())
    return pictures


def queue_of(sheet: Path, results: Sequence[dict[str, Any]], settings: Settings, workers: Workers) -> Iterator[bytes]:
    """The page shows signatures, so it is biometric personal data. Accepted rows are listed without pictures."""
    rows, ranked = {row.line: row for row in rows_in(sheet)}, most_suspect_first(results)
    suspects = [result for result in ranked if result["decision"] != "accept"]
    jobs = ((settings, list(map(check_of, part))) for part in in_jobs([rows[result["line"]] for result in suspects]))
    pictures = itertools.chain.from_iterable(workers.map(_pictures, jobs))
    counts = Counter(map(outcome_of, results))
    return page_from(
        "queue",
        name=sheet.name,
        counts={outcome: counts[outcome] for outcome in OUTCOMES},
        suspects=zip(suspects, map(outcome_of, suspects), pictures, strict=True),
        accepted=ranked[len(suspects) :],
    )
