"""Counting the attempts that did not end in an accept, and locking a subject who has too many."""

from sqlalchemy import bindparam, func, select

from sigverify.service.branch.records import Subject
from sigverify.service.storage.tables import strikes
from sigverify.service.work import Work

_OWN = strikes.c.subject == bindparam("owner")
_COUNT = select(func.count()).where(_OWN)
_FORGIVE = strikes.delete().where(_OWN, ~strikes.c.unsettled)
_ADD = strikes.insert()


def count(work: Work, subject: Subject) -> int:
    return work.db.execute(_COUNT, {"owner": subject.id}).scalar_one()


def add(work: Work, subject: Subject, attempt: str, *, unsettled: bool) -> None:
    work.db.execute(_ADD, {"subject": subject.id, "attempt": attempt, "unsettled": unsettled})
    if count(work, subject) >= work.settings.max_strikes:
        subject.change(locked=True)
        work.log("locked", subject.id, attempt=attempt)


def forgive_rejects(work: Work, subject: Subject) -> None:
    """An accept ends a run of rejects. It says nothing of who made an unsettled attempt."""
    work.db.execute(_FORGIVE, {"owner": subject.id})


def settle(work: Work, attempt: str, *, accepted: bool) -> None:
    change = strikes.delete() if accepted else strikes.update().values(unsettled=False)
    work.db.execute(change.where(strikes.c.attempt == attempt))


def clear(work: Work, subject: Subject) -> None:
    work.db.execute(strikes.delete().where(strikes.c.subject == subject.id))
    subject.change(locked=False)
