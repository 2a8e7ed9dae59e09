"""Each kind's methods paragraph says what the run did, and its page opens calmly."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.curves.screens import curve, hill
from tests.core.analyses.openings import assert_opens_calmly
from theramark import Layer, Panel
from theramark.analyses.kinds import KINDS
from theramark.assembly.responses import summarise

QUIET = {"jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    lines = [f"LINE{number}" for number in range(32)]
    rna = pd.DataFrame(rng.normal(6, 1, (32, 4)), lines, list("ABCD"))
    response = pd.DataFrame(rna.to_numpy()[:, :2] + rng.normal(0, 0.3, (32, 2)), lines, ["x", "y"])
    response.iloc[:2, 1] = np.nan
    layers = {"rna": Layer(rna, "rna", "log"), "mut": Layer(1.0 * (rna > 6), "mutation", "binary")}
    samples = pd.DataFrame({"tissue": ["lung", "skin"] * 16}, lines)
    return Panel(response, "resistant", layers, samples=samples, simulated=True)


def says(result, *phrases):
    assert_opens_calmly(result.page())
    text = result.methods
    assert [phrase for phrase in phrases if phrase not in text] == [], text
    assert not re.search(r"\bnan\b|None|  |[{}]|\.\.", text)
    return text


def test_predict_gives_what_was_resolved_and_not_what_was_asked(panel):
    result = theramark.predict(panel, seed=7, **QUIET)
    text = says(
        result,
        "The data were simulated.",
        "from mut and rna by a linear mixed model",
        "2 drugs",
        "30 to 32 cell lines",
        "10 folds and 3 repeats",
        "less tissue",
        "seed 7",
    )
    assert not re.search("Rydenfelt|shuffles|Besag", text)
    real = replace(panel, simulated=False)
    result = theramark.predict(real, layers="rna", tissues="lung", **QUIET)
    text = says(result, "8 folds and 3 repeats", "the tissues lung")
    assert not re.search("simulated|less tissue|picking the best", text)


def test_the_papers_analysis_gives_its_models_and_shuffles(panel):
    paper = partial(theramark.predict, model="paper", **QUIET)
    result = paper(panel, folds=3, repeats=1, permutations=9, seed=7)
    says(
        result,
        "The data were simulated.",
        "Rydenfelt et al. (2019",
        "from mut by a regression tree, and from rna by partial least squares",
        "2 drugs",
        "30 to 32 cell lines",
        "3 folds and 1 repeat",
        "had to vary and be measured in half of the training lines",
        "within tissues (9 shuffles)",
        "over the tests of each layer.",
        "seed 7",
    )
    real = replace(panel, simulated=False)
    result = paper(real, layers="rna", tissues="lung", early_stop=False)
    most = result["scores"]["permutations"].max()
    # Each fold needs two of lung's 16 lines.
    text = says(result, "8 folds and 10 repeats", f"{most:,} shuffles", "the tissues lung")
    assert not re.search("simulated|within tissues|Besag|not corrected", text)


CASES = {
    "associate": ({"method": "pearson"}, ["Pearson's", "16 pairs", "tissue as a covariate"]),
    "compare": (
        {"models": ["pls", "tissue"], "fold_column": "tissue"},
        ['2 folds from the column "tissue"', "32 cell lines", "Holm"],
    ),
    "layers": (
        {"folds": 3, "repeats": 1, "by_tissue": False, "integration": False, "model": "pls"},
        ["from mut and rna by partial least squares", "3 folds and 1 repeat"],
    ),
    "signature": (
        {"layers": "rna", "folds": 3, "repeats": 1, "most_markers": 2, "near_best": 0.8},
        ["1 to 2 markers", "80% of the best", "Westfall"],
    ),
    "tissues": (
        {"layers": "rna", "tissues": "lung", "train_on": "skin", "draws": 2, "permutations": 9},
        ["1 tissue (lung)", "(2 draws) and on skin", "9 shuffles"],
    ),
    "lacrosse": (
        {"layers": "rna", "sweeps": 20, "chains": 1, "background": False},
        ["Knowles", "without a background", "1 Markov chain of 20 sweeps", "4 features in 32"],
    ),
}


TESTED_APART = {"predict", "transfer", "apply", "curves", "mechanism"}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in TESTED_APART])
def test_a_kind_gives_its_settings(panel, kind):
    options, phrases = CASES.get(kind, ({}, []))
    says(getattr(theramark, kind)(panel, **options, **QUIET), "simulated", *phrases)


def test_stored_models_and_curves(panel):
    trained = theramark.predict(panel, layers="rna", repeats=1, permutations=9, **QUIET)
    given = {"stored_model": trained.stored_model(), **QUIET}
    tested = theramark.transfer(target=panel, permutations=9, **given)
    assert 'Shuffles" had no effect' in trained.page().opening_notes[0]
    says(
        tested,
        "models were stored ones",
        "4 of 4 in rna, taken as measured",
        "trained on (0 lines)",
    )
    says(theramark.apply(panel, **given), "trained on 32 cell lines", "90% conformal")
    doses = np.logspace(-2, 2, 5)
    wells = curve(hill(doses, 1.0), doses)
    screen = Panel(summarise(wells)[0], "sensitive", doses=wells, simulated=True)
    says(theramark.curves(screen, **QUIET), "simulated", "1 dose-response curve", "5 doses")
