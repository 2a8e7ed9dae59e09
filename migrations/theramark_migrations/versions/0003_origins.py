"""Where groups, drafts, units and links came from; notices, long lists and reviews."""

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
    awaits_review = sa.Column(
        "awaits_review", sa.Boolean, nullable=False, server_default=sa.false()
    )
    op.add_column("installation", awaits_review)
    op.add_column("shares", sa.Column("label", sa.JSON))
    _create_texts("notices", sa.Column("user_id", sa.Text, sa.ForeignKey("users.id"), index=True))
    of_panel = sa.ForeignKey("panels.id", ondelete="CASCADE")
    _create_texts(
        "kept_lists", sa.Column("panel_id", sa.Text, of_panel, index=True, nullable=False)
    )
    _name_the_filter_of_finished_runs()


def _name_the_filter_of_finished_runs() -> None:
    """They all had the paper's, which their methods paragraphs and bundles must go on saying."""
    runs = sa.table("runs", sa.column("id"), sa.column("kind"), sa.column("parameters", sa.JSON))
    jobs = sa.table("jobs", sa.column("run_id"), sa.column("state"), sa.column("outcome", sa.JSON))
    filtering = runs.c.kind.in_(
        ["predict", "signature", "layers", "compare", "tissues", "transfer"]
    )
    finished = sa.select(runs.c.id, runs.c.parameters, jobs.c.outcome).where(
        filtering, jobs.c.run_id == runs.c.id, jobs.c.state == "done"
    )
    for run, parameters, outcome in op.get_bind().execute(finished).all():
        parameters["feature_filter"] = outcome["provenance"]["parameters"]["feature_filter"] = (
            "paper"
        )
        op.get_bind().execute(runs.update().where(runs.c.id == run).values(parameters=parameters))
        op.get_bind().execute(jobs.update().where(jobs.c.run_id == run).values(outcome=outcome))


def _create_texts(table: str, owner: sa.Column[str]) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        owner,
        sa.Column("text", sa.Text, nullable=False),
    )
