"""A subject's row and key. Whatever changes a subject's data first locks that row, so that changes take turns."""

import functools
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Row, Table, bindparam, select

from sigverify.core.errors import TemplateError
from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.core.template import Template
from sigverify.formats import dumps, loads
from sigverify.formats.images import as_png, kind_of
from sigverify.service.errors import NotFound, ServiceError
from sigverify.service.storage.database import updated
from sigverify.service.storage.tables import subjects
from sigverify.service.storage.vault import Key
from sigverify.service.work import Work

_BY_REFERENCE = select(subjects).where(subjects.c.reference == bindparam("reference"))
_LOCKED_BY_REFERENCE = _BY_REFERENCE.with_for_update()


def key_place(subject_id: str, reference: str) -> str:
    return f"subject/{subject_id}/{reference}"


def stored_form(sample: Sample) -> bytes:
    """To be sealed, and opened with `Subject.open_sample`."""
    return as_png(sample) if isinstance(sample, Scan) else dumps(sample).encode()


class Subject:
    def __init__(self, work: Work, row: Row[Any]) -> None:
        self.row, self._work = row, work
        self.id: str = row.id
        self.reference: str = row.reference

    @functools.cached_property
    def key(self) -> Key:
        place = key_place(self.id, self.reference)
        return self._work.service.master_keys.unwrap(self.row.master_key, self.row.sealed_key, place)

    def change(self, **values: Any) -> None:
        self.row = updated(self._work.db, subjects, self.id, **values)

    def seal_text(self, text: str | None, place: str) -> bytes | None:
        return None if text is None else self.key.seal(text.encode(), place)

    def open_text(self, sealed: bytes | None, place: str) -> str | None:
        return None if sealed is None else self.key.open(sealed, place).decode()

    def open_sample(self, sealed: bytes, place: str) -> Sample:
        data = self.key.open(sealed, place)
        return loads(data) if kind_of(data) else loads(data.decode(), "json")

    def seal_template(self, template: Template, template_id: str) -> dict[str, Any]:
        """The values of the columns that follow from it."""
        sealed = template.to_bytes(key=self.key.secret, context=f"{self.id}/{template_id}")
        return {"sealed_template": sealed, "strength": template.strength, "size": len(template.references)}

    def open_template(self, row: Row[Any]) -> Template:
        try:
            return Template.from_bytes(row.sealed_template, key=self.key.secret, context=f"{self.id}/{row.id}")
        except TemplateError:
            raise ServiceError(
                "tampered", "A stored template does not open: it was changed, or moved from another row."
            ) from None


def subject_named(work: Work, reference: str, *, lock: bool = True) -> Subject:
    row = work.db.execute(_LOCKED_BY_REFERENCE if lock else _BY_REFERENCE, {"reference": reference}).first()
    if row is None:
        raise NotFound("no_subject", f"There is no subject {reference}.")
    return Subject(work, row)


def subjects_named(work: Work, references: Iterable[str]) -> list[Subject]:
    """Locked in one order, so that two calls cannot wait for each other."""
    return [subject_named(work, reference) for reference in sorted(set(references))]


def with_owner(work: Work, table: Table, row_id: str, *, lock: bool = True) -> tuple[Subject, Row[Any]]:
    """The row is read once its subject is locked, so it is not stale."""
    owner = select(subjects).where(
        subjects.c.id == select(table.c.subject).where(table.c.id == row_id).scalar_subquery()
    )
    subject = work.db.execute(owner.with_for_update() if lock else owner).first()
    row = work.db.execute(select(table).where(table.c.id == row_id)).first()
    if subject is None or row is None:
        kind = table.name.removesuffix("s")
        raise NotFound(f"no_{kind}", f"There is no such {kind}.")
    return Subject(work, subject), row


def audit_id_of(work: Work, reference: str) -> str | None:
    """`reference` may be any text."""
    row = work.db.execute(_BY_REFERENCE, {"reference": reference}).first() if reference.isprintable() else None
    return row.id if row else None
