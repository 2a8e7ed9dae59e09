"""Gathers what the explorer's pages can see of the user's data."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.explorer import markers
from theramark.explorer.context import Context, Named, Origin
from theramark.explorer.pages import PAGES
from theramark.pages.label import marked
from theramark.pages.page import Page, View
from theramark_backend.accounts.access import Actor, Right, may
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import PanelRecord, PanelVersion
from theramark_backend.panels import contents_of, groups_of, open_other_panel, open_panel, panels_of
from theramark_backend.runs.curves import curves_of
from theramark_backend.runs.results import list_runs, marks_of, open_result
from theramark_backend.services import Services
from theramark_backend.uploads.library import library_entries
from theramark_backend.uploads.manifest import InputFile
from theramark_backend.uploads.parse_cache import CachingReader


def explorer_page(context: Context, name: str, view: View) -> Page:
    if name not in PAGES:
        raise NotFoundError
    return PAGES[name](context, view)


@cache
def warm_up() -> None:
    """Load the kernels that the pages use. A worker has usually compiled them by now."""
    KINDS["associate"].warm_up()
    markers.warm_up()


def context_of(
    services: Services,
    session: Session,
    actor: Actor,
    version: PanelVersion,
    included: Callable[[PanelVersion], bool] = lambda _: True,
) -> Context:
    """Other panels that are not `included` are left out, with the runs that they are part of."""
    files = services.files
    panel, groups = open_panel(files, version), groups_of(session, actor, version.panel)
    finished = [
        run
        for run in list_runs(session, actor, version.panel_id)
        if run.job.outcome and (not run.other_version or included(run.other_version))
    ]
    return Context(
        panel=panel,
        groups={
            group.name: [line for line in group.lines if line in panel.response.index]
            for group in groups
        },
        origins={g.name: Origin.model_validate(g.origin) for g in groups if g.origin is not None},
        gene_sets=_gene_sets(services, session, actor),
        other_panels=lambda: [
            (_named(other), open_other_panel(files, other.latest))
            for other in panels_of(session, actor)
            if other.id != version.panel_id
            and included(other.latest)
            and contents_of(other.latest).drugs
            and contents_of(other.latest).simulated == panel.simulated
        ],
        results=lambda: [
            (Named(marked(run.name, marks_of(run)), f"/runs/{run.id}"), open_result(files, run))
            for run in finished
        ],
        may_run=may(session, actor, Right.USE, version.panel),
        curves=curves_of(version),
    )


def _named(panel: PanelRecord) -> Named:
    return Named(panel.name, f"/panels/{panel.id}", curves_of(panel.latest))


def _gene_sets(
    services: Services, session: Session, actor: Actor
) -> dict[str, Callable[[], pd.DataFrame]]:
    def members(file: InputFile) -> pd.DataFrame:
        return CachingReader(services).read(file.source(services.files)).table

    entries = library_entries(session, actor)
    files = {entry.name: InputFile.model_validate(entry.file) for entry in entries}
    return {name: partial(members, f) for name, f in files.items() if f.role == "gene_sets"}
