"""Capture links, which let a tablet that holds no key give signatures for one subject and one purpose."""

import functools
import json
from datetime import datetime
from typing import Annotated, Any, Literal

import segno
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Row, select

from sigverify.core.errors import EnrollmentError, FormatError, QualityError
from sigverify.core.trajectory import Trajectory
from sigverify.formats import dumps, loads
from sigverify.service.branch import pilots, policies, templates, verifying
from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.branch.credentials import digest_of, live_actor, new_token
from sigverify.service.branch.fields import Request
from sigverify.service.branch.records import Subject, subject_named, with_owner
from sigverify.service.branch.samples import Sample, recording_of
from sigverify.service.errors import NotFound, Unauthenticated
from sigverify.service.storage.database import row_of, updated
from sigverify.service.storage.tables import links
from sigverify.service.work import Work, moment, new_id

_SPARE_TRIES = 10
_LIVE_STATES = ("new", "open")


class EnrolmentLink(templates.Naming):
    purpose: Literal["enroll"]
    count: int = Field(default=5, ge=1, le=10)


class VerificationLink(verifying.Question):
    purpose: Literal["verify"]


class TrialLink(pilots.Labelling):
    purpose: Literal["trial"]
    count: int = Field(default=5, ge=1, le=30)


LinkRequest = Annotated[EnrolmentLink | VerificationLink | TrialLink, Field(discriminator="purpose")]
_REQUESTS: TypeAdapter[LinkRequest] = TypeAdapter(LinkRequest)


class Progress(BaseModel):
    """All that the tablet is ever told."""

    purpose: Literal["enroll", "verify", "trial"]
    state: Literal["new", "open", "done", "failed", "cancelled", "expired"]
    taken: int
    needed: int
    again: Literal["unusable", "does_not_fit"] | None = None
    session: str | None = None
    """Takes the link's place once it is opened."""


class LinkView(Progress):
    id: str
    expires: datetime
    outcome: str | None
    """The id of the attempt or the template."""
    url: str | None = None
    qr_code: str | None = None
    """As a data URL. Like the link, it is given only once."""


class Consent(Request):
    consent: Literal[True]


class Signed(Request):
    sample: Sample

    @functools.cached_property
    def recording(self) -> Trajectory:
        recording = recording_of(self.sample)
        if recording.t is None and len(recording) > 1:
            raise FormatError("not_pen_data", "A link takes only a timed recording of the pen.")
        return recording


def _progress(work: Work, row: Row[Any]) -> Progress:
    request, expired = _REQUESTS.validate_json(row.request), row.state in _LIVE_STATES and row.expires <= work.now
    return Progress(
        purpose=request.purpose,
        state="expired" if expired else row.state,
        taken=row.taken,
        needed=getattr(request, "count", 1),
    )


def _view(work: Work, row: Row[Any]) -> LinkView:
    return LinkView(**dict(_progress(work, row)), id=row.id, expires=moment(row.expires), outcome=row.outcome)


def _changed(work: Work, row: Row[Any], **values: Any) -> Row[Any]:
    return updated(work.db, links, row.id, **values)


def create(work: Work, reference: str, request: LinkRequest, address: str) -> LinkView:
    subject, token = subject_named(work, reference), new_token("svl")
    if isinstance(request, VerificationLink):  # So that the customer is not asked to sign in vain.
        verifying.candidates(work, [subject], request)
        policies.named(work, request.policy)
    elif isinstance(request, EnrolmentLink):
        templates.check_naming(work, request)
    whose = {
        "subject": subject.id,
        "credential": work.actor.id,
        "digest": digest_of(token),
        "request": request.model_dump_json(),
    }
    expires = work.now + 60_000 * work.settings.link_minutes
    link_id = new_id()
    work.db.execute(links.insert().values(id=link_id, state="new", expires=expires, taken=0, submitted=0, **whose))
    row = row_of(work.db, links, link_id)
    work.log("link_created", subject.id, link=row.id, purpose=request.purpose)
    url = f"{address.rstrip('/')}/sign#{token}"  # A fragment reaches no server's log.
    return _view(work, row).model_copy(
        update={"url": url, "qr_code": segno.make(url).svg_data_uri(scale=6, light="#fff")}
    )


