"""The database's tables. JSON columns hold the documents named in their comments."""

import secrets
from datetime import datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, ForeignKey, Index, MetaData, String, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from theramark.panel import Direction
from theramark_backend.database import Moment, now

Document = dict[str, Any]
State = Literal["queued", "running", "done", "failed", "cancelled"]
Stage = Literal["import", "compute", "combine"]
Purpose = Literal["panel", "library"]
UNFINISHED: tuple[State, ...] = ("queued", "running")


def new_id() -> str:
    return secrets.token_hex(6)


def _owner(column: str) -> Any:
    return mapped_column(ForeignKey(column, ondelete="CASCADE"), index=True)


class Base(DeclarativeBase):
    # SQLite can only alter a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        datetime: Moment,
        Document: JSON(none_as_null=True),
        State: String(16),
        Stage: String(16),
        Purpose: String(16),
        Direction: String(16),
    }


class Record(Base):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class Installation(Record):
    """One row, whose id ties the folder of files to this database."""

    __tablename__ = "installation"


class PanelRecord(Record):
    __tablename__ = "panels"

    name: Mapped[str]
    versions: Mapped[list["PanelVersion"]] = relationship(
        back_populates="panel", order_by="PanelVersion.number", passive_deletes="all"
    )

    @property
    def latest(self) -> "PanelVersion":
        return self.versions[-1]


class PanelVersion(Record):
    """A panel's contents at one time. It never changes, so runs and links keep their numbers."""

    __tablename__ = "panel_versions"
    __table_args__ = (UniqueConstraint("panel_id", "number"),)

    panel_id: Mapped[str] = _owner("panels.id")
    number: Mapped[int]
    higher_is: Mapped[Direction]
    contents: Mapped[Document]  # StoredPanel
    recipe: Mapped[Document]  # Recipe
    panel: Mapped[PanelRecord] = relationship(back_populates="versions", lazy="joined")


class Group(Record):
    __tablename__ = "line_groups"
    __table_args__ = (UniqueConstraint("panel_id", "name"),)

    panel_id: Mapped[str] = _owner("panels.id")
    name: Mapped[str]
    lines: Mapped[list[str]] = mapped_column(JSON)


class Draft(Record):
    """Files on their way to a new panel, to a new version of one, or to the library."""

    __tablename__ = "drafts"

    purpose: Mapped[Purpose]
    panel_id: Mapped[str | None] = _owner("panels.id")
    name: Mapped[str]
    higher_is: Mapped[Direction | None]
    recipe: Mapped[Document]  # Recipe
    job: Mapped["Job | None"] = relationship(viewonly=True)


class CachedReading(Base):
    """A file as read with certain options, so that no file is parsed twice."""

    __tablename__ = "readings"

    key: Mapped[str] = mapped_column(primary_key=True)
    original: Mapped[str]
    stored: Mapped[Document]  # StoredReading


class LibraryEntry(Record):
    __tablename__ = "library_entries"

    name: Mapped[str]
    file: Mapped[Document]  # InputFile
    preview: Mapped[Document]  # FilePreview


class RememberedMatch(Base):
    """How the user last settled an ambiguous cell line against this set of candidates."""

    __tablename__ = "remembered_matches"

    line: Mapped[str] = mapped_column(primary_key=True)
    candidates: Mapped[str] = mapped_column(primary_key=True)  # A hash of their names.
    match: Mapped[str | None]


class Run(Record):
    __tablename__ = "runs"

    version_id: Mapped[str] = _owner("panel_versions.id")
    name: Mapped[str]
    kind: Mapped[str]
    parameters: Mapped[Document]
    version: Mapped[PanelVersion] = relationship(lazy="joined")
    job: Mapped["Job"] = relationship(viewonly=True, lazy="joined")


class Share(Record):
    __tablename__ = "shares"

    token: Mapped[str] = mapped_column(unique=True)
    panel_id: Mapped[str] = _owner("panels.id")
    run_id: Mapped[str | None] = _owner("runs.id")
    snapshot: Mapped[Document | None]  # Snapshot, where there is no run.
    view: Mapped[Document]  # The query of the sender's address.
    run: Mapped[Run | None] = relationship()


class Job(Record):
    """The work behind a run or a draft. Workers write to jobs and units, and to nothing above."""

    __tablename__ = "jobs"

    run_id: Mapped[str | None] = _owner("runs.id")
    draft_id: Mapped[str | None] = _owner("drafts.id")
    state: Mapped[State] = mapped_column(default="queued")
    # The time of units that are sure to come but not planned yet.
    seconds_unplanned: Mapped[float] = mapped_column(default=0.0)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    error: Mapped[str | None]
    outcome: Mapped[Document | None]  # RunOutcome or Preview


class UnitRecord(Base):
    __tablename__ = "units"
    __table_args__ = (Index("ix_units_queue", "state", "seconds_before"),)

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    stage: Mapped[Stage]
    label: Mapped[str]
    spec: Mapped[Document]
    seconds: Mapped[float]
    # The job's planned time ahead of this unit. Least goes first, so a small run overtakes.
    seconds_before: Mapped[float]
    state: Mapped[State] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    failed_tries: Mapped[int] = mapped_column(default=0)
    sent_at: Mapped[datetime | None]
    token: Mapped[str | None]
    worker: Mapped[str | None]
    heartbeat_at: Mapped[datetime | None]
    error: Mapped[str | None]
    tables: Mapped[Document | None]  # Table name to file.
