"""A panel's page, and the form that starts a run on it."""

from collections import Counter

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from theramark.analyses.kinds import KINDS
from theramark.analyses.parameters import Basic, NamesOf
from theramark.fields import FieldSpec, fields_of
from theramark.panel import Panel
from theramark.wording import counted
from theramark_backend.api.dependencies import App, Reader
from theramark_backend.api.panels import PanelOut
from theramark_backend.api.runs import list_runs
from theramark_backend.api.shares import list_shares
from theramark_backend.exploring import groups_of
from theramark_backend.models import PanelRecord, Run
from theramark_backend.panels import open_panel
from theramark_backend.services import NotFoundError, find
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/panels/{panel_id}")
def panel_page(request: Request, services: App, session: Reader, panel_id: str) -> Response:
    record = find(session, PanelRecord, panel_id)
    panel = open_panel(services.files, record.latest)
    return render(
        "panel.html",
        panel=PanelOut.of(record.latest),
        versions=[PanelOut.of(version) for version in reversed(record.versions)],
        runs=list_runs(session, panel_id),
        groups=groups_of(session, record),
        shares=list_shares(request, session, panel_id),
        kinds=[(analysis, analysis.obstacle(panel)) for analysis in KINDS.values()],
    )


@router.get("/panels/{panel_id}/new/{kind}")
def run_form(
    services: App, session: Reader, panel_id: str, kind: str, like: str | None = None
) -> Response:
    """`like` is a run whose settings the form starts from."""
    if kind not in KINDS:
        raise NotFoundError
    version = find(session, PanelRecord, panel_id).latest
    panel = open_panel(services.files, version)
    fields = fields_of(KINDS[kind].parameters)
    advanced = [field for field in fields if Basic() not in field.marks]
    values = {field.name: field.default for field in fields}
    values |= find(session, Run, like).parameters if like else {}
    return render(
        "new_run.html",
        panel=PanelOut.of(version),
        analysis=KINDS[kind],
        groups=groups_of(session, version.panel),
        basic=sorted((f for f in fields if Basic() in f.marks), key=lambda f: not f.multiple),
        advanced=advanced,
        customised=any(to_json(values[field.name]) != to_json(field.default) for field in advanced),
        names={field.name: _names_for(field, panel) for field in fields},
        values=values,
    )


def _names_for(field: FieldSpec, panel: Panel) -> dict[str, str] | None:
    """The values that a field may take, each with its label."""
    noun = next((mark.noun for mark in field.marks if isinstance(mark, NamesOf)), None)
    match noun:
        case "layer":
            return {name: name for name in panel.layers}
        case "tissue":
            sizes = Counter(panel.tissues).most_common()
            return {name: f"{name} ({counted(size, 'line')})" for name, size in sizes}
        case "drug":
            by_name = sorted(panel.targets.items(), key=lambda item: item[0].casefold())
            return {d: f"{d} ({', '.join(aims[:3])})" if aims else d for d, aims in by_name}
        case "column":
            return {name: name for name in panel.samples.columns}
        case "cell_line":
            return {name: name for name in panel.response.index}
    return {choice: choice for choice in field.choices} or None
