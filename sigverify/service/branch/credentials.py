"""Operators' keys. Only their hashes are stored."""

import hashlib
import secrets
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import bindparam, select

from sigverify.service.branch.fields import Name, Request
from sigverify.service.errors import Conflict, Forbidden, NotFound
from sigverify.service.storage.database import row_of
from sigverify.service.storage.tables import credentials
from sigverify.service.work import Actor, Role, Work, moment, new_id

_LIVE = select(credentials).where(credentials.c.revoked.is_(None))
_BY_ID = _LIVE.where(credentials.c.id == bindparam("key"))
_BY_DIGEST = _LIVE.where(credentials.c.digest == bindparam("digest"))


class NewKey(Request):
    role: Role
    operator: Name
    branch: Name


class KeyView(BaseModel):
    id: str
    role: Role
    operator: str
    branch: str
    created: datetime
    revoked: datetime | None
    key: str | None = None
    """Given once, when it is made."""


def new_token(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def digest_of(token: str) -> str:
    """Tokens are 256 random bits, so a fast hash will do."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _actor(row: Any) -> Actor | None:
    return Actor(row.id, Role(row.role), row.operator, row.branch) if row else None


def holder_of(work: Work, token: str) -> Actor | None:
    return _actor(work.db.execute(_BY_DIGEST, {"digest": digest_of(token)}).first())


def live_actor(work: Work, key_id: str) -> Actor | None:
    return _actor(work.db.execute(_BY_ID, {"key": key_id}).first())


def check_second_person(work: Work, first: str) -> None:
    if work.actor.operator.casefold().split() == first.casefold().split():
        raise Forbidden("same_operator", "This needs a supervisor other than the operator who asked for it.")


def _view(row: Any) -> KeyView:
    return KeyView(**row._asdict() | {"created": moment(row.created), "revoked": row.revoked and moment(row.revoked)})


def create(work: Work, request: NewKey) -> KeyView:
    token, key_id = new_token("svk"), new_id()
    work.db.execute(credentials.insert().values(id=key_id, digest=digest_of(token), created=work.now, **dict(request)))
    work.log("key_created", new_key=key_id, holder=request.model_dump(mode="json"))
    return KeyView(id=key_id, created=moment(work.now), revoked=None, key=token, **dict(request))


def listing(work: Work) -> list[KeyView]:
    return list(map(_view, work.db.execute(select(credentials).order_by(credentials.c.created, credentials.c.id))))


def revoke(work: Work, key_id: str) -> KeyView:
    administrators = _LIVE.where(credentials.c.role == Role.ADMINISTRATOR).order_by(credentials.c.id).with_for_update()
    if [row.id for row in work.db.execute(administrators)] == [key_id]:
        raise Conflict("last_administrator", "Make another administrator's key before revoking the last.")
    live = credentials.update().where(credentials.c.id == key_id, credentials.c.revoked.is_(None))
    if not work.db.execute(live.values(revoked=work.now)).rowcount:
        raise NotFound("no_key", "There is no such key, or it is revoked already.")
    work.log("key_revoked", revoked_key=key_id)
    return _view(row_of(work.db, credentials, key_id))
