"""Everything that lets pen data out of the service. Each look is audited."""

import base64
import json
from typing import Any

import numpy as np
from pydantic import BaseModel
from sqlalchemy import select

from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.formats import dumps, loads
from sigverify.formats.images import as_data_url, as_png
from sigverify.service.branch import attempts, history, pilots, subjects, templates, updating
from sigverify.service.branch.records import subject_named, with_owner
from sigverify.service.storage import tables
from sigverify.service.work import Work, moment

_DRAWN_SIZE = 1000


class Drawing(BaseModel):
    """Enough to show a signature being written. It has no pressure or tilt."""

    x: list[int]
    y: list[int]
    milliseconds: list[int] | None
    stroke: list[int]


class Picture(BaseModel):
    url: str
    """A data URL."""


class Drawings(BaseModel):
    sample: Drawing | Picture | None
    references: list[Drawing | Picture]


class Export(BaseModel):
    subject: subjects.SubjectView
    template_samples: dict[str, list[dict[str, Any]]]
    attempts: list[attempts.AttemptView]
    attempt_samples: dict[str, dict[str, Any]]
    approvals: list[updating.ApprovalView]
    trials: list[dict[str, Any]]
    audit: list[history.AuditEntry]


def _exported(sample: Sample) -> dict[str, Any]:
    if isinstance(sample, Scan):
        return {"png": base64.b64encode(as_png(sample)).decode()}
    return dict(json.loads(dumps(sample)))


def _drawing(sample: Sample) -> Drawing | Picture:
    if isinstance(sample, Scan):
        return Picture(url=as_data_url(sample, _DRAWN_SIZE))
    ink = sample.select(sample.stroke >= 0)
    x, y = (
        np.rint((own - own.min()) * _DRAWN_SIZE / max(np.ptp(ink.x), np.ptp(ink.y))).tolist() for own in (ink.x, ink.y)
    )
    # Pauses are capped as the verifier caps them.
    elapsed = (
        None if ink.t is None else np.rint(1000 * np.cumsum(np.diff(ink.t, prepend=ink.t[0]).clip(0, 0.5))).tolist()
    )
    return Drawing(x=x, y=y, milliseconds=elapsed, stroke=ink.stroke.tolist())


def attempt_drawings(work: Work, attempt_id: str) -> Drawings:
    subject, row = with_owner(work, tables.attempts, attempt_id)
    compared = [each for each in templates.all_of(work, subject) if each.id == attempts.view(subject, row).template]
    work.log("signatures_viewed", subject.id, attempt=row.id)

    def drawn() -> Drawings:
        sample = row.sealed_sample and subject.open_sample(row.sealed_sample, attempts.sample_place(row.id))
        references = [reference for each in compared for reference in subject.open_template(each).references]
        return Drawings(
            sample=None if row.sealed_sample is None else _drawing(sample),
            references=[_drawing(reference.sample) for reference in references],
        )

    return work.unlocked((row.sealed_sample, *(each.sealed_template for each in compared)), drawn)


def template_drawings(work: Work, reference: str, template_id: str) -> Drawings:
    subject, row = templates.owned(work, reference, template_id)
    work.log("signatures_viewed", subject.id, template=row.id)

    def drawn() -> Drawings:
        references = subject.open_template(row).references
        return Drawings(sample=None, references=[_drawing(each.sample) for each in references])

    return work.unlocked(row.sealed_template, drawn)


def export(work: Work, reference: str) -> Export:
    """All that is held on one person, as they may ask for it."""
    subject = subject_named(work, reference)
    made = attempts.rows_of(work, subject)
    requests, trials = (
        work.db.execute(select(table).where(table.c.subject == subject.id).order_by(table.c.created)).all()
        for table in (tables.approvals, tables.trials)
    )
    held = templates.all_of(work, subject)

    def samples() -> dict[str, Any]:
        return {
            "template_samples": {
                row.id: [_exported(each.sample) for each in subject.open_template(row).references] for row in held
            },
            "attempt_samples": {
                row.id: _exported(subject.open_sample(row.sealed_sample, attempts.sample_place(row.id)))
                for row in made
                if row.sealed_sample
            },
            "trials": [
                {
                    "created": moment(row.created),
                    "label": row.label,
                    "kind": row.kind,
                    "sample": _exported(loads(pilots.sample_of(subject, row))),
                }
                for row in trials
            ],
        }

    inputs = (*(row.sealed_template for row in held), *(row.sealed_sample for row in (*made, *trials)))
    work.log("exported", subject.id)
    return Export(
        **work.unlocked(inputs, samples),
        subject=subjects.view(work, subject),
        attempts=[attempts.view(subject, row) for row in made],
        approvals=[updating.view(subject, row) for row in requests],
        audit=history.entries(work, subject.id),
    )
