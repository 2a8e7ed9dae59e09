"""A panel's page."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, BackgroundTasks, Request, Response

from theramark.analyses.kinds import KINDS
from theramark.explorer.preparing import prepare_ahead
from theramark.panel import Panel
from theramark.response_words import SENSITIVITY
from theramark.runs.analysis import Analysis, Question
from theramark_backend.accounts.access import Right, may, visible
from theramark_backend.accounts.users import all_users
from theramark_backend.actions.purging import former_files
from theramark_backend.api.accounts import list_notices
from theramark_backend.api.dependencies import App, Me, Origin, Reader, SeenPanel
from theramark_backend.api.panels import PanelOut, list_grants
from theramark_backend.api.runs import RunOut, list_runs
from theramark_backend.api.shares import list_shares
from theramark_backend.db.tables import Run
from theramark_backend.panels import groups_of, open_panel
from theramark_backend.uploads.draft_states import History
from theramark_backend.uploads.drafts import draft_of
from theramark_frontend.pages.plate_quality import decisions
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/panels/{panel_id}")
def panel_page(
    request: Request,
    afterwards: BackgroundTasks,
    services: App,
    session: Reader,
    origin: Origin,
    me: Me,
    record: SeenPanel,
) -> Response:
    panel = open_panel(services.files, record.latest)
    afterwards.add_task(prepare_ahead, panel)
    versions = [PanelOut.of(session, me, version) for version in reversed(record.versions)]
    groups, grants = groups_of(session, me, record), list_grants(session, record)
    members = {record.user_id, *(grant.user_id for grant in grants)}
    as_second = visible(session, me, Run, Run.other_version.has(panel_id=record.id))
    from_others = [RunOut.of(session, r) for r in as_second if r.version.panel_id != record.id]
    runs = [*list_runs(session, me, record.id), *from_others]
    draft = draft_of(session, me, record.id)
    return render(
        request,
        "panel.html",
        panel=versions[0],
        may_use=may(session, me, Right.USE, record),
        versions=versions,
        former_files=list(former_files(record).values()) if versions[0].role == "owner" else [],
        draft=draft if draft and History.of(draft).steps else None,
        notices=list_notices(session, me),
        runs=sorted(runs, key=lambda run: run.created_at, reverse=True),
        groups=[(group, may(session, me, Right.OWN, group)) for group in groups],
        shares=list_shares(session, origin, me, record),
        grants=grants,
        others=[u.name for u in all_users(session) if not u.disabled and u.id not in members],
        questions=list(_questions(panel)),
        plate_decisions=decisions(versions[0].files, panel.plates),
    )


def _questions(panel: Panel) -> Iterator[tuple[str, list[tuple[Analysis[Any], str | None]]]]:
    """Each question with the kinds that answer it, and why any of them cannot run."""
    has_drugs = not panel.response.columns.empty
    offered = [analysis for analysis in KINDS.values() if has_drugs or analysis.runs_on_reference]
    for question in Question:
        if kinds := [analysis for analysis in offered if analysis.question == question]:
            yield (
                question.replace(SENSITIVITY.trait, panel.measure.words.trait),
                [(a, None if a.lacks_reference(panel) else a.obstacle(panel)) for a in kinds],
            )
