"""Who may call a route, how often, and the transaction that the call runs in."""

import threading
import time
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sigverify.service.branch import answers, credentials, links, records
from sigverify.service.errors import Forbidden, Locked, TooFast, Unauthenticated
from sigverify.service.work import Actor, Role, Service, Work

Answer = TypeVar("Answer")
_BEARER = HTTPBearer(auto_error=False)
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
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


def _bad_key() -> Unauthenticated:
    return Unauthenticated("bad_key", "Give a key that is not revoked, as a bearer token.")


class KeyedRoute(APIRoute):
    """Finds out who is calling before it reads a body. FastAPI reads the body before it runs any dependency."""

    def identify(self, work: Work, request: Request, token: str) -> str | None:
        """The caller's id, or None for a stranger."""
        request.state.actor = actor = credentials.holder_of(work, token)
        return actor.id if actor else None

    def refusal(self) -> Unauthenticated:
        return _bad_key()

    def _caller_of(self, request: Request, token: str) -> str:
        service, limits = request.app.state.service, request.app.state.rate_limits
        with service.reading() as work:
            caller = self.identify(work, request, token)
        if caller is None:
            limits.count(f"address {request.client.host if request.client else ''}", _STRANGERS_PER_MINUTE)
            raise self.refusal()
        limits.count(caller, service.settings.requests_per_minute)
        return caller

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def identify_then_handle(request: Request) -> Response:
            bearer = await _BEARER(request)
            caller = await run_in_threadpool(self._caller_of, request, bearer.credentials if bearer else "")
            async with request.app.state.uploads.received(request, caller) as body:
                request.state.body = body
                return await handle(_ReadRequest(request.scope, request.receive))

        return identify_then_handle


class LinkRoute(KeyedRoute):
    """Takes a capture link's token in place of a key."""

    def identify(self, work: Work, request: Request, token: str) -> str | None:
        return links.id_for(work, token)

    def refusal(self) -> Unauthenticated:
        return links.gone()


class _ReadRequest(Request):
    async def body(self) -> bytes:
        return self.state.body  # type: ignore[no-any-return]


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

        def act_once(work: Work) -> Answer:
            # The key may have been revoked while the body arrived, or while an image was decoded.
            if credentials.live_actor(work, self.actor.id) is None:
                raise _bad_key()
            if self._idempotency_key is None or self.request.method == "GET":
                return act(work)
            asked = f"{self.request.method} {self.request.url.path}\n".encode() + self.request.state.body
            return answers.once(work, self._idempotency_key, asked, act)  # type: ignore[no-any-return]

        try:
            return self.service.perform(act_once, self.actor)
        except (Forbidden, Locked) as error:
            self.note_refusal(error.code)
            raise

    def note_refusal(self, code: str) -> None:
        with self.service.writing(self.actor) as work:
            subject = records.audit_id_of(work, self.request.path_params.get("subject_id", ""))
            work.log("refused", subject, code=code, route=f"{self.request.method} {self.request.scope['route'].path}")


def _for_roles(*roles: Role) -> Any:
    """For a `KeyedRoute`. The unused `Bearer` puts the key into the OpenAPI document."""

    async def call(
        request: Request, _: Bearer, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
    ) -> Call:
        made = Call(request, request.state.actor, idempotency_key)
        if made.actor.role not in roles:
            await run_in_threadpool(made.note_refusal, "wrong_role")
            raise Forbidden("wrong_role", f"This needs a key of the role: {' or '.join(roles)}.")
        return made

    return Depends(call)


async def _link_token(bearer: Bearer) -> str:
    return bearer.credentials if bearer else ""


Teller = Annotated[Call, _for_roles(Role.TELLER, Role.SUPERVISOR)]
Supervisor = Annotated[Call, _for_roles(Role.SUPERVISOR)]
Reader = Annotated[Call, _for_roles(Role.TELLER, Role.SUPERVISOR, Role.AUDITOR)]
Auditor = Annotated[Call, _for_roles(Role.AUDITOR)]
Administrator = Annotated[Call, _for_roles(Role.ADMINISTRATOR)]
Watcher = Annotated[Call, _for_roles(Role.ADMINISTRATOR, Role.AUDITOR)]
Anyone = Annotated[Call, _for_roles(*Role)]
LinkToken = Annotated[str, Depends(_link_token)]
