"""Attempts that were made, and the queue of those that a supervisor must settle."""

import json
from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Row, select

from sigverify.core.result import Condition, Decision, Reason, Thresholds
from sigverify.service.branch import strikes
from sigverify.service.branch.credentials import check_second_person
from sigverify.service.branch.fields import Note, Request
from sigverify.service.branch.records import Subject, subject_named, with_owner
from sigverify.service.errors import Conflict
from sigverify.service.storage.database import updated
from sigverify.service.storage.tables import attempts
from sigverify.service.work import Work, moment


class AttemptRecord(BaseModel):
    decision: Decision
    score: float
    reasons: list[Reason]
    condition: Condition
    channels: list[str]
    thresholds: Thresholds
    bundle_id: str
    policy: str
    false_accept_rate: float
    """The policy's, as it then stood. The templates compared shared it."""
    compared: int
    template: str
    template_revision: int
    as_of: date | None
    document_hash: str | None
    operator: str
    branch: str


class AttemptView(AttemptRecord):
    id: str
    subject: str
    """The one accepted; otherwise the one whom the sample is most like."""
    created: datetime
    sample_kept: bool
    review: Literal["pending", "accept", "reject"] | None
    reviewed_by: str | None = None
    review_note: str | None = None


class Settlement(Request):
    decision: Literal["accept", "reject"]
    note: Note


def sample_place(attempt_id: str) -> str:
    return f"attempt/{attempt_id}/sample"


def view(subject: Subject, row: Row[Any]) -> AttemptView:
    return AttemptView(
        **json.loads(row.record),
        id=row.id,
        subject=subject.reference,
        created=moment(row.created),
        sample_kept=row.sealed_sample is not None,
        review=row.review,
        reviewed_by=row.reviewed_by,
        review_note=subject.open_text(row.sealed_note, f"attempt/{row.id}/note"),
    )


def one(work: Work, attempt_id: str) -> AttemptView:
    return view(*with_owner(work, attempts, attempt_id, lock=False))


def rows_of(work: Work, subject: Subject, limit: int | None = None, offset: int = 0) -> list[Row[Any]]:
    own = attempts.c.subject == subject.id
    return list(
        work.db.execute(
            select(attempts).where(own).order_by(attempts.c.created.desc(), attempts.c.id).limit(limit).offset(offset)
        )
    )


def history(work: Work, reference: str, limit: int, offset: int) -> list[AttemptView]:
    subject = subject_named(work, reference, lock=False)
    return [view(subject, row) for row in rows_of(work, subject, limit, offset)]


def queue(work: Work, limit: int, offset: int) -> list[AttemptView]:
    waiting = select(attempts.c.id).where(attempts.c.review == "pending").order_by(attempts.c.created, attempts.c.id)
    return [one(work, attempt_id) for attempt_id in work.db.scalars(waiting.limit(limit).offset(offset)).all()]


def settle(work: Work, attempt_id: str, settlement: Settlement) -> AttemptView:
    subject, row = with_owner(work, attempts, attempt_id)
    if row.review != "pending":
        raise Conflict("not_pending", "This attempt is not waiting for review.")
    check_second_person(work, view(subject, row).operator)
    note = subject.seal_text(settlement.note, f"attempt/{row.id}/note")
    row = updated(
        work.db, attempts, row.id, review=settlement.decision, reviewed_by=work.actor.operator, sealed_note=note
    )
    strikes.settle(work, row.id, accepted=settlement.decision == "accept")
    work.log("review_settled", subject.id, attempt=row.id, decision=settlement.decision)
    return view(subject, row)
