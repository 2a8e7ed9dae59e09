"""Which of the catalogue's datasets a panel, library entry or job is, and a panel's terms."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("panels", "library_entries", "jobs"):
        op.add_column(table, sa.Column("dataset", sa.Text))
        op.create_index(f"ix_{table}_dataset", table, ["dataset"], unique=True)
    redistributable = sa.Column(
        "redistributable", sa.Boolean, nullable=False, server_default=sa.false()
    )
    op.add_column("panels", redistributable)
    _recognise_ccle()


def _recognise_ccle() -> None:
    """No other panel could be public. Of several copies, the newest becomes the catalogue's."""
    names = ("id", "created_at", "public", "dataset", "redistributable")
    panels = sa.table("panels", *map(sa.column, names))
    public = panels.c.public == sa.true()
    op.execute(panels.update().where(public).values(redistributable=sa.true()))
    newest = sa.select(panels.c.id).where(public).order_by(panels.c.created_at.desc()).limit(1)
    if found := op.get_bind().scalar(newest):
        op.execute(panels.update().where(panels.c.id == found).values(dataset="ccle"))
