"""A model is not a success if tissue alone beats it or its values are far off, and is one if it
finds a marker of a few lines."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.compare import runs as compare_runs
from tests.core.analyses.predict.simulated import panel_of
from tests.core.analyses.tissues.panels import public_panel
from tests.core.analyses.verdicts.panels import QUICK, QUIET, marked, renamed
from theramark import InputError, Layer
from theramark.evaluation.scores import SCORES, r2

TISSUE_HIGHER = "Tissue alone scores higher"


def test_tissue_alone_scores_higher_for_aew541(data):
    panel = public_panel(data, "ccle24", "sensitive")
    result = theramark.predict(panel, model="paper", drugs="AEW541", permutations=19, **QUIET)
    assert result.verdict.startswith(
        f"{TISSUE_HIGHER} than protein levels for AEW541 (Spearman within folds 0.260 against"
    )
    pooled = result["scores"][["tissue_spearman", "spearman"]].iloc[0]
    assert pooled.round(3).tolist() == [0.225, 0.201]
    assert result["scores"]["verdict"].item() == TISSUE_HIGHER


def mixed(seed=0):
    """Tissue matters more than the marker for d0, and not at all for d1 and d2."""
    panel, by_tissue = marked(seed), marked(seed, tissue_effect=3)
    return replace(panel, response=panel.response.assign(d0=by_tissue.response["d0"]))


@pytest.mark.parametrize("kind", ["predict", "signature", "transfer"])
def test_a_drug_that_tissue_predicts_better_is_not_counted(kind):
    options = {
        "predict": {"model": "paper", "permutations": 39, **QUICK},
        "signature": {"most_markers": 2, **QUICK},
        "transfer": {"model": "pls", "permutations": 39, "target": renamed(mixed(1)), **QUIET},
    }[kind]
    page = getattr(theramark, kind)(mixed(), **options).page()
    said = " ".join([page.verdict, *page.notes])
    assert "2 of 3 drugs" in said
    assert "(for 1 more, tissue alone scores higher)" in said
    table = {"predict": "models", "signature": "summary", "transfer": "unseen"}[kind]
    assert page.blocks[table].rows.set_index("drug")["verdict"]["d0"] == TISSUE_HIGHER


@pytest.mark.parametrize("kind", ["predict", "layers"])
def test_the_mixed_model_gives_no_layer_the_credit_for_tissue(kind):
    panel = marked(tissue_effect=3, tissues=4, lines=160)
    noise = Layer(panel.layers["omics"].values.drop(columns="f0"))
    run = partial(getattr(theramark, kind), model="mixed", by_tissue=False, **QUICK)
    assert "better than tissue alone" in run(panel).verdict
    expected = {
        "predict": "There is no evidence that omics data predict sensitivity to any of 3 drugs",
        "layers": "Omics data were not shown to predict drug response",
    }[kind]
    assert run(replace(panel, layers={"omics": noise})).verdict == f"{expected} beyond tissue."


@pytest.mark.parametrize("kind", ["predict", "layers"])
@pytest.mark.parametrize("model", ["mixed", "pls"])
def test_no_success_is_claimed_for_values_that_are_far_off(kind, model, monkeypatch):
    options = {"predict": {"permutations": 39}, "layers": {"by_tissue": False}}[kind]
    run = partial(getattr(theramark, kind), marked(drugs=1), model=model, **options, **QUICK)
    assert "far off" not in run().verdict
    for name in ("r2", "pve"):
        monkeypatch.setitem(SCORES, name, lambda held: replace(r2(held), values=np.array([-24.0])))
    assert "far off" in run().verdict


@pytest.mark.parametrize("kind", ["tissues", "transfer"])
def test_no_transfer_is_claimed_for_values_that_are_far_off(kind, monkeypatch):
    options = {
        "tissues": {"permutations": 39, "draws": 1, "tissues": "t0", **QUICK},
        "transfer": {"permutations": 39, "target": renamed(marked(1, drugs=1)), **QUIET},
    }[kind]
    assert "far off" not in getattr(theramark, kind)(marked(drugs=1), **options).verdict
    monkeypatch.setattr(
        "theramark.evaluation.scores.r2", lambda held: replace(r2(held), values=np.array([-24.0]))
    )
    assert "far off" in getattr(theramark, kind)(marked(drugs=1), **options).verdict


@pytest.mark.parametrize("kind", ["tissues", "transfer"])
def test_r2_leaves_aside_a_level_that_the_model_cannot_know(kind):
    if kind == "tissues":
        result = theramark.tissues(marked(tissue_effect=50), draws=1, permutations=1, **QUICK)
        chosen = {"drug": "d0", "tissue": "t0", "trained_on": "others"}
        rows, score = (result.tables.read(name, **chosen) for name in ("predictions", "scores"))
    else:
        target = renamed(marked(1))
        target = replace(target, response=50 - 9 * target.response, higher_is="resistant")
        result = theramark.transfer(marked(), target=target, permutations=1, **QUIET)
        rows = result.tables.read("predictions", drug="d0")
        score = result.tables.read("scores", drug="d0", lines="unseen")
    expected = 1 - (rows["observed"] - rows["predicted"]).var() / rows["observed"].var()
    assert score["r2"].item() == pytest.approx(expected)
    assert expected > 0.8


def test_the_lasso_finds_braf_for_plx4720(data):
    mutations = pd.read_csv(data / "panels" / "ccle24" / "mutations.csv", index_col=0)
    layers = {"mutations": Layer(mutations.astype(float), "mutation", "binary")}
    panel = replace(public_panel(data, "ccle24", "sensitive"), layers=layers)
    options = {"drugs": "PLX4720", "model": "lasso", "repeats": 1, "permutations": 19}
    result = theramark.predict(panel, **options, **QUIET)
    assert result.verdict == "Mutations predict sensitivity to PLX4720 beyond tissue."
    assert result["coefficients"].nlargest(1, "coefficient")["feature"].item() == "BRAF_V600E"


def marked_in_six_lines():
    rng = np.random.default_rng(0)
    x = np.c_[np.arange(150) < 6, rng.random((150, 4)) < 0.5].astype(float)
    return panel_of(x, 6 * x[:, :1] + rng.normal(size=(150, 2)))


@pytest.mark.parametrize("model", ["pls", "ridge", "lasso", "pls2"])
def test_a_marker_of_a_few_lines_is_found_though_the_rest_are_ordered_by_chance(model):
    result = theramark.predict(marked_in_six_lines(), model=model, permutations=39, **QUICK)
    assert result["scores"]["spearman"].min() < 0.1
    assert result["scores"]["p_value"].tolist() == [1 / 40] * 2


def test_the_default_names_a_marker_of_a_few_lines():
    result = theramark.predict(marked_in_six_lines(), **QUICK)
    assert result["scores"]["q_value"].max() < 0.01
    assert result["markers"].query("inclusion > 0.9")["feature"].tolist() == ["f0", "f0"]


def test_a_layer_that_few_lines_have_is_not_dropped_silently():
    panel = compare_runs.screen()
    scarce = Layer(panel.layers["omics"].values.iloc[:20] ** 2)
    panel = replace(panel, layers={**panel.layers, "scarce": scarce})
    notes = compare_runs.run(panel, models=["pls"]).page().notes
    assert "Left out: scarce, which under half of the lines have." in notes
    with pytest.raises(InputError, match='Under half of the cell lines have the layer "scarce"'):
        compare_runs.run(panel, layers=["omics", "scarce"])


def test_folds_by_patient_do_not_name_the_patients():
    panel = compare_runs.screen(patient=[f"secret{line // 5}" for line in range(60)])
    result = compare_runs.run(panel, models=["tissue"], fold_column="patient")
    assert set(result["lines"]["fold"]) == {str(number) for number in range(1, 13)}
