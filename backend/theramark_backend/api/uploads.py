"""/api/drafts, and /api/library, whose entries are made from drafts."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from theramark.errors import Answer, InputError
from theramark.panel import Direction
from theramark.readers.names.matching import Candidate
from theramark.readers.source import ReadOptions, Role
from theramark.wording import listed, quoted
from theramark_backend.accounts.access import Right, obtain
from theramark_backend.actions import removal
from theramark_backend.actions.saving import obstacles, save_draft
from theramark_backend.actions.screen_layers import screen_files
from theramark_backend.api.dependencies import (
    App,
    Body,
    Consenting,
    Me,
    OwnDraftId,
    OwnEntry,
    Reader,
    Rename,
)
from theramark_backend.api.panels import PanelOut, stored_panel
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Draft, LibraryEntry, PanelRecord, Purpose
from theramark_backend.jobs.status import JobStatus, job_status
from theramark_backend.services import Services
from theramark_backend.uploads import drafts
from theramark_backend.uploads.draft_states import (
    History,
    PanelState,
    direction_of,
    name_of,
    preview_of,
)
from theramark_backend.uploads.drafts import ROLE_TITLES
from theramark_backend.uploads.library import file_of, library_entries
from theramark_backend.uploads.line_matches import search_known_lines
from theramark_backend.uploads.manifest import FilePreview, InputFile, Name, Preview
from theramark_backend.uploads.merging import LaterChanges, later_changes

drafts_router = APIRouter(prefix="/drafts", tags=["Drafts"])
library_router = APIRouter(prefix="/library", tags=["Library"])


class NewDraft(Body):
    purpose: Purpose = "panel"
    panel_id: str | None = None
    resume: bool = Field(
        False, description="Take up your last draft of `panel_id`, if you have one."
    )


class DraftChange(Body):
    name: Name | None = None
    higher_is: Direction | None = None


_SOURCE = "For gene sets: the id of the draft's layer from which to score them as pathways."


class FileChange(Body):
    name: Name | None = None
    options: ReadOptions | None = None
    matches: dict[Name, Name | None] = Field(default_factory=dict)
    answer: Answer | None = Field(None, description="One of the answers to the file's question.")
    role: Role | None = Field(None, description="Move the file there, without its corrections.")
    source_id: str | None = Field(None, description=_SOURCE)


class Attachment(Body):
    entry_id: str
    source_id: str | None = Field(None, description=_SOURCE)


class ScreenChoice(Body):
    panel_id: str


class DraftOut(BaseModel):
    id: str
    purpose: Purpose
    panel_id: str | None
    name: str
    higher_is: Direction | None
    direction_settled: bool
    files: list[InputFile]
    status: JobStatus | None
    preview: Preview | None
    obstacles: list[str]
    # The edit that can be undone.
    last_step: str | None
    later_changes: LaterChanges

    @classmethod
    def of(cls, session: Session, draft: Draft) -> "DraftOut":
        preview, steps = preview_of(draft), History.of(draft).steps
        higher_is, settled = direction_of(draft, preview)
        return cls(
            id=draft.id,
            purpose=draft.purpose,
            panel_id=draft.panel_id,
            name=name_of(draft),
            higher_is=higher_is,
            direction_settled=settled,
            files=PanelState.of(draft).recipe.files,
            status=job_status(session, draft.job) if draft.job else None,
            preview=preview,
            obstacles=obstacles(draft),
            last_step=steps[-1].did if steps else None,
            later_changes=later_changes(draft),
        )


@drafts_router.post("", status_code=201)
def create_draft(services: App, session: Reader, me: Me, body: NewDraft) -> DraftOut:
    """Start a panel, a new version of the panel `panel_id`, or an addition to the library."""
    if body.panel_id is not None:
        # Enough, since the draft of a public panel is saved as a copy.
        obtain(session, me, PanelRecord, body.panel_id, Right.USE)
    draft_id = drafts.create_draft(services, me, body.purpose, body.panel_id, resume=body.resume)
    return current_draft(services, draft_id)


@drafts_router.get("/{draft_id}")
def get_draft(session: Reader, draft_id: OwnDraftId) -> DraftOut:
    """A draft. Each change of its files is read by a worker; `preview` is null until then."""
    return DraftOut.of(session, find(session, Draft, draft_id))


@drafts_router.patch("/{draft_id}")
def change_draft(services: App, draft_id: OwnDraftId, body: DraftChange) -> DraftOut:
    """Set the panel's name or the direction of its response."""
    drafts.change_draft(services, draft_id, body.name, body.higher_is)
    return current_draft(services, draft_id)


@drafts_router.delete("/{draft_id}", status_code=204)
def discard_draft(services: App, draft_id: OwnDraftId) -> None:
    """Discard a draft. The panel that it started from is untouched."""
    drafts.discard(services, draft_id)


