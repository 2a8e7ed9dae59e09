"""Stored models of simulated panels, fitted without a run."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd

from tests.core.methods.models.planted import fit_drugs
from theramark import StoredModel, save_model
from theramark.evaluation.splits import hold_out
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.stored_models.fits import Fits


def stored(panel, name="pls", layers=("protein",)):
    inputs = Inputs.of(panel, layers, drugs=list(panel.response))
    fold = hold_out(inputs.patients, np.empty(0, int), np.random.default_rng(0))
    responses = np.ascontiguousarray(panel.sign * panel.response.to_numpy().T)
    models = [m.times(panel.sign) for m in fit_drugs(MODELS[name], inputs, fold, responses)]
    drugs = dict(zip(panel.response, models, strict=True))
    fits = Fits(name, layers, inputs.names, inputs.tissue_names, drugs, list(inputs.lines))
    return StoredModel.of(panel, fits), inputs, drugs


def without_responses(panel, lines):
    blank = pd.DataFrame(np.nan, pd.Index(lines), panel.response.columns)
    return replace(panel, response=panel.response.drop(lines).combine_first(blank))


def save_as_format_1(model, path, patients=None):
    """As Theramark 0.2 wrote it: with the patients' ids, and no tissue levels or margins."""
    save_model(model, stream := io.BytesIO())
    with zipfile.ZipFile(stream) as new, zipfile.ZipFile(path, "w") as old:
        header = json.loads(new.read("model.json")) | {"format": 1}
        del header["patient_salt"]
        layers = header["layers"].values()
        header["usual_distance"] = max(facts.pop("usual_distance") or 0 for facts in layers) or None
        old.writestr("model.json", json.dumps(header))
        for name in ("drugs", "features", "weights", "tissue_effects", "nodes", "lines", "trained"):
            table = pd.read_parquet(io.BytesIO(new.read(f"{name}.parquet")))
            if name == "drugs":
                later = ["synonyms", "r2", "curvature", "gain", "spearman_without_covariates"]
                table = table.drop(columns=later)
            if name == "lines":
                ids = table["cell_line"].map(patients or {}).astype("str")
                table = table.assign(patient=ids)
            old.writestr(f"{name}.parquet", table.to_parquet())
    return path
