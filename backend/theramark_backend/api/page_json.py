"""A page as JSON: its words, and the rows behind each figure and listing."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel

from theramark.pages.marks import Mark
from theramark.pages.page import Chart, Listing, Page

RowLimit = Annotated[int, Query(ge=0, le=100_000, description="Rows per figure or listing.")]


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
            notes=list(page.notes),
            sections={section.title: section.text for section in page.sections},
            blocks={name: BlockOut.of(block, limit) for name, block in page.blocks.items()},
        )
