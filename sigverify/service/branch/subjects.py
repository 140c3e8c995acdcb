"""Creating, finding, unlocking and erasing subjects."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select

from sigverify.service.branch import strikes, templates
from sigverify.service.branch.fields import OptionalName, Reference, Request
from sigverify.service.branch.records import Subject, key_place, subject_named
from sigverify.service.errors import Conflict
from sigverify.service.storage.database import inserted_if_new
from sigverify.service.storage.tables import answers, erased, subjects
from sigverify.service.storage.vault import Key
from sigverify.service.work import Work, moment, new_id


class NewSubject(Request):
    id: Reference = Field(description="The bank's own number for this person.")
    name: OptionalName = ""


class SubjectChange(Request):
    name: OptionalName | None = None
    pilot_consent: bool | None = Field(default=None, description="Whether their trial captures may be exported.")


class SubjectSummary(BaseModel):
    id: str
    name: str
    created: datetime
    locked: bool
    pilot_consent: bool


class SubjectView(SubjectSummary):
    audit_id: str
    """What the audit log calls this subject."""
    strikes: int
    templates: list[templates.TemplateView]


class Erased(BaseModel):
    audit_id: str
    """Nothing else now ties this to the person. Keep it if the log must stay traceable."""


def _summary(subject: Subject) -> SubjectSummary:
    return SubjectSummary.model_validate(
        subject.row._asdict() | {"id": subject.reference, "created": moment(subject.row.created)}
    )


def view(work: Work, subject: Subject) -> SubjectView:
    own = list(map(templates.view, templates.all_of(work, subject)))
    return SubjectView(
        **dict(_summary(subject)), audit_id=subject.id, strikes=strikes.count(work, subject), templates=own
    )


def one(work: Work, reference: str) -> SubjectView:
    return view(work, subject_named(work, reference, lock=False))


def _named(reference: str, name: str) -> dict[str, str]:
    return {"name": name, "searched": f"{reference} {name}".casefold()}


def _tombstone(work: Work, reference: str) -> str:
    return work.own_key.digest("erased", reference.encode())


def create(work: Work, request: NewSubject) -> SubjectView:
    subject_id = new_id()
    wrapped = work.service.master_keys.wrap(Key(), key_place(subject_id, request.id))
    flags = dict.fromkeys(("enrolled", "locked", "pilot_consent"), False)
    if not inserted_if_new(
        work.db,
        subjects,
        id=subject_id,
        reference=request.id,
        created=work.now,
        **_named(request.id, request.name),
        **wrapped,
        **flags,
    ):
        raise Conflict("subject_exists", f"There is a subject {request.id} already.")
    subject = subject_named(work, request.id)
    # Otherwise one person could replace a template by erasing its subject and enrolling again.
    if work.db.execute(select(erased).where(erased.c.digest == _tombstone(work, request.id))).first():
        subject.change(enrolled=True)
    work.log("subject_created", subject_id, erased_before=subject.row.enrolled)
    return view(work, subject)


def search(work: Work, text: str, after: str, limit: int) -> list[SubjectSummary]:
    matching = select(subjects).where(
        subjects.c.reference > after, subjects.c.searched.contains(text.casefold(), autoescape=True)
    )
    return [
        _summary(Subject(work, row)) for row in work.db.execute(matching.order_by(subjects.c.reference).limit(limit))
    ]


def change(work: Work, reference: str, request: SubjectChange) -> SubjectView:
    subject = subject_named(work, reference)
    if request.name is not None:
        subject.change(**_named(reference, request.name))
    if request.pilot_consent is not None:
        subject.change(pilot_consent=request.pilot_consent)
    work.log("subject_changed", subject.id, renamed=request.name is not None, pilot_consent=request.pilot_consent)
    return view(work, subject)


def unlock(work: Work, reference: str) -> SubjectView:
    subject = subject_named(work, reference)
    strikes.clear(work, subject)
    work.log("unlocked", subject.id)
    return view(work, subject)


def erase(work: Work, reference: str) -> Erased:
    """The subject's key goes with its row, and every row that it owns goes too."""
    subject = subject_named(work, reference)
    work.db.execute(subjects.delete().where(subjects.c.id == subject.id))
    work.db.execute(answers.delete().where(answers.c.subjects.contains(subject.id)))
    inserted_if_new(work.db, erased, digest=_tombstone(work, reference))
    work.log("erased", subject.id)
    return Erased(audit_id=subject.id)
