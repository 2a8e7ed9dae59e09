"""Removes files that nothing refers to any more, and drafts that never got a file."""

import json
import re
import shutil
import time
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark_backend.database import now
from theramark_backend.models import (
    CachedReading,
    Draft,
    Installation,
    Job,
    LibraryEntry,
    PanelVersion,
    Share,
    UnitRecord,
)
from theramark_backend.services import Services

INTERVAL_SECONDS = 600
# A file is written before the row that refers to it, so a young one may yet be wanted.
GRACE_SECONDS = 3600
_FILE_NAME = re.compile(r"[0-9a-f]{64}\.[a-z]+")
# In the order in which a file's name moves on, so that none is missed while it moves.
_DOCUMENTS = (
    UnitRecord.tables,
    Job.outcome,
    Draft.recipe,
    PanelVersion.contents,
    PanelVersion.recipe,
    LibraryEntry.file,
    Share.snapshot,
)


def owns_files(services: Services) -> bool:
    """Whether the folder of files is this database's. An empty one is marked as its own."""
    with services.reading() as session:
        installation = session.scalars(select(Installation.id)).one()
    marker = services.files.folder / "installation"
    if not marker.exists() and not any(marker.parent.glob("*/*")):
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_text(installation)
    return marker.exists() and marker.read_text() == installation


def tidy(services: Services) -> None:
    # To any other database, every file would look unused.
    if not owns_files(services):
        return
    with services.writing() as session:
        untouched = ~Draft.job.has() & (Draft.created_at < now() - timedelta(days=1))
        session.execute(delete(Draft).where(untouched))
        wanted = _wanted_files(session)
    for path in services.files.folder.glob("*/*"):
        if path.name not in wanted and path.stat().st_mtime < time.time() - GRACE_SECONDS:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _wanted_files(session: Session) -> set[str]:
    """Files that are referred to. Forgets the readings of originals that are not."""
    wanted: set[str] = set()
    for column in _DOCUMENTS:
        for document in session.scalars(select(column)):
            wanted.update(_FILE_NAME.findall(json.dumps(document)))
    for reading in session.scalars(select(CachedReading)).all():
        if reading.original in wanted:
            wanted.update(_FILE_NAME.findall(json.dumps(reading.stored)))
        else:
            session.delete(reading)
    return wanted
