"""Stored runs: listing them, and opening their results, marks and models."""

import hashlib
import json
import threading
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from cachetools import LRUCache, cached
from pydantic import BaseModel, computed_field
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.analyses.predict import final_models
from theramark.analyses.predict.parameters import PredictParameters
from theramark.errors import InputError
from theramark.evaluation.tables import ALL_LAYERS
from theramark.pages.label import Mark, failure_marks
from theramark.pages.measures import stored_response
from theramark.pages.page import Page, View
from theramark.readout import Readout
from theramark.runs.analysis import Analysis
from theramark.runs.parameters import Parameters
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark.stored_models.model import StoredModel
from theramark.tables import Tables
from theramark.upgrades import parameters_used, upgraded, upgraded_parameters
from theramark.upgrades.version_1_predict import TABLES_READ
from theramark_backend.accounts.access import Actor, obtain, visible
from theramark_backend.db.tables import PanelRecord, PanelVersion, Run
from theramark_backend.panels import open_panel
from theramark_backend.runs.inputs import attached_to, reference_of
from theramark_backend.storage.files import FileStore

ALL_LAYERS_TITLE = "All layers"


class RunOutcome(BaseModel):
    tables: dict[str, list[str]]
    failures: dict[str, str]
    provenance: Provenance
    computed_with: str | None = None  # code_version.CODE
    # In a partial run, each finished unit's tables by the unit's digest, for completing the run.
    finished_units: dict[str, dict[str, str]] = {}


def list_runs(session: Session, actor: Actor, panel_id: str | None = None) -> list[Run]:
    """Those of one panel or of all, newest first."""
    if not panel_id:
        return visible(session, actor, Run)[::-1]
    panel = obtain(session, actor, PanelRecord, panel_id)
    return visible(session, actor, Run, Run.version.has(panel_id=panel.id))[::-1]


def settings_of(run: Run) -> dict[str, Any]:
    """The parameters that were stored, in today's words, and none that came later."""
    return upgraded_parameters(run.kind, run.parameters)


def parameters_of(run: Run) -> Parameters:
    parameters: Parameters = KINDS[run.kind].parameters.model_validate(settings_of(run))
    return parameters


def outcome_of(run: Run) -> RunOutcome:
    if run.job.outcome is None:
        raise InputError(f"This run has no result: it is {run.job.state}.")
    return RunOutcome.model_validate(run.job.outcome)


def open_result(files: FileStore, run: Run, only: Collection[str] | None = None) -> Result:
    """Brought up to date. With `only`, no other table's files are fetched, and those are empty."""
    analysis, outcome = KINDS[run.kind], outcome_of(run)
    names = {name: parts for name, parts in outcome.tables.items() if only is None or name in only}
    stored = open_tables(files, analysis, names)
    upgrade = _upgrade(files, run, stored)
    parts = {name: own or stored.parts[name] for name, own in upgrade.parts.items()}
    tables = upgrade.with_parts(parts)
    parameters = parameters_used(parameters_of(run), outcome.tables)
    return Result(analysis, parameters, tables, outcome.failures)


def result_key(files: FileStore, run: Run, *arguments: object) -> Hashable:
    """The cache key of a function of a result. It changes when a partial run is completed."""
    outcome = hashlib.sha256(json.dumps(run.job.outcome).encode()).digest()
    return files, run.id, outcome, arguments


@cached(
    LRUCache(maxsize=32),
    key=lambda files, run, stored: result_key(files, run, *stored.parts),
    lock=threading.Lock(),
)
def _upgrade(files: FileStore, run: Run, stored: Tables) -> Tables:
    """With only the parts that the upgrade wrote, as a path would keep its file on this host."""
    tables = upgraded(run.kind, run.parameters, stored)
    return tables.with_parts(
        {name: [] if own is stored.parts.get(name) else own for name, own in tables.parts.items()}
    )


@cached(
    LRUCache(maxsize=16),
    key=lambda files, run, view: result_key(files, run, repr(view.query)),
    lock=threading.Lock(),
)
def result_page(files: FileStore, run: Run, view: View) -> Page:
    """The latest views are kept. Callers share the object."""
    return open_result(files, run).page(view)


def open_tables(
    files: FileStore, analysis: Analysis[Any], names: Mapping[str, list[str]]
) -> Tables:
    paths = {table: [files.path(part) for part in parts] for table, parts in names.items()}
    return Tables(analysis.tables, paths)


