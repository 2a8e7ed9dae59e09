from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.layers.runs import run, screen
from theramark.analyses.layers import analysis, gene_sets
from theramark.analyses.layers.tables import SCORE
from theramark.analyses.layers.text import relation
from theramark.errors import InputError
from theramark.evaluation import planning, tasks
from theramark.pages.page import View
from theramark.runs.analysis import excerpt_of
from theramark.runs.execute import execute

SETS = {"planted": ["g0", "G1", "G2"], "idle": ["G5", "G6", "G7"], "absent": ["X", "G3"]}
both_models = pytest.mark.parametrize("model", ["pls", "mixed"])


def with_folds(panel, folds):
    return replace(panel, samples=panel.samples.assign(fold=folds))


def test_mutations_get_the_tree_and_other_layers_pls():
    summary = run(screen(30), model="recommended", integration=True)["summary"]
    assert dict(summary[["layer", "model"]].to_numpy()) == {
        "mut": "tree",
        "rna": "pls",
        "rppa": "pls",
        "early integration": "pls",
        "late integration": "",
        "tissue only": "tissue",
    }


@pytest.mark.parametrize(
    ("planted", "words"),
    [
        ({}, "Protein levels predict drug response better than"),
        ({"rna": 1}, " levels is within the noise"),
        ({"protein": 0}, "No layer was shown to predict drug response"),
        ({"protein": 0, "tissue": 3}, "No layer was shown to predict drug response, though tissue"),
        ({"lines": 400, "protein": 0.7, "tissue": 5, "gaps": 0}, ", but worse than tissue alone"),
    ],
)
def test_the_verdict_follows_the_planted_truth(planted, words):
    result = run(screen(**{"lines": 160, **planted}))
    assert words in result.verdict


def test_a_small_tissue_counts_for_little_in_the_mean_within_tissues():
    panel = screen(100)
    samples = panel.samples.assign(tissue=np.where(np.arange(100) < 15, "lung", "skin"))
    summary = run(replace(panel, samples=samples), by_tissue=True).tables.read(
        "summary", layer="rppa"
    )
    scores = summary.set_index("tissue")[SCORE]
    assert scores["within tissues"] == pytest.approx(0.15 * scores["lung"] + 0.85 * scores["skin"])


def test_only_a_narrow_interval_makes_two_layers_equal():
    ends = [(-0.02, 0.03), (-0.02, 0.2), (0.01, 0.04), (0.01, 0.2), (-0.2, -0.01)]
    words = ["about as well as", "undecided", "slightly better than", "better than", "worse than"]
    assert [relation(*interval) for interval in ends] == words


def test_a_second_copy_of_a_layer_predicts_about_as_well():
    panel = screen()
    twin = replace(panel.layers["rppa"], kind="rna", scale="z-score")
    result = run(replace(panel, layers={**panel.layers, "rna": twin}))
    assert ", and about as well as" in result.verdict


def test_copies_of_a_drug_do_not_narrow_an_interval():
    panel = screen(drugs=1)
    copies = replace(
        panel, response=pd.concat([panel.response["D0"]] * 6, axis=1, keys=list("abcdef"))
    )
    one, six = (run(p)["differences"][["difference", "low", "high"]] for p in (panel, copies))
    np.testing.assert_allclose(one, six)


@both_models
def test_combining_two_halves_of_the_signal_beats_each(model):
    result = run(screen(200, rna=1), model=model, layers=["rppa", "rna"], integration=True)
    gains = result["differences"].query("score == @SCORE and layer.str.endswith('integration')")
    assert len(gains) == 4
    assert (gains["low"] > 0).all()


@both_models
def test_units_workers_and_direction_change_no_score(monkeypatch, model):
    panel = screen(40)
    choices = {"model": model, "by_tissue": True, "integration": True, "random_sets": 13}
    whole = run(panel, SETS, **choices)
    for module in (planning, gene_sets):
        monkeypatch.setattr(module, "TASK_SECONDS", 1e-3)
    monkeypatch.setattr(planning, "SHORTEST_UNIT_SECONDS", 1e-3)
    monkeypatch.setattr(tasks, "LONGEST_UNIT_SECONDS", 0.02)
    turned = replace(panel, response=-panel.response, higher_is="resistant")
    cut = run(turned, SETS, jobs=2, **choices)
    for table in ("summary", "differences", "gene_sets"):
        pd.testing.assert_frame_equal(whole[table], cut[table])
    assert cut["predictions"]["predicted"].sum() == pytest.approx(
        -whole["predictions"]["predicted"].sum()
    )


def test_models_within_a_tissue_gain_nothing_from_a_layer_that_only_tells_tissues_apart():
    panel = screen(120, protein=0, tissue=4)
    rna = panel.layers["rna"]
    shifted = replace(rna, values=rna.values.add(3 * (np.arange(120) % 2), axis="index"))
    result = run(replace(panel, layers={**panel.layers, "rna": shifted}), by_tissue=True)
    scores = result["summary"].query("layer == 'rna'").set_index("tissue")
    assert scores[f"{SCORE}_low"]["all lines"] > 0.4
    assert scores[f"{SCORE}_low"]["within tissues"] < 0
    own = scores.loc[["lung", "skin"]]
    mean = np.average(own[SCORE], weights=own["lines"])
    assert scores[SCORE]["within tissues"] == pytest.approx(mean)
    assert "drug" not in [
        s.name for s in result.page(View({"tissue": ["within tissues"]})).sections
    ]
    lines = result.page(View({"tissue": ["skin"], "drug": ["D1"]})).blocks["predictions-1"].data
    assert set(lines["tissue"] + lines["drug"]) == {"skinD1"}


