"""Idempotency: a request that is sent again with the same key gets the same answer, and is not done again."""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json
from sqlalchemy import select

from sigverify.service.errors import Conflict
from sigverify.service.storage.database import inserted_if_new
from sigverify.service.storage.tables import answers
from sigverify.service.work import Work


def once(work: Work, key: str, request: bytes, action: Callable[[Work], Any]) -> Any:
    """A request that was refused leaves no trace, so its key can be used again."""
    name, asked = (
        work.own_key.digest("answer", f"{work.actor.id}/{key}".encode()),
        work.own_key.digest("request", request),
    )
    if not inserted_if_new(work.db, answers, id=name, request=asked, created=work.now, subjects=""):
        earlier = work.db.execute(select(answers).where(answers.c.id == name)).first()
        if earlier is None or earlier.request != asked:
            raise Conflict("idempotency_key_reused", "This Idempotency-Key was used for another request.")
        return json.loads(work.own_key.open(earlier.sealed_answer, name))
    answer = action(work)
    concerned = " ".join({subject for subject, _ in work.entries if subject})
    work.db.execute(
        answers.update()
        .where(answers.c.id == name)
        .values(subjects=concerned, sealed_answer=work.own_key.seal(to_json(answer), name))
    )
    return answer
