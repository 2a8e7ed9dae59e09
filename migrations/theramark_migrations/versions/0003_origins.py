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
    op.create_table(
        "notices",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("user_id", sa.Text, sa.ForeignKey("users.id"), index=True),
        sa.Column("text", sa.Text, nullable=False),
    )
