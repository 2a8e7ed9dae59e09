from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.core.analyses.predict.simulated import slowed
from tests.core.analyses.tissues.panels import public_panel, tissue_panel
from theramark import InputError, predict
from theramark.analyses.tissues import analysis
from theramark.analyses.tissues.analysis import Tissues
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.pages.page import View
from theramark.runs.execute import execute


def run(panel, **choices):
    parameters = TissuesParameters(**{"draws": 8, "repeats": 1, "permutations": 199} | choices)
    return execute(Tissues(), panel, parameters, jobs=1, progress=False)


def means(result, column="spearman_within_folds"):
    return result["scores"].groupby("trained_on")[column].mean()


@pytest.fixture(scope="module")
def shared():
    return run(tissue_panel(gaps=0.1))


def test_a_marker_of_all_tissues_carries_over(shared):
    assert (means(shared) > 0.6).all()
    assert "trained on other tissues predict 15 of 15 pairs" in shared.verdict
    matched = shared["scores"].query("trained_on == 'size-matched'")
    assert (matched["training_lines"] == matched["n"]).all()


def test_markers_of_single_tissues_do_not():
    result = run(tissue_panel(tissues=6, shared=False))
    assert means(result)["within"] > 0.6 > 0.1 > means(result)[["others", "size-matched"]].max()
    assert "do not clearly predict any" in result.verdict
    assert "own lines does better than training on as many" in " ".join(result.page().notes)


def test_chance_scores_zero_within_a_tissue_too_and_p_values_hold():
    noise = tissue_panel(tissues=4, size=20, drugs=60, strength=0)
    result = run(noise, permutations=19, draws=3, repeats=2)
    assert means(result, "spearman")["within"] < -0.08
    assert means(result).abs().max() < 0.05
    assert (result["contrasts"]["q_value"] > 0.05).all()
    scores = result["scores"]
    assert ((scores["p_value"] <= 0.05).groupby(scores["trained_on"]).mean() < 0.085).all()


def test_a_transfers_scores_follow_from_its_predictions(shared):
    key = ["trained_on", "drug", "tissue"]
    scores = shared["scores"].set_index(key)
    predictions = shared.tables.read(
        "predictions", trained_on=["others", "size-matched"], drug="D1"
    )
    for names, rows in predictions.groupby(key):
        draws = [draw for _, draw in rows.groupby("repeat")]
        each = [stats.spearmanr(draw["observed"], draw["predicted"]).statistic for draw in draws]
        errors, totals = (
            (((rows["observed"] - rows[guess]) / rows["training_sd"]) ** 2).sum()
            for guess in ("predicted", "training_mean")
        )
        found = scores.loc[names]
        assert found["spearman"] == pytest.approx(np.mean(each))
        assert found["pve"] == pytest.approx(1 - errors / totals)
        if names[0] == "size-matched":
            assert len(draws) == 8
            assert found["draws_low"] == pytest.approx(np.quantile(each, 0.1))


def test_contrasts_are_t_tests_over_tissues(shared):
    scores = shared["scores"].set_index(["trained_on", "drug", "tissue"])["spearman_within_folds"]
    test = stats.ttest_1samp((scores["others"] - scores["within"]).groupby("tissue").mean(), 0)
    row = shared["contrasts"].query("against == 'within'").iloc[0]
    assert row["p_value"] == pytest.approx(test.pvalue)
    assert row["low"] == pytest.approx(test.confidence_interval().low)


def test_within_has_the_scores_and_the_test_of_predict(shared):
    options = {"tissues": "T2", "repeats": 1, "permutations": 199, "progress": False}
    expected = predict(tissue_panel(gaps=0.1), model="paper", **options)["scores"]
    found = shared.tables.read("scores", tissue="T2", trained_on="within")
    columns = ["drug", "n", "spearman", "spearman_within_folds", "pve", "r2", "p_value"]
    pd.testing.assert_frame_equal(found[columns], expected[columns])


