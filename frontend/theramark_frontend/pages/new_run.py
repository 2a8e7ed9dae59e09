"""The form that starts a run. Its address holds what the run is to be attached to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from theramark.analyses.kinds import KINDS
from theramark.analyses.transfer.drugs import propose_drug_matches, settle_matches
from theramark.errors import InputError
from theramark.evaluation.adjustment import covariate_names
from theramark.fields import FieldSpec, fields_of
from theramark.methods.association.general_sensitivity import FEWEST_UNRELATED, general_sensitivity
from theramark.methods.covariates import GENERAL_SENSITIVITY, covariate_columns
from theramark.methods.models.base import DrugModel, Model
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.panel import Panel
from theramark.runs.names import chosen_drugs, chosen_lines, chosen_names
from theramark.runs.parameters import Basic, InName, ModelChoice, NamesOf, Parameters, Pasted
from theramark.wording import counted, joined
from theramark_backend.accounts.access import obtain
from theramark_backend.api.dependencies import App, Me, Reader, UsablePanel
from theramark_backend.api.panels import PanelOut
from theramark_backend.api.runs import list_models
from theramark_backend.api.uploads import list_entries
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import PanelRecord, Run, new_id
from theramark_backend.panels import contents_of, groups_of, panels_of
from theramark_backend.runs.inputs import (
    MOST_ENTRIES,
    ModelId,
    OpenedRun,
    Requested,
    attached_to,
    open_if_read,
)
from theramark_backend.runs.request import inputs_for, taken_by
from theramark_backend.runs.results import settings_of
from theramark_frontend.templating import render

router = APIRouter()

# As the choice of lines, in place of a panel's id.
LIBRARY = "library"

# A stored model brings these with it, so a transfer does not ask for them.
_SETTLED_BY_MODEL = {"tissues", "cell_lines", "model", "layers", "together"}
# Where a kind offers both, these are in plain view: each with its title and its advice.
_LEADING_MODELS = {
    "mixed": (MODELS["mixed"].title, MODELS["mixed"].advice),
    "paper": (
        "The first paper’s analysis",
        "PLS, or a tree for mutations, tested by shuffling, as in Rydenfelt et al. (2019).",
    ),
}


class Sources(BaseModel):
    """`like` is a run whose settings the form starts from, and `model` is "RUN:NAME".

    `form` is the key under which the browser keeps the other choices.
    """

    like: str = ""
    form: str = ""
    model: str = ""
    target: str = ""
    reference: str = ""
    lines: str = ""
    entry: list[str] = Field([], max_length=MOST_ENTRIES)

    @classmethod
    def of(cls, asked: Requested) -> "Sources":
        model = asked.stored_model
        return cls(
            model=f"{model.run_id}:{model.name}" if model else "",
            target=asked.target_panel_id or "",
            reference=asked.reference_panel_id or "",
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
        earlier = settings_of(run)
        if attached_to(run).model_file:
            # It was the stored model's, whatever the run's settings say.
            earlier.pop("model", None)
        if set(request.query_params) <= {"like", "form"}:
            sources = Sources.of(attached_to(run).requested)
    held = list_models(services, session, me, record.id) if "stored_model" in analysis.takes else []
    models = {f"{model.run_id}:{model.name}": model for model in held}
    others = [other for other in panels_of(session, me) if other.id != record.id]
    panels = {other.id: other.name for other in others}
    library = list_entries(session, me)
    roles = {entry.id: entry.file.role for entry in library}
    offered = {"", LIBRARY, record.id, *models, *panels, *roles}
    named = [sources.model, sources.target, sources.reference, sources.lines, *sources.entry]
    is_gone = not offered.issuperset(named)
    if sources.model not in models:
        current = min(models, key=lambda key: bool(models[key].marks), default="")
        sources.model = current if analysis.reads_untested else ""
    asked = _requested(kind, sources, panels, roles)

    opened = matches = problem = None
    awaits_layer = sources.lines == LIBRARY and not asked.layer_ids
    try:
        inputs = inputs_for(services.files, session, me, record.id, kind, asked)
        opened = open_if_read(services, kind, inputs)
        matches = opened and _drug_pairs(opened, earlier.get("drug_matches", ()))
    except InputError as error:
        problem = str(error)
    lacks_reference = bool(opened and opened.analysis.lacks_reference(opened.panel))
    lacks_target = "target" in analysis.takes and not asked.target_panel_id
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
        references=_references(others) if "reference" in analysis.takes else {},
        has_public=any(other.public for other in others),
        lacks_reference=lacks_reference,
        awaits_choice=awaits_layer or lacks_target or lacks_reference,
        matches=matches,
        problem=problem,
        **_field_context(analysis.parameters, opened, earlier),
    )


def model_groups(names: tuple[str, ...]) -> dict[str, dict[str, Model]]:
    """The named models, under a heading for how they learn."""
    groups: dict[str, dict[str, Model]] = defaultdict(dict)
    for name in filter(MODELS.__contains__, names):
        alone = isinstance(MODELS[name], DrugModel)
        groups["One drug at a time" if alone else "All drugs together"][name] = MODELS[name]
    return groups


@dataclass(frozen=True)
class ModelMenu:
    """The `leading` models are in plain view. A list holds `recommended`, a title, and `groups`."""

    groups: Mapping[str, Mapping[str, Model]]
    leading: Mapping[str, tuple[str, str]]
    recommended: str = ""


@dataclass(frozen=True)
class DrugPairs:
    """`rows` have drug, target_drug, how, certain and used. Those to confirm come first."""

    rows: list[dict[Any, Any]]
    drugs: list[str]
    target_drugs: list[str]


def _references(panels: Sequence[PanelRecord]) -> dict[str, dict[str, str]]:
    """Each panel's name and size by its id, under a heading. Public ones come first."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for panel in sorted(panels, key=lambda panel: (not panel.public, panel.name.casefold())):
        held = contents_of(panel.latest)
        knockouts = [layer.features for layer in held.layers if layer.kind == "dependency"]
        sizes = {"drug": held.drugs, "knockout": max(knockouts, default=0), "line": held.lines}
        size = ", ".join(counted(count, noun) for noun, count in sizes.items() if count)
        groups["Public screens" if panel.public else "Your lab’s panels"][panel.id] = (
            f"{panel.name} ({size})"
        )
    return groups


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
        "reference_panel_id": sources.reference if sources.reference in panels else None,
        "stored_model": ModelId(run_id=run_id, name=name) if run_id else None,
        "gene_set_ids": entries("gene_sets"),
        "lines_panel_id": sources.lines if sources.lines in panels else None,
        "layer_ids": layers,
        "samples_id": next(iter(entries("samples")), None) if layers else None,
    }
    return Requested(**{name: fields[name] for name in taken_by(kind)})


