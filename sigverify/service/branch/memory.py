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


class Memory(NamedTuple):
    subject: Subject
    sealed: list[bytes]
    last_number: int
    """It rises with every change."""

    def sketches(self) -> list[bytes]:
        return [self.subject.key.open(sealed, "sketch") for sealed in self.sealed]


def recall(work: Work, subject: Subject) -> Memory:
    rows = work.db.execute(_RECALL, {"owner": subject.id}).all()
    return Memory(subject, [sealed for _, sealed in rows], max((number for number, _ in rows), default=0))


def remember(work: Work, memory: Memory, new: Sequence[bytes]) -> None:
    subject, _, last = memory
    rows = [
        {"subject": subject.id, "number": number, "sealed_sketch": subject.key.seal(sketch, "sketch")}
        for number, sketch in enumerate(new, last + 1)
    ]
    work.db.execute(_ADD, rows)
    if last + len(new) > REMEMBERED:
        work.db.execute(_FORGET, {"owner": subject.id, "oldest": last + len(new) - REMEMBERED})