@drafts_router.post("/{draft_id}/files")
def attach_from_library(
    services: App, session: Reader, me: Me, draft_id: OwnDraftId, body: Attachment
) -> DraftOut:
    """Add an entry of the library, without copying it."""
    entry = obtain(session, me, LibraryEntry, body.entry_id)
    file = file_of(entry).model_copy(update={"source_id": body.source_id or None})
    drafts.add_file(services, draft_id, file, None)
    return current_draft(services, draft_id)


@drafts_router.post("/{draft_id}/screens")
def attach_screen(
    services: App, session: Reader, me: Me, draft_id: OwnDraftId, body: ScreenChoice
) -> DraftOut:
    """Add the response of a panel of yours, or of a public one, as a layer."""
    panel = obtain(session, me, PanelRecord, body.panel_id)
    drafts.add_screen(services, draft_id, *screen_files(services.files, me, panel))
    return current_draft(services, draft_id)


@drafts_router.patch("/{draft_id}/files/{file_id}")
def correct_file(services: App, draft_id: OwnDraftId, file_id: str, body: FileChange) -> DraftOut:
    """Rename or move a file, replace its read options, answer its question, or settle cell lines.

    In `matches`, null means absent. Those of the response hold for the whole panel. The options
    `left_out` and `kept_plates` change only if they are named.
    """
    if role := body.role or (body.answer and body.answer.role):
        if body.name or body.options or body.matches or body.source_id:
            raise InputError("A file is moved without its corrections. Move it first.")
        drafts.move_file(services, draft_id, file_id, _known_role(role))
    else:
        changes = {field: value for field, value in body if field != "role"}
        drafts.change_file(services, draft_id, file_id, **changes)
    return current_draft(services, draft_id)


@drafts_router.get("/{draft_id}/lines")
def search_lines(
    services: App,
    session: Reader,
    draft_id: OwnDraftId,
    q: Annotated[str, Query(max_length=200)] = "",
    file_id: str | None = None,
) -> list[Candidate]:
    """Search the cell lines of the draft's layers and tables, or of one, by name, tissue or id."""
    preview = preview_of(find(session, Draft, draft_id))
    return search_known_lines(services.files, preview, q, file_id)


@drafts_router.delete("/{draft_id}/files/{file_id}", status_code=204)
def remove_file(services: App, draft_id: OwnDraftId, file_id: str) -> None:
    """Take a file out of the draft."""
    drafts.remove_file(services, draft_id, file_id)


@drafts_router.post("/{draft_id}/undo")
def undo(services: App, draft_id: OwnDraftId) -> DraftOut:
    """Undo the draft's `last_step`."""
    drafts.undo(services, draft_id)
    return current_draft(services, draft_id)


@drafts_router.post("/{draft_id}/take-saved")
def take_saved(services: App, draft_id: OwnDraftId) -> DraftOut:
    """Settle each of `later_changes.conflicts` in favour of the saved panel."""
    drafts.take_saved_changes(services, draft_id)
    return current_draft(services, draft_id)


@drafts_router.post("/{draft_id}/save")
def save(
    services: App, me: Me, consent: Consenting, draft_id: OwnDraftId, body: DraftChange
) -> PanelOut | None:
    """Save a draft that has no obstacles. Gives the panel, or null for the library.

    Gene sets without a `source_id` go to the library. So does a copy of the others, and of each
    gene table and plate map, if it is new to the panel.

    Overwriting what was saved after the draft was started needs `confirm`.
    """
    version = save_draft(services, draft_id, body.name, body.higher_is, consent=consent)
    return stored_panel(services, me, version) if version else None


class EntryOut(BaseModel, from_attributes=True):
    id: str
    name: str
    created_at: datetime
    file: InputFile
    preview: FilePreview
    dataset: str | None = Field(description="Its key in the catalogue, if it is everyone's.")


@library_router.get("")
def list_entries(session: Reader, me: Me) -> list[EntryOut]:
    """Layers, tables and gene sets: yours, which came through a draft, and the catalogue's."""
    return [EntryOut.model_validate(entry) for entry in library_entries(session, me)]


@library_router.patch("/{entry_id}")
def rename_entry(services: App, entry: OwnEntry, body: Rename) -> EntryOut:
    """Rename an entry."""
    with services.writing() as session:
        entry = find(session, LibraryEntry, entry.id)
        entry.name = body.name
        return EntryOut.model_validate(entry)


@library_router.delete("/{entry_id}", status_code=204)
def delete_entry(services: App, entry: OwnEntry, consent: Consenting) -> None:
    """Take an entry out of the library. Panels that use it keep it."""
    with services.writing() as session:
        removal.remove_entry(session, consent, entry.id)


def current_draft(services: Services, draft_id: str) -> DraftOut:
    with services.reading() as session:
        return get_draft(session, draft_id)


def _known_role(name: str) -> Role:
    if role := next((role for role in ROLE_TITLES if role == name), None):
        return role
    raise InputError(
        f"A file cannot be moved to {quoted(name)}. Choose one of {listed(ROLE_TITLES)}."
    )
