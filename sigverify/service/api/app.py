"""The FastAPI application: its routes, its start-up, and the response to each error."""

import asyncio
import contextlib
import gc
import os
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from sigverify.core.errors import EnrollmentError, FormatError, ModelError, QualityError, SigverifyError
from sigverify.core.located import SeveralSignaturesError
from sigverify.formats.images import as_data_url
from sigverify.service import maintenance
from sigverify.service.api import admin_routes, health_routes, link_routes, page_routes, queue_routes, subject_routes
from sigverify.service.api.access import RateLimiter
from sigverify.service.api.middleware import SecurityMiddleware, error_response, log
from sigverify.service.api.uploads import Uploads
from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.errors import ServiceError
from sigverify.service.settings import Settings
from sigverify.service.storage.database import UNAVAILABLE
from sigverify.service.unit_of_work import Service
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.scanning import scanned

SETTINGS_VARIABLE = "SIGVERIFY_SERVICE_SETTINGS"
_ROUTERS = (
    subject_routes.router,
    queue_routes.router,
    link_routes.router,
    link_routes.tablet_router,
    admin_routes.router,
    health_routes.router,
    health_routes.metrics_router,
    page_routes.router,
)
_SECONDS_BETWEEN_PURGES = 3600


class Problem(BaseModel):
    code: str
    message: str
    samples: list[int] | None = None
    """At enrolment, the positions at fault, from 0."""
    candidates: list[dict[str, Any]] | None = None
    boxes: list[tuple[int, int, int, int]] | None = None
    """On a page with several signatures, the page, box and picture of each."""


class Refusal(BaseModel):
    error: Problem


def _response_to(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = ".".join(str(part)[:40] for part in first["loc"])
        return error_response(422, "bad_request", f"{field}: {first['msg'][:200]}.")
    if isinstance(error, HTTPException):
        code = "no_route" if error.status_code in (404, 405) else "bad_request"
        response = error_response(error.status_code, code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, SeveralSignaturesError):
        spots = [{"page": spot.page, "box": spot.box, "url": as_data_url(spot.crop, 400)} for spot in error.candidates]
        return error_response(422, error.code, error.message, candidates=spots)
    if isinstance(error, ModelError) and error.code == "no_scan_matcher":
        return error_response(409, error.code, "The bundle in use takes no images. An administrator can switch it.")
    if isinstance(error, EnrollmentError):
        card = {"boxes": error.boxes} if error.boxes else {}
        return error_response(422, error.code, error.message, samples=error.samples, **card)
    if isinstance(error, FormatError | QualityError):
        return error_response(422, error.code, error.message)
    if isinstance(error, ServiceError) and error.status != 500:
        return error_response(error.status, error.code, error.message)
    if isinstance(error, SigverifyError):
        log.error("%s: %s", error.code, error.message)
        return error_response(500, error.code, "Stored data or a key cannot be used. See the service's log.")
    log.error("The database is unavailable: %s", type(getattr(error, "orig", error)).__name__)
    return error_response(
        503, "unavailable", "The database cannot be reached or written to. Try again, with the same Idempotency-Key."
    )


def _warm_up(service: Service) -> None:
    """Load or compile the kernels now, so that the first customer does not wait."""
    with service.reading() as unit:
        verifier, writer = verifier_in_use(unit), SyntheticWriter(4)
    verifier.verify(verifier.enroll(writer.genuines(3)), writer.forgery(0))
    if "offline" in verifier.bundle.manifest.models:
        verifier.verify(verifier.enroll([scanned(writer.genuine(0))]), scanned(writer.forgery(0)))


def _purge(service: Service) -> None:
    try:
        with service.writing() as unit:
            maintenance.purge(unit)
    except exc.SQLAlchemyError as error:
        log.error("Old data was not purged, and will be in an hour: %s", type(error).__name__)


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async def purging() -> None:
        while True:
            await asyncio.to_thread(_purge, app.state.service)
            await asyncio.sleep(_SECONDS_BETWEEN_PURGES)

    task = asyncio.create_task(purging())
    yield
    task.cancel()
    app.state.service.decoders.close()
    app.state.service.database.close()


def create_app(service: Service) -> FastAPI:
    """Build the application. The service must have been set up."""
    app = FastAPI(
        title="sigverify",
        version=version("sigverify"),
        docs_url=None,  # Those pages load their scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
        # Telemetry records can quote a request, and so a signature.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Refusal}, 503: {"model": Refusal}},
    )
    app.state.service, app.state.rate_limiter, app.state.uploads = service, RateLimiter(), Uploads()
    for router in _ROUTERS:
        app.include_router(router)
    for kind in (RequestValidationError, HTTPException, SigverifyError, *UNAVAILABLE):
        app.add_exception_handler(kind, _response_to)
    app.add_middleware(SecurityMiddleware, https_only=service.settings.https_only)
    return app


def worker_app() -> FastAPI:
    """Each of uvicorn's workers calls this."""
    app = create_app(service := Service(Settings.model_validate_json(os.environ[SETTINGS_VARIABLE])))
    _warm_up(service)
    gc.freeze()  # Otherwise a full garbage collection would sometimes stall a request.
    return app
