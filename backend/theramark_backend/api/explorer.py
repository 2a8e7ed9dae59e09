"""The explorer's questions, its search box, and saved groups of cell lines."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from theramark.errors import InputError
from theramark.explorer.origin import Origin
from theramark.explorer.search import Hit, Noun, search
from theramark.runs.names import chosen_lines
from theramark_backend.actions import removal
from theramark_backend.api.consent import Consenting
from theramark_backend.api.dependencies import (
    AddressedView,
    App,
    Body,
    Me,
    OwnGroup,
    Reader,
    SeenPanel,
    UsablePanel,
)
from theramark_backend.api.downloads import WorkbookResponse, block_download, block_workbook
from theramark_backend.api.page_json import PageOut, RowLimit
from theramark_backend.db.lookup import find
from theramark_backend.db.tables import Group, PanelRecord
from theramark_backend.explorer.context import context_of, explorer_page, warm_up
from theramark_backend.panels.groups import groups_of
from theramark_backend.panels.versions import open_panel
from theramark_backend.sharing.export_labels import label_of_page
from theramark_backend.uploads.manifest import Name

router = APIRouter(tags=["Explorer"])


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
    afterwards.add_task(warm_up)
    return search(open_panel(services.files, panel.latest), q, only=only)


@router.get("/panels/{panel_id}/explore/{page}")
def ask(
    services: App,
    session: Reader,
    view: AddressedView,
    me: Me,
    panel: SeenPanel,
    page: str,
    limit: RowLimit = 100,
) -> PageOut:
    """An explorer page as JSON. It takes the query of the page's own address."""
    context = context_of(services, session, me, panel.latest)
    return PageOut.of(explorer_page(context, page, view), limit)


@router.get("/panels/{panel_id}/explore/{page}/data/{block}.csv", response_class=StreamingResponse)
def download_answer(
    services: App,
    session: Reader,
    view: AddressedView,
    me: Me,
    panel: SeenPanel,
    page: str,
    block: str,
) -> StreamingResponse:
    """All the rows behind one figure or listing of an explorer page."""
    context = context_of(services, session, me, panel.latest)
    drawn = explorer_page(context, page, view)
    return block_download(drawn, block, label_of_page(panel.latest, drawn, view))


@router.get("/panels/{panel_id}/explore/{page}/data/{block}.xlsx", response_class=WorkbookResponse)
def download_answer_workbook(
    services: App,
    session: Reader,
    view: AddressedView,
    me: Me,
    panel: SeenPanel,
    page: str,
    block: str,
) -> WorkbookResponse:
    """All the rows behind one figure or listing of an explorer page, for Excel."""
    context = context_of(services, session, me, panel.latest)
    drawn = explorer_page(context, page, view)
    return block_workbook(services.files, drawn, block, label_of_page(panel.latest, drawn, view))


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
    with services.writing() as session:
        removal.delete_group(session, consent, group.id)
