"""GR AOC, GR50 and GRmax, and the page that shows them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import theramark
from tests.core.analyses.curves.growing import DOSES, DOUBLING_HOURS, counts, load, true_gr
from tests.core.analyses.curves.screens import curve
from tests.plate_screens import screen
from theramark.analyses.curves.plates import well_link
from theramark.methods.curves.summaries import summarise_curves
from theramark.pages.page import View


def run(panel):
    return theramark.curves(panel, progress=False)


def of_gr(values, dose=None, **names):
    return curve(values, dose, **names).pipe(
        lambda c: c.assign(gr=c["viability"], viability=np.nan)
    )


@pytest.fixture(scope="module")
def calculator(data):
    """Its results for each replicate, under the names that the drugs get here."""
    rows = pd.read_csv(data / "growth" / "matlab_input1_GRmetrics.tsv", sep="\t")
    return rows.rename(columns={"GR_AOC": "gr_aoc", "GRmax": "gr_max", "GR50": "gr50"})


def with_keys(summaries):
    parts = summaries["drug"].str.extractall(r"(perturbation|replicate|time) (\d+)").droplevel(1)
    keys = parts.set_index(0, append=True)[1].astype(int).unstack()
    return summaries.join(keys).assign(agent=summaries["drug"].str[:5])


def paired(summaries, calculator, keys):
    """A drug's name says only the conditions in which it has several curves."""
    ours = with_keys(summaries).fillna({"perturbation": -1, "time": -1})
    both = ours.merge(calculator, on=["cell_line", "agent", *keys], suffixes=("", "_"))
    for key in ("perturbation", "time"):
        both = both[(both[key] == both[f"{key}_"]) | (both[key] == -1)]
    return both


def test_each_replicate_has_the_gr_calculators_results(data, calculator):
    panel = load(data / "formats" / "toy_example_input1.tsv", condition_columns="replicate")[0]
    both = paired(run(panel)["summaries"], calculator, ["replicate"])
    assert len(both) == len(calculator) == 112
    np.testing.assert_allclose(both[["gr_aoc", "gr_max"]], both[["gr_aoc_", "gr_max_"]], atol=1e-6)
    tested = both["gr50_"].between(both["min_dose"], both["max_dose"])
    assert both["gr50"].notna().equals(tested)
    np.testing.assert_allclose(both["gr50"][tested], both["gr50_"][tested], rtol=0.06)


def test_by_default_the_response_is_the_mean_of_the_calculators_areas(data, calculator):
    panel = load(data / "formats" / "toy_example_input1.tsv")[0]
    ours = panel.response.stack().dropna().rename("gr_aoc").reset_index()
    means = calculator.groupby(
        ["cell_line", "agent", "perturbation", "time"], as_index=False
    ).mean()
    both = paired(ours, means, [])
    assert len(both) == len(means)
    np.testing.assert_allclose(both["gr_aoc"], both["gr_aoc_"], atol=1e-6)


def test_lines_that_differ_only_in_growth_have_a_false_marker_by_viability_and_none_by_gr():
    rng = np.random.default_rng(0)
    hours = pd.Series(rng.uniform(18, 60, 40), [f"SIM-{n:03}" for n in range(40)])
    wells = counts(hours)
    wells["Count"] *= rng.lognormal(0, 0.03, len(wells))
    proliferation = 1 / hours + rng.normal(0, 0.003, len(hours))
    by_viability, by_gr = (
        spearmanr(load(wells, summary=summary)[0].response["Simdrug"], proliferation).pvalue
        for summary in ("active_area", None)
    )
    assert by_viability < 1e-6
    assert by_gr > 0.05


def test_a_planted_gr_curve_is_recovered():
    found = summarise_curves(of_gr(true_gr(DOSES), DOSES)).iloc[0]
    assert found[["gr_inf", "gr_midpoint", "gr_slope"]].tolist() == pytest.approx([-0.4, -1, 1])
    assert true_gr(found["gr50"]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("values", "side", "is_flat"),
    [
        ([1, 0.6, 1.1, 0.9, 0.45], "above", True),
        ([0.1, -0.1, 0.1, 0, 0.1], "below", True),
        ([1, 1, 0.95, 0.8, 0.55], "above", False),
        ([0.4, 0, -0.4, -0.5, -0.5], "below", False),
    ],
)
def test_gr50_is_censored_for_a_flat_curve_and_outside_the_doses(values, side, is_flat):
    found = summarise_curves(of_gr(values)).iloc[0]
    assert (np.isnan(found["gr50"]), found["gr50_censored"]) == (True, side)
    assert np.isnan(found["gr_slope"]) == is_flat


def test_a_line_with_further_doses_is_compared_over_the_shared_ones():
    further = np.append(DOSES, 1_000)
    wells = [of_gr(true_gr(DOSES), DOSES, line=line) for line in "ABC"]
    wells.append(of_gr([*true_gr(DOSES), -1], further, line="D"))
    found = summarise_curves(pd.concat(wells))[["gr_aoc", "gr_max"]]
    assert found.loc["D"].to_numpy() == pytest.approx(found.loc["A"].to_numpy())


def test_a_gr50_response_is_a_censored_log_dose():
    panel = load(counts(), summary="gr50")[0]
    assert (panel.measure.label(), panel.higher_is) == ("log10 GR50 (µM)", "resistant")
    np.testing.assert_allclose(true_gr(10**panel.response), 0.5, atol=1e-6)


def test_the_page_starts_with_the_panels_kind_of_response_and_can_switch():
    wells = counts({**DOUBLING_HOURS, "SIM-004": 900.0})
    result = run(load(wells)[0])
    page = result.page()
    assert "halves the growth rate of 3 of 3 cell lines" in page.verdict
    assert page.blocks["curves"].figure.layout.yaxis.title.text == "GR value"
    assert any("did not grow" in note and "SIM-004" in note for note in page.notes)
    assert "No GR value is known" in result.page(View({"cell_line": ["SIM-004"]})).sections[1].text
    assert "halves the viability" in result.page(View({"values": ["viability"]})).verdict
    assert "halves the viability" in run(load(wells, summary="dss")[0]).verdict
    assert all(words in result.methods for words in ("Hafner", "Yadav"))


def test_a_file_of_gr_values_has_a_page_without_viability(data):
    result = run(load(data.parent / "cases" / "gr-values.tsv")[0])
    assert result["summaries"][["active_area", "ic50", "dss"]].isna().all(axis=None)
    assert result["summaries"][["gr_aoc", "gr50", "gr_max"]].notna().all(axis=None)
    assert not result.page().controls
    assert "active area" not in result.methods


def test_each_point_leads_to_its_well_by_click_and_by_keyboard():
    blocks = (
        run(load(screen(2))[0]).page(View({"drug": ["Simdrug-A"], "cell_line": ["SIM-002"]})).blocks
    )
    link = well_link("P2", "A2", drug="Simdrug-A", cell_line="SIM-002")
    dots = blocks["curves"].figure.data[1]
    assert dots.x[dots.customdata.index(link)] == 10
    assert sorted(blocks["curve-wells"].links) == sorted(dots.customdata)
