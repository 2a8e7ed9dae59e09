"""Other models than PLS: their choice, their units and their p-values, on simulated panels."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy.stats import binom, spearmanr

from tests.core.analyses.predict.simulated import (
    assert_same_tables,
    default_and_paper,
    in_least_units,
    panel_of,
    planted,
    run,
    slowed,
    two_tissues,
)
from tests.core.methods.models.planted import planted_panel
from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.errors import InputError
from theramark.evaluation import planning
from theramark.evaluation.tasks import tasks_of
from theramark.fields import fields_of
from theramark.methods.models.catalogue import MODELS, ModelName
from theramark.panel import Layer

PANEL = planted_panel(lines=60, features=6, drugs=3, gaps=0.05)


def test_the_papers_analysis_comes_next_to_the_recommended_model():
    field = next(f for f in fields_of(PredictParameters) if f.name == "model")
    assert field.choices == ("recommended", "paper", *get_args(ModelName))
    assert PredictParameters(model="recommended") == PredictParameters(model="mixed")


def test_the_papers_analysis_gives_each_layer_its_model():
    result = run(PANEL, model="paper", permutations=9)
    scores = result["scores"].groupby("layer").first()
    assert scores["model"].to_dict() == {"mutations": "tree", "protein": "pls"}
    assert scores["components"].isna().to_dict() == {"mutations": True, "protein": False}
    assert result.tables.read("coefficients", layer="mutations")["vip"].isna().all()


@pytest.mark.parametrize("early_stop", [True, False])
def test_a_model_in_pieces_gives_what_it_gives_whole(monkeypatch, early_stop):
    x, y = planted(drugs=2)
    y[:5, 1] = np.nan
    panel = panel_of(x, y, "resistant", tissue=two_tissues())
    choices = {"model": "paper", "permutations": 70, "early_stop": early_stop, "folds": 3}
    whole = run(panel, **choices)
    monkeypatch.setattr(planning, "SLOW_SHUFFLE_SECONDS", 0)
    monkeypatch.setattr(planning, "TASK_SECONDS", 1e-4)
    units = Predict().plan(panel, whole.parameters)
    assert any(task.folds for unit in units for task in tasks_of(unit))
    cut = run(panel, **choices)
    assert_same_tables(whole, cut)


def test_a_joint_model_shares_its_folds_and_leaves_gaps_out(monkeypatch):
    choices = {"model": "pls2", "layers": ["protein"], "permutations": 5, "folds": 3}
    result = run(PANEL, **choices)
    rows, scores = result["predictions"], result["scores"].set_index("drug")
    assert rows.groupby(["cell_line", "repeat"])["fold"].nunique().max() == 1
    assert scores["n"].to_dict() == PANEL.response.count().to_dict()
    assert (scores["p_beyond_tissue"] == 1 / 6).all()
    each = rows.groupby(["drug", "repeat"]).apply(lambda r: spearmanr(r.observed, r.predicted)[0])
    np.testing.assert_allclose(scores["spearman"], each.groupby("drug").mean())
    in_least_units(monkeypatch)
    assert_same_tables(result, run(PANEL, **choices))


def test_a_joint_model_copes_with_a_drug_that_one_line_responds_to():
    response = PANEL.response.assign(D1=np.arange(60) == 7).astype(float)
    result = run(
        replace(PANEL, response=response), model="pls2", layers=["protein"], permutations=2
    )
    assert result["scores"]["outlier"].tolist() == ["", "L0007", ""]


@pytest.mark.parametrize("name", ["mixed", "tree", "pls2"])
def test_units_of_a_slow_model_stay_short(monkeypatch, name):
    slowed(monkeypatch, name, 2.0)
    parameters = PredictParameters(model=name, repeats=10, folds=10, permutations=20)
    assert max(unit.seconds for unit in Predict().plan(PANEL, parameters)) <= 30


def test_a_slow_model_gets_less_and_the_page_says_so(monkeypatch):
    choices = {"model": "tree", "layers": ["mutations"], "drugs": ["D0"]}
    choices |= dict.fromkeys(["folds", "repeats", "permutations"])
    slowed(monkeypatch, "tree", 0.3)
    result = run(PANEL, **choices)
    assert result["predictions"][["fold", "repeat"]].max().tolist() == [5, 1]
    assert result["scores"]["permutations"].item() == 40
    assert "5 folds and 1 repeat. To save time" in " ".join(result.page().notes)

    slowed(monkeypatch, "tree", 30)
    page = run(PANEL, **choices | {"drugs": []}).page()
    assert page.verdict.endswith("which was not tested against chance.")
    assert set(page.blocks["models"].rows["verdict"]) == {"Not tested"}
    assert "99 would take about 25 hours" in " ".join(page.notes)


def test_an_obstacle_skips_a_layer_or_refuses_the_run(monkeypatch):
    def obstacle(self, shape):
        return "It needs more levels." if shape.binary else None

    monkeypatch.setattr(type(MODELS["pls"]), "obstacle", obstacle)
    result = run(PANEL, model="pls", permutations=1)
    assert set(result["scores"]["layer"]) == {"protein"}
    assert set(result["skipped"]["reason"]) == {"It needs more levels."}
    with pytest.raises(InputError, match="from mutations: It needs more levels"):
        Predict().plan(PANEL, PredictParameters(model="pls", layers=["mutations"]))


def test_the_tissue_model_needs_no_layer_and_has_one_test():
    x, y = planted(drugs=2)
    y[:, 0] = y[:, 1] - 5 * (two_tissues() == "skin")
    panel = replace(panel_of(x, y, "resistant", tissue=two_tissues()), layers={})
    result = run(panel, model="tissue")
    scores = result["scores"]
    assert scores["p_beyond_tissue"].isna().all()
    np.testing.assert_allclose(scores["spearman"], scores["tissue_spearman"])
    assert result.verdict == "Tissue means predict sensitivity to 1 of 2 drugs."
    assert result.page().blocks["tissue-effects"].data["line_tissue"].tolist() == ["skin", "lung"]
    with pytest.raises(InputError, match="several tissues"):
        run(panel, model="tissue", by_tissue=True)
    with pytest.raises(InputError, match="no layer"):
        run(panel)


@pytest.mark.parametrize("model", ["mixed", "tree"])
def test_mutations_are_calibrated_on_skewed_noise(model):
    rng = np.random.default_rng(0)
    panel = panel_of(rng.random((40, 10)) < 0.3, np.exp(rng.normal(size=(40, 150))))
    layer = Layer(panel.layers["omics"].values.astype(float), "mutation", "binary")
    result = run(replace(panel, layers={"dna": layer}), model=model, repeats=1, permutations=59)
    scores = result["scores"].set_index("drug")
    for level in (0.05, 0.1):
        assert (scores["p_value"] <= level).sum() <= binom.ppf(0.999, 150, level)
    if model == "mixed":
        return
    stumps = result["predictions"].groupby("drug")["size"].max() == 1
    assert stumps.sum() > 20
    assert (scores.loc[stumps, "spearman"] > 0).any()
    assert (scores.loc[stumps, "spearman_within_folds"] == 0).all()
    assert (scores.loc[stumps, "p_value"] >= 0.5).all()


@pytest.mark.parametrize("folds", [3, 10])
def test_a_tree_that_finds_a_rare_mutation_passes_though_its_pooled_ranks_are_poor(folds):
    rng = np.random.default_rng(0)
    x = (rng.random((200, 5)) < 0.1).astype(float)
    y = 3 * x[:, :1] + rng.normal(size=(200, 1))
    result = run(panel_of(x, y), model="tree", folds=folds)
    score = result["scores"].iloc[0]
    assert score["spearman"] < spearmanr(x[:, 0], y[:, 0]).statistic - 0.2
    assert score["test_score"] == score["r2"] > 0.3
    assert score["spearman_within_folds_low"] > 0
    assert score["p_value"] == 1 / 50


@default_and_paper
def test_lines_that_share_no_tissue_cannot_be_tested_beyond_it(model):
    result = run(panel_of(*planted(drugs=1), tissue=np.arange(48)), model=model)
    assert result["scores"][["p_beyond_tissue", "tissue_spearman"]].isna().all(axis=None)
    assert result.verdict.endswith(" whether that is more than tissue cannot be tested.")
    assert "than tissue alone" not in result.verdict


@default_and_paper
def test_a_far_response_that_is_not_clipped_is_named(model):
    x, y = planted()
    y[11, 0] = 8 * y[:, 0].std()
    result = run(panel_of(x, y), model=model)
    assert result["scores"]["outlier"].tolist() == ["line011", "", ""]
    assert "that of line011 to d0" in " ".join(result.page().notes)
