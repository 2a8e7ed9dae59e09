"""A run's page: its progress, and then its result."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from theramark_backend.api.dependencies import AddressedView, App, Reader
from theramark_backend.api.downloads import attachment
from theramark_backend.api.runs import RunOut
from theramark_backend.api.shares import list_shares
from theramark_backend.models import Run
from theramark_backend.runs import open_result, outcome_of
from theramark_backend.services import find
from theramark_frontend.report import report_html
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/runs/{run_id}")
def run_page(
    request: Request, services: App, session: Reader, view: AddressedView, run_id: str
) -> Response:
    run = find(session, Run, run_id)
    shown, panel = RunOut.of(session, run), run.version.panel
    if run.job.state != "done":
        return render("run_progress.html", run=shown, panel=panel)
    result = open_result(services.files, run)
    return render(
        "run_result.html",
        run=shown,
        panel=panel,
        result=result,
        page=result.page(view),
        view=view,
        shares=[link for link in list_shares(request, session, panel.id) if link.run_id == run.id],
    )


@router.get("/runs/{run_id}/report.html")
def report(services: App, session: Reader, view: AddressedView, run_id: str) -> Response:
    run = find(session, Run, run_id)
    html = report_html(run.name, open_result(services.files, run), outcome_of(run).provenance, view)
    return HTMLResponse(html, headers=attachment("report.html"))
