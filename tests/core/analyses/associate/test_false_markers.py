"""Simulated noise gives a marker to about one drug in 20."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.core.analyses.associate.panels import frame, view
from theramark import associate
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.methods.association import scan as scanning
from theramark.methods.association.scan import Design, Features, read_only, scan
from theramark.panel import Layer, Panel

ONE_WIDE = np.repeat(np.arange(10), 30), np.array([4] + [1] * 9)
MANY_SMALL = np.repeat(np.arange(50), 3), np.exp(np.linspace(-1.5, 1.5, 50))


def panel_of(y, x, tissue=0):
    y = frame(y, "D")
    samples = pd.DataFrame({"tissue": tissue}, y.index).astype(str)
    return Panel(y, "sensitive", {"rna": Layer(frame(x, "G"))}, samples)


def noise(tissue, sds, drugs, features=200):
    rng, sd = np.random.default_rng(0), sds[tissue, None]
    y, x = (sd * rng.normal(size=(len(tissue), count)) for count in (drugs, features))
    return panel_of(y, x, tissue)


def share_with_a_marker(table, p):
    families = table[p].to_numpy().reshape(table["drug"].nunique(), -1)
    q = stats.false_discovery_control(np.nan_to_num(families, nan=1), axis=1)
    return (q.min(axis=1) <= 0.05).mean()


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("tissues", [ONE_WIDE, MANY_SMALL], ids=["one wide", "many small"])
def test_wide_tissues_make_no_markers_under_any_adjustment(tissues, method):
    panel = noise(*tissues, drugs=100)
    values = panel.layers["rna"].values
    covariates, layer = values.iloc[:, :2], Layer(values.iloc[:, 2:])
    drugs = list(panel.response)
    table = scan(panel, layer, drugs, method=method, general=True, covariates=covariates)
    for p in ("p_value", "p_beyond_tissue", "p_beyond_general", "p_beyond_covariates"):
        assert share_with_a_marker(table, p) <= 0.1, p
    covered = (table["low_beyond_tissue"] < 0) & (table["high_beyond_tissue"] > 0)
    assert 0.94 < covered.mean() < 0.98


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_associate_finds_markers_at_the_stated_rate_beside_a_wide_tissue(method):
    counts = associate(noise(*ONE_WIDE, drugs=400), method=method, progress=False)["counts"]
    assert 0.025 < (counts["found"] > 0).mean() < 0.075
    assert (counts["found_raw"] > 0).mean() < 0.075


def test_the_drug_page_finds_no_marker_in_a_wide_tissue_of_noise():
    context = Context(noise(*ONE_WIDE, drugs=20))
    verdicts = [PAGES["drug"](context, view(drug=f"D{n}")).verdict for n in range(20)]
    assert sum(verdict.startswith("None of 200") for verdict in verdicts) >= 17


def test_a_mutation_that_is_common_in_a_wide_tissue_differs_at_the_stated_rate():
    panel, rng = noise(*ONE_WIDE, drugs=100, features=1), np.random.default_rng(1)
    calls = 1.0 * (rng.random((300, 40)) < np.where(ONE_WIDE[0] == 0, 0.5, 0.9)[:, None])
    calls[150:] = 0
    table = scan(panel, Layer(frame(calls, "M")), list(panel.response))
    assert 0.025 < (table["p_beyond_tissue"] < 0.05).mean() < 0.06


def test_a_marker_of_the_narrow_tissues_too_is_still_found():
    panel = noise(*ONE_WIDE, drugs=1)
    values = panel.layers["rna"].values
    y = panel.response["D0"] + values["G7"]
    planted = panel_of(y.to_numpy()[:, None], values.to_numpy(), ONE_WIDE[0])
    assert PAGES["drug"](Context(planted), view(drug="D0")).verdict.startswith("Higher G7")


@pytest.mark.parametrize("lines", [50, 70])
def test_spearmans_small_p_values_are_those_of_shuffling(lines):
    """Student's t gives 0.7 to 0.8 of the tail here, which the simulation tells from 0.9."""
    rng, ranks = np.random.default_rng(0), stats.zscore(np.arange(lines)) / np.sqrt(lines)
    orders = rng.permuted(np.tile(ranks.astype(np.float32), (400_000, 1)), axis=1)
    null = np.abs(orders @ ranks)
    extreme = np.argsort(-null)[[400, 800]]
    panel = panel_of(ranks[:, None], orders[extreme].T.astype(np.float64))
    table = associate(panel, progress=False)["associations"]
    assert_allclose(table["p_value"], [0.001, 0.002], rtol=0.1)
    assert (table["p_value"] > 1.03 * table["p_textbook"]).all()


