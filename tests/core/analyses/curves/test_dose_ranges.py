"""One drug's lines are compared over the same doses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theramark
from tests.core.analyses.curves.screens import curve, hill
from theramark.assembly.responses import summarise
from theramark.methods.curves.summaries import curve_areas

DOSES = np.logspace(-4, 2, 13)
USUAL = DOSES[2:11]


def screen(**designs):
    """From each line's IC50 and doses."""
    return pd.concat(curve(hill(d, ic50), d, line) for line, (ic50, d) in designs.items())


@pytest.mark.parametrize("summary", ["active_area", "mean_viability", "emax"])
def test_equally_sensitive_lines_of_two_batches_get_one_response(summary):
    wells = screen(**{f"L{i}": (0.3, DOSES[:9] if i % 2 else DOSES[4:]) for i in range(6)})
    shared = summarise(screen(L=(0.3, DOSES[4:9])), summary)[0].iloc[0, 0]
    assert summarise(wells, summary)[0]["D"].tolist() == pytest.approx([shared] * 6)


def test_an_odd_curve_changes_no_other_and_is_kept_only_where_its_area_is_known():
    usual = {f"L{i}": (ic50, USUAL) for i, ic50 in enumerate(np.logspace(-2, 1, 40))}
    odd = {
        "short": (5, USUAL[:4]),
        "wide": (0.01, DOSES),
        "dead early": (0.01, USUAL[:-1]),
        "inert at first": (10, USUAL[2:]),
    }
    response, notes = summarise(screen(**usual, **odd))
    areas = response["D"]
    assert areas[list(usual)].tolist() == summarise(screen(**usual))[0]["D"][list(usual)].tolist()
    assert areas[["wide", "dead early"]].tolist() == pytest.approx([areas["L0"]] * 2, abs=0.002)
    assert areas["inert at first"] == pytest.approx(areas["L39"], abs=0.002)
    assert np.isnan(areas["short"])
    assert notes[0].endswith("left missing: 1.")


def test_batches_that_do_not_overlap_are_not_mixed():
    wells = screen(**{f"L{i}": (0.1, DOSES[:6] if i < 5 else DOSES[7:]) for i in range(8)})
    assert summarise(wells)[0]["D"].notna().tolist() == [True] * 5 + [False] * 3


@given(st.lists(st.floats(-0.2, 1.4), min_size=2, max_size=9), st.floats(0.2, 1), st.floats(0.2, 1))
def test_a_wider_curve_is_cut_as_numpy_would(viability, below, above):
    x, y = np.linspace(-3 - below, 1 + above, len(viability)), np.array(viability)
    wells = pd.concat([screen(B=(1, USUAL), C=(1, USUAL)), curve(y, 10**x)])
    fine = np.linspace(-3, 1, 20_001)
    found = curve_areas(wells).loc["A", "D"]
    assert found["mean_viability"] == pytest.approx(np.interp(fine, x, y).mean(), abs=1e-3)
    assert found["emax"] == pytest.approx(1 - np.interp(1, x, y))


def test_a_censored_ic50_never_ranks_below_a_measured_one_that_is_smaller():
    usual = {f"L{i}": (ic50, USUAL) for i, ic50 in enumerate([0.1, 5, 500])}
    wells = screen(**usual, short=(500, USUAL[:5]), wide=(40, DOSES), found=(0.01, USUAL[:5]))
    wells = pd.concat([wells, screen(**{f"M{i}": (1, USUAL) for i in range(20)})])
    ic50 = 10 ** summarise(wells, "ic50")[0]["D"]
    assert np.isnan(ic50["short"])
    assert ic50["wide"] == ic50["L2"] == pytest.approx(10)
    assert ic50[["found", "L1"]].tolist() == pytest.approx([0.01, 5], rel=0.01)


def test_the_curves_page_does_not_call_a_line_without_an_area_the_least_sensitive():
    wells = screen(A=(0.01, USUAL), B=(0.1, USUAL), C=(1, USUAL), short=(0.5, USUAL[:4]))
    panel = theramark.Panel(summarise(wells)[0], "sensitive", doses=wells)
    result = theramark.curves(panel, progress=False, jobs=1)
    areas = result["summaries"].set_index("cell_line")["active_area"]
    np.testing.assert_array_equal(areas, panel.response["D"])
    assert result.page().verdict.endswith("A responds most and C least.")
