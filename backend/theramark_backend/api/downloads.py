"""Responses that a browser saves as a file."""

from collections.abc import Iterable
from urllib.parse import quote

import pandas as pd
from fastapi.responses import StreamingResponse

from theramark.analyses.export import csv_bytes
from theramark.analyses.page import Chart, Page
from theramark.analyses.result import Result
from theramark_backend.services import NotFoundError


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(filename, safe='')}"}


def table_download(result: Result, table: str) -> StreamingResponse:
    if table not in result.table_names:
        raise NotFoundError
    return _csv(table, result.tables.chunks(table))


def block_download(page: Page, name: str) -> StreamingResponse:
    """The data behind one figure or listing."""
    block = page.blocks.get(name)
    if block is None:
        raise NotFoundError
    return _csv(name, [block.data if isinstance(block, Chart) else block.rows])


def _csv(name: str, chunks: Iterable[pd.DataFrame]) -> StreamingResponse:
    headers = attachment(f"{name}.csv")
    return StreamingResponse(csv_bytes(chunks), media_type="text/csv", headers=headers)
