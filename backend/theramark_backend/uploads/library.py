"""A user's library of reference files."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.readers.source import Role
from theramark_backend.accounts.access import Actor, allowed
from theramark_backend.db.tables import LibraryEntry
from theramark_backend.uploads.manifest import InputFile, Preview


def library_entries(session: Session, actor: Actor, role: Role | None = None) -> list[LibraryEntry]:
    own = select(LibraryEntry).where(allowed(LibraryEntry, actor))
    entries = session.scalars(own.order_by(LibraryEntry.created_at))
    return [entry for entry in entries if role in (None, entry.file["role"])]


def gene_tables_of(session: Session, user_id: str | None) -> list[LibraryEntry]:
    own = select(LibraryEntry).filter_by(user_id=user_id).order_by(LibraryEntry.created_at)
    return [entry for entry in session.scalars(own) if entry.file["role"] == "genes"]


def file_of(entry: LibraryEntry) -> InputFile:
    """The entry as a file of a draft. Its bytes are not copied."""
    fields = InputFile.model_validate(entry.file).model_dump(exclude={"id", "name", "from_library"})
    return InputFile(**fields, name=entry.name, from_library=True)


def shelve(
    session: Session, user_id: str | None, files: Iterable[InputFile], preview: Preview
) -> None:
    """A gene table is kept once, since every one of them joins each new panel."""
    tables = {entry.file["original"] for entry in gene_tables_of(session, user_id)}
    for file in files:
        if file.role != "genes" or file.original not in tables:
            entry = LibraryEntry(
                user_id=user_id,
                name=file.name,
                file=file.model_dump(mode="json"),
                preview=preview.files[file.id].model_dump(mode="json"),
            )
            session.add(entry)
