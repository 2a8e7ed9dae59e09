"""Lines that were entered several times stay in one fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theramark
from tests.core.analyses.predict.simulated import default_and_paper, panel_of
from theramark.methods.screening import copies_between, near_copies, screened

ORIGINAL = np.repeat(np.arange(30), 4)


def repeated(rng, columns, change=0.1):
    return rng.normal(size=(30, columns))[ORIGINAL] + change * rng.normal(size=(120, columns))


@default_and_paper
def test_noise_that_was_entered_four_times_predicts_nothing(model):
    rng = np.random.default_rng(0)
    panel = panel_of(repeated(rng, 200), repeated(rng, 1))
    result = theramark.predict(panel, model=model, repeats=1, permutations=39, progress=False)
    folds = result["predictions"].sort_values("cell_line")["fold"]
    assert (folds.groupby(ORIGINAL).nunique() == 1).all()
    assert result["scores"]["p_value"].item() > 0.05
    assert result.page().notes[-1].startswith("120 cell lines are near-copies")
    assert theramark.drug_associations(panel, "d0")["n"].max() == 30


@pytest.mark.parametrize("form", ["gaps", "mutations", "few features", "patients given in part"])
def test_copies_are_found_in_any_form(form):
    rng = np.random.default_rng(1)
    x, samples = repeated(rng, 12, 0.03) if form == "few features" else repeated(rng, 300, 0.3), {}
    if form == "gaps":
        x[rng.random(x.shape) < 0.2] = np.nan
    if form == "mutations":
        x = 1.0 * ((rng.random((30, 300)) < 0.1)[ORIGINAL] ^ (rng.random(x.shape) < 0.005))
    if form == "patients given in part":
        samples = {"patient": [f"P{line // 2}" if line % 3 else None for line in range(120)]}
    panel = panel_of(x, np.zeros((120, 1)), **samples)
    if form == "mutations":
        panel = replace(panel, layers={"calls": replace(panel.layers["omics"], scale="binary")})
    assert screened(panel).patients.tolist() == ORIGINAL.tolist()
    assert screened(panel).only(panel.response.index[3:6]).patients.tolist() == [0, 1, 1]


@given(st.integers(0, 999), st.integers(9, 80), st.integers(1, 60), st.sampled_from([0, 1, 9]))
def test_independent_lines_are_no_copies_even_in_tight_tissues(seed, lines, features, digits):
    rng = np.random.default_rng(seed)
    tissue_means = 5 * rng.normal(size=(2, features))[np.arange(lines) % 2]
    assert near_copies((tissue_means + rng.normal(size=(lines, features))).round(digits)) == []


def test_lines_with_few_mutations_are_no_copies():
    assert near_copies(1.0 * (np.random.default_rng(0).random((400, 100)) < 0.02)) == []


def test_the_same_lines_are_known_under_other_names_and_on_another_scale():
    ours = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 80))).rename(index=str)
    theirs = (7 + 0.45 * ours[10:]).rename(index="ACH-{}".format)
    assert copies_between(ours, theirs) == [(str(n), f"ACH-{n}") for n in range(10, 40)]
