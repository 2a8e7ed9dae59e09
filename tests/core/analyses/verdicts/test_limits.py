"""A test at the limit passes, and one that lacked the shuffles to pass says so."""

import re
from dataclasses import replace

import numpy as np
import pytest

import theramark
from tests.core.analyses.layers import runs as layer_runs
from tests.core.analyses.predict.page.runs import edited, section
from tests.core.analyses.predict.simulated import default_and_paper
from tests.core.analyses.tissues.panels import public_panel
from tests.core.analyses.verdicts.panels import QUICK, QUIET, marked, renamed
from theramark.pages.templating import cell

A_HAIR_OVER = 0.05000000000000001


def test_three_drugs_that_beat_19_shuffles_all_pass(data):
    panel, drugs = (
        public_panel(data, "ccle24", "sensitive"),
        ["Lapatinib", "PD-0325901", "Erlotinib"],
    )
    result = theramark.predict(panel, model="paper", drugs=drugs, permutations=19, **QUICK)
    assert result["scores"]["q_beyond_tissue"].tolist() == [0.05] * 3
    assert result.verdict == "Protein levels predict sensitivity to 3 of 3 drugs beyond tissue."


def run(kind, shuffles):
    if kind == "transfer":
        return theramark.transfer(
            marked(), target=renamed(marked(1)), permutations=shuffles, **QUIET
        )
    options = {"draws": 1, "tissues": "t0"} if kind == "tissues" else {"model": "paper"}
    return getattr(theramark, kind)(marked(), permutations=shuffles, **options, **QUICK)


@pytest.mark.parametrize("kind", ["tissues", "transfer"])
def test_a_q_at_the_limit_passes(kind):
    assert " 3 of 3 drugs" in run(kind, 19).verdict


def test_a_stored_q_a_hair_over_the_limit_passes():
    result = run("predict", 19)
    frames = {"scores": result["scores"].replace(0.05, A_HAIR_OVER)}
    assert " 3 of 3 drugs" in edited(result, **frames).verdict


@pytest.mark.parametrize("kind", ["predict", "tissues", "transfer"])
def test_nine_shuffles_are_too_few_to_tell(kind):
    page = run(kind, 9).page()
    assert page.verdict.startswith("Too few shuffles to tell whether ")
    assert 'p cannot fall below 0.1. Run again with "Shuffles" at 120 or more' in page.notes[0]


def test_a_lone_drug_among_many_needs_more_than_39_shuffles():
    panel = marked(drugs=8)
    noise = np.random.default_rng(1).normal(size=panel.response.shape)
    panel = replace(panel, response=(0 * panel.response + noise).assign(d0=panel.response["d0"]))

    def said(**options):
        return theramark.tissues(panel, draws=1, tissues="t0", **options, **QUICK).verdict

    assert said(permutations=39).startswith("Too few shuffles to tell whether models of omics")
    assert "predict 1 of 8 drugs" in said()


def test_nine_random_sets_are_too_few_to_tell():
    panel, sets = layer_runs.screen(features=20), {"planted": ["G0", "G1", "G2"]}
    page = layer_runs.run(panel, sets, layers=["rppa"], random_sets=9).page()
    assert section(page, "gene-sets").text.startswith("Too few random sets to tell whether")


@default_and_paper
def test_a_q_that_missed_the_limit_never_reads_as_the_limit(model):
    result = theramark.predict(marked(), model=model, permutations=19, **QUICK)
    page = edited(result, scores=result["scores"].assign(q_corrected=0.0503)).page()
    assert re.search(r"q\s=\s0\.0503\b", section(page, "drug").text)
    assert [cell(q, "number") for q in (0.0503, A_HAIR_OVER, 0.0512)] == [
        "0.0503",
        "0.050",
        "0.051",
    ]
