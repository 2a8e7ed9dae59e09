"""A run's page: its progress, and then its result."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from theramark_backend.accounts.access import Right, may
from theramark_backend.api.dependencies import AddressedView, App, Me, Origin, Reader, SeenRun
from theramark_backend.api.downloads import Included, attachment
from theramark_backend.api.runs import RunOut
from theramark_backend.runs.results import open_result, result_page
from theramark_backend.sharing import bundle_files
from theramark_backend.sharing.export_labels import label_of_run
from theramark_backend.sharing.redaction import outgoing_record
from theramark_frontend.bundle import bundle_bytes
from theramark_frontend.share_dialog import run_dialog
from theramark_frontend.templating import render

router = APIRouter()
# A bundle is part of the API, but holds a report, which the backend cannot draw.
api = APIRouter(prefix="/api", tags=["Results"])


@router.get("/runs/{run_id}")
def run_page(
    request: Request,
    services: App,
    session: Reader,
    view: AddressedView,
    origin: Origin,
    me: Me,
    run: SeenRun,
) -> Response:
    panel = run.version.panel
    heading = {
        "run": RunOut.of(session, run),
        "panel": panel,
        "may_use": may(session, me, Right.USE, run),
        "may_manage": may(session, me, Right.OWN, run),
    }
    if run.job.state != "done":
        return render(request, "run_progress.html", status=200, **heading)
    result, page = open_result(services.files, run), result_page(services.files, run, view)
    return render(
        request,
        "run_result.html",
        status=200,
        result=result,
        page=page,
        view=view,
        file_stem=label_of_run(run).showing(page, view).stem,
        shares=run_dialog(session, origin, me, run, view),
        **heading,
    )


@router.get("/runs/{run_id}/report.html")
def report(services: App, view: AddressedView, run: SeenRun, included: Included = ()) -> Response:
    label, result = label_of_run(run, included), open_result(services.files, run)
    html = result.report_html(label, outgoing_record(run, result), view)
    opening = label.showing(result_page(services.files, run, view), view)
    return HTMLResponse(html, headers=attachment(opening.filename("report", "html")))


@api.get("/runs/{run_id}/bundle.zip", response_class=StreamingResponse)
def bundle(
    services: App,
    session: Reader,
    me: Me,
    run: SeenRun,
    included: Included = (),
    originals: Annotated[bool, Query(description="Add your own files, as uploaded.")] = False,
) -> Response:
    """A finished run's tables and report, with just the data and the record that repeat it."""
    label, result = label_of_run(run, included), open_result(services.files, run)
    data = bundle_files.run_data(services, session, me, run)
    uploads = bundle_files.originals(services, session, me, run) if originals else None
    pieces = bundle_bytes(label, result, outgoing_record(run, result), data, uploads)
    headers = attachment(label.filename("bundle-with-originals" if originals else "bundle", "zip"))
    return StreamingResponse(pieces, media_type="application/zip", headers=headers)
