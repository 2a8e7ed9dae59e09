"""Where a part of a run fails, its tests still count among those that were made."""

import numpy as np
from scipy.stats import false_discovery_control

import theramark
from tests.core.analyses.compare import runs as compare_runs
from tests.core.analyses.layers import runs as layer_runs
from tests.core.analyses.predict.simulated import default_and_paper, in_least_units
from tests.core.analyses.verdicts.panels import QUICK, marked
from theramark import InputError
from theramark.analyses.kinds import KINDS


def fail(monkeypatch, kind, word):
    """Fail the units whose label has the word."""
    analysis = type(KINDS[kind])
    compute = analysis.compute

    def failing(self, panel, parameters, unit, progress):
        if word in unit.label:
            raise InputError("It broke.")
        return compute(self, panel, parameters, unit, progress)

    monkeypatch.setattr(analysis, "compute", failing)


def assert_counts(planned, rows):
    assert len(rows) < planned
    with_failed = np.pad(rows["p_value"], (0, planned - len(rows)), constant_values=1)
    np.testing.assert_allclose(rows["q_value"], false_discovery_control(with_failed)[: len(rows)])


@default_and_paper
def test_predict(monkeypatch, model):
    in_least_units(monkeypatch)
    fail(monkeypatch, "predict", "d2")
    assert_counts(3, theramark.predict(marked(), model=model, permutations=39, **QUICK)["scores"])


def test_signature(monkeypatch):
    in_least_units(monkeypatch)
    fail(monkeypatch, "signature", "d2 from omics, repeat 1, fold 2")
    assert_counts(3, theramark.signature(marked(), most_markers=1, **QUICK)["summary"])


def test_tissues(monkeypatch):
    fail(monkeypatch, "tissues", "in t1")
    scores = theramark.tissues(marked(), draws=1, permutations=39, **QUICK)["scores"]
    for _, family in scores.groupby("trained_on"):
        assert_counts(6, family)


def test_gene_sets(monkeypatch):
    fail(monkeypatch, "layers", "sets of 4")
    sets = {"three": ["G0", "G1", "G2"], "four": ["G0", "G1", "G2", "G3"]}
    result = layer_runs.run(layer_runs.screen(), sets, layers=["rppa"], random_sets=9)
    assert_counts(2, result["gene_sets"])


def test_compare(monkeypatch):
    fail(monkeypatch, "compare", "ridge")
    tests = compare_runs.run(compare_runs.screen(), models=["pls", "ridge", "tissue"])["tests"]
    np.testing.assert_allclose(tests["p_holm"], (3 * tests["p_widened"]).clip(upper=1))
