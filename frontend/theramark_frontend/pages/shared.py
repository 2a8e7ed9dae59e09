"""What a share link opens: one result or one view, read-only. Each address has the token."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from theramark.analyses.page import View
from theramark_backend.api.dependencies import AddressedView, App, Reader
from theramark_backend.api.downloads import block_download, table_download
from theramark_backend.runs import open_result, outcome_of
from theramark_backend.services import NotFoundError
from theramark_backend.shares import find_share, shared_page, subject_of
from theramark_frontend.templating import render
from theramark_frontend.views import address

router = APIRouter(prefix="/s/{token}")


@router.get("")
def shared(services: App, session: Reader, view: AddressedView, token: str) -> Response:
    share = find_share(session, token)
    senders_view = address(View(share.view))
    if not view.query and senders_view and senders_view != "?":
        return RedirectResponse(senders_view)
    return render(
        "shared.html",
        outsider=True,
        name=subject_of(share),
        token=token,
        page=shared_page(services.files, share, view),
        view=view,
        result=share.run and open_result(services.files, share.run),
        provenance=share.run and outcome_of(share.run).provenance,
    )


@router.get("/tables/{table}.csv")
def shared_table(services: App, session: Reader, token: str, table: str) -> Response:
    run = find_share(session, token).run
    if run is None:
        raise NotFoundError
    return table_download(open_result(services.files, run), table)


@router.get("/data/{block}.csv")
def shared_block(
    services: App, session: Reader, view: AddressedView, token: str, block: str
) -> Response:
    return block_download(shared_page(services.files, find_share(session, token), view), block)
