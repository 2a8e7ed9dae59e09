"""The form that starts a run. Its address holds what the run is to be attached to."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark_backend.accounts.access import obtain
from theramark_backend.api.dependencies import App, Me, Reader, UsablePanel
from theramark_backend.api.library import list_entries
from theramark_backend.api.panels import PanelOut
from theramark_backend.api.stored_models import list_models
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import Run, new_id
from theramark_backend.panels.groups import groups_of
from theramark_backend.panels.versions import panels_of
from theramark_backend.runs.attachments import MOST_ENTRIES, ModelId, Requested
from theramark_backend.runs.inputs import attached_to, open_if_read
from theramark_backend.runs.request import inputs_for, taken_by
from theramark_frontend.drug_pairs import drug_pairs
from theramark_frontend.run_form import field_context
from theramark_frontend.templating import render

router = APIRouter()

# As the choice of lines, in place of a panel's id.
LIBRARY = "library"


class Sources(BaseModel):
    """`like` is a run whose settings the form starts from, and `model` is "RUN:NAME".

    `form` is the key under which the browser keeps the other choices.
    """

    like: str = ""
    form: str = ""
    model: str = ""
    target: str = ""
    lines: str = ""
    entry: list[str] = Field([], max_length=MOST_ENTRIES)

    @classmethod
    def of(cls, asked: Requested) -> "Sources":
        model = asked.stored_model
        return cls(
            model=f"{model.run_id}:{model.name}" if model else "",
            target=asked.target_panel_id or "",
            lines=LIBRARY if asked.layer_ids else asked.lines_panel_id or "",
            entry=[*asked.gene_set_ids, *asked.layer_ids, *filter(None, [asked.samples_id])][
                :MOST_ENTRIES
            ],
        )


@router.get("/panels/{panel_id}/new/{kind}")
def run_form(
    request: Request,
    services: App,
    session: Reader,
    me: Me,
    record: UsablePanel,
    kind: str,
    sources: Annotated[Sources, Query()],
) -> Response:
    if kind not in KINDS:
        raise NotFoundError
    analysis, earlier, form_key = KINDS[kind], {}, sources.form or new_id()
    if sources.like:
        run = obtain(session, me, Run, sources.like)
        earlier = run.parameters
        if set(request.query_params) <= {"like", "form"}:
            sources = Sources.of(attached_to(run).requested)
    held = list_models(services, session, me, record.id) if "stored_model" in analysis.takes else []
    models = {f"{model.run_id}:{model.name}": model for model in held}
    panels = {p.id: p.name for p in panels_of(session, me) if p.id != record.id}
    library = list_entries(session, me)
    roles = {entry.id: entry.file.role for entry in library}
    offered = {"", LIBRARY, record.id, *models, *panels, *roles}
    is_gone = not offered.issuperset([sources.model, sources.target, sources.lines, *sources.entry])
    if sources.model not in models:
        current = min(models, key=lambda key: bool(models[key].marks), default="")
        sources.model = current if analysis.reads_untested else ""
    asked = _requested(kind, sources, panels, roles)

    opened = matches = problem = None
    awaits_layer = sources.lines == LIBRARY and not asked.layer_ids
    try:
        inputs = inputs_for(services.files, session, me, record.id, kind, asked)
        opened = open_if_read(services, kind, inputs)
        matches = opened and drug_pairs(opened, earlier.get("drug_matches", ()))
    except InputError as error:
        problem = str(error)
    # A group with none of them would tick nothing, which stands for all.
    lines = set(opened.panel.response.index if opened else ())
    return render(
        request,
        "new_run.html",
        status=200,
        panel=PanelOut.of(session, me, record.latest),
        analysis=analysis,
        groups=[g for g in groups_of(session, me, record) if not lines.isdisjoint(g.lines)],
        sources=sources,
        form_key=form_key,
        asked=asked,
        models=models,
        panels=panels,
        library=library,
        is_gone=is_gone,
        awaits_choice=awaits_layer or ("target" in analysis.takes and not asked.target_panel_id),
        matches=matches,
        problem=problem,
        **field_context(analysis.parameters, opened, earlier),
    )


def _requested(
    kind: str, sources: Sources, panels: dict[str, str], roles: dict[str, Any]
) -> Requested:
    """Those of the sources that the kind takes and the user has."""

    def entries(role: str) -> list[str]:
        return [entry for entry in sources.entry if roles.get(entry) == role]

    run_id, _, name = sources.model.partition(":")
    layers = entries("layer") if sources.lines == LIBRARY else []
    fields: dict[str, Any] = {
        "target_panel_id": sources.target if sources.target in panels else None,
        "stored_model": ModelId(run_id=run_id, name=name) if run_id else None,
        "gene_set_ids": entries("gene_sets"),
        "lines_panel_id": sources.lines if sources.lines in panels else None,
        "layer_ids": layers,
        "samples_id": next(iter(entries("samples")), None) if layers else None,
    }
    return Requested(**{name: fields[name] for name in taken_by(kind)})
