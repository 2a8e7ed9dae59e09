"""Panels, drafts, the library, runs, share links and the ledger."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(name: str, kind: Any = sa.Text, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _owner(name: str, table: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _create_records(table: str, *columns: Any) -> None:
    identity = _required("id", primary_key=True), _required("created_at", sa.DateTime)
    op.create_table(table, *identity, *columns)


def upgrade() -> None:
    _create_records("installation")
    first_row = sa.text("INSERT INTO installation VALUES (:id, CURRENT_TIMESTAMP)")
    op.execute(first_row.bindparams(id=secrets.token_hex(6)))
    _create_panels()
    _create_runs()
    _create_ledger()


def _create_panels() -> None:
    _create_records("panels", _required("name"))
    _create_records(
        "panel_versions",
        _owner("panel_id", "panels", nullable=False, index=True),
        _required("number", sa.Integer),
        _required("higher_is", sa.String(16)),
        _required("contents", sa.JSON),
        _required("recipe", sa.JSON),
        sa.UniqueConstraint("panel_id", "number"),
    )
    _create_records(
        "line_groups",
        _owner("panel_id", "panels", nullable=False, index=True),
        _required("name"),
        _required("lines", sa.JSON),
        sa.UniqueConstraint("panel_id", "name"),
    )
    _create_records(
        "drafts",
        _required("purpose", sa.String(16)),
        _owner("panel_id", "panels", index=True),
        _required("name"),
        sa.Column("higher_is", sa.String(16)),
        _required("recipe", sa.JSON),
    )
    _create_records(
        "library_entries",
        _required("name"),
        _required("file", sa.JSON),
        _required("preview", sa.JSON),
    )
    op.create_table(
        "readings",
        _required("key", primary_key=True),
        _required("original"),
        _required("stored", sa.JSON),
    )
    op.create_table(
        "remembered_matches",
        _required("line", primary_key=True),
        _required("candidates", primary_key=True),
        sa.Column("match", sa.Text),
    )


def _create_runs() -> None:
    _create_records(
        "runs",
        _owner("version_id", "panel_versions", nullable=False, index=True),
        _required("name"),
        _required("kind"),
        _required("parameters", sa.JSON),
    )
    _create_records(
        "shares",
        _required("token", unique=True),
        _owner("panel_id", "panels", nullable=False, index=True),
        _owner("run_id", "runs", index=True),
        sa.Column("snapshot", sa.JSON),
        _required("view", sa.JSON),
    )


def _create_ledger() -> None:
    _create_records(
        "jobs",
        _owner("run_id", "runs", index=True),
        _owner("draft_id", "drafts", index=True),
        _required("state", sa.String(16)),
        _required("seconds_unplanned", sa.Double),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.Column("outcome", sa.JSON),
    )
    op.create_table(
        "units",
        _owner("job_id", "jobs", primary_key=True),
        _required("key", primary_key=True),
        _required("position", sa.Integer),
        _required("stage", sa.String(16)),
        _required("label"),
        _required("spec", sa.JSON),
        _required("seconds", sa.Double),
        _required("seconds_before", sa.Double),
        _required("state", sa.String(16)),
        _required("progress", sa.Double),
        _required("failed_tries", sa.Integer),
        sa.Column("sent_at", sa.DateTime),
        sa.Column("token", sa.Text),
        sa.Column("worker", sa.Text),
        sa.Column("heartbeat_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.Column("tables", sa.JSON),
        sa.Index("ix_units_queue", "state", "seconds_before"),
    )
