from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from tests.core.analyses.associate.panels import complete_pairs, frame, messy_panel
from theramark.explorer.associations import drug_associations, gene_associations
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.methods.association.scan import compare_groups, scan
from theramark.methods.association.statistics import detectable_correlation, t_tail
from theramark.panel import Layer, Panel


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(25, 160), st.sampled_from(["pearson", "spearman"]))
def test_raw_statistics_equal_scipy_on_the_complete_pairs(seed, lines, method):
    panel = replace(messy_panel(seed, lines, drugs=2), samples=pd.DataFrame())
    for row in scan(panel, panel.layers["rna"], ["D0", "D1"], method=method).itertuples():
        pairs = complete_pairs(panel, row.drug, row.feature)
        assert row.n == len(pairs)
        if row.feature in ("G4", "G5"):
            known = stats.ttest_ind(pairs.y[pairs.x == 1], pairs.y[pairs.x == 0], equal_var=False)
            assert_allclose([row.difference_low, row.difference_high], known.confidence_interval())
        else:
            known = getattr(stats, f"{method}r")(pairs.x, pairs.y)
            assert row.effect == pytest.approx(known.statistic)
            if method == "pearson":
                assert_allclose([row.low, row.high], known.confidence_interval())
        assert_allclose(row.p_textbook, known.pvalue)
        assert row.p_value >= row.p_textbook * (1 - 1e-9)
        assert row.p_textbook < 0.05 or row.p_value == pytest.approx(row.p_textbook)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_adjusted_statistics_equal_statsmodels(method):
    panel = messy_panel(drugs=14)
    panel = replace(panel, response=panel.response + np.random.default_rng(0).normal(size=(60, 14)))
    table = drug_associations(panel, "D1", method=method, beyond=["growth", "medium"])
    terms = {"tissue": "", "general": "+ general", "covariates": "+ growth + medium"}
    for _, row in table.iterrows():
        for beyond, extra in terms.items():
            pairs = complete_pairs(panel, "D1", row.feature)
            pairs = pairs.dropna() if beyond == "covariates" else pairs
            pairs["general"] = general_sensitivity(panel).levels["D1"]
            if row.test == "spearman":
                pairs[["x", "y"]] = pairs[["x", "y"]].rank()
            fit = smf.ols(f"y ~ x + tissue {extra}", pairs).fit()
            t = fit.tvalues["x"]
            assert row[f"n_beyond_{beyond}"] == fit.nobs
            assert_allclose(row[f"effect_beyond_{beyond}"], t / np.sqrt(t**2 + fit.df_resid))
            if row.test == "welch":
                assert_allclose(row[f"difference_beyond_{beyond}"], fit.params["x"])
            else:
                assert_allclose(row[f"p_textbook_beyond_{beyond}"], fit.pvalues["x"])
    assert_allclose(table.q_beyond_tissue, stats.false_discovery_control(table.p_beyond_tissue))


def test_the_quick_t_tail_equals_scipy():
    t, degrees = (a.ravel() for a in np.meshgrid(np.linspace(0, 30, 301), [3, 99, 100, 400, 5e3]))
    assert_allclose(t_tail(t**2, degrees), 2 * stats.t.sf(t, degrees), rtol=1e-8)


@pytest.mark.parametrize("response", ["normal", "skewed", "capped"])
@pytest.mark.parametrize("feature", ["2 mutants", "3 mutants", "12 mutants", "skewed"])
def test_small_p_values_are_rare_when_nothing_is_true(response, feature):
    rng = np.random.default_rng(1)
    y = rng.normal(size=(120, 10))
    y = {"normal": y, "skewed": np.exp(y), "capped": np.minimum(y, -0.2)}[response]
    x = rng.normal(size=(120, 3000))
    x = np.exp(1.5 * x) if feature == "skewed" else 1.0 * (x.argsort(0) < int(feature.split()[0]))
    y = frame(y, "D")
    panel = Panel(y, "sensitive", samples=pd.DataFrame({"tissue": list("ABCD") * 30}, y.index))
    table = scan(panel, Layer(frame(x, "G")), list(y))
    for p in (table.p_value, table.p_beyond_tissue):
        assert (p < 0.01).mean() < 0.025
        assert (p < 0.001).mean() < 0.003
        assert (p < 1e-6).sum() <= 1


def test_a_patient_counts_once_whichever_line_has_the_response():
    panel = messy_panel(gaps=0)
    values, samples = panel.layers["rna"].values, panel.samples.assign(patient=panel.samples.index)

    def twice(table):
        return pd.concat([table, table.rename(index=lambda line: f"{line}b")])

    response = twice(panel.response)
    response.loc[["L0003", "L0004b"], "D0"] = np.nan
    doubled = Panel(response, "sensitive", {"rna": Layer(twice(values))}, twice(samples))
    columns = ["n", "effect", "p_value", "p_beyond_tissue"]
    assert_allclose(*(drug_associations(p, "D0")[columns] for p in (doubled, panel)))


def test_auc_and_one_minus_auc_give_the_same():
    panel = messy_panel(drugs=20)
    flipped = replace(panel, response=1 - panel.response, higher_is="resistant")
    pd.testing.assert_frame_equal(*(gene_associations(p, "G4") for p in (panel, flipped)))


def test_general_sensitivity_is_the_first_component_of_unrelated_drugs():
    rng = np.random.default_rng(0)
    y = frame(rng.normal(size=(200, 16)) + 0.7 * rng.normal(size=(200, 1)), "D")
    y["D1"] = y["D0"] + 0.2 * rng.normal(size=200)
    drugs = pd.DataFrame({"targets": {"D0": "EGFR;ERBB2", "D2": "ERBB2", "D3": "MEK"}})
    general = general_sensitivity(Panel(y, "sensitive", drugs=drugs))
    first = np.linalg.svd(stats.zscore(y.iloc[:, 3:].to_numpy()), full_matrices=False)[0][:, 0]
    assert general.unrelated["D0"] == 13
    assert abs(np.corrcoef(general.levels["D0"], first)[0, 1]) == pytest.approx(1)
    assert general_sensitivity(Panel(y.iloc[:, :9], "sensitive")).levels.isna().all(axis=None)


def test_two_groups_are_compared_by_welch():
    panel = messy_panel()
    y = panel.response["D0"]
    row = compare_groups(panel, y.index[:10], y.index[30:]).iloc[0]
    known = stats.ttest_ind(y[:10].dropna(), y[30:].dropna(), equal_var=False)
    assert row.p_textbook == pytest.approx(known.pvalue)


def test_the_detectable_effect_is_found_four_times_in_five():
    rng, r = np.random.default_rng(0), detectable_correlation(100, tests=200)
    y = rng.normal(size=(100, 2000))
    x = r * y + np.sqrt(1 - r**2) * rng.normal(size=y.shape)
    assert (stats.pearsonr(x, y).pvalue < 0.05 / 200).mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_scan_on_several_cores_is_the_same(monkeypatch, method):
    panel = messy_panel()
    alone = scan(panel, panel.layers["rna"], ["D0", "D1"], method=method)
    monkeypatch.setattr("theramark.methods.association.scan._ROWS_FOR_A_CORE", 1)
    shared = scan(panel, panel.layers["rna"], ["D0", "D1"], method=method)
    pd.testing.assert_frame_equal(shared, alone, check_exact=True)
