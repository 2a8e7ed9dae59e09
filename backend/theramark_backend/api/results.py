"""What a finished run gives: its page and its tables."""

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from theramark_backend.api.dependencies import AddressedView, App, SeenRun
from theramark_backend.api.downloads import Download, WorkbookResponse
from theramark_backend.api.page_json import PageOut, RowLimit
from theramark_backend.runs import results
from theramark_backend.runs.marks import marks_of
from theramark_backend.sharing.export_labels import label_of_run

router = APIRouter(tags=["Results"])


@router.get("/runs/{run_id}/page")
def get_page(services: App, view: AddressedView, run: SeenRun, limit: RowLimit = 100) -> PageOut:
    """A result page as JSON. It takes the query of the page's own address."""
    return PageOut.of(results.result_page(services.files, run, view), limit, marks_of(run))


@router.get("/runs/{run_id}/tables/{table}.xlsx", response_class=WorkbookResponse)
@router.get("/runs/{run_id}/tables/{table}.csv", response_class=StreamingResponse)
def download_table(download: Download, run: SeenRun, table: str) -> Response:
    """One of a finished run's tables. For Excel, a table too large for a sheet is refused."""
    return download.table(run, table, label_of_run(run))


@router.get("/runs/{run_id}/data/{block}.xlsx", response_class=WorkbookResponse)
@router.get("/runs/{run_id}/data/{block}.csv", response_class=StreamingResponse)
def download_block(
    services: App, download: Download, view: AddressedView, run: SeenRun, block: str
) -> Response:
    """The data behind a figure or listing. Takes the query of the result page's address."""
    page = results.result_page(services.files, run, view)
    return download.block(page, block, label_of_run(run).showing(page, view))
