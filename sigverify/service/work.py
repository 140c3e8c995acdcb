"""One running installation, and one transaction on it."""

import secrets
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from prometheus_client import Counter
from sqlalchemy import Connection, select

from sigverify.core.errors import SigverifyError
from sigverify.service.decoders import Decoders
from sigverify.service.errors import busy
from sigverify.service.settings import Settings
from sigverify.service.storage import audit, tables
from sigverify.service.storage.database import Database
from sigverify.service.storage.vault import Key, MasterKeys
from sigverify.verifier import Verifier

Value = TypeVar("Value")

INSTALLATION = "installation"
_MOST_PASSES = 50
_EVENTS = Counter("sigverify_events", "Audit entries, with the decision if there was one.", ["action", "decision"])


class Role(StrEnum):
    TELLER = "teller"
    SUPERVISOR = "supervisor"
    AUDITOR = "auditor"
    ADMINISTRATOR = "administrator"


class Actor(NamedTuple):
    id: str
    """The credential's."""
    role: Role | None
    operator: str
    branch: str


SYSTEM = Actor("", None, "(the service)", "")


def new_id() -> str:
    return secrets.token_hex(16)


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


class _Postponed(Exception):
    """Ends a transaction that needs the result of a slow job."""

    def __init__(self, key: Hashable, job: Callable[[], Any]) -> None:
        self.key, self.job = key, job


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.database, self.master_keys = settings, Database(settings), MasterKeys(settings.key_file)
        self.verifiers: dict[str, Verifier] = {}
        self.decoders = Decoders()
        self._key: Key | None = None

    def own_key(self, connection: Connection) -> Key:
        """For the audit log, and for what belongs to no one subject."""
        if self._key is None:
            row = connection.execute(select(tables.installation)).one()
            self._key = self.master_keys.unwrap(row.master_key, row.sealed_key, INSTALLATION)
        return self._key

    @contextmanager
    def writing(self, actor: Actor = SYSTEM) -> Iterator["Work"]:
        """A change and its audit entries are committed together or not at all."""
        with self.database.writing() as connection:
            yield (work := Work(self, connection, actor))
            if work.entries:
                audit.append(connection, work.own_key, work.entries)
        for _, facts in work.entries:
            _EVENTS.labels(facts["action"], facts.get("decision", "")).inc()

    def perform(self, action: Callable[["Work"], Value], actor: Actor = SYSTEM) -> Value:
        """Run `action` in a transaction that writes. It may use `Work.unlocked`, and so may be run several times."""
        outcomes: dict[Hashable, Any] = {}
        for _ in range(_MOST_PASSES):
            try:
                with self.writing(actor) as work:
                    work.outcomes = outcomes
                    return action(work)
            except _Postponed as postponed:
                key, job = postponed.key, postponed.job
            try:
                outcomes[key] = job()
            except SigverifyError as error:
                outcomes[key] = error
        raise busy()

    @contextmanager
    def reading(self, actor: Actor = SYSTEM) -> Iterator["Work"]:
        with self.database.reading() as connection:
            yield (work := Work(self, connection, actor))
            if work.entries:
                raise RuntimeError("What is audited needs a transaction that writes.")


class Work:
    def __init__(self, service: Service, connection: Connection, actor: Actor) -> None:
        self.service, self.settings, self.db, self.actor = service, service.settings, connection, actor
        self.now = time.time_ns() // 10**6
        self.entries: list[tuple[str | None, dict[str, Any]]] = []
        self.outcomes: dict[Hashable, Any] = {}

    def unlocked(self, key: Hashable, job: Callable[[], Value]) -> Value:
        """What `job` gives or raises, worked out while no lock is held. All decoding and matching goes through this.

        The first call rolls the transaction back. `Service.perform` then runs the job, and starts the action again.
        `key` must hold all that the job was given from the database, so that a change meanwhile runs the job afresh.
        The job itself must not use the database.
        """
        if key not in self.outcomes:
            raise _Postponed(key, job)
        if isinstance(outcome := self.outcomes[key], SigverifyError):
            raise outcome
        return outcome  # type: ignore[no-any-return]

    @property
    def today(self) -> date:
        """In the server's own time zone."""
        return date.fromtimestamp(self.now / 1000)

    @property
    def own_key(self) -> Key:
        return self.service.own_key(self.db)

    def log(self, action: str, subject: str | None = None, **facts: Any) -> None:
        """Entries outlive erasure, so they take a subject's random id, and no name, note or pen data."""
        who = {"operator": self.actor.operator, "branch": self.actor.branch, "key": self.actor.id}
        self.entries.append(
            (subject, {"time": moment(self.now).isoformat(timespec="milliseconds"), "action": action} | who | facts)
        )
