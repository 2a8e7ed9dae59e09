"""The explorer's pages."""

from fastapi import APIRouter, Request, Response

from theramark.analyses.page import Page
from theramark.errors import InputError
from theramark_backend.api.dependencies import AddressedView, App, Reader
from theramark_backend.api.shares import list_shares
from theramark_backend.exploring import explorer_page
from theramark_backend.models import PanelRecord
from theramark_backend.services import find
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/panels/{panel_id}/explore/{name}")
def explore(
    request: Request, services: App, session: Reader, view: AddressedView, panel_id: str, name: str
) -> Response:
    panel = find(session, PanelRecord, panel_id)
    try:
        page, status = explorer_page(services, session, panel, name, view), 200
    except InputError as error:
        # Keeps the search box at hand, which the error page has not.
        page, status = Page(verdict=str(error)), 404
    links = list_shares(request, session, panel_id)
    return render(
        "explore.html",
        status=status,
        panel=panel,
        name=name,
        page=page,
        view=view,
        shares=[link for link in links if link.run_id is None and link.subject == page.subject],
    )
