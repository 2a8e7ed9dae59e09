"""The models that finished runs hold."""

import threading
from dataclasses import replace

from cachetools import LRUCache, cached
from pydantic import BaseModel

from theramark.analyses.kinds import KINDS
from theramark.analyses.predict import final_models
from theramark.analyses.predict.parameters import PredictParameters
from theramark.pages.measures import stored_response
from theramark.readout import Readout
from theramark.stored_models.model import StoredModel
from theramark.upgrades.predict import TABLES_READ
from theramark_backend.db.tables import Run
from theramark_backend.panels.versions import open_panel
from theramark_backend.runs.results import open_result, parameters_of, result_key
from theramark_backend.storage.files import FileStore


class ModelFacts(BaseModel):
    name: str
    model: str
    layers: list[str]
    drugs: list[str]
    response: Readout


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
    tables = open_result(files, run, only={"scores", "measures", "about", *TABLES_READ}).tables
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
