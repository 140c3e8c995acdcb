"""Trial captures, which an operator labels and the verifier never sees, and their export for `calibrate`."""

import csv
import io
import zipfile
from collections.abc import Callable
from datetime import date
from typing import IO, Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Row, func, select

from sigverify.core.scan import Scan
from sigverify.core.trajectory import Trajectory
from sigverify.formats.images import kind_of
from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.branch.fields import Request
from sigverify.service.branch.records import Subject, stored_form, subject_named
from sigverify.service.branch.samples import WithSample
from sigverify.service.storage.tables import subjects, trials
from sigverify.service.work import Work, new_id


class Labelling(Request):
    label: Literal["genuine", "forgery"]
    kind: Literal["skilled", "traced", "random"] = Field(default="skilled", description="Of forgery.")


class Trial(Labelling, WithSample):
    pass


class Captured(BaseModel):
    id: str


def sample_of(subject: Subject, row: Row[Any]) -> bytes:
    return subject.key.open(row.sealed_sample, f"trial/{row.id}/{row.label}")


def add(work: Work, subject: Subject, decode: Callable[[], Trajectory | Scan], labelling: Labelling) -> Captured:
    verifier = verifier_in_use(work)

    def checked() -> bytes:
        verifier.sketch(sample := decode())  # Refuses what is no signature.
        return stored_form(sample)

    stored = work.unlocked("trial", checked)
    trial_id, kind = new_id(), labelling.kind if labelling.label == "forgery" else ""
    sealed = subject.key.seal(stored, f"trial/{trial_id}/{labelling.label}")
    # Strictly rising, since the order of a sitting's signatures counts.
    created = max(
        work.now, (work.db.scalar(select(func.max(trials.c.created)).where(trials.c.subject == subject.id)) or 0) + 1
    )
    work.db.execute(
        trials.insert().values(
            id=trial_id, subject=subject.id, created=created, label=labelling.label, kind=kind, sealed_sample=sealed
        )
    )
    work.log("trial_captured", subject.id, trial=trial_id, label=labelling.label)
    return Captured(id=trial_id)


def capture(work: Work, reference: str, request: Trial) -> Captured:
    return add(work, subject_named(work, reference), lambda: request.signature(work.service.decoders), request)


def write_export(work: Work, file: IO[bytes]) -> dict[str, int]:
    """A zip of consenting subjects' trials and their manifest, under random ids. Gives the count for each subject."""
    manifest, counts = io.StringIO(), dict[str, int]()
    rows = csv.writer(manifest)
    rows.writerow(["writer", "path", "label", "sitting", "kind"])
    consenting = select(subjects).where(subjects.c.pilot_consent).order_by(subjects.c.id)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for subject in (Subject(work, row) for row in work.db.execute(consenting).all()):
            # A letter first keeps a spreadsheet from reading the id as a number.
            writer, own = (
                f"w{subject.id}",
                select(trials).where(trials.c.subject == subject.id).order_by(trials.c.created),
            )
            for counts[subject.id], row in enumerate(work.db.execute(own).all(), 1):
                data = sample_of(subject, row)
                archive.writestr(path := f"{writer}/{counts[subject.id]}.{kind_of(data) or 'json'}", data)
                rows.writerow([writer, path, row.label, date.fromtimestamp(row.created / 1000), row.kind])
        archive.writestr("manifest.csv", manifest.getvalue())
    return counts
