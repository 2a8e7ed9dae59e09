"""The forms in which the API gives out a page or its parts: JSON, CSV, workbooks and figures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from mimetypes import guess_type
from typing import Annotated, Any
from urllib.parse import quote

import pandas as pd
from anyio import to_process, to_thread
from fastapi import Depends, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from theramark.pages.export import check_fits_sheet, csv_bytes, save_workbook
from theramark.pages.figure_files import FigureFiles, Format
from theramark.pages.label import Label, Mark
from theramark.pages.page import Chart, Listing, Page, rows_to_download
from theramark.pages.templating import Width, labelled
from theramark_backend.api.dependencies import AddressedView, App
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import Run
from theramark_backend.runs.results import open_result
from theramark_backend.sharing.redaction import Extra
from theramark_backend.storage.files import FileStore

RowLimit = Annotated[int, Query(ge=0, le=100_000, description="Rows per figure or listing.")]

# Writing more cells would keep other requests waiting for the interpreter.
MOST_CELLS_IN_PROCESS = 100_000

Included = Annotated[
    tuple[Extra, ...], Query(alias="include", description="What else may go out with the file.")
]


class BlockOut(BaseModel):
    title: str
    caption: str
    row_count: int
    rows: list[dict[Any, Any]]

    @classmethod
    def of(cls, block: Chart | Listing, limit: int) -> "BlockOut":
        table = block.data if isinstance(block, Chart) else block.rows
        shown = table.head(limit).astype(object)
        rows = shown.where(shown.notna(), None).to_dict("records")
        return cls(title=block.title, caption=block.caption, row_count=len(table), rows=rows)


class PageOut(BaseModel):
    marks: list[Mark]
    verdict: str
    notes: list[str]
    sections: dict[str, str]
    blocks: dict[str, BlockOut]

    @classmethod
    def of(cls, page: Page, limit: int, marks: Sequence[Mark] = ()) -> "PageOut":
        return cls(
            marks=list(marks),
            verdict=page.verdict,
            notes=page.ranked_notes,
            sections={section.title: section.text for section in page.sections},
            blocks={name: BlockOut.of(block, limit) for name, block in page.blocks.items()},
        )


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(filename, safe='')}"}


class WorkbookResponse(Response):
    """Written to disk before it is sent: if it is large, by a process of its own."""

    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

    def __init__(
        self,
        files: FileStore,
        label: Label,
        name: str,
        chunks: Callable[[], Iterable[pd.DataFrame]],
        shape: tuple[int, int],
        status_code: int = 200,
    ) -> None:
        check_fits_sheet(*shape)
        super().__init__(status_code=status_code)
        self._files, self._chunks = files, chunks
        self._filename, self._about = label.filename(name, "xlsx"), label.facts | {"Table": name}
        self._is_large = shape[0] * shape[1] > MOST_CELLS_IN_PROCESS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._files.scratch() as path:
            save = partial(save_workbook, self._chunks, path, self._about)
            if self._is_large:
                await to_process.run_sync(save, cancellable=True)
            else:
                await to_thread.run_sync(save)
            file = FileResponse(path, self.status_code, attachment(self._filename), self.media_type)
            await file(scope, receive, send)


class Downloader:
    """Gives rows as CSV or as a workbook, whichever the route's path ends in."""

    def __init__(self, request: Request, services: App) -> None:
        self._files = services.files
        self._as_workbook = request.scope["route"].path.endswith(".xlsx")

    def table(self, run: Run, name: str, label: Label) -> Response:
        result = open_result(self._files, run)
        if name not in result.table_names:
            raise NotFoundError
        if not self._as_workbook:
            return _csv(label, name, result.chunks(name))
        shape = result.tables.rows(name), len(result.tables.specs[name].columns)
        return WorkbookResponse(self._files, label, name, partial(result.chunks, name), shape)

    def block(self, page: Page, name: str, label: Label) -> Response:
        """The data behind one figure or listing."""
        block = or_not_found(page.blocks.get(name))
        rows = rows_to_download(block)
        if not self._as_workbook:
            return _csv(label, name, [rows])
        return WorkbookResponse(self._files, label, name, partial(list, [rows]), rows.shape)


Download = Annotated[Downloader, Depends()]


FIGURE = "/figures/{width}/{block}.{format}"


@dataclass
class FigureRequest:
    """A request for a figure's file, under the path `FIGURE`."""

    view: AddressedView
    width: Width
    block: str
    format: Format

    def response(
        self, page: Page, label: Label, methods: str = "", *, with_data: bool = True
    ) -> Response:
        if not isinstance(chart := page.blocks.get(self.block), Chart):
            raise NotFoundError
        files = FigureFiles(labelled(chart, self.view), label, self.width, methods, with_data)
        name = files.filename(self.format)
        return Response(files.file(self.format), 200, attachment(name), guess_type(name)[0])


AskedFigure = Annotated[FigureRequest, Depends()]


def _csv(label: Label, name: str, chunks: Iterable[pd.DataFrame]) -> StreamingResponse:
    headers = attachment(label.filename(name, "csv"))
    return StreamingResponse(csv_bytes(chunks), media_type="text/csv", headers=headers)