def _field_context(
    parameters: Any, opened: OpenedRun | None, earlier: Mapping[str, Any]
) -> dict[str, Any]:
    """`earlier` holds the values to start from. Without `opened`, no other names are known."""
    fields = [field for field in fields_of(parameters) if field.name != "drug_matches"]
    values = {field.name: earlier.get(field.name, field.default) for field in fields}
    names = {field.name: _names_for(field, opened, values[field.name]) for field in fields}
    pasted = {field.name for field in fields if Pasted() in field.marks}
    hidden = {field.name for field in fields if field.multiple and not names[field.name]} - pasted
    if opened and opened.analysis.attached.stored_model and not opened.analysis.reads_untested:
        hidden |= _SETTLED_BY_MODEL
    set_aside = []
    for field in fields:
        missing: list[str] = []
        if field.name in hidden and to_json(values[field.name]) != to_json(field.default):
            missing = _listed(values[field.name])
        elif opened and (mark := _names_of(field)) and values[field.name]:
            offered, given = names[field.name], _listed(values[field.name])
            spelt = [_spelling(name, mark.noun, offered, opened.panel) for name in given]
            values[field.name] = spelt if field.multiple else spelt[0]
            missing = [name for name in spelt if name not in offered]
        if missing:
            set_aside.append(f"{field.label} ({joined(missing, 3)})")
    basic = [field for field in fields if Basic() in field.marks]
    advanced = [field for field in fields if Basic() not in field.marks]
    only_for = _only_for(parameters(), fields)
    return {
        "basic": sorted(basic, key=lambda field: (field.name != "drugs", not field.multiple)),
        "advanced": sorted(advanced, key=lambda field: InName() not in field.marks),
        "customised": any(to_json(values[f.name]) != to_json(f.default) for f in advanced),
        "hidden": hidden,
        "pasted": pasted,
        "set_aside": set_aside,
        "names": names,
        "values": values,
        "model_menus": {f.name: _menu(f, opened) for f in fields if ModelChoice() in f.marks},
        "only_for": only_for,
    }


