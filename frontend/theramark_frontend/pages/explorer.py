"""The explorer's pages."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from theramark.errors import InputError
from theramark.pages.page import Page
from theramark.pages.report import report_html
from theramark.pages.report_views import Budget
from theramark_backend.accounts.access import Right, may
from theramark_backend.api.dependencies import AddressedView, App, Me, Origin, Reader, SeenPanel
from theramark_backend.api.downloads import Included, attachment
from theramark_backend.explorer.context import context_of, explorer_page
from theramark_backend.sharing.export_labels import label_of_page
from theramark_backend.sharing.redaction import Outgoing
from theramark_frontend.share_dialog import explorer_dialog
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/panels/{panel_id}/explore/{name}")
def explore(
    request: Request,
    services: App,
    session: Reader,
    view: AddressedView,
    origin: Origin,
    me: Me,
    panel: SeenPanel,
    name: str,
) -> Response:
    context = context_of(services, session, me, panel.latest)
    try:
        page, status = explorer_page(context, name, view), 200
    except InputError as error:
        # Keeps the search box at hand, which the error page has not.
        page, status = Page(verdict=str(error)), 404
    return render(
        request,
        "explore.html",
        status=status,
        panel=panel,
        may_use=may(session, me, Right.USE, panel),
        name=name,
        page=page,
        view=view,
        file_stem=label_of_page(panel.latest, page, view).stem,
        shares=explorer_dialog(session, origin, me, panel.latest, context, Outgoing(name, view)),
    )


@router.get("/panels/{panel_id}/explore/{name}/report.html")
def explorer_report(
    services: App,
    session: Reader,
    view: AddressedView,
    me: Me,
    panel: SeenPanel,
    name: str,
    included: Included = (),
) -> Response:
    outgoing = Outgoing(name, view, included)
    page_of = partial(outgoing.page, outgoing.context(services, session, me, panel.latest))
    label = label_of_page(panel.latest, page_of(view), view)
    html = report_html(label, page_of, view, Budget.for_explorer(name))
    return HTMLResponse(html, headers=attachment(label.filename("report", "html")))
