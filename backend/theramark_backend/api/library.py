"""/api/library"""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel

from theramark_backend.actions import removal
from theramark_backend.api.dependencies import App, Consenting, Me, OwnEntry, Reader, Rename
from theramark_backend.db.queries import find
from theramark_backend.db.tables import LibraryEntry
from theramark_backend.uploads.library import library_entries
from theramark_backend.uploads.manifest import FilePreview, InputFile

router = APIRouter(prefix="/library", tags=["Library"])


class EntryOut(BaseModel, from_attributes=True):
    id: str
    name: str
    created_at: datetime
    file: InputFile
    preview: FilePreview


@router.get("")
def list_entries(session: Reader, me: Me) -> list[EntryOut]:
    """Your reference layers, tables and gene sets. They are added through a draft."""
    return [EntryOut.model_validate(entry) for entry in library_entries(session, me)]


@router.patch("/{entry_id}")
def rename_entry(services: App, entry: OwnEntry, body: Rename) -> EntryOut:
    """Rename an entry."""
    with services.writing() as session:
        entry = find(session, LibraryEntry, entry.id)
        entry.name = body.name
        return EntryOut.model_validate(entry)


@router.delete("/{entry_id}", status_code=204)
def delete_entry(services: App, entry: OwnEntry, consent: Consenting) -> None:
    """Take an entry out of the library. Panels that use it keep it."""
    with services.writing() as session:
        removal.remove_entry(session, consent, entry.id)
