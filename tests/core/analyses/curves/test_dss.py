"""Drug sensitivity scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import theramark
from tests.core.analyses.curves.screens import curve, hill
from theramark.assembly.responses import summarise
from theramark.methods.curves.dss import dss
from theramark.methods.curves.summaries import summarise_curves

MICROMOLAR = np.logspace(-3, 1, 9)
SCORES = ["dss1", "dss", "dss3"]


def planted(ec50, slope, top, dose=MICROMOLAR, line="A"):
    return curve(1 - top * (1 - hill(dose, ec50, slope)), dose, line=line)


def test_fitted_curves_have_breezes_scores(data):
    expected = pd.read_csv(data.parent / "reference" / "dss_breeze_1to10000nM_t10.csv")
    wells = pd.concat(
        planted(row.ec50_nM / 1_000, row.slope, row.top_percent / 100, line=f"{row.Index:02}")
        for row in expected.itertuples()
    )
    found = summarise_curves(wells)[SCORES]
    np.testing.assert_allclose(found, expected[["DSS1", "DSS2", "DSS3"]], atol=1e-3)


def test_a_run_and_a_response_have_dss2_as_their_dss():
    wells = planted(0.1, 1, 0.8, line="SIM-001").rename(columns={"dose": "dose_uM"})
    panel = theramark.read_panel(wells, options={"response": {"summary": "dss"}})
    found = theramark.curves(panel, progress=False)["summaries"]
    assert found[SCORES].iloc[0].round(2).tolist() == [35.35, 18.57, 26.42]
    assert (round(panel.response.iloc[0, 0], 2), panel.higher_is) == (18.57, "sensitive")


def test_dss1_is_the_area_above_the_threshold():
    rng = np.random.default_rng(0)
    fits = rng.uniform([1, 0, -5, 0.2], [1, 1, 1, 8], (20, 4))
    found = dss(fits, np.tile([-3.0, 1.0], (20, 1)), np.ones(20))["dss1"]
    for score, (_, bottom, midpoint, slope) in zip(found, fits, strict=True):

        def above(x, most=1 - bottom, ec50=10**midpoint, slope=slope):
            return max(most * (1 - hill(10**x, ec50, slope)) - 0.1, 0)

        assert score == pytest.approx(100 * quad(above, -3, 1)[0] / (0.9 * 4), abs=1e-4)


def test_lines_are_scored_over_their_shared_doses():
    wells = [planted(0.1, 1, 0.8, line=f"usual {n}") for n in range(10)]
    wells.append(planted(0.1, 1, 0.8, np.logspace(-5, 3, 9), line="wider"))
    wells.append(planted(0.1, 1, 0.8, MICROMOLAR[:4], line="too short"))
    found = summarise(pd.concat(wells), "dss")[0]["D"]
    assert found["wider"] == pytest.approx(found["usual 0"])
    assert np.isnan(found["too short"])


@pytest.mark.parametrize(
    ("viability", "low", "high"),
    [([1, 1.1, 1.3, 1.5, 1.5], 0, 0), ([0.3, 0.4, 0.7, 1, 1], 0, 0), ([0, 0, 0, 0.3, 0.3], 35, 37)],
)
def test_a_rising_curve_scores_only_the_inhibition_that_it_keeps(viability, low, high):
    assert low <= summarise_curves(curve(viability))["dss"].item() <= high