def test_the_mixed_model_carries_a_marker_over():
    result = run(tissue_panel(tissues=3, drugs=2, gaps=0.1), model="mixed", permutations=19)
    assert (means(result) > 0.6).all()
    assert "trained on other tissues predict 6 of 6 pairs" in result.verdict
    assert (result["scores"]["p_value"] == 1 / 20).all()


@pytest.mark.parametrize(
    ("model", "seconds", "tissues", "effort"),
    [
        ("mixed", 1e-3, ["T0"], (10, 2, 199)),
        ("mixed", 1e-3, [], (10, 1, 199)),
        ("mixed", 0.03, [], (5, 1, 19)),
        ("pls", 1.0, [], (10, 2, 199)),
    ],
)
def test_a_slow_model_gets_less_the_more_tissues_there_are(
    monkeypatch, model, seconds, tissues, effort
):
    slowed(monkeypatch, model, seconds)
    parameters = TissuesParameters(model=model, tissues=tissues)
    within = Tissues().evaluations(tissue_panel(), parameters)[0]
    assert (within.scheme.folds, within.scheme.repeats, within.test.first_cap) == effort


def test_a_very_slow_model_has_only_its_transfers_tested_and_the_page_says_so(monkeypatch):
    slowed(monkeypatch, "mixed", 1.0)
    result = run(tissue_panel(tissues=4, drugs=1), model="mixed", permutations=None, draws=1)
    untested = result["scores"].query("verdict == 'Not tested'")
    assert untested["trained_on"].tolist() == ["within"] * 4
    page = result.page()
    assert "predict 4 of 4 pairs" in page.verdict
    assert "were not tested against chance" in " ".join(page.notes)
    assert "nan" not in " ".join([result.methods, *(part.text for part in page.sections)]).split()


def test_a_fold_column_concerns_only_within():
    panel = tissue_panel(tissues=2, drugs=1)
    panel = replace(panel, samples=panel.samples.assign(plate=np.arange(48) % 3))
    drawn, given, none = (run(panel, fold_column=name) for name in (None, "plate", "tissue"))
    assert set(given.tables.read("predictions", trained_on="within")["fold"]) == {0, 1, 2}
    transfers = {"trained_on": ["others", "size-matched"]}
    for result in (given, none):
        pd.testing.assert_frame_equal(
            *(each.tables.read("predictions", **transfers) for each in (drawn, result))
        )
    assert "within" not in set(none["scores"]["trained_on"])
    assert none.verdict.endswith("predict 2 of 2 pairs of drug and tissue.")


def test_too_many_predictions_keep_the_first_draws_and_every_score(shared, monkeypatch):
    monkeypatch.setattr(analysis, "MOST_PREDICTIONS", 2000)
    result = run(tissue_panel(gaps=0.1))
    assert len(result["predictions"]) <= 2000
    first = shared["predictions"].query("repeat <= 3").reset_index(drop=True)
    pd.testing.assert_frame_equal(result["predictions"], first)
    pd.testing.assert_frame_equal(result["scores"], shared["scores"])
    assert any("only the first 3 of 8 draws" in note for note in result.page().notes)


def test_one_layer_of_many_must_pass_more_clearly():
    panel = tissue_panel(tissues=2, drugs=1)
    other = tissue_panel(tissues=2, seed=1).layers["protein"]
    result = run(replace(panel, layers={**panel.layers, "noise": other}), permutations=19)
    protein = result.tables.read("scores", layer="protein")
    assert protein["q_value"].tolist() == pytest.approx([0.05] * 6)
    assert protein["q_corrected"].tolist() == pytest.approx([0.1] * 6)
    assert "picking the best of 2 layers." in " ".join(result.page().notes)
    assert not result["summary"]["predicted"].any()


