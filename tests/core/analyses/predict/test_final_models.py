"""What a run stores is its final models."""

from dataclasses import replace

import numpy as np
import pytest

from tests.core.analyses.predict.simulated import (
    panel_of,
    planted,
    run,
    stored_predictions,
    two_tissues,
)
from tests.core.methods.models.planted import fit_drugs, planted_panel
from theramark.evaluation.splits import hold_out
from theramark.methods.models.base import predict_lines
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.panel import Layer
from theramark.runs.analysis import seeded_rng


@pytest.mark.parametrize("model", ["mixed", "pls"])
def test_each_tissue_has_its_own_name_and_lines(model):
    panel = panel_of(*planted(), tissue=two_tissues())
    result = run(panel, model=model, by_tissue=True, permutations=19)
    run_ = result.parameters, result.tables
    assert result.analysis.model_names(*run_) == ["omics in lung", "omics in skin"]
    fits = result.analysis.fits(*run_, "omics in skin")
    assert (fits.model, fits.layers) == (model, ["omics"])
    assert fits.lines == list(panel.response.index[1::2])
    assert len(fits.held_out) == 3 * 2 * 24
    assert min(fits.q_values, key=fits.q_values.get) == "d0"


@pytest.mark.parametrize("name", ["mixed", "pls", "tree", "tissue", "pls2"])
def test_stored_models_predict_as_those_fitted_to_all_lines(name):
    panel = planted_panel(lines=60, features=5, drugs=2)
    protein = panel.layers["protein"].values.iloc[:, ::-1].copy()
    protein.iloc[::7, -1] = np.nan
    panel = replace(panel, higher_is="resistant", layers={"protein": Layer(protein)})
    result = run(panel, model=name, permutations=1, repeats=1)
    (stored,) = result.analysis.model_names(result.parameters, result.tables)
    fits = result.analysis.fits(result.parameters, result.tables, stored)

    inputs = Inputs.of(panel, fits.layers)
    fold = hold_out(inputs.patients, np.empty(0, int), seeded_rng(0, "final"))
    models = fit_drugs(MODELS[name], inputs, fold, -panel.response.to_numpy().T)
    for drug, model in zip(panel.response, models, strict=True):
        expected = -predict_lines(model, inputs, np.arange(60))
        assert np.ptp(expected) > 0
        np.testing.assert_allclose(stored_predictions(fits, panel, drug), expected)
        assert fits.drugs[drug].size == model.size
