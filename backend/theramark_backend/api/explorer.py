"""The explorer's questions, its search box, long lists, and saved groups of cell lines."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from theramark.errors import InputError
from theramark.explorer.context import Context, Origin
from theramark.explorer.curves import curves_page
from theramark.explorer.preparing import prepare_ahead
from theramark.explorer.search import Hit, Noun, search
from theramark.pages.label import Label
from theramark.pages.page import Page
from theramark.runs.names import chosen_lines
from theramark_backend.actions import removal
from theramark_backend.api.dependencies import (
    AddressedView,
    App,
    Body,
    Consenting,
    Me,
    OwnGroup,
    Reader,
    SeenPanel,
    UsablePanel,
)
from theramark_backend.api.formats import (
    FIGURE,
    AskedFigure,
    Download,
    PageOut,
    RowLimit,
    WorkbookResponse,
)
from theramark_backend.db.queries import find, or_not_found
from theramark_backend.db.tables import Group, PanelRecord, PanelVersion
from theramark_backend.explorer import context_of, explorer_page, warm_up
from theramark_backend.panels import groups_of, open_panel, save_long_list
from theramark_backend.sharing.redaction import label_of_page
from theramark_backend.uploads.manifest import Name

router = APIRouter(tags=["Explorer"])


# Room for every human gene by its Ensembl id.
_MOST_CHARACTERS = 1_000_000


class NewList(Body):
    values: Annotated[list[str], Field(min_length=1)]


class ListOut(BaseModel):
    value: str


class NewGroup(Body):
    name: Name
    lines: Annotated[list[str], Field(min_length=1)]
    origin: Origin | None = Field(
        default=None, description="If left out, it is worked out from the panel's data."
    )


class GroupOut(BaseModel, from_attributes=True):
    id: str
    name: str
    lines: list[str]
    origin: Origin | None


@dataclass
class ExplorerRequest:
    """A request for the explorer's `page` of a panel's latest version."""

    services: App
    session: Reader
    view: AddressedView
    me: Me
    panel: SeenPanel
    page: str

    def context(self) -> Context:
        return context_of(self.services, self.session, self.me, self.panel.latest)

    def draw(self) -> Page:
        return explorer_page(self.context(), self.page, self.view)

    def label(self, drawn: Page) -> Label:
        return label_of_page(self.panel.latest, drawn, self.view)


Exploring = Annotated[ExplorerRequest, Depends()]


@dataclass
class CurvesRequest:
    """A request for the curves of the `drug` or `pair` in the query, in a version of a panel."""

    services: App
    view: AddressedView
    panel: SeenPanel
    number: int

    @property
    def version(self) -> PanelVersion:
        return or_not_found(next((v for v in self.panel.versions if v.number == self.number), None))

    def draw(self) -> Page:
        return curves_page(open_panel(self.services.files, self.version), self.view)


Tracing = Annotated[CurvesRequest, Depends()]
CURVES = "/panels/{panel_id}/versions/{number}/curves"


@router.get("/panels/{panel_id}/search")
def search_panel(
    services: App,
    afterwards: BackgroundTasks,
    panel: SeenPanel,
    q: Annotated[str, Query(max_length=200)] = "",
    only: Noun | None = None,
) -> list[Hit]:
    """The drugs, genes, features and cell lines whose names best match `q`."""
    # A question is about to follow.
    opened = open_panel(services.files, panel.latest)
    afterwards.add_task(prepare_ahead, opened)
    afterwards.add_task(warm_up)
    return search(opened, q, only=only)


@router.get("/panels/{panel_id}/explore/{page}")
def ask(asked: Exploring, limit: RowLimit = 100) -> PageOut:
    """An explorer page as JSON. It takes the query of the page's own address."""
    return PageOut.of(asked.draw(), limit)


@router.get("/panels/{panel_id}/explore/{page}/data/{block}.xlsx", response_class=WorkbookResponse)
@router.get("/panels/{panel_id}/explore/{page}/data/{block}.csv", response_class=StreamingResponse)
def download_answer(asked: Exploring, download: Download, block: str) -> Response:
    """All the rows behind one figure or listing of an explorer page."""
    page = asked.draw()
    return download.block(page, block, asked.label(page))


@router.get("/panels/{panel_id}/explore/{page}" + FIGURE, response_class=Response)
def download_answer_figure(asked: Exploring, figure: AskedFigure) -> Response:
    """A figure of an explorer page, its caption (txt), or both with its data (zip)."""
    page = asked.draw()
    return figure.response(page, asked.label(page))


@router.get(CURVES)
def trace(asked: Tracing, limit: RowLimit = 100) -> PageOut:
    """The curves of one `drug`, or the dose matrices of one `pair`, with no need of a run."""
    return PageOut.of(asked.draw(), limit)


@router.get(CURVES + "/data/{block}.xlsx", response_class=WorkbookResponse)
@router.get(CURVES + "/data/{block}.csv", response_class=StreamingResponse)
def download_traced(asked: Tracing, download: Download, block: str) -> Response:
    """All the rows behind one figure or listing of those curves."""
    page = asked.draw()
    return download.block(page, block, label_of_page(asked.version, page, asked.view))


@router.get(CURVES + FIGURE, response_class=Response)
def download_traced_figure(asked: Tracing, figure: AskedFigure) -> Response:
    """A figure of those curves, its caption (txt), or both with its data (zip)."""
    page = asked.draw()
    return figure.response(page, label_of_page(asked.version, page, asked.view))


@router.get("/panels/{panel_id}/groups")
def list_groups(session: Reader, me: Me, panel: SeenPanel) -> list[GroupOut]:
    """A panel's saved groups of cell lines."""
    groups = groups_of(session, me, panel)
    return [GroupOut.model_validate(group) for group in groups]


@router.post("/panels/{panel_id}/groups", status_code=201)
def save_group(services: App, me: Me, panel: UsablePanel, body: NewGroup) -> GroupOut:
    """Save some of a panel's cell lines as a group."""
    with services.writing() as session:
        record = find(session, PanelRecord, panel.id, lock=True)
        if body.name in [group.name for group in groups_of(session, me, record)]:
            raise InputError(f'There is a group called "{body.name}". Choose a different name.')
        lines = sorted(chosen_lines(body.lines, open_panel(services.files, record.latest)))
        origin = body.origin.model_dump(mode="json") if body.origin else None
        group = Group(user_id=me.id, panel_id=record.id, name=body.name, lines=lines, origin=origin)
        session.add(group)
        session.flush()
        return GroupOut.model_validate(group)


@router.delete("/groups/{group_id}", status_code=204)
def delete_group(services: App, consent: Consenting, group: OwnGroup) -> None:
    """Delete a group. Runs that used it keep their list of lines."""
    removal.delete_group(services, consent, group)


@router.post("/panels/{panel_id}/lists", status_code=201)
def keep_list(services: App, panel: SeenPanel, body: NewList) -> ListOut:
    """Keep values that are too long for the query of a page. `value` stands for them there."""
    if (size := sum(map(len, body.values))) > _MOST_CHARACTERS:
        raise InputError(
            f"The list has {size:,} characters, and the limit is {_MOST_CHARACTERS:,}. Shorten it."
        )
    with services.writing() as session:
        record = find(session, PanelRecord, panel.id, lock=True)
        return ListOut(value=save_long_list(session, record.id, body.values))
