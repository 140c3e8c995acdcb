"""Checking a list of templates and samples."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sigverify.core.errors import SigverifyError
from sigverify.core.limits import MAX_REMEMBERED
from sigverify.core.result import Decision
from sigverify.documents.batch_results import is_replay
from sigverify.documents.batch_rows import Job, Settings, check_of, content_of, in_jobs, opened_rows, rows_in
from sigverify.documents.pasting import Layouts, layout_hash
from sigverify.formats.sheets import Row
from sigverify.jobs.journal import resumable
from sigverify.jobs.progress import Progress, silently
from sigverify.jobs.workers import Workers

_DIGESTS, _LAYOUT = "sketch_digests", "layout_hash"
_COLUMNS_IN_RESULTS = ("template", "sample", "page", "box")


def _sketches(job: Job) -> list[list[bytes]]:
    """The sketches of each row's samples. A row that cannot be used has none; `_results` reports its error."""
    sketches = []
    for _, opened in opened_rows(job):
        try:
            verifier, _, probe = opened()
            sketches.append(list(map(verifier.sketch, probe.samples)))
        except SigverifyError:
            sketches.append([])
    return sketches


def _results(job: Job) -> list[dict[str, Any]]:
    """Each row's result. All but rejects carry digests of their sketches, since the journal must hold no sketch."""
    policy, results = job[0].policy, []
    for check, opened in opened_rows(job):
        row = check.row
        fields: dict[str, Any] = {"line": row.line, "template": row.get("template"), "sample": row.get("sample")}
        try:
            verifier, template, probe = opened()
            if probe.place is not None:
                fields |= {"page": probe.place.page, "box": probe.place.box._asdict()}
                fields[_LAYOUT] = layout_hash(probe.place.crop)
            result = verifier.verify(template, probe.sample, policy, seen=check.seen)
            fields |= result.to_dict()
            if result.decision is not Decision.REJECT:
                fields[_DIGESTS] = [hashlib.sha256(verifier.sketch(sample)).hexdigest() for sample in probe.samples]
        except SigverifyError as error:
            fields |= {"decision": "error", "error": {"code": error.code, "message": error.message}}
        results.append(fields)
    return results


class _EarlierRows:
    """For each row, the sketches of earlier rows with the same template. Made first, so rows can run in parallel."""

    def __init__(self, rows: list[Row], settings: Settings, workers: Workers) -> None:
        by_template = defaultdict(list)
        for row in rows:
            if isinstance(blob := content_of(row, "template"), bytes):
                # The context is part of the key: with a wrong one the template does not open, so no sample is used up.
                by_template[hashlib.sha256(blob).digest(), row.get("context") or settings.context].append(row)
        followed = [row for same_template in by_template.values() for row in same_template[:-1]]
        jobs = ((settings, list(map(check_of, part))) for part in in_jobs(followed))
        made = itertools.chain.from_iterable(workers.map(_sketches, jobs))
        sketches_at = {row.line: sketches for row, sketches in zip(followed, made, strict=True)}
        self._by_line: dict[int, tuple[list[bytes], int]] = {}
        for same_template in by_template.values():
            sketches: list[bytes] = []
            for row in same_template:
                self._by_line[row.line] = sketches, len(sketches)
                sketches += sketches_at.get(row.line, [])

    def seen_by(self, row: Row) -> list[bytes]:
        sketches, count = self._by_line.get(row.line, ([], 0))
        return sketches[max(count - MAX_REMEMBERED, 0) : count]


def _after(settings: Settings, row: Row, earlier: Row) -> dict[str, Any]:
    """The row's result if the earlier row's sample counts as used."""
    (sketches,) = _sketches((settings, [check_of(earlier)]))
    (result,) = _results((settings, [check_of(row, sketches)]))
    return {name: value for name, value in result.items() if name not in (_DIGESTS, _LAYOUT)}


class _Documents:
    """The signatures on paper that have not been rejected, whichever templates they met."""

    def __init__(self, rows: list[Row], settings: Settings) -> None:
        self._rows, self._settings, self._layouts = rows, settings, Layouts(len(rows))
        self._pages: dict[int, int] = {}

    def checked(self, position: int, layout: str, result: dict[str, Any]) -> dict[str, Any]:
        """The result, as a replay if the signature is on an earlier row's document too."""
        row = self._rows[position]
        for other in self._layouts.like(layout):
            earlier = self._rows[other]
            if earlier.get("template") == row.get("template") and not is_replay(result):
                continue  # Those two have been compared in full.
            if self._pages[other] == result["page"] and content_of(earlier, "sample") == content_of(row, "sample"):
                continue  # One cheque may be checked against each holder of an account.
            if is_replay(again := _after(self._settings, row, earlier)):
                return again | {"copy_of_line": earlier.line}
            break
        if result["decision"] in (Decision.ACCEPT, Decision.REVIEW):
            self._layouts.add(position, layout)
            self._pages[position] = result["page"]
        return result


def verify_all(
    sheet: Path, settings: Settings, workers: Workers, journal: Path | None = None, progress: Progress = silently
) -> Iterator[dict[str, Any]]:
    """Each row's result as `Result.to_dict` gives it, or its error. One row's error does not stop the rest.

    A page's result has its `page` and `box`. The manifest's other cells are under `columns`.

    A sample is a replay if it copies one from an earlier row with the same template, or if any row has accepted it.
    So is a signature that is pasted on two documents. The later row then has `copy_of_line`.
    """
    rows = rows_in(sheet)
    earlier, jobs = _EarlierRows(rows, settings, workers), in_jobs(rows)

    def job_at(position: int) -> Job:
        return settings, [check_of(row, earlier.seen_by(row)) for row in jobs[position]]

    def key_at(position: int) -> str:
        """A digest of all the job's inputs, so that a resumed run checks a changed file again."""
        engines = [(engine.bundle.id, engine.matcher, engine.slant) for engine in settings.engines.values()]
        digest = hashlib.sha256(repr((_DIGESTS, _LAYOUT, engines, settings.policy.to_json(), *settings[2:])).encode())
        for row, template, sample, seen in job_at(position)[1]:
            contents = [part if isinstance(part, bytes) else part.code.encode() for part in (template, sample, *seen)]
            digest.update(ascii((row.line, row.cells, list(map(len, contents)))).encode())
            digest.update(b"".join(contents))
        return digest.hexdigest()

    keys = list(map(key_at if journal else str, range(len(jobs))))
    finished = progress(resumable(journal, workers, _results, keys, job_at), "Verifying", len(keys))
    accepted, documents = set[str](), _Documents(rows, settings)
    for position, (result, row) in enumerate(zip(itertools.chain.from_iterable(finished), rows, strict=True)):
        digests = result.pop(_DIGESTS, [])
        if layout := result.pop(_LAYOUT, None):
            result = documents.checked(position, layout, result)
        if not is_replay(result) and not accepted.isdisjoint(digests):
            result = _after(settings, row, row)
        elif result["decision"] == Decision.ACCEPT:
            accepted.update(digests)
        yield result | {"columns": row.without(_COLUMNS_IN_RESULTS)}
