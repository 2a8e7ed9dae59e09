"""On simulated panels with nothing to find, small p-values are as rare as they claim."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from tests.core.analyses.predict.simulated import default_and_paper, panel_of, planted, run
from theramark.panel import Screening

DRUGS, LINES = 200, 48
TISSUES = np.arange(LINES) // 16
ALONE = np.arange(LINES)
# In each tissue: two patients with three lines, four with two and two with one.
RELATED = np.repeat(np.arange(24), [3, 3, 2, 2, 2, 2, 1, 1] * 3)


def null_scores(model, patients, tissue_effect, drugs=DRUGS, screening=None, **samples):
    rng = np.random.default_rng(0)

    def matrix(columns):
        by_patient, by_line, by_tissue = rng.normal(size=(3, LINES, columns))
        return by_patient[patients] + 0.3 * by_line + tissue_effect * by_tissue[TISSUES]

    panel = panel_of(matrix(60), matrix(drugs), **samples)
    # The mixed model's p-values owe nothing to the folds.
    effort = {"repeats": 1, "folds": 3} if model == "mixed" else {"permutations": 99}
    return run(replace(panel, screening=screening), model=model, **effort)["scores"]


def assert_calibrated(p_values):
    for level in (0.01, 0.05, 0.1, 0.25):
        low, high = binom.interval(0.998, DRUGS, level)
        assert low <= (p_values <= level).sum() <= high


@pytest.mark.parametrize("patients", [ALONE, RELATED], ids=["unrelated", "same patient"])
@default_and_paper
def test_pure_noise(model, patients):
    scores = null_scores(model, patients, 0, tissue=TISSUES, patient=patients)
    assert_calibrated(scores["p_value"])
    assert_calibrated(scores["p_beyond_tissue"])
    assert (scores["q_value"] > 0.05).all()
    if model == "paper":
        inverse = scores.loc[scores["spearman"] <= 0, ["p_value", "p_beyond_tissue"]]
        assert (inverse >= 0.5).all(axis=None)


@pytest.mark.parametrize("patients", [ALONE, RELATED], ids=["unrelated", "same patient"])
@default_and_paper
def test_a_response_that_tissue_alone_explains(model, patients):
    scores = null_scores(model, patients, 2, tissue=TISSUES, patient=patients)
    assert (scores["p_value"] <= 0.05).mean() > 0.5
    assert scores["tissue_spearman"].median() > 0.5
    assert_calibrated(scores["p_beyond_tissue"])


@default_and_paper
def test_unnamed_patients_would_give_signal_in_noise_if_their_lines_were_not_found(model):
    unscreened = null_scores(model, RELATED, 0, drugs=30, screening=Screening())
    assert (unscreened["p_value"] <= 0.05).mean() > 0.5
    assert_calibrated(null_scores(model, RELATED, 0)["p_value"])


def test_a_response_fixed_by_tissue_ties_with_every_shuffle():
    x, _ = planted()
    panel = panel_of(x + TISSUES[:, None], 0.1 * TISSUES, tissue=TISSUES)
    scores = run(panel, model="paper")["scores"]
    assert scores["p_value"].item() == 1 / 50
    assert scores["p_beyond_tissue"].item() == 1
    assert run(panel)["scores"]["verdict"].item() == "May be tissue alone"


def test_only_a_drug_held_back_by_the_floor_gets_more_shuffles():
    x, y = planted(lines=104, features=6, drugs=30)
    scores = run(panel_of(x, y), model="paper", permutations=None)["scores"].set_index("drug")
    assert scores.index[scores["q_value"] < 0.05].tolist() == ["d0"]
    assert scores.loc["d0", "permutations"] > 30 / 0.05
    assert scores.loc[scores["p_value"] > 0.05, "permutations"].max() <= 199


def test_a_fixed_number_of_shuffles_is_kept():
    scores = run(panel_of(*planted()), model="paper", permutations=70, early_stop=False)["scores"]
    assert scores["permutations"].tolist() == [70] * 3
    assert scores["p_value"][0] == 1 / 71
