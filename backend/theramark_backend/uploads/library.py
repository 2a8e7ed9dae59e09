"""A user's library of reference files."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from theramark.readers.source import Role
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.db.tables import LibraryEntry
from theramark_backend.uploads.manifest import InputFile, Preview


def library_entries(session: Session, actor: Actor, role: Role | None = None) -> list[LibraryEntry]:
    entries = visible(session, actor, LibraryEntry)
    return [entry for entry in entries if role in (None, entry.file["role"])]


def file_of(entry: LibraryEntry) -> InputFile:
    """The entry as a file of a draft. Its bytes are not copied."""
    fields = InputFile.model_validate(entry.file).model_dump(exclude={"id", "name", "from_library"})
    return InputFile(**fields, name=entry.name, from_library=True)


def add_to_library(
    session: Session, user_id: str | None, files: Iterable[InputFile], preview: Preview
) -> None:
    """Gene tables and plate maps come by themselves with each panel, so each is kept once."""
    entries = library_entries(session, Actor(user_id))
    once = {e.file["original"] for e in entries if e.file["role"] in ("genes", "plate_map")}
    for given in files:
        file, shown = given, preview.files[given.id]
        if given.role == "plate_map":
            if (kept := preview.kept_maps.get(given.id)) is None:
                continue
            file, shown = kept.file, kept.preview
        if file.role not in ("genes", "plate_map") or file.original not in once:
            entry = LibraryEntry(
                user_id=user_id,
                name=given.name,
                file=file.model_dump(mode="json", exclude={"source_id"}),
                preview=shown.model_dump(mode="json"),
            )
            session.add(entry)
