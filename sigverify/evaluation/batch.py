"""Checking a list of templates and samples."""

import csv
import hashlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sigverify.core.errors import EvaluationError, SigverifyError
from sigverify.core.limits import MAX_IMAGE_BYTES, MAX_TEMPLATE_BYTES
from sigverify.core.policy import Policy
from sigverify.core.template import Template
from sigverify.evaluation.journal import resumable
from sigverify.evaluation.progress import Progress, silently
from sigverify.evaluation.sheets import Row, inert, rows_of
from sigverify.evaluation.systems import BundleEngine
from sigverify.evaluation.workers import Workers
from sigverify.formats import read

COLUMNS = ("line", "template", "sample", "decision", "score", "reasons", "condition", "bundle_id", "error", "message")
_REQUIRED = {"template": "template(path|file)?", "sample": "(sample|signature|probe)(path|file)?|path|file"}
_OPTIONAL = {"context": "context", "device": "device"}
_ROWS_IN_A_JOB = 50


class Settings(NamedTuple):
    engine: BundleEngine
    policy: Policy
    key: bytes | None = None
    context: str | None = None
    """For the rows that give none."""
    format: str | None = None
    device: str | None = None
    """Whatever a row or its file says."""


class _Check(NamedTuple):
    row: Row
    template: bytes | SigverifyError
    sample: bytes | SigverifyError


def _content(row: Row, column: str, limit: int) -> bytes | SigverifyError:
    try:
        with row.path(column).open("rb") as file:
            return file.read(min(limit, row.path(column).stat().st_size) + 1)
    except (OSError, ValueError) as error:
        return SigverifyError("file_error", f"{row.get(column)}: {getattr(error, 'strerror', 'not a valid path')}.")
    except EvaluationError as error:
        return error


def _opened(content: bytes | SigverifyError) -> bytes:
    if isinstance(content, SigverifyError):
        raise content
    return content


def _results(job: tuple[Settings, list[_Check]]) -> list[dict[str, Any]]:
    settings, results = job[0], []
    templates: dict[tuple[bytes, str | None], Template] = {}
    for row, stored, sample in job[1]:
        found: dict[str, Any] = {"line": row.line, "template": row.get("template"), "sample": row.get("sample")}
        try:
            blob, context = _opened(stored), row.get("context") or settings.context
            if (blob, context) not in templates:
                templates[blob, context] = Template.from_bytes(blob, key=settings.key, context=context)
            probe = read(_opened(sample), settings.format, device=settings.device or row.get("device") or None)
            found |= settings.engine.verifier.verify(templates[blob, context], probe, settings.policy).to_dict()
        except SigverifyError as error:
            found |= {"decision": "error", "error": {"code": error.code, "message": error.message}}
        results.append(found)
    return results


def verify_all(
    sheet: Path, settings: Settings, workers: Workers, journal: Path | None = None, progress: Progress = silently
) -> Iterator[dict[str, Any]]:
    """Each row's result as `Result.to_dict` gives it, or its error. One row's error does not stop the rest."""
    rows = rows_of(sheet, _REQUIRED, _OPTIONAL)
    if not rows:
        raise EvaluationError("bad_sheet", f"{sheet} lists nothing to verify.")

    def job_at(position: int) -> tuple[Settings, list[_Check]]:
        own = rows[position * _ROWS_IN_A_JOB : (position + 1) * _ROWS_IN_A_JOB]
        return settings, [
            _Check(row, _content(row, "template", MAX_TEMPLATE_BYTES), _content(row, "sample", MAX_IMAGE_BYTES))
            for row in own
        ]

    def key_at(position: int) -> str:
        """Of every byte that the job depends on, so that a file changed since the kill is checked afresh."""
        digest = hashlib.sha256(repr((settings.engine.id, settings.policy.to_json(), *settings[2:])).encode())
        for row, *contents in job_at(position)[1]:
            digest.update(
                ascii((row.line, row.cells, [isinstance(each, bytes) and len(each) for each in contents])).encode()
            )
            digest.update(b"".join(each if isinstance(each, bytes) else each.code.encode() for each in contents))
        return digest.hexdigest()

    positions = range(-(-len(rows) // _ROWS_IN_A_JOB))
    keys = list(map(key_at if journal else str, positions))
    for results in progress(resumable(journal, workers, _results, keys, job_at), "Verifying", len(keys)):
        yield from results


def results_csv(results: Sequence[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    for result in results:
        error = result.get("error", {})
        reasons = " ".join(reason["code"] for reason in result.get("reasons", ()))
        cells = result | {"reasons": reasons, "error": error.get("code"), "message": error.get("message")}
        writer.writerow({name: inert(cell) if isinstance(cell, str) else cell for name, cell in cells.items()})
    return text.getvalue()
