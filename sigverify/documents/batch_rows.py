"""The rows of a batch's manifest, and the files that they name."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sigverify.core.errors import EvaluationError, FormatError, SigverifyError
from sigverify.core.limits import MAX_IMAGE_BYTES, MAX_TEMPLATE_BYTES
from sigverify.core.policy import Policy
from sigverify.core.template import Template
from sigverify.documents.probes import Probe, box_in, probe_in
from sigverify.evaluation.systems import BundleEngine
from sigverify.formats import read_each
from sigverify.formats.sheets import Row, rows_of
from sigverify.verifier import Verifier, pipeline_of

_REQUIRED = {"template": "template(path|file)?", "sample": "(sample|signature|probe)(path|file)?|path|file"}
_OPTIONAL = {"context": "context", "device": "device", "page": "page(no|number)?", "box": "box"}
_ROWS_IN_A_JOB, _BYTES_IN_A_JOB = 50, 8_000_000


class Settings(NamedTuple):
    engines: Mapping[str, BundleEngine]
    """By kind of template."""
    policy: Policy
    key: bytes | None = None
    context: str | None = None
    """For the rows that give none."""
    format: str | None = None
    device: str | None = None
    """Overrides the device that a row or its file names."""


class Check(NamedTuple):
    """A row with its files' bytes, so that it can be sent to another machine."""

    row: Row
    template: bytes | SigverifyError
    sample: bytes | SigverifyError
    seen: tuple[bytes, ...] = ()
    """The sketches of earlier rows' samples."""


class Opened(NamedTuple):
    verifier: Verifier
    template: Template
    probe: Probe


Job = tuple[Settings, list[Check]]


def rows_in(sheet: Path) -> list[Row]:
    if not (rows := rows_of(sheet, _REQUIRED, _OPTIONAL)):
        raise EvaluationError("bad_sheet", f"{sheet} lists nothing to verify.")
    return rows


def _size_of(row: Row) -> int:
    try:
        return row.path("template").stat().st_size + row.path("sample").stat().st_size + 1
    except (OSError, ValueError, EvaluationError):
        return 1


def in_jobs(rows: list[Row]) -> list[list[Row]]:
    """A job holds its rows' files, so one of large pages has fewer rows."""
    jobs: list[list[Row]] = []
    room = 0
    for row in rows:
        size = _size_of(row)
        if size > room or len(jobs[-1]) == _ROWS_IN_A_JOB:
            jobs.append([])
            room = _BYTES_IN_A_JOB
        jobs[-1].append(row)
        room -= size
    return jobs


def content_of(row: Row, column: str) -> bytes | SigverifyError:
    limit = MAX_TEMPLATE_BYTES if column == "template" else MAX_IMAGE_BYTES
    try:
        with row.path(column).open("rb") as file:
            return file.read(min(limit, row.path(column).stat().st_size) + 1)
    except (OSError, ValueError) as error:
        return SigverifyError("file_error", f"{row.get(column)}: {getattr(error, 'strerror', 'not a valid path')}.")
    except EvaluationError as error:
        return error


def check_of(row: Row, seen: Sequence[bytes] = ()) -> Check:
    return Check(row, content_of(row, "template"), content_of(row, "sample"), tuple(seen))


def _read(content: bytes | SigverifyError) -> bytes:
    if isinstance(content, SigverifyError):
        raise content
    return content


def _page_of(row: Row) -> int | None:
    if not row.get("page"):
        return None
    if not (number := re.fullmatch(r"([0-9]{1,6})(?:[.,]0+)?", row.get("page"))) or not int(number[1]):
        raise FormatError("no_page", "The page must be a whole number, counting from 1.")
    return int(number[1])


def opened_rows(job: Job) -> Iterator[tuple[Check, Callable[[], Opened]]]:
    """Each row, with a call that opens its files. A template that neighbouring rows name is opened once."""
    settings, checks = job
    template_from = functools.lru_cache(8)(functools.partial(Template.from_bytes, key=settings.key))

    def opened(check: Check) -> Opened:
        row = check.row
        template = template_from(_read(check.template), context=row.get("context") or settings.context)
        verifier = (settings.engines.get(template.kind) or next(iter(settings.engines.values()))).verifier
        pipeline_of(verifier).samples_in(template)  # Raises `wrong_kind` if no engine is for this kind of template.
        in_file = read_each(_read(check.sample), settings.format, device=settings.device or row.get("device") or None)
        box = box_in(row.get("box")) if row.get("box") else None
        return Opened(verifier, template, probe_in(in_file, template.kind, _page_of(row), box))

    return ((check, functools.partial(opened, check)) for check in checks)
