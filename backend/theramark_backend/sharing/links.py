"""Share links, to a run's result or to a snapshot of an explorer page."""

import re
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.figures.plot import Plot
from theramark.pages.label import Label, Mark
from theramark.pages.measures import STATEMENTS
from theramark.pages.page import Chart, Listing, Page, Section, View
from theramark.tables import Column
from theramark.wording import Caveat
from theramark_backend.accounts.access import LOCAL, Actor, Right, may
from theramark_backend.db.connections import now
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import Share
from theramark_backend.runs.results import marks_of, result_page
from theramark_backend.sharing.redaction import Extra, label_of_run
from theramark_backend.storage.files import FileStore
from theramark_backend.storage.table_files import put_table
from theramark_backend.tokens import digest, new_token

_OTHER_PANEL = re.compile(r"/panels/(\w+)/")


class LinkLabel(BaseModel):
    """Frozen with the link, so that a later name does not go out unseen."""

    label: Label
    included: list[Extra] = []
    # The `OutgoingView.key` of a snapshot.
    key: str | None = None


def add_link(
    session: Session, share: Share, label: Label, included: Iterable[Extra], key: str | None = None
) -> Share:
    """Give the share its token and its label."""
    share.token = new_token()
    share.token_hash = digest(share.token)
    stored = LinkLabel(label=label, included=sorted(set(included)), key=key)
    share.label = stored.model_dump(mode="json", exclude={"label": {"marks"}})
    session.add(share)
    session.flush()
    return share


def find_share(session: Session, token: str) -> Share:
    """The link, while it has not expired and its maker could still make it."""
    share = or_not_found(session.scalar(select(Share).filter_by(token_hash=digest(token))))
    if has_expired(share) or (share.user and share.user.disabled):
        raise NotFoundError
    if not may(session, Actor.of(share.user) if share.user else LOCAL, Right.USE, share):
        raise NotFoundError
    return share


def has_expired(share: Share) -> bool:
    return share.expires_at is not None and share.expires_at <= now()


def title_of(share: Share) -> str:
    return share.run.name if share.run else Snapshot.model_validate(share.snapshot).subject


def link_label(share: Share) -> LinkLabel:
    """With its marks as of now. A link from before labels names no panel, as it did not then."""
    if share.label is not None:
        stored = LinkLabel.model_validate(share.label)
    else:
        subject = label_of_run(share.run).subject if share.run else title_of(share)
        stored = LinkLabel(label=Label(subject=subject))
    stored.label.marks = marks_of(share.run) if share.run else _marks(share, stored.label.version)
    return stored


def shared_page(files: FileStore, share: Share, view: View) -> Page:
    if share.run:
        return result_page(files, share.run, view)
    return Snapshot.model_validate(share.snapshot).load(files)


class FrozenBlock(BaseModel):
    name: str
    title: str
    caption: str
    rows: str
    # A chart has a figure; a listing has columns.
    figure: str | None = None
    half_width: bool = False
    basis: str = ""
    columns: dict[str, Column] = {}
    headings: dict[str, str] = {}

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
            headings=dict(block.headings),
            rows=put_table(files, pa.Table.from_pandas(rows, preserve_index=False)),
        )
        if isinstance(block, Listing):
            frozen.columns = dict(block.columns)
            return frozen
        unlinked = [trace | {"customdata": None} for trace in block.plot.data]
        figure = Plot(block.plot.layout, unlinked).to_json().encode()
        frozen.figure = files.put(lambda to: to.write(figure), ".json")
        frozen.half_width, frozen.basis = block.half_width, block.basis
        return frozen

    def load(self, files: FileStore) -> Chart | Listing:
        rows = pd.read_parquet(files.path(self.rows))
        if self.figure is None:
            return Listing(
                self.name, self.title, rows, self.columns, self.caption, headings=self.headings
            )
        figure = Plot.from_dict(files.read_json(self.figure))
        return Chart(
            self.name,
            self.title,
            self.caption,
            figure,
            rows,
            self.half_width,
            basis=self.basis,
            headings=self.headings,
        )


class FrozenSection(BaseModel):
    name: str
    title: str
    text: str
    blocks: list[FrozenBlock]


class Snapshot(BaseModel):
    """A page frozen as it was seen, without its controls and links: all that its link holds."""

    subject: str
    verdict: str
    notes: list[str]
    # Those of the notes that are caveats.
    caveats: list[str] = []
    sections: list[FrozenSection]
    # The ids of the other panels whose numbers it holds.
    quoted: list[str] = []

    @classmethod
    def of(cls, files: FileStore, page: Page, drawn_on: Iterable[str] = ()) -> "Snapshot":
        """`drawn_on` are the ids of panels that it may quote without leading to them."""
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
            caveats=page.caveats,
            sections=sections,
            quoted=sorted({lead[1] for lead in leads if lead}.union(drawn_on)),
        )

    def load(self, files: FileStore) -> Page:
        sections = [
            Section(s.name, s.title, s.text, blocks=[block.load(files) for block in s.blocks])
            for s in self.sections
        ]
        notes = [Caveat(note) if note in self.caveats else note for note in self.notes]
        return Page(self.verdict, notes, sections=sections, subject=self.subject)


def _marks(snapshot: Share, version: int | None) -> list[Mark]:
    latest = snapshot.panel.latest
    if version == latest.number or (version is None and latest.created_at <= snapshot.created_at):
        return []
    then = f"version {version}" if version else "an earlier version"
    text = f"This view was made from {then} of its panel, which is now at version {latest.number}."
    return [Mark(name="superseded", text=text)]
