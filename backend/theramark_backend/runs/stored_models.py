"""The models that finished runs hold."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from pydantic import BaseModel

from theramark.analyses.kinds import KINDS
from theramark.analyses.predict import final_models
from theramark.analyses.predict.parameters import PredictParameters
from theramark.pages.measures import stored_response
from theramark.readout import Readout
from theramark.stored_models.model import StoredModel
from theramark_backend.db.tables import Run
from theramark_backend.panels.versions import open_panel
from theramark_backend.runs.results import (
    open_result,
    open_tables,
    outcome_of,
    parameters_of,
    result_key,
)
from theramark_backend.storage.files import FileStore


class ModelFacts(BaseModel):
    name: str
    model: str
    layers: list[str]
    drugs: list[str]
    response: Readout


@dataclass(frozen=True)
class _Finished:
    """A run as a cache's key."""

    result_key: tuple[str, bytes]
    run: Run = field(compare=False)


def models_of(files: FileStore, run: Run) -> list[ModelFacts]:
    if run.job.outcome is None or not KINDS[run.kind].keeps_models:
        return []
    return _facts(files, _Finished(result_key(run), run))


def open_model(files: FileStore, run: Run, name: str) -> StoredModel:
    """Callers share the object."""
    return _model(files, _Finished(result_key(run), run), name)


@lru_cache(maxsize=512)
def _facts(files: FileStore, finished: _Finished) -> list[ModelFacts]:
    run = finished.run
    parameters = parameters_of(run)
    if isinstance(parameters, PredictParameters):
        return _facts_from_scores(files, run, by_tissue=parameters.by_tissue)
    result = open_result(files, run)
    return [
        ModelFacts(
            name=name,
            model=fits.model,
            layers=list(fits.layers),
            drugs=list(fits.drugs),
            response=stored_response(result.tables),
        )
        for name in result.model_names
        for fits in [result.analysis.fits(parameters, result.tables, name)]
    ]


def _facts_from_scores(files: FileStore, run: Run, *, by_tissue: bool) -> list[ModelFacts]:
    """A prediction's fits can be millions of rows, which a list has no need of."""
    stored = outcome_of(run).tables
    small = {
        name: parts for name, parts in stored.items() if name in ("scores", "measures", "facts")
    }
    tables = open_tables(files, KINDS[run.kind], small)
    response = stored_response(tables)
    scores = tables.read("scores", columns=["layer", "tissue", "model", "drug"])
    facts = []
    for name, (layer, tissue) in final_models.named(tables, by_tissue=by_tissue).items():
        own = scores[(scores["layer"] == layer) & (scores["tissue"] == tissue)]
        model = own["model"].iloc[0]
        layers = [] if model == "tissue" else [layer]
        drugs = list(own["drug"])
        facts.append(
            ModelFacts(name=name, model=model, layers=layers, drugs=drugs, response=response)
        )
    return facts


@lru_cache(maxsize=2)
def _model(files: FileStore, finished: _Finished, name: str) -> StoredModel:
    result = open_result(files, finished.run)
    panel = result.parameters.narrow(open_panel(files, finished.run.version))
    return replace(result, panel=panel).stored_model(name)
