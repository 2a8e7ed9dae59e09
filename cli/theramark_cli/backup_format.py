"""The form of a backup: a zip of manifest.json, tables/NAME.jsonl and files/NAME."""

import base64
import json
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, StringConstraints
from sqlalchemy import JSON, Connection, DateTime, LargeBinary, MetaData, Table

from theramark_backend.db.tables import Base
from theramark_backend.storage.files import NAME_PATTERN
from theramark_migrations.migrate import latest_revision, revision_of

MANIFEST = "manifest.json"
FileName = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
_DECODERS: Mapping[type, Callable[[str], object]] = {
    DateTime: datetime.fromisoformat,
    LargeBinary: base64.b64decode,
}


class Manifest(BaseModel):
    format: Literal[1] = 1
    theramark: str
    revision: str
    created_at: datetime
    # Each table's SHA-256. A file's is in its name.
    tables: dict[str, str]
    files: list[FileName]
    # Files that were missing or damaged already when the backup was made.
    lost: list[FileName]


def tables_of(connection: Connection) -> list[Table]:
    """Theramark's tables, parents first, as this database has them: it may be of any revision."""
    current = revision_of(connection) == latest_revision()
    schema = MetaData()
    schema.reflect(
        connection,
        only=lambda name, _: name in Base.metadata.tables if current else name != "alembic_version",
    )
    for table in schema.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=bool(column.nullable))
    return schema.sorted_tables


def encode_row(row: Mapping[Any, object]) -> bytes:
    return json.dumps(dict(row), default=_as_text).encode() + b"\n"


def decode_row(table: Table, line: bytes) -> dict[str, object]:
    row: dict[str, Any] = json.loads(line)
    for column in table.columns:
        for kind, decode in _DECODERS.items():
            if isinstance(column.type, kind) and row[column.name] is not None:
                row[column.name] = decode(row[column.name])
    return row


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()
