"""Reading the audit log."""

import json

from pydantic import BaseModel, ConfigDict
from sqlalchemy import select

from sigverify.service.storage.tables import audit
from sigverify.service.work import Work


class AuditEntry(BaseModel):
    """Each action adds facts of its own."""

    model_config = ConfigDict(extra="allow")

    number: int
    hash: str
    audit_id: str | None
    time: str
    action: str
    operator: str
    branch: str


def entries(
    work: Work, audit_id: str | None = None, before: int | None = None, limit: int | None = None
) -> list[AuditEntry]:
    """The newest first."""
    wanted = select(audit).order_by(audit.c.number.desc()).limit(limit)
    wanted = wanted if audit_id is None else wanted.where(audit.c.subject == audit_id)
    wanted = wanted if before is None else wanted.where(audit.c.number < before)
    return [
        AuditEntry(**json.loads(row.entry), number=row.number, hash=row.hash, audit_id=row.subject)
        for row in work.db.execute(wanted)
    ]