def marks_of(run: Run) -> list[Mark]:
    """They name no panel, so they may be shown to anyone. The run's session must be open."""
    changes = " ".join(_changes_since(run))
    superseded = [Mark(name="superseded", text=changes)] if changes else []
    return superseded + failure_marks(outcome_of(run).failures if run.job.outcome else {})


def provenance_of(run: Run) -> Provenance:
    """The record of a finished run, with its marks as of now."""
    record = outcome_of(run).provenance
    parameters = upgraded_parameters(run.kind, record.parameters)
    return record.model_copy(update={"parameters": parameters, "marks": marks_of(run)})


def model_title(name: str, layers: Collection[str]) -> str:
    """What pages call a model. That of all layers is named "all", or "all in TISSUE"."""
    of_all = len(layers) > 1 and name.partition(" in ")[0] == ALL_LAYERS
    return ALL_LAYERS_TITLE + name.removeprefix(ALL_LAYERS) if of_all else name


class ModelFacts(BaseModel):
    name: str
    model: str
    layers: list[str]
    drugs: list[str]
    response: Readout

    @computed_field  # type: ignore[prop-decorator]
    @property
    def title(self) -> str:
        return model_title(self.name, self.layers)


def models_of(files: FileStore, run: Run) -> list[ModelFacts]:
    if run.job.outcome is None or not KINDS[run.kind].keeps_models:
        return []
    return _facts(files, run)


@cached(LRUCache(maxsize=2), key=result_key, lock=threading.Lock())
def open_model(files: FileStore, run: Run, name: str) -> StoredModel:
    """Callers share the object."""
    result = open_result(files, run)
    panel = result.parameters.narrow(open_panel(files, run.version))
    return replace(result, panel=panel).stored_model(name)


def _changes_since(run: Run) -> Iterator[str]:
    # A run with a stored model belongs to the version that trained the model.
    has_model = attached_to(run).model_file is not None
    own = "This run’s model was trained on" if has_model else "This run was made from"
    yield from _change(run.version, own, "its panel")
    if run.other_version is None:
        return
    if reference_of(run):
        yield from _change(run.other_version, "It drew on", "the reference")
    elif KINDS[run.kind].reads_untested:
        yield from _change(run.other_version, "The predicted lines are from", "their panel")
    else:
        yield from _change(run.other_version, "It was tested on", "the target panel")


def _change(version: PanelVersion, use: str, panel: str) -> Iterator[str]:
    latest = version.panel.latest
    if latest.id != version.id:
        yield f"{use} version {version.number} of {panel}, which is now at version {latest.number}."
        if latest.higher_is != version.higher_is:
            yield (
                f"A higher response was taken as more {version.higher_is}, "
                f"and is now more {latest.higher_is}."
            )


@cached(LRUCache(maxsize=512), key=result_key, lock=threading.Lock())
def _facts(files: FileStore, run: Run) -> list[ModelFacts]:
    parameters = parameters_of(run)
    if isinstance(parameters, PredictParameters):
        return _facts_from_scores(files, run, by_tissue=parameters.by_tissue)
    result = open_result(files, run)
    fits_by_name = {
        name: result.analysis.fits(parameters, result.tables, name) for name in result.model_names
    }
    return [
        ModelFacts(
            name=name,
            model=fits.model,
            layers=list(fits.layers),
            drugs=list(fits.drugs),
            response=stored_response(result.tables),
        )
        for name, fits in fits_by_name.items()
    ]


def _facts_from_scores(files: FileStore, run: Run, *, by_tissue: bool) -> list[ModelFacts]:
    """A prediction's fits can be millions of rows, which a list has no need of."""
    needed = {"scores", "layers", "reference", "measures", "about", *TABLES_READ}
    tables = open_result(files, run, only=needed).tables
    response, read = stored_response(tables), list(tables.read("layers")["layer"])
    read = read[: len(read) - tables.rows("reference")]
    scores = tables.read("scores", columns=["layer", "tissue", "model", "drug"])
    facts = []
    for name, (layer, tissue) in final_models.named(tables, by_tissue=by_tissue).items():
        own = scores[(scores["layer"] == layer) & (scores["tissue"] == tissue)]
        model = own["model"].iloc[0]
        # The model of all layers, and that of tissue alone, is named after none of them.
        layers = [layer] if layer in read else read
        drugs = list(own["drug"])
        facts.append(
            ModelFacts(name=name, model=model, layers=layers, drugs=drugs, response=response)
        )
    return facts
