"""Making, listing and revoking share links."""

from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from theramark_backend.api.dependencies import App, Body, Reader
from theramark_backend.models import Run, Share
from theramark_backend.services import find
from theramark_backend.shares import create_share, shares_of

router = APIRouter(tags=["Share links"])


class NewShare(Body):
    view: dict[str, list[str]] = Field(default_factory=dict)


class ShareOut(BaseModel):
    id: str
    url: str
    created_at: datetime

    @classmethod
    def of(cls, request: Request, share: Share) -> "ShareOut":
        url = f"{request.base_url}s/{share.token}"
        return cls(id=share.id, url=url, created_at=share.created_at)


@router.post("/runs/{run_id}/shares", status_code=201)
def share_run(request: Request, services: App, run_id: str, body: NewShare) -> ShareOut:
    """Make a read-only link to a result. `view` is the query of the page that it opens."""
    with services.writing() as session:
        return ShareOut.of(request, create_share(session, find(session, Run, run_id), body.view))


@router.get("/runs/{run_id}/shares")
def list_shares(request: Request, session: Reader, run_id: str) -> list[ShareOut]:
    """A run's share links."""
    return [ShareOut.of(request, share) for share in shares_of(session, find(session, Run, run_id))]


@router.delete("/shares/{share_id}", status_code=204)
def revoke_share(services: App, share_id: str) -> None:
    """Revoke a share link."""
    with services.writing() as session:
        session.delete(find(session, Share, share_id))
