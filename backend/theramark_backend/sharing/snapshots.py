"""A page frozen as it was seen, without its controls and links: all that its share link holds."""

import re

import pandas as pd
import plotly.graph_objects as go
import pyarrow as pa
from pydantic import BaseModel

from theramark.pages.measures import STATEMENTS
from theramark.pages.page import Chart, Listing, Page, Section
from theramark.tables import Column
from theramark_backend.storage.files import FileStore

_OTHER_PANEL = re.compile(r"/panels/(\w+)/")


class FrozenBlock(BaseModel):
    name: str
    title: str
    caption: str
    rows: str
    # A chart has a figure; a listing has columns.
    figure: str | None = None
    half_width: bool = False
    columns: dict[str, Column] = {}

    @classmethod
    def of(cls, files: FileStore, block: Chart | Listing) -> "FrozenBlock":
        if isinstance(block, Chart):
            rows = block.data
        else:
            rows = block.rows.filter(list(dict.fromkeys([*block.columns, *STATEMENTS])))
        rows = rows.astype(dict.fromkeys(rows.columns[rows.dtypes == "object"], "str"))
        frozen = cls(
            name=block.name,
            title=block.title,
            caption=block.caption,
            rows=files.put_table(pa.Table.from_pandas(rows, preserve_index=False)),
        )
        if isinstance(block, Listing):
            frozen.columns = dict(block.columns)
            return frozen
        figure = go.Figure(block.figure).update_traces(customdata=None).to_json().encode()
        frozen.figure = files.put(lambda to: to.write(figure), ".json")
        frozen.half_width = block.half_width
        return frozen

    def load(self, files: FileStore) -> Chart | Listing:
        rows = pd.read_parquet(files.path(self.rows))
        if self.figure is None:
            return Listing(self.name, self.title, rows, self.columns, self.caption)
        figure = go.Figure(files.read_json(self.figure), skip_invalid=True)
        return Chart(self.name, self.title, self.caption, figure, rows, self.half_width)


class FrozenSection(BaseModel):
    name: str
    title: str
    text: str
    blocks: list[FrozenBlock]


class Snapshot(BaseModel):
    subject: str
    verdict: str
    notes: list[str]
    sections: list[FrozenSection]
    # The ids of the other panels whose numbers it holds.
    quoted: list[str] = []

    @classmethod
    def of(cls, files: FileStore, page: Page) -> "Snapshot":
        sections = [
            FrozenSection(
                name=section.name,
                title=section.title,
                text=section.text,
                blocks=[FrozenBlock.of(files, block) for block in section.blocks],
            )
            for section in page.sections
        ]
        listings = [block for block in page.blocks.values() if isinstance(block, Listing)]
        leads = (_OTHER_PANEL.match(link) for each in listings for link in each.links or () if link)
        return cls(
            subject=page.subject,
            verdict=page.verdict,
            notes=list(page.notes),
            sections=sections,
            quoted=sorted({lead[1] for lead in leads if lead}),
        )

    def load(self, files: FileStore) -> Page:
        sections = [
            Section(s.name, s.title, s.text, blocks=[block.load(files) for block in s.blocks])
            for s in self.sections
        ]
        return Page(self.verdict, self.notes, sections=sections, subject=self.subject)
