"""On noise in which one tissue varies far more than the rest, findings are as rare as stated."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import theramark
from tests.core.analyses.predict.simulated import default_and_paper
from tests.core.analyses.verdicts.panels import QUICK, unequal_spread
from theramark.evaluation.shuffles import spread_factors


def assert_as_rare_as_stated(p_values):
    assert (p_values <= 0.05).sum() <= binom.ppf(0.99, len(p_values), 0.05)


def test_signature():
    summary = theramark.signature(unequal_spread(0, 30), most_markers=1, **QUICK)["summary"]
    assert_as_rare_as_stated(summary["p_value"])
    assert_as_rare_as_stated(summary["p_beyond_tissue"])
    assert set(summary["verdict"]) == {"No signature"}


@default_and_paper
def test_predict(model):
    panels = (unequal_spread(seed, 60, 5) for seed in range(5))
    # The mixed model's p-values owe nothing to the folds.
    options = QUICK | ({"folds": 3} if model == "mixed" else {"permutations": 39})
    scores = pd.concat(theramark.predict(p, model=model, **options)["scores"] for p in panels)
    assert_as_rare_as_stated(scores["p_value"])
    assert_as_rare_as_stated(scores["p_beyond_tissue"])


def test_the_factor_is_how_much_further_chance_correlations_spread():
    rng, tissues = np.random.default_rng(0), np.arange(300) // 30
    x, y = np.where(tissues == 0, 4, 1) * rng.normal(size=(2, 400, 300))
    pairs = list(zip(x, y, strict=True))
    in_sds = np.array([np.corrcoef(a, b)[0, 1] for a, b in pairs]) * np.sqrt(299)
    factors = np.concatenate([spread_factors(a[None], b, tissues) for a, b in pairs])
    assert in_sds.std() > 1.8
    assert (in_sds / factors).std() == pytest.approx(1, abs=0.1)


def test_tissues_that_differ_only_in_level_cost_nothing():
    tissues, wobble = np.arange(60) // 20, np.tile([-1.0, 1.0], 30)
    factor = spread_factors(tissues[None] + wobble, 5 * tissues + wobble, tissues)
    assert factor == pytest.approx(1)
