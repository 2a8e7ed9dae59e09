import numpy as np
import pandas as pd
import pytest

from tests.core.upgrades.old_runs import stored, stored_table
from theramark.evaluation.verdicts import BEYOND_TISSUE, NOT_PREDICTABLE, TISSUE_UNKNOWN, UNTESTED
from theramark.pages.verdicts import TISSUE_HIGHER


def with_scores(parameters=None, **columns):
    scores = stored_table("0002", "predict", "scores").assign(**columns)
    return stored("0002", "predict", parameters, scores=scores)


def notes_of(result):
    return " ".join(result.page().notes)


@pytest.mark.parametrize("folder", ["0001", "0002"])
def test_new_columns_come_from_the_stored_ones(folder):
    result = stored(folder, "predict")
    scores = result["scores"]
    assert scores["verdict"].tolist() == [*[BEYOND_TISSUE] * 3, NOT_PREDICTABLE]
    assert scores["test_score"].equals(scores["spearman"])
    np.testing.assert_allclose(scores["q_corrected"], scores["q_beyond_tissue"])
    assert scores["size"].equals(scores["components"])
    assert result["predictions"]["size"].equals(result["predictions"]["components"])
    assert scores["outlier"].tolist() == [""] * 4
    assert scores[["spearman_within_folds", "pve"]].isna().all(axis=None)
    assert "tested ranks alone" in notes_of(result)
    assert "higher of Spearman" not in result.methods
    assert "ties were restored" not in result.methods


def test_the_first_release_gives_its_model():
    result = stored("0001", "predict")
    fits = result.analysis.fits(result.parameters, result.tables, "simulated-layer")
    sizes = stored_table("0001", "predict", "scores").set_index("drug")["components"]
    assert {drug: fitted.size for drug, fitted in fits.drugs.items()} == sizes.to_dict()
    terms = stored_table("0001", "predict", "coefficients").query("drug == 'Simdrug-A'")
    np.testing.assert_allclose(
        fits.drugs["Simdrug-A"].weights, terms.sort_values("feature")["coefficient"]
    )


def test_folds_and_repeats_come_from_the_efforts_or_else_the_parameters():
    efforts = stored_table("0002", "predict", "efforts").assign(folds=5, repeats=2, reduced=True)
    result = stored("0002", "predict", efforts=efforts)
    assert "5 folds and 2 repeats" in result.methods
    assert "a slower model got fewer" in notes_of(result)
    assert "7 folds and 4 repeats" in stored("0001", "predict", {"folds": 7, "repeats": 4}).methods


def test_restored_ties_are_told():
    result = with_scores(plain_spearman=0.1)
    assert "ties were restored across folds" in result.methods
    assert "plain_spearman" in notes_of(result)
    assert result["scores"]["plain_spearman"].tolist() == [0.1] * 4


def test_a_run_is_judged_against_tissue():
    assert with_scores(tissue_spearman=0.99).verdict.startswith(TISSUE_HIGHER)


def test_a_test_of_ranks_warns_of_a_marker_that_it_can_miss():
    assert "Run it again" not in notes_of(with_scores())
    assert "For Simdrug-D, a model that did not pass explains" in notes_of(with_scores(r2=0.6))
    later = with_scores(r2=0.6, test_score=0.9, tissue_r2=0.0)
    assert "ranks" not in notes_of(later)
    assert "higher of Spearman's correlation and R²" in later.methods
    assert later["scores"]["test_score"].tolist() == [0.9] * 4


def test_a_run_without_tissues_does_not_rule_them_out():
    untested = dict.fromkeys(["p_beyond_tissue", "q_beyond_tissue", "tissue_spearman"], np.nan)
    scores = stored_table("0002", "predict", "scores").assign(
        **untested, permutations_within_tissue=0
    )
    lines = stored_table("0002", "predict", "lines").assign(tissue="unknown")
    result = stored("0002", "predict", scores=scores, lines=lines)
    assert result["scores"]["verdict"].tolist() == [*[TISSUE_UNKNOWN] * 3, NOT_PREDICTABLE]
    assert "within tissues" not in result.methods


def test_a_run_without_shuffles_is_not_judged():
    tests = ["p_value", "q_value", "p_beyond_tissue", "q_beyond_tissue"]
    result = with_scores(
        **dict.fromkeys(tests, np.nan), permutations=0, permutations_within_tissue=0
    )
    assert set(result["scores"]["verdict"]) == {UNTESTED}
    assert "The scores were not tested against chance." in result.methods
    assert "A drug counts" not in notes_of(result)


def test_a_high_r2_is_pointed_out_in_a_run_that_tested_ranks_alone():
    scores = stored_table("0002", "predict", "scores")
    scores = scores.assign(spearman=0.15, r2=0.01, q_value=0.9, q_beyond_tissue=0.9)
    assert "ranks most lines poorly" not in notes_of(stored("0002", "predict", scores=scores))
    scores.loc[0, "r2"] = 0.38
    note = f"For {scores['drug'][0]}, a model that did not pass explains much of the variance"
    assert note in notes_of(stored("0002", "predict", scores=scores))


def beside_a_layer_of_noise(**columns):
    scores, facts = (stored_table("0002", "predict", name) for name in ("scores", "facts"))
    scores["q_beyond_tissue"] = [0.01, 0.02, 0.04, 0.9]
    noise = scores.assign(layer="noise", spearman=0.01, q_value=0.9, q_beyond_tissue=0.9)
    scores = pd.concat([scores, noise]).assign(**columns)
    facts = pd.concat([facts, facts.assign(layer="noise")])
    return stored("0002", "predict", scores=scores, facts=facts)


def test_a_run_of_several_layers_keeps_its_own_q_values_and_says_so():
    result = beside_a_layer_of_noise()
    np.testing.assert_allclose(result["scores"]["q_corrected"][:4], [0.01, 0.02, 0.04, 0.9])
    assert " 3 of 4 drugs" in result.verdict
    assert "not corrected for picking the best of 2 layers" in notes_of(result)


def test_stored_verdicts_stay():
    verdicts = [*[BEYOND_TISSUE] * 3, *[NOT_PREDICTABLE] * 5]
    result = beside_a_layer_of_noise(verdict=verdicts, test_score=0.5, tissue_r2=0.0)
    assert result["scores"]["verdict"].tolist() == verdicts


def test_drugs_that_were_left_out_are_told():
    skipped = pd.DataFrame([{"drug": "X", "layer": "a", "tissue": "all", "reason": "Too few"}])
    assert "Models of 1 drug are missing" in notes_of(stored("0002", "predict", skipped=skipped))


@pytest.mark.parametrize("folder", ["0001", "0002"])
def test_what_came_with_the_mixed_model_is_empty_or_has_no_effect(folder):
    result = stored(folder, "predict")
    for table in ("markers", "variance_shares", "overall", "covariate_effects"):
        assert result[table].empty, table
    assert result["scores"][["gain", "gain_low", "gain_high"]].isna().all(axis=None)
    assert result["coefficients"]["feature_layer"].equals(result["coefficients"]["layer"])
    assert result["models"]["curvature"].tolist() == [0] * 4
