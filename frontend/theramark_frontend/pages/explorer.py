"""The explorer's pages."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from theramark.errors import InputError
from theramark.pages.page import Page
from theramark.pages.report import report_html
from theramark.pages.report_views import Budget
from theramark_backend.accounts.access import Right, may
from theramark_backend.api.dependencies import Origin
from theramark_backend.api.downloads import Included, attachment
from theramark_backend.api.explorer import Exploring
from theramark_backend.explorer.context import explorer_page
from theramark_backend.sharing.redaction import OutgoingView
from theramark_frontend.share_dialog import explorer_dialog
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/panels/{panel_id}/explore/{page}")
def explore(request: Request, origin: Origin, asked: Exploring) -> Response:
    session, me, panel, context = asked.session, asked.me, asked.panel, asked.context()
    try:
        page, status = explorer_page(context, asked.page, asked.view), 200
    except InputError as error:
        # The error page would have no search box.
        page, status = Page(verdict=str(error)), 404
    shown = OutgoingView(asked.page, asked.view)
    return render(
        request,
        "explore.html",
        status=status,
        panel=panel,
        may_use=may(session, me, Right.USE, panel),
        name=asked.page,
        page=page,
        view=asked.view,
        file_stem=asked.label(page).stem,
        shares=explorer_dialog(session, origin, me, panel.latest, context, shown),
    )


@router.get("/panels/{panel_id}/explore/{page}/report.html")
def explorer_report(asked: Exploring, included: Included = ()) -> Response:
    name, view = asked.page, asked.view
    outgoing = OutgoingView(name, view, included)
    context = outgoing.context(asked.services, asked.session, asked.me, asked.panel.latest)
    page_of = partial(outgoing.page, context)
    label = asked.label(page_of(view))
    html = report_html(label, page_of, view, Budget.for_explorer(name))
    return HTMLResponse(html, headers=attachment(label.filename("report", "html")))