def one(work: Work, link_id: str) -> LinkView:
    return _view(work, with_owner(work, links, link_id, lock=False)[1])


def cancel(work: Work, link_id: str) -> LinkView:
    subject, row = with_owner(work, links, link_id)
    if row.state in _LIVE_STATES:
        row = _changed(work, row, state="cancelled", sealed_drafts=None)
        work.log("link_cancelled", subject.id, link=row.id)
    return _view(work, row)


def gone() -> Unauthenticated:
    return Unauthenticated("link_gone", "This link has been used, or has run out. Please ask for a new one.")


def id_for(work: Work, token: str) -> str | None:
    row = work.db.execute(
        select(links.c.id).where(links.c.digest == digest_of(token), links.c.expires > work.now)
    ).first()
    return row.id if row else None


def _held(work: Work, token: str, *states: str) -> tuple[Subject, Row[Any]]:
    """From here on, the work is done in the name of the operator who made the link."""
    try:
        subject, row = with_owner(work, links, id_for(work, token) or "")
    except NotFound:
        raise gone() from None
    actor = live_actor(work, row.credential)
    if actor is None or row.digest != digest_of(token) or row.state not in states:
        raise gone()
    work.actor = actor
    return subject, row


def look(work: Work, token: str) -> Progress:
    return _progress(work, _held(work, token, *_LIVE_STATES, "done", "failed")[1])


def open_with_consent(work: Work, token: str) -> Progress:
    """The link then works no more, so whoever photographed its code gains nothing."""
    (subject, row), session = _held(work, token, "new"), new_token("svs")
    progress = _progress(work, _changed(work, row, state="open", digest=digest_of(session)))
    request = _REQUESTS.validate_json(row.request)
    if isinstance(request, TrialLink) and request.label == "genuine":  # A forger cannot consent for the subject.
        subject.change(pilot_consent=True)
    work.log("consent_given", subject.id, link=row.id, purpose=progress.purpose)
    return progress.model_copy(update={"session": session})


def _enrol(work: Work, subject: Subject, row: Row[Any], request: EnrolmentLink, signed: Signed) -> dict[str, Any]:
    place, verifier = f"link/{row.id}/drafts", verifier_in_use(work)

    def checked() -> str:
        verifier.sketch(signed.recording)  # Refuses what is no signature.
        return dumps(signed.recording)

    drafts = [*json.loads(subject.open_text(row.sealed_drafts, place) or "[]"), work.unlocked("draft", checked)]
    if len(drafts) == request.count:
        try:
            enrolled = templates.add(
                work, subject, lambda: [loads(draft, "json") for draft in drafts], request, source=row.sealed_drafts
            )
        except EnrollmentError as error:
            at_fault = error.samples[-1:] if error.code == "replay" else error.samples
            drafts = [draft for position, draft in enumerate(drafts) if position not in at_fault]
        else:
            return {"taken": len(drafts), "outcome": enrolled.id}
    return {"taken": len(drafts), "sealed_drafts": subject.seal_text(json.dumps(drafts), place)}


def _take(work: Work, subject: Subject, row: Row[Any], signed: Signed) -> dict[str, Any]:
    request = _REQUESTS.validate_json(row.request)
    if isinstance(request, EnrolmentLink):
        return _enrol(work, subject, row, request, signed)
    if isinstance(request, VerificationLink):
        return {"taken": 1, "outcome": verifying.attempt(work, [subject], lambda: signed.recording, request).id}
    pilots.add(work, subject, lambda: signed.recording, request)
    return {"taken": row.taken + 1}


def sign(work: Work, token: str, signed: Signed) -> Progress:
    subject, row = _held(work, token, "open")
    needed = _progress(work, row).needed
    try:
        changes = _take(work, subject, row, signed)
        again = "does_not_fit" if changes["taken"] <= row.taken else None
    except QualityError:
        changes, again = {"taken": row.taken}, "unusable"
    if changes["taken"] == needed or row.submitted + 1 >= needed + _SPARE_TRIES:
        changes |= {"state": "done" if changes["taken"] == needed else "failed", "sealed_drafts": None}
        work.log("link_closed", subject.id, link=row.id, state=changes["state"])
    return _progress(work, _changed(work, row, submitted=row.submitted + 1, **changes)).model_copy(
        update={"again": again}
    )
