"""The first page, the library, and the list of a user's share links."""

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from theramark.assembly.ccle import TERMS
from theramark_backend.accounts.access import Actor
from theramark_backend.api.dependencies import Me, Origin, Reader
from theramark_backend.api.library import list_entries
from theramark_backend.api.notices import list_notices
from theramark_backend.api.panels import list_panels
from theramark_backend.api.shares import list_own_shares
from theramark_backend.db.tables import Draft, Purpose
from theramark_backend.uploads.draft_states import name_of
from theramark_backend.uploads.drafts import unfinished_drafts
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/")
def home(request: Request, session: Reader, me: Me) -> Response:
    drafts = _named_drafts(session, me, "panel")
    return render(
        request,
        "home.html",
        panels=list_panels(session, me),
        drafts=drafts,
        terms=TERMS,
        notices=list_notices(session, me),
    )


@router.get("/library")
def library(request: Request, session: Reader, me: Me) -> Response:
    drafts = _named_drafts(session, me, "library")
    return render(request, "library.html", entries=list_entries(session, me), drafts=drafts)


@router.get("/shares")
def share_links(request: Request, session: Reader, origin: Origin, me: Me) -> Response:
    return render(
        request,
        "shares.html",
        shares=list_own_shares(session, origin, me),
        notices=list_notices(session, me),
    )


def _named_drafts(session: Session, me: Actor, purpose: Purpose) -> list[tuple[Draft, str]]:
    return [(draft, name_of(draft)) for draft in unfinished_drafts(session, me, purpose)]
