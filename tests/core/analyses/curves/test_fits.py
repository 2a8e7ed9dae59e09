"""Areas, fits, censoring and flags."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from tests.core.analyses.curves.screens import IC50, curve, hill, screen
from theramark.assembly.responses import summarise
from theramark.errors import InputError
from theramark.methods.curves.fit import PARAMETERS, parameter_bounds
from theramark.methods.curves.summaries import curve_areas, summarise_curves

EIGHT = np.logspace(-3, 1, 8)


def summary(*arguments):
    return summarise_curves(curve(*arguments)).iloc[0]


def residuals(parameters, dose, viability):
    top, bottom, midpoint, slope = parameters
    fitted = bottom + (top - bottom) * hill(dose, 10**midpoint, slope)
    return fitted - viability


def columns(wells):
    return wells["dose"].to_numpy(), wells["viability"].to_numpy()


def scipy_fit(wells):
    x = np.log10(wells["dose"].to_numpy())
    bounds = [bound[0] for bound in parameter_bounds(x[None])]
    return least_squares(residuals, [1, 0.2, x.mean(), 1], bounds=bounds, args=columns(wells))


def test_a_planted_curve_is_recovered():
    found = summary(0.2 + 0.8 * hill(EIGHT, 0.1, 1.5))
    assert found[["top", "bottom", "ec50", "slope"]].tolist() == pytest.approx([1, 0.2, 0.1, 1.5])
    assert 0.2 + 0.8 * hill(found["ic50"], 0.1, 1.5) == pytest.approx(0.5)
    assert (found["flags"], found["ic50_censored"]) == ("", "")


def test_areas_by_hand():
    found = summary([1.2, 0.6, 0.2], [0.01, 0.1, 10])
    assert found["mean_viability"] == pytest.approx((0.9 * 1 + 0.4 * 2) / 3)
    assert found["active_area"] == pytest.approx((0.2 * 1 + 0.6 * 2) / 3)
    assert found["emax"] == pytest.approx(0.8)


def test_active_area_does_not_depend_on_the_number_of_doses():
    areas = [summary(hill(np.logspace(-3, 1, n), 0.03))["active_area"] for n in (5, 9, 30)]
    assert np.ptp(areas) < 0.005


def test_flat_100_percent_viability_has_mean_1_area_0_and_no_ic50():
    found = summary(np.ones(8))
    assert (found["mean_viability"], found["active_area"], found["flags"]) == (1, 0, "flat")
    assert found[["ic50", "ec50"]].isna().all()
    assert found["ic50_censored"] == found["ec50_censored"] == "above"


@pytest.mark.parametrize(
    ("viability", "area", "flag", "censored"),
    [
        ([1, 1, 1, 0, 0], 0.375, "step", ""),
        ([0.7] * 5, 0.3, "flat", "above"),
        ([0.1] * 5, 0.9, "flat", "below"),
        ([0.8, 0.8, 0.9, 1.1, 1.1], 0.1, "rising", "above"),
        ([1.5, 1.4, 1.1, 0.8, 0.7], 0.0875, "viability above 1", "above"),
        ([1, 0.2, 1, 0.2, 0.1], 0.5125, "poor fit", ""),
        ([1, 0.9, 0.8], 0.1, "too few doses", "above"),
        ([0.3], 0.7, "too few doses", "below"),
    ],
)
def test_odd_shapes_keep_their_area_and_are_flagged(viability, area, flag, censored):
    found = summary(viability)
    assert found["active_area"] == pytest.approx(area)
    assert flag in found["flags"].split("; ")
    assert found["ic50_censored"] == censored
    assert np.isnan(found["ic50"]) == bool(censored)


@pytest.mark.parametrize(("ic50", "side"), [(12, "above"), (0.0002, "below")])
def test_ic50_is_never_extrapolated(ic50, side):
    found = summary(hill(EIGHT, ic50))
    assert np.isnan(found["ic50"])
    assert found["ic50_censored"] == side


@settings(max_examples=15)
@given(st.lists(st.floats(-1, 3), min_size=1, max_size=10))
def test_any_curve_has_an_area_and_its_potencies_lie_within_its_doses(viability):
    found = summary(viability)
    assert 0 <= found["active_area"] <= 1
    for name in ("ic50", "ec50"):
        if found["doses"] >= 4 and not found[f"{name}_censored"]:
            assert 0.999e-3 <= found[name] <= 10.01
        else:
            assert np.isnan(found[name])


def test_fits_of_unequal_replicates_agree_with_scipy_on_the_single_wells():
    rng = np.random.default_rng(0)
    for ic50 in (0.02, 0.1, 0.5):
        dose = EIGHT.repeat(rng.integers(1, 5, 8))
        wells = curve(0.1 + 0.9 * hill(dose, ic50) + rng.normal(0, 0.04, len(dose)), dose)
        ours = summarise_curves(wells).iloc[0][list(PARAMETERS)]
        assert ours.tolist() == pytest.approx(scipy_fit(wells).x, abs=2e-3)


def test_a_fit_does_not_depend_on_the_curves_beside_it():
    wells = pd.concat([screen(2), curve(hill(EIGHT, 0.3))])
    together = summarise_curves(wells.sample(frac=1, random_state=0))
    alone = pd.concat(summarise_curves(rows) for _, rows in wells.groupby("cell_line"))
    pd.testing.assert_frame_equal(together, alone, atol=1e-6)


def test_ccle_active_area_follows_the_published_one(ccle, ccle_file):
    published = pd.read_csv(ccle_file, index_col=[0, 2])["ActArea"]
    ours = curve_areas(ccle.table)["active_area"].reindex(published.index)
    assert np.corrcoef(ours, published)[0, 1] >= 0.95


def test_ccle_fits_are_no_worse_than_scipys(ccle):
    lines = ccle.table["cell_line"].unique()[::260]
    wells = ccle.table[ccle.table["cell_line"].isin(lines)]
    ours = summarise_curves(wells)[list(PARAMETERS)]
    for key, rows in wells.groupby(["cell_line", "drug"]):
        error = (residuals(ours.loc[key], *columns(rows)) ** 2).sum()
        assert error <= 1.01 * 2 * scipy_fit(rows).cost


def test_potencies_enter_a_panel_as_logs_with_censored_ones_at_the_bound():
    response, notes = summarise(screen(), "ic50")
    expected = {line: np.log10(min(ic50, 10)) for line, ic50 in IC50.items()}
    assert response["TM-1"].to_dict() == pytest.approx(expected, abs=1e-3)
    assert "log10" in notes[0]
    assert "1 of 4 IC50s are censored" in notes[1]
    assert "active area" in notes[1]


def test_a_response_has_a_gap_for_an_untested_pair_and_notes_other_dose_ranges():
    wells = pd.concat([screen().iloc[1:], curve([0.5, 0.5], line="A549", drug="Z")])
    response, notes = summarise(wells, "active_area")
    assert response["Z"].dropna().to_dict() == {"A549": 0.5}
    assert notes[0].startswith("1 of 5 curves cover another range")


def test_an_ic50_response_needs_enough_doses():
    with pytest.raises(InputError, match="active area"):
        summarise(curve([0.9, 0.5, 0.1]), "ic50")
