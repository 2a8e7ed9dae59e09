"""Where groups, drafts and units came from; notices."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("line_groups", sa.Column("origin", sa.JSON))
    op.add_column("drafts", sa.Column("base", sa.JSON))
    op.add_column("drafts", sa.Column("history", sa.JSON))
    op.add_column("jobs", sa.Column("planned_with", sa.Text))
    op.add_column("installation", sa.Column("code", sa.Text))
    op.add_column("shares", sa.Column("label", sa.JSON))
    _create_texts("notices", sa.Column("user_id", sa.Text, sa.ForeignKey("users.id"), index=True))
    of_panel = sa.ForeignKey("panels.id", ondelete="CASCADE")
    _create_texts(
        "kept_lists", sa.Column("panel_id", sa.Text, of_panel, index=True, nullable=False)
    )


def _create_texts(table: str, owner: sa.Column[str]) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        owner,
        sa.Column("text", sa.Text, nullable=False),
    )
