"""What a share link opens: one result, read-only. Every address here starts with the token."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from theramark.analyses.page import View
from theramark_backend.api.dependencies import AddressedView, App, Reader
from theramark_backend.api.downloads import block_download, table_download
from theramark_backend.runs import open_result, outcome_of
from theramark_backend.shares import find_share
from theramark_frontend.templating import render
from theramark_frontend.views import address

router = APIRouter(prefix="/s/{token}")


@router.get("")
def shared_result(services: App, session: Reader, view: AddressedView, token: str) -> Response:
    share = find_share(session, token)
    senders_view = address(View(share.view))
    if not view.query and senders_view != "?":
        return RedirectResponse(senders_view)
    result = open_result(services.files, share.run)
    return render(
        "shared.html",
        outsider=True,
        name=share.run.name,
        token=token,
        result=result,
        page=result.page(view),
        view=view,
        provenance=outcome_of(share.run).provenance,
    )


@router.get("/tables/{table}.csv")
def shared_table(services: App, session: Reader, token: str, table: str) -> Response:
    return table_download(open_result(services.files, find_share(session, token).run), table)


@router.get("/data/{block}.csv")
def shared_block(
    services: App, session: Reader, view: AddressedView, token: str, block: str
) -> Response:
    result = open_result(services.files, find_share(session, token).run)
    return block_download(result.page(view), block)