@both_models
def test_the_planted_gene_set_beats_random_sets(model):
    result = run(screen(60, features=30), SETS, model=model, layers=["rppa"], random_sets=59)
    tests = result["gene_sets"].set_index("gene_set")
    assert tests.loc["planted", ["features", "random_sets"]].tolist() == [3, 59]
    assert tests.loc["planted", ["p_value", "q_value"]].tolist() == pytest.approx([1 / 60, 1 / 30])
    assert tests.loc["idle", "p_value"] > 0.2
    assert tests.loc["idle", "random_sets"] < 25
    text = next(s.text for s in result.page().sections if s.name == "gene-sets")
    assert "planted (rppa)" in text
    assert "Not tried: 1 gene set" in " ".join(result.page().notes)


def test_a_layer_takes_the_place_of_the_drugs():
    panel = screen()
    rna = panel.layers["rna"].values
    protein = replace(
        panel.layers["rppa"], values=(rna + 0.3 * panel.layers["rppa"].values).iloc[:60]
    )
    result = run(replace(panel, layers={**panel.layers, "rppa": protein}), predicted_layer="rppa")
    page = result.page()
    assert page.verdict.startswith("RNA levels predict protein levels better than")
    assert "60 cell lines and 8 features" in " ".join(page.notes)
    assert page.blocks["drugs"].columns["drug"].title == "Feature"


@both_models
def test_summaries_follow_from_the_scores_of_drugs(model):
    result = run(screen(60), model=model, by_tissue=True)
    summary = result["summary"].set_index(["tissue", "layer"])
    by_drug = result["by_drug"].set_index(["tissue", "layer", "drug"]).sort_index()
    means = by_drug.groupby(["tissue", "layer"])[["spearman", SCORE]].mean()
    np.testing.assert_allclose(summary.loc[means.index, means.columns], means)
    assert by_drug[SCORE].between(by_drug["low"], by_drug["high"]).all()
    for row in result["differences"].itertuples():
        scores = summary.loc[row.tissue, row.score]
        assert row.difference == pytest.approx(scores[row.layer] - scores[row.other])
        if row.layer == "rppa":
            assert row.drugs_ahead + row.drugs_behind == 3
    for row in result["drug_differences"].itertuples():
        scores = by_drug[SCORE][row.tissue, :, row.drug]
        assert row.difference == pytest.approx(scores[row.layer] - scores[row.other])


def test_a_bundle_of_a_run_with_a_fold_column_reproduces():
    panel = with_folds(screen(40), np.arange(40) // 8)
    result = run(panel, SETS, fold_column="fold", repeats=2, by_tissue=True, random_sets=9)
    folds = result["predictions"].groupby("cell_line")["fold"].max()
    assert folds.tolist() == panel.samples["fold"].tolist()
    part = excerpt_of(result.analysis, panel, result.parameters, result.tables)
    again = execute(
        result.analysis.given(part.attached), part.panel, part.parameters, progress=False
    )
    for table in ("summary", "gene_sets"):
        pd.testing.assert_frame_equal(result[table], again[table])


def test_one_layer_with_nothing_to_compare_it_to_has_a_page():
    result = run(screen(60), layers=["rppa"], tissues=["lung"])
    assert result.page().verdict == "Protein levels predict drug response."
    assert result["differences"].empty


def test_the_most_variable_features_are_kept_in_their_own_units(monkeypatch):
    monkeypatch.setattr(analysis, "_BLOCK_FEATURES", 3)
    panel = screen(30)
    wide = replace(
        panel.layers["rppa"], values=panel.layers["rppa"].values * [1, 9, 1, 1, 9, 1, 1, 1]
    )
    panel = replace(panel, layers={**panel.layers, "rppa": wide}, higher_is="resistant")
    rows = run(panel, predicted_layer="rppa", most_variable=2)["predictions"]
    observed = rows.pivot_table("observed", "cell_line", "drug")
    np.testing.assert_allclose(observed, wide.values[["G1", "G4"]])


def test_lines_lost_to_one_layer_are_counted_and_names_stay_text():
    panel = screen()
    short = replace(panel.layers["rna"], values=panel.layers["rna"].values.iloc[:50], kind="other")
    response = panel.response.assign(flat=1.0)
    result = run(
        replace(panel, response=response, layers={"drug": panel.layers["rppa"], "<b>": short})
    )
    page = result.page(View({"against": ["<b>"]}))
    assert (
        'Only 50 of 80 lines have every layer, and the others are left out. Without "<b>", 80'
        in " ".join(page.notes)
    )
    title = page.blocks["versus"].figure.layout.xaxis.title.text
    assert title == "Spearman within folds: &lt;b&gt; data"
    assert result["skipped"]["drug"].tolist() == ["flat"]
    assert result["by_drug"].groupby("drug")["n"].nunique().eq(1).all()


@pytest.mark.parametrize(
    ("panel", "choices", "message"),
    [
        (screen(9), {}, "needs 10 cell lines"),
        (screen(20, drugs=30, gaps=0.9), {}, "No drug can be modelled.*Too few lines"),
        (screen(), {"layers": ["rna"], "predicted_layer": "rna"}, "cannot predict itself"),
        (screen(), {"predicted_layer": "rnas"}, 'Did you mean "rna"'),
        (screen(), {"predicted_layer": "rna", "drugs": ["D0"]}, "not both"),
        (screen(), {"gene_sets": ["planted"]}, "none are given"),
        (screen(), {"sets": {"absent": ["X"]}}, "No gene set has 3 features"),
        (with_folds(screen(20), np.arange(20)), {"fold_column": "fold"}, "has two lines whose"),
        (screen(16, drugs=5001), {}, "the limit is 5,000"),
    ],
)
def test_what_cannot_run_is_refused_before_it_starts(panel, choices, message):
    with pytest.raises(InputError, match=message):
        run(panel, **choices)
