"""For administrators and auditors."""

import tempfile
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from sigverify.service.api.access import Administrator, Anyone, Auditor, KeyedRoute, Limit, Watcher
from sigverify.service.branch import bundles, credentials, history, pilots, policies
from sigverify.service.branch.fields import DocumentHash, Id, Rates, Reference
from sigverify.service.storage import audit

router = APIRouter(prefix="/v1", tags=["administration"], route_class=KeyedRoute)


@router.get("/me")
def who_am_i(call: Anyone) -> dict[str, str]:
    return call.actor._asdict()


@router.get("/keys")
def list_keys(call: Watcher) -> list[credentials.KeyView]:
    return call.read(credentials.listing)


@router.post("/keys", status_code=201)
def create_key(call: Administrator, request: credentials.NewKey) -> credentials.KeyView:
    return call.write(credentials.create, request)


@router.delete("/keys/{key_id}")
def revoke_key(call: Administrator, key_id: Id) -> credentials.KeyView:
    return call.write(credentials.revoke, key_id)


@router.get("/policies")
def list_policies(call: Anyone) -> dict[str, Rates]:
    return call.read(policies.listing)


@router.put("/policies/{name}")
def define_policy(call: Administrator, name: Reference, request: Rates) -> Rates:
    return call.write(policies.define, name, request)


@router.delete("/policies/{name}")
def remove_policy(call: Administrator, name: Reference) -> dict[str, Rates]:
    return call.write(policies.remove, name)


@router.get("/bundles")
def list_bundles(call: Watcher) -> list[bundles.BundleView]:
    return call.read(bundles.listing)


@router.post("/bundles", status_code=201)
def add_bundle(call: Administrator, request: bundles.NewBundle) -> bundles.BundleView:
    return call.write(bundles.add, request)


@router.put("/bundles/in-use")
def switch_bundle(call: Administrator, request: bundles.BundleChoice) -> bundles.BundleView:
    return call.write(bundles.switch, request)


@router.post("/pilot/export", response_class=StreamingResponse, responses={200: {"content": {"application/zip": {}}}})
def export_pilot(call: Administrator) -> StreamingResponse:
    """Consenting subjects' trial captures, as a zip with a manifest for `sigverify evaluate` and `calibrate`."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    # It is made from a snapshot, so that nobody waits for it, and is sent only once it has been logged.
    counts = call.read(pilots.write_export, file)
    with call.service.writing(call.actor) as work:
        work.log("pilot_exported", subjects=len(counts), samples=sum(counts.values()))
        for subject, count in counts.items():
            work.log("trials_exported", subject, samples=count)
    file.seek(0)
    named = {"Content-Disposition": 'attachment; filename="pilot.zip"'}
    return StreamingResponse(
        iter(lambda: file.read(1 << 20), b""), 200, named, "application/zip", BackgroundTask(file.close)
    )


@router.get("/audit")
def read_audit(
    call: Auditor,
    audit_id: Id | None = None,
    before: Annotated[int | None, Query(ge=1, le=2**62)] = None,
    limit: Limit = 50,
) -> list[history.AuditEntry]:
    """The newest first. For the next page, give the last number as `before`."""
    return call.read(history.entries, audit_id, before, limit)


@router.get("/audit/check")
def check_audit(call: Auditor, expect: DocumentHash | None = None) -> audit.ChainCheck:
    return call.read(lambda work: audit.check(work.db, work.own_key, expect))
