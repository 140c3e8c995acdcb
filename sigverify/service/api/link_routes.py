from fastapi import APIRouter, Request

from sigverify.service.api.access import LinkToken, Teller
from sigverify.service.branch import links
from sigverify.service.branch.fields import Id

router = APIRouter(prefix="/v1", tags=["capture links"])


@router.get("/links/{link_id}")
def get_link(call: Teller, link_id: Id) -> links.LinkView:
    return call.read(links.one, link_id)


@router.delete("/links/{link_id}")
def cancel_link(call: Teller, link_id: Id) -> links.LinkView:
    return call.write(links.cancel, link_id)


@router.get("/capture")
def look_at_link(token: LinkToken, http: Request) -> links.Progress:
    """The tablet's three calls take the link's token, and then its session, in place of a key."""
    with http.app.state.service.writing() as work:
        return links.look(work, token)


@router.post("/capture/consent")
def give_consent(token: LinkToken, http: Request, request: links.Consent) -> links.Progress:
    with http.app.state.service.writing() as work:
        return links.open_with_consent(work, token)


@router.post("/capture/samples")
def give_sample(token: LinkToken, http: Request, request: links.Signed) -> links.Progress:
    with http.app.state.service.writing() as work:
        return links.sign(work, token, request)
