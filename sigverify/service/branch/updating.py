"""Changing the templates of someone who is enrolled, and the approvals that most such changes need."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Row, select

from sigverify.core.result import Decision, Reason
from sigverify.service.branch import attempts, policies, templates
from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.branch.credentials import check_second_person
from sigverify.service.branch.fields import Id, Note, Request
from sigverify.service.branch.records import Subject, with_owner
from sigverify.service.errors import Conflict, Locked, NotFound
from sigverify.service.storage import tables
from sigverify.service.storage.database import updated
from sigverify.service.storage.tables import approvals
from sigverify.service.work import Work, moment, new_id


class UpdateRequest(Request):
    attempt: Id
    proof: Note | None = Field(default=None, description="How the signer was identified another way.")


class Updated(BaseModel):
    admitted: bool
    reasons: list[Reason] = []
    approval: str | None = None
    """What a supervisor must approve before it takes effect."""


class Verdict(Request):
    approve: bool
    note: Note


class ApprovalView(BaseModel):
    id: str
    subject: str
    template: str
    attempt: str | None
    """The sample to attest. None if the template itself is new."""
    proof: str | None
    created: datetime
    requested_by: str
    state: Literal["pending", "approved", "refused"]
    decided_by: str | None
    note: str | None
    update: Updated | None = None


def _target(work: Work, subject: Subject, attempt: Row[Any]) -> Row[Any]:
    """The template that the attempt's sample could join."""
    record = attempts.view(subject, attempt)
    if record.reasons[0].code == "replay" or record.review == "reject" or not record.sample_kept:
        raise Conflict("unusable_sample", "This sample was a replay, was rejected in review, or is no longer kept.")
    for row in templates.valid_on(work, subject, work.today):
        if row.id == record.template:
            return row
    raise Conflict("template_ended", "The template that this sample was checked against no longer holds.")


def _offer(work: Work, subject: Subject, attempt: Row[Any], attested_by: str | None = None) -> Updated:
    row, verifier = _target(work, subject, attempt), verifier_in_use(work)
    policy = None if attested_by else policies.named(work, attempts.view(subject, attempt).policy).policy
    attester = attested_by and "".join(filter(str.isprintable, f"operator {attested_by}"))

    def offered() -> tuple[list[Reason], dict[str, Any] | None]:
        """With the template's new columns, if the sample is admitted."""
        sample = subject.open_sample(attempt.sealed_sample, attempts.sample_place(attempt.id))
        change = verifier.update(subject.open_template(row), sample, attested_by=attester, policy=policy)
        return list(change.reasons), subject.seal_template(change.template, row.id) if change.admitted else None

    reasons, columns = work.unlocked((verifier.id, row.sealed_template, policy), offered)
    if columns is not None:
        updated(work.db, tables.templates, row.id, **columns)
    outcome = {
        "admitted": columns is not None,
        "attested": bool(attested_by),
        "reasons": [each.code for each in reasons],
    }
    work.log("template_updated", subject.id, template=row.id, attempt=attempt.id, **outcome)
    return Updated(admitted=columns is not None, reasons=reasons)


def update(work: Work, reference: str, request: UpdateRequest) -> Updated:
    """One operator can add only what the template admits on its score. A `proof` asks a second person for the rest."""
    subject, attempt = with_owner(work, tables.attempts, request.attempt)
    if subject.reference != reference:
        raise NotFound("no_attempt", "There is no such attempt.")
    objections = []
    if attempts.view(subject, attempt).decision is Decision.ACCEPT:
        if subject.row.locked:
            raise Locked("locked", "Too many attempts have failed. A supervisor must clear the lock.")
        plain = _offer(work, subject, attempt)
        is_reference_already = plain.reasons[0].code == "replay"
        if plain.admitted or is_reference_already or request.proof is None:
            return plain
        objections = plain.reasons
    elif request.proof is None:
        raise Conflict("not_accepted", "A sample that was not accepted needs another proof of identity.")
    waiting = select(approvals.c.id).where(
        approvals.c.subject == subject.id, approvals.c.attempt == attempt.id, approvals.c.state == "pending"
    )
    if work.db.execute(waiting).first():
        raise Conflict("already_requested", "This sample is already waiting for approval.")
    approval, template = new_id(), _target(work, subject, attempt).id
    about = {"subject": subject.id, "template": template, "attempt": attempt.id, "requested_by": work.actor.operator}
    proof = subject.seal_text(request.proof, f"approval/{approval}/proof")
    work.db.execute(
        approvals.insert().values(id=approval, created=work.now, state="pending", sealed_proof=proof, **about)
    )
    work.log("attestation_requested", subject.id, approval=approval, attempt=attempt.id)
    return Updated(admitted=False, reasons=objections, approval=approval)


def view(subject: Subject, row: Row[Any]) -> ApprovalView:
    texts = {
        name: subject.open_text(getattr(row, f"sealed_{name}"), f"approval/{row.id}/{name}")
        for name in ("proof", "note")
    }
    return ApprovalView.model_validate(
        row._asdict() | texts | {"subject": subject.reference, "created": moment(row.created)}
    )


def one(work: Work, approval_id: str) -> ApprovalView:
    return view(*with_owner(work, approvals, approval_id, lock=False))


def queue(work: Work, limit: int, offset: int) -> list[ApprovalView]:
    waiting = select(approvals.c.id).where(approvals.c.state == "pending").order_by(approvals.c.created, approvals.c.id)
    return [one(work, approval_id) for approval_id in work.db.scalars(waiting.limit(limit).offset(offset)).all()]


def decide(work: Work, approval_id: str, verdict: Verdict) -> ApprovalView:
    subject, row = with_owner(work, approvals, approval_id)
    if row.state != "pending":
        raise Conflict("not_pending", "This request has been decided.")
    if verdict.approve:
        check_second_person(work, row.requested_by)
    state, outcome = "approved" if verdict.approve else "refused", None
    work.log(f"request_{state}", subject.id, approval=row.id, template=row.template, attempt=row.attempt)
    if row.attempt is not None and verdict.approve:
        _, attempt = with_owner(work, tables.attempts, row.attempt)
        outcome = _offer(work, subject, attempt, f"{row.requested_by}, approved by {work.actor.operator}")
    elif verdict.approve:
        templates.take_effect(work, subject, row.template)
    elif row.attempt is None:
        work.db.execute(tables.templates.delete().where(tables.templates.c.id == row.template))
    note = subject.seal_text(verdict.note, f"approval/{row.id}/note")
    row = updated(work.db, approvals, row.id, state=state, decided_by=work.actor.operator, sealed_note=note)
    return view(subject, row).model_copy(update={"update": outcome})