def test_a_drug_scores_the_same_alone_and_in_the_opposite_direction():
    # Seven drugs share each training set's set-up, and one alone is fitted directly.
    panel = tissue_panel(tissues=3, drugs=7)
    flipped = replace(panel, response=-panel.response, higher_is="resistant")
    together, alone = run(panel, tissues=["T1"]), run(flipped, tissues=["T1"], drugs=["D3"])
    for table, column, sign in (("scores", "p_value", 1), ("predictions", "predicted", -1)):
        expected = together.tables.read(table, drug="D3")[column]
        np.testing.assert_allclose(sign * alone[table][column], expected, atol=1e-9)


def test_no_transfer_reads_the_tissue_its_patients_or_lines_without_a_tissue():
    panel = tissue_panel(tissues=3, drugs=1)
    samples = panel.samples.assign(patient=pd.Series({"L000": "A", "L030": "A"}))
    samples.loc["L060", "tissue"] = None
    panel = replace(panel, samples=samples)
    changed = panel.response.copy()
    changed.loc[["L000", "L001", "L030", "L060"]] += 50
    before, after = (
        run(p, tissues=["T0"], train_on=["T1"]) for p in (panel, replace(panel, response=changed))
    )
    transfers = {"trained_on": ["others", "size-matched", "named"], "columns": ["predicted"]}
    pd.testing.assert_frame_equal(
        *(result.tables.read("predictions", **transfers) for result in (before, after))
    )
    assert means(before, "training_lines")[["others", "named"]].tolist() == [46, 23]


def test_a_lone_hit_gets_the_shuffles_that_it_needs():
    panel = tissue_panel(tissues=2, drugs=15, strength=0)
    panel.response["D0"] += 3 * panel.layers["protein"].values["P0"]
    scores = run(panel, tissues=["T0"], permutations=None)["scores"].query("trained_on == 'within'")
    hit = scores.set_index("drug").loc["D0"]
    assert hit["q_corrected"] <= 0.05
    assert hit["permutations"] > 199 > scores["permutations"].median()


def test_a_tissue_larger_than_the_rest_has_no_draws_and_no_ranking_is_claimed():
    panel = tissue_panel(tissues=2)
    result = run(panel.only(panel.response.index[:40]))
    assert set(result["scores"]["trained_on"]) == {"within", "others"}
    skipped = result["skipped"].set_index("tissue")["reason"]
    assert "fewer than 20 lines" in skipped["T1"]
    assert skipped["T0"].tolist() == ["No draws, as there are fewer lines in the other tissues"] * 3
    assert result.verdict.endswith("predict 3 of 3 drugs in T0.")


def test_refusals_say_what_to_do():
    panel = tissue_panel(size=12)
    with pytest.raises(InputError, match=r"fewer than 20 lines.*Name the tissues"):
        run(panel)
    with pytest.raises(InputError, match='no tissue "T9"'):
        run(panel, train_on=["T9"])
    with pytest.raises(InputError, match='"tissue" column'):
        run(replace(panel, samples=pd.DataFrame()))


def test_the_page_leads_from_tissues_to_drugs_to_lines(shared):
    page = shared.page(View({"tissue": ["T3"], "drug": ["D1"]}))
    assert "?tissue=T3&layer=protein#drugs" in page.blocks["tissues"].figure.data[2].customdata
    assert "?drug=D1&layer=protein&tissue=T3#drug" in page.blocks["drugs"].links
    measured = tissue_panel(gaps=0.1).response["D1"].iloc[72:96].dropna()
    assert page.blocks["lines"].rows["cell_line"].iloc[0] == measured.idxmax()


def test_skin_to_endometrium_and_the_tissue_figure_on_ctrp(data):
    panel = public_panel(data, "ctrp", "resistant")
    drugs = ["selumetinib", "trametinib", "nutlin-3"]
    result = run(panel, drugs=drugs, tissues=["endometrium"], train_on=["skin"])
    assert "trained on skin" in result.verdict
    assert "3 drugs in endometrium" in result.verdict
    assert 10 <= means(result, "training_lines")["named"] <= 41
    result = run(panel, drugs=["nutlin-3"])
    assert len(result.figures()["tissues"].layout.yaxis.ticktext) == 12
    assert means(result)["others"] > means(result)["size-matched"] > 0
