"""The audit log. Each entry's hash covers the one before, and takes a key that the database alone does not give."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, select

from sigverify.service.storage import tables
from sigverify.service.storage.vault import Key

_HEAD = select(tables.installation.c.audit_length, tables.installation.c.audit_head)
_LOCKED_HEAD = _HEAD.with_for_update()
_MOVE_HEAD = tables.installation.update().values(audit_length=bindparam("length"), audit_head=bindparam("head"))
_APPEND = tables.audit.insert()


class ChainCheck(BaseModel):
    valid: bool
    entries: int
    head: str
    """Keep it elsewhere. A later check that expects it shows that the log was not cut back."""
    problem: str | None = None


def _hash(key: Key, before: str, number: int, subject: str | None, entry: str) -> str:
    return key.digest("audit", json.dumps([before, number, subject, entry]).encode())


def append(connection: Connection, key: Key, entries: Sequence[tuple[str | None, dict[str, Any]]]) -> None:
    """This locks the head, so it is the last step of a transaction."""
    number, head = connection.execute(_LOCKED_HEAD).one()
    rows = []
    for subject, facts in entries:
        number, entry = number + 1, json.dumps(facts, allow_nan=False)
        head = _hash(key, head, number, subject, entry)
        rows.append({"number": number, "subject": subject, "entry": entry, "hash": head})
    connection.execute(_APPEND, rows)
    connection.execute(_MOVE_HEAD, {"length": number, "head": head})


def check(connection: Connection, key: Key, expected: str | None = None) -> ChainCheck:
    """`expected` is a head that was noted earlier."""
    length, head, met, problem = 0, "", expected is None, None
    with connection.execute(
        select(tables.audit).order_by(tables.audit.c.number).execution_options(yield_per=1000)
    ) as rows:
        for row in rows:
            if row.hash != _hash(key, head, length + 1, row.subject, row.entry) or row.number != length + 1:
                problem = f"Entry {length + 1} was changed or removed."
                break
            length, head, met = length + 1, row.hash, met or row.hash == expected
    if problem is None and tuple(connection.execute(_HEAD).one()) != (length, head):
        problem = f"The entries after {length} were removed."
    if problem is None and not met:
        problem = "No entry has the expected hash. The log was cut back, or this is an older copy."
    return ChainCheck(valid=problem is None, entries=length, head=head, problem=problem)
