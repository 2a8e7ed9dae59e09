"""What a finished run gives: its page and its tables."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from theramark_backend.api.dependencies import AddressedView, App, SeenRun
from theramark_backend.api.downloads import (
    WorkbookResponse,
    block_download,
    block_workbook,
    table_download,
    table_workbook,
)
from theramark_backend.api.page_json import PageOut, RowLimit
from theramark_backend.runs import results
from theramark_backend.runs.marks import marks_of
from theramark_backend.sharing.export_labels import label_of_run

router = APIRouter(tags=["Results"])


@router.get("/runs/{run_id}/page")
def get_page(services: App, view: AddressedView, run: SeenRun, limit: RowLimit = 100) -> PageOut:
    """A result page as JSON. It takes the query of the page's own address."""
    return PageOut.of(results.result_page(services.files, run, view), limit, marks_of(run))


@router.get("/runs/{run_id}/tables/{table}.csv", response_class=StreamingResponse)
def download_table(services: App, run: SeenRun, table: str) -> StreamingResponse:
    """One of a finished run's tables."""
    return table_download(results.open_result(services.files, run), table, label_of_run(run))


@router.get("/runs/{run_id}/data/{block}.csv", response_class=StreamingResponse)
def download_block(
    services: App, view: AddressedView, run: SeenRun, block: str
) -> StreamingResponse:
    """The data behind a figure or listing. Takes the query of the result page's address."""
    page = results.result_page(services.files, run, view)
    return block_download(page, block, label_of_run(run).showing(page, view))


@router.get("/runs/{run_id}/tables/{table}.xlsx", response_class=WorkbookResponse)
def download_table_workbook(services: App, run: SeenRun, table: str) -> WorkbookResponse:
    """One of a finished run's tables, for Excel. A table too large for a sheet is refused."""
    result = results.open_result(services.files, run)
    return table_workbook(services.files, result, table, label_of_run(run))


@router.get("/runs/{run_id}/data/{block}.xlsx", response_class=WorkbookResponse)
def download_block_workbook(
    services: App, view: AddressedView, run: SeenRun, block: str
) -> WorkbookResponse:
    """The data behind a figure or listing, for Excel."""
    page = results.result_page(services.files, run, view)
    return block_workbook(services.files, page, block, label_of_run(run).showing(page, view))
