"""Making, listing and revoking share links."""

from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from theramark.analyses.page import View
from theramark_backend import shares
from theramark_backend.api.dependencies import App, Body, Reader
from theramark_backend.exploring import explorer_page
from theramark_backend.models import PanelRecord, Run, Share
from theramark_backend.services import find
from theramark_backend.snapshots import Snapshot

router = APIRouter(tags=["Share links"])


class NewShare(Body):
    view: dict[str, list[str]] = Field(default_factory=dict)


class ShareOut(BaseModel):
    id: str
    url: str
    subject: str
    run_id: str | None
    created_at: datetime

    @classmethod
    def of(cls, request: Request, share: Share) -> "ShareOut":
        return cls(
            id=share.id,
            url=f"{request.base_url}s/{share.token}",
            subject=shares.subject_of(share),
            run_id=share.run_id,
            created_at=share.created_at,
        )


@router.post("/runs/{run_id}/shares", status_code=201)
def share_run(request: Request, services: App, run_id: str, body: NewShare) -> ShareOut:
    """Make a read-only link to a result. `view` is the query of the page that it opens."""
    with services.writing() as session:
        run = find(session, Run, run_id)
        return ShareOut.of(request, shares.share_run(session, run, View(body.view)))


@router.post("/panels/{panel_id}/explore/{page}/shares", status_code=201)
def share_view(
    request: Request, services: App, reader: Reader, panel_id: str, page: str, body: NewShare
) -> ShareOut:
    """Make a link to a snapshot of one explorer view."""
    view = View(body.view)
    seen = explorer_page(services, reader, find(reader, PanelRecord, panel_id), page, view)
    snapshot = Snapshot.of(services.files, seen)
    with services.writing() as session:
        panel = find(session, PanelRecord, panel_id)
        return ShareOut.of(request, shares.share_snapshot(session, panel, snapshot, view))


@router.get("/panels/{panel_id}/shares")
def list_shares(request: Request, session: Reader, panel_id: str) -> list[ShareOut]:
    """The links to a panel's results and explorer views."""
    of_panel = Share.panel_id == find(session, PanelRecord, panel_id).id
    return [ShareOut.of(request, share) for share in shares.shares_where(session, of_panel)]


@router.delete("/shares/{share_id}", status_code=204)
def revoke_share(services: App, share_id: str) -> None:
    """Revoke a share link."""
    with services.writing() as session:
        session.delete(find(session, Share, share_id))
