"""A run's page: its progress, and then its result."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from sqlalchemy import select

from theramark_backend.access import Right, allowed, may
from theramark_backend.api.dependencies import AddressedView, App, Me, Origin, Reader, SeenRun
from theramark_backend.api.downloads import Included, attachment
from theramark_backend.api.runs import RunOut
from theramark_backend.bundled import input_files
from theramark_backend.labels import label_of_run
from theramark_backend.models import LibraryEntry
from theramark_backend.recipes import InputFile
from theramark_backend.run_inputs import attached_to
from theramark_backend.run_marks import provenance_of
from theramark_backend.runs import open_result, result_page
from theramark_frontend.bundle import bundle_bytes
from theramark_frontend.report import report_html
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
    label = label_of_run(run, included)
    html = report_html(label, open_result(services.files, run), provenance_of(run), view)
    opening = label.showing(result_page(services.files, run, view), view)
    return HTMLResponse(html, headers=attachment(opening.filename("report", "html")))


@api.get("/runs/{run_id}/bundle.zip", response_class=StreamingResponse)
def bundle(services: App, session: Reader, me: Me, run: SeenRun) -> Response:
    """A finished run's tables, report and input files, with the record that repeats it."""
    result, provenance = open_result(services.files, run), provenance_of(run)
    # Seeing a run gives no right to the files that it took from someone's own library.
    used = LibraryEntry.id.in_([entry.id for entry in attached_to(run).entries])
    others = session.scalars(select(LibraryEntry.file).where(used, ~allowed(LibraryEntry, me)))
    private = {InputFile.model_validate(file).digest().sha256 for file in others}
    inputs = [found for found in input_files(services, run) if found[0].sha256 not in private]
    pieces = bundle_bytes(label_of_run(run), result, provenance, inputs)
    return StreamingResponse(pieces, media_type="application/zip", headers=attachment("bundle.zip"))