def _menu(field: FieldSpec, opened: OpenedRun | None) -> ModelMenu:
    if _LEADING_MODELS.keys() <= set(field.choices):
        others = tuple(name for name in field.choices if name not in _LEADING_MODELS)
        return ModelMenu(model_groups(others), leading=_LEADING_MODELS)
    if "recommended" not in field.choices:
        return ModelMenu(model_groups(field.choices), leading={})
    which = _recommended(opened.panel) if opened else ""
    title = f"Recommended: {which}" if which else "Recommended"
    return ModelMenu(model_groups(field.choices), leading={}, recommended=title)


def _only_for(defaults: Parameters, fields: Sequence[FieldSpec]) -> dict[str, list[str]]:
    """For each parameter that does not apply to every model, those that it applies to."""
    unused = {
        name: defaults.with_model(field.name, name).unused()
        for field in fields
        if ModelChoice() in field.marks
        for name in field.choices
    }
    return {
        parameter: [name for name in unused if parameter not in unused[name]]
        for parameter in set().union(*unused.values())
    }


def _recommended(panel: Panel) -> str:
    layers = defaultdict(list)
    for name, layer in panel.layers.items():
        layers[model_name("recommended", [layer])].append(name)
    return "; ".join(f"{MODELS[m].phrase} for {', '.join(names)}" for m, names in layers.items())


def _listed(value: Any) -> list[str]:
    if isinstance(value, list):
        return value
    return ["ticked" if value is True else value] if value else []


def _names_of(field: FieldSpec) -> NamesOf | None:
    return next((mark for mark in field.marks if isinstance(mark, NamesOf)), None)


def _spelling(name: str, noun: str, offered: Mapping[str, str], panel: Panel) -> str:
    """A script may have given the name in any way that the run accepts."""
    if name in offered:
        return name
    with suppress(InputError):
        if noun == "cell_line":
            return chosen_lines([name], panel)[0]
        if noun == "drug" and set(offered) == set(panel.response.columns):
            return chosen_drugs([name], panel)[0]
        if noun == "covariate":
            return next(iter(covariate_names(panel, [name])), name)
        return chosen_names([name], offered, noun)[0]
    return name


def _names_for(field: FieldSpec, opened: OpenedRun | None, value: Any) -> dict[str, str]:
    """The values that a field may take, each with its label."""
    mark = _names_of(field)
    if mark is None:
        return {choice: choice for choice in field.choices}
    if opened is None:
        return {name: name for name in _listed(value)}
    panel, attached = opened.panel, opened.analysis.attached
    match mark.noun:
        case "layer":
            return {name: name for name in panel.layers}
        case "tissue":
            sizes = Counter(panel.tissues).most_common()
            # Other choices may leave some of them out.
            return {name: f"{name} (up to {counted(size, 'line')})" for name, size in sizes}
        case "drug":
            targets = panel.targets
            drugs = attached.stored_model.drugs if attached.stored_model else targets
            aims = {d: ", ".join(targets.get(d, ())[:3]) for d in sorted(drugs, key=str.casefold)}
            return {drug: f"{drug} ({aim})" if aim else drug for drug, aim in aims.items()}
        case "covariate":
            return {name: name for name in _covariates(panel)}
        case "column":
            return {name: name for name in panel.samples.columns if name != "synonyms"}
        case "cell_line":
            return {name: name for name in panel.response.index}
        case "gene_set":
            sets = attached.gene_sets.items()
            return {name: f"{name} ({counted(len(genes), 'gene')})" for name, genes in sets}


def _covariates(panel: Panel) -> list[str]:
    has_enough_drugs = general_sensitivity(panel).unrelated.max() >= FEWEST_UNRELATED
    return covariate_columns(panel) + ([GENERAL_SENSITIVITY] if has_enough_drugs else [])


def _drug_pairs(opened: OpenedRun, confirmed: Sequence[str]) -> DrugPairs | None:
    """`confirmed` are an earlier run's matches. Without a target there are no pairs."""
    panel, attached = opened.panel, opened.analysis.attached
    model, target = attached.stored_model, attached.target
    if target is None:
        return None
    drugs = list(model.drugs if model else panel.response.columns)
    table = propose_drug_matches(panel, target)
    table = table[table["drug"].isin(drugs)].assign(used=table["certain"])
    # An earlier run's matches may not fit this target.
    with suppress(InputError):
        table = settle_matches(panel, drugs, target, confirmed) if confirmed else table
    return DrugPairs(
        sorted(table.to_dict("records"), key=lambda row: (row["certain"], row["drug"].casefold())),
        sorted(drugs, key=str.casefold),
        sorted(target.response.columns, key=str.casefold),
    )