def test_the_moments_are_those_of_all_orders_within_tissues():
    tissue = np.repeat(np.arange(5), [1, 2, 3, 4, 5])
    x, y = np.random.default_rng(0).exponential(size=(2, len(tissue)))
    design = Design(read_only(y[None]), tissue)
    features, row = Features(pd.DataFrame(x)), np.zeros(1, np.int64)
    sums = scanning.sums_of(features, row, design, "pearson", None)[1]
    parts = [
        np.array(list(permutations(x[tissue == t]))) @ (y[tissue == t] - y[tissue == t].mean())
        for t in range(5)
    ]
    null = np.array(list(product(*parts))).sum(axis=1)
    found = [sums.spread.item(), sums.skewness.item(), sums.kurtosis.item()]
    assert_allclose(found, [null.var(), stats.skew(null), stats.kurtosis(null)])


def test_one_line_that_is_far_out_but_not_wild_makes_no_marker():
    y, x = np.random.default_rng(0).normal(size=(2, 300, 100))
    y[0], x[0, :10] = 8, 8
    counts = associate(panel_of(y, x), method="pearson", progress=False)["counts"]
    assert (counts["found"] > 0).mean() <= 0.1


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("tissue", [0, np.arange(80) % 2], ids=["raw", "beyond tissue"])
def test_the_volcano_and_the_ranking_show_the_statistic_that_was_tested(tissue, method):
    rng = np.random.default_rng(0)
    y = rng.exponential(size=(80, 1))
    x = np.hstack([y + 0.6 * rng.normal(size=y.shape), np.log(y) + 0.1 * rng.normal(size=y.shape)])
    x[:, 1] = np.minimum(x[:, 1], 0.5 + 0.01 * x[:, 1]) ** 3
    result = associate(panel_of(y, x, tissue), method=method, progress=False)
    effect, p = (
        ("effect_beyond_tissue", "p_beyond_tissue") if np.any(tissue) else (method, "p_value")
    )
    tested = result["associations"].sort_values(effect, ascending=False)
    blocks = result.page(view()).blocks
    traces = blocks["volcano"].figure.data[::-1]
    drawn = np.hstack([[trace.x, trace.y] for trace in traces])
    assert_allclose(drawn, [tested[effect], -np.log10(tested[p])], rtol=1e-3)
    assert method.title() in blocks["volcano"].figure.layout.xaxis.title.text
    first = {"pearson": "G0", "spearman": "G1"}[method]
    assert blocks["leading"].rows["feature"][0] == first
    assert f": higher {first} goes" in result.page().notes[0]
    assert ("By Pearson's r it is G0" in result.page().notes[0]) == (method == "spearman")


def test_the_verdict_names_the_best_evidence_and_not_a_large_correlation_in_a_few_lines():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(80, 1))
    x = y + [0.3, 0.8] * rng.normal(size=(80, 2))
    x[13:, 0] = np.nan
    result = associate(panel_of(y, x, 0), progress=False)
    few, many = result["associations"].sort_values("n").itertuples()
    assert min(few.spearman - many.spearman, few.pearson - many.pearson) > 0
    assert many.q_value < few.q_value <= 0.05
    assert "The strongest: higher G1" in result.page().notes[0]
