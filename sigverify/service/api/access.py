"""Who may call a route, how often, and the transaction that the call runs in."""

import threading
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sigverify.service.branch import answers, credentials, links, records
from sigverify.service.errors import Forbidden, Locked, TooFast, Unauthenticated
from sigverify.service.work import Actor, Role, Service, Work

Answer = TypeVar("Answer")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Limit = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, le=1_000_000)]

_STRANGERS_PER_MINUTE = 60
_MOST_CALLERS = 100_000


class RateLimits:
    """Counts each caller's requests in the current minute, within one worker."""

    def __init__(self) -> None:
        self._minute, self._counts, self._lock = 0, dict[str, int](), threading.Lock()

    def count(self, caller: str, allowed: int) -> None:
        with self._lock:
            if (minute := int(time.monotonic() // 60)) != self._minute or len(self._counts) > _MOST_CALLERS:
                self._minute, self._counts = minute, {}
            self._counts[caller] = used = self._counts.get(caller, 0) + 1
        if used > allowed:
            raise TooFast("too_many_requests", "There have been too many requests. Try again in a minute.")


def _counted(request: Request, caller: str | None, refusal: Unauthenticated) -> None:
    service, limits = request.app.state.service, request.app.state.rate_limits
    if caller is None:
        limits.count(f"address {request.client.host if request.client else ''}", _STRANGERS_PER_MINUTE)
        raise refusal
    limits.count(caller, service.settings.requests_per_minute)


class Call:
    """A request by an operator whose key is known."""

    def __init__(self, request: Request, actor: Actor, idempotency_key: str | None) -> None:
        self.service: Service = request.app.state.service
        self.request, self.actor, self._idempotency_key = request, actor, idempotency_key

    def read(self, action: Callable[..., Answer], *arguments: Any) -> Answer:
        with self.service.reading(self.actor) as work:
            return action(work, *arguments)

    def write(self, action: Callable[..., Answer], *arguments: Any) -> Answer:
        def act(work: Work) -> Answer:
            return action(work, *arguments)

        try:
            with self.service.writing(self.actor) as work:
                if self._idempotency_key is None or self.request.method == "GET":
                    return act(work)
                asked = f"{self.request.method} {self.request.url.path}\n".encode() + self.request.state.body
                return answers.once(work, self._idempotency_key, asked, act)  # type: ignore[no-any-return]
        except (Forbidden, Locked) as error:
            self.note_refusal(error.code)
            raise

    def note_refusal(self, code: str) -> None:
        with self.service.writing(self.actor) as work:
            subject = records.audit_id_of(work, self.request.path_params.get("subject_id", ""))
            work.log("refused", subject, code=code, route=f"{self.request.method} {self.request.scope['route'].path}")


def _for_roles(*roles: Role) -> Any:
    def call(
        request: Request, bearer: Bearer, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
    ) -> Call:
        with request.app.state.service.reading() as work:
            actor = bearer and credentials.holder_of(work, bearer.credentials)
        _counted(
            request,
            actor.id if actor else None,
            Unauthenticated("bad_key", "Give a key that is not revoked, as a bearer token."),
        )
        assert actor
        made = Call(request, actor, idempotency_key)
        if actor.role not in roles:
            made.note_refusal("wrong_role")
            raise Forbidden("wrong_role", f"This needs a key of the role: {' or '.join(roles)}.")
        return made

    return Depends(call)


def _link_token(request: Request, bearer: Bearer) -> str:
    token = bearer.credentials if bearer else ""
    with request.app.state.service.reading() as work:
        _counted(request, links.id_for(work, token), links.gone())
    return token


Teller = Annotated[Call, _for_roles(Role.TELLER, Role.SUPERVISOR)]
Supervisor = Annotated[Call, _for_roles(Role.SUPERVISOR)]
Reader = Annotated[Call, _for_roles(Role.TELLER, Role.SUPERVISOR, Role.AUDITOR)]
Auditor = Annotated[Call, _for_roles(Role.AUDITOR)]
Administrator = Annotated[Call, _for_roles(Role.ADMINISTRATOR)]
Watcher = Annotated[Call, _for_roles(Role.ADMINISTRATOR, Role.AUDITOR)]
Anyone = Annotated[Call, _for_roles(*Role)]
LinkToken = Annotated[str, Depends(_link_token)]
