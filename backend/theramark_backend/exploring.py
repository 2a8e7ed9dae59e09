"""Gathers what the explorer's pages can see of the user's data."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.analyses.page import Page, View
from theramark.explorer.context import Context, Named
from theramark.explorer.pages import PAGES
from theramark_backend.models import Group, PanelRecord
from theramark_backend.panels import all_panels, contents_of, open_panel
from theramark_backend.readings import CachingReader
from theramark_backend.recipes import InputFile
from theramark_backend.runs import list_runs, open_result
from theramark_backend.saving import library_entries
from theramark_backend.services import NotFoundError, Services


def explorer_page(
    services: Services, session: Session, panel: PanelRecord, name: str, view: View
) -> Page:
    if name not in PAGES:
        raise NotFoundError
    return PAGES[name](_context(services, session, panel), view)


@cache
def warm_up() -> None:
    """Load the kernels that the pages use. A worker has usually compiled them by now."""
    KINDS["associate"].warm_up()


def groups_of(session: Session, panel: PanelRecord) -> list[Group]:
    return list(session.scalars(select(Group).filter_by(panel_id=panel.id).order_by(Group.name)))


def _context(services: Services, session: Session, record: PanelRecord) -> Context:
    files = services.files
    panel = open_panel(files, record.latest)
    finished = [run for run in list_runs(session, record.id) if run.job.state == "done"]
    curves = [r for r in finished if r.kind == "curves" and r.version_id == record.latest.id]
    return Context(
        panel=panel,
        groups={
            group.name: [line for line in group.lines if line in panel.response.index]
            for group in groups_of(session, record)
        },
        gene_sets=_gene_sets(services, session),
        other_panels=lambda: [
            (Named(other.name, f"/panels/{other.id}"), open_panel(files, other.latest))
            for other in all_panels(session)
            if other.id != record.id and contents_of(other.latest).simulated == panel.simulated
        ],
        results=lambda: [(Named(r.name, f"/runs/{r.id}"), open_result(files, r)) for r in finished],
        # The run that was started with the panel has every drug; a later one may not.
        curves_address=f"/runs/{curves[-1].id}" if curves else None,
    )


def _gene_sets(services: Services, session: Session) -> dict[str, Callable[[], pd.DataFrame]]:
    def members(file: InputFile) -> pd.DataFrame:
        return CachingReader(services).read(file.source(services.files)).table

    files = {entry.name: InputFile.model_validate(entry.file) for entry in library_entries(session)}
    return {name: partial(members, f) for name, f in files.items() if f.role == "gene_sets"}
