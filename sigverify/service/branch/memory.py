"""The sketches of a subject's latest samples, whatever their outcome and template, so that none works twice."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select

from sigverify.service.branch.records import Subject
from sigverify.service.storage.tables import sketches
from sigverify.service.work import Work

REMEMBERED = 200
_OWN = sketches.c.subject == bindparam("owner")
_RECALL = select(sketches.c.number, sketches.c.sealed_sketch).where(_OWN)
_FORGET = sketches.delete().where(_OWN, sketches.c.number <= bindparam("oldest"))
_ADD = sketches.insert()


class Recalled(NamedTuple):
    sketches: list[bytes]
    last_number: int


def recall(work: Work, subject: Subject) -> Recalled:
    rows = work.db.execute(_RECALL, {"owner": subject.id}).all()
    return Recalled(
        [subject.key.open(sealed, "sketch") for _, sealed in rows], max((number for number, _ in rows), default=0)
    )


def remember(work: Work, subject: Subject, new: Sequence[bytes], recalled: Recalled | None = None) -> None:
    last = (recalled or recall(work, subject)).last_number
    rows = [
        {"subject": subject.id, "number": number, "sealed_sketch": subject.key.seal(sketch, "sketch")}
        for number, sketch in enumerate(new, last + 1)
    ]
    work.db.execute(_ADD, rows)
    if last + len(new) > REMEMBERED:
        work.db.execute(_FORGET, {"owner": subject.id, "oldest": last + len(new) - REMEMBERED})
