"""A subject's labelled, dated templates."""

from collections.abc import Callable
from datetime import date
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Row, Text, bindparam, func, or_, select

from sigverify.core.result import Reason
from sigverify.core.scan import Scan
from sigverify.core.template import Template
from sigverify.core.trajectory import Trajectory
from sigverify.service.branch import memory
from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.branch.fields import Name, Request
from sigverify.service.branch.records import Subject, subject_named, with_owner
from sigverify.service.branch.samples import WithSamples
from sigverify.service.errors import BadRequest, Conflict, NotFound
from sigverify.service.storage.database import row_of, updated
from sigverify.service.storage.tables import approvals, templates
from sigverify.service.work import Work, new_id

MAX_TEMPLATES = 50
_DAY = bindparam("day", type_=Text)
_VALID = (
    select(templates)
    .where(
        templates.c.subject == bindparam("subject"),
        templates.c.approved,
        templates.c.valid_from <= _DAY,
        or_(templates.c.valid_to.is_(None), templates.c.valid_to > _DAY),
    )
    .order_by(templates.c.label)
)


class Naming(Request):
    label: Name = Field(default="signature", description="A new template replaces one of the same label.")
    valid_from: date | None = Field(default=None, description="Today, if left out.")


class Enrolment(Naming, WithSamples):
    pass


class TemplateView(BaseModel):
    id: str
    label: str
    valid_from: date
    valid_to: date | None
    """The first day on which it no longer holds."""
    approved: bool
    strength: float
    references: int


class Enrolled(TemplateView):
    warnings: list[Reason]
    approval: str | None
    """What a supervisor must approve before it takes effect."""


def view(row: Row[Any]) -> TemplateView:
    return TemplateView(**row._asdict(), references=row.size)


def all_of(work: Work, subject: Subject) -> list[Row[Any]]:
    own = select(templates).where(templates.c.subject == subject.id)
    return list(work.db.execute(own.order_by(templates.c.created, templates.c.id)))


def valid_on(work: Work, subject: Subject, day: date) -> list[Row[Any]]:
    return list(work.db.execute(_VALID, {"subject": subject.id, "day": day.isoformat()}))


def take_effect(work: Work, subject: Subject, template_id: str) -> None:
    """Of two with one label, the one asked for first ends when the other begins, whichever was approved first."""
    new = updated(work.db, templates, template_id, approved=True)
    for other in all_of(work, subject):
        if not other.approved or other.id == new.id or other.label.casefold() != new.label.casefold():
            continue
        older, newer = (other, new) if other.created <= new.created else (new, other)
        if older.valid_to is None or older.valid_to > newer.valid_from:
            ended = updated(work.db, templates, older.id, valid_to=max(newer.valid_from, older.valid_from))
            work.log("template_replaced", subject.id, template=older.id, by=newer.id)
            if older is new:
                new = ended
    subject.change(enrolled=True)


def check_naming(work: Work, naming: Naming) -> None:
    if naming.valid_from and naming.valid_from > work.today:
        raise BadRequest("future_date", "valid_from lies in the future.")


def add(
    work: Work,
    subject: Subject,
    decode: Callable[[], list[Trajectory | Scan]],
    naming: Naming,
    *,
    source: bytes | None = None,
) -> Enrolled:
    """`source` is what `decode` reads from the database, if anything."""
    check_naming(work, naming)
    held = select(func.count(), func.max(templates.c.created)).where(templates.c.subject == subject.id)
    count, latest = work.db.execute(held).one()
    if count >= MAX_TEMPLATES:
        raise Conflict("too_many_templates", f"A subject holds at most {MAX_TEMPLATES} templates. Remove an old one.")
    verifier, approval = verifier_in_use(work), None

    def enrolled() -> tuple[Template, str, dict[str, Any]]:
        template, template_id = verifier.enroll(decode()), new_id()
        return template, template_id, subject.seal_template(template, template_id)

    template, template_id, sealed = work.unlocked(("enrol", subject.id, verifier.id, source), enrolled)
    created = max(work.now, (latest or 0) + 1)  # Strictly rising, since the later request replaces the earlier.
    dated = {"label": naming.label, "valid_from": (naming.valid_from or work.today).isoformat(), "created": created}
    work.db.execute(templates.insert().values(id=template_id, subject=subject.id, approved=False, **dated, **sealed))
    memory.remember(work, memory.recall(work, subject), [reference.sketch for reference in template.references])
    if subject.row.enrolled:
        request = {"subject": subject.id, "template": template_id, "requested_by": work.actor.operator}
        work.db.execute(
            approvals.insert().values(id=(approval := new_id()), created=work.now, state="pending", **request)
        )
    work.log(
        "template_requested" if approval else "enrolled",
        subject.id,
        template=template_id,
        approval=approval,
        references=len(template.references),
    )
    if approval is None:
        take_effect(work, subject, template_id)
    row = row_of(work.db, templates, template_id)
    return Enrolled(**dict(view(row)), warnings=list(template.warnings), approval=approval)


def enroll(work: Work, reference: str, request: Enrolment) -> Enrolled:
    return add(work, subject_named(work, reference), lambda: request.signatures(work.service.decoders), request)


def owned(work: Work, reference: str, template_id: str) -> tuple[Subject, Row[Any]]:
    subject, row = with_owner(work, templates, template_id)
    if subject.reference != reference:
        raise NotFound("no_template", "There is no such template.")
    return subject, row


def remove(work: Work, reference: str, template_id: str) -> TemplateView:
    """For one that should never have been trusted. The subject's next template still needs approval."""
    subject, row = owned(work, reference, template_id)
    waiting = approvals.update().where(
        approvals.c.subject == subject.id, approvals.c.template == row.id, approvals.c.state == "pending"
    )
    work.db.execute(waiting.values(state="refused", decided_by=work.actor.operator))
    work.db.execute(templates.delete().where(templates.c.id == row.id))
    work.log("template_removed", subject.id, template=row.id)
    return view(row)
