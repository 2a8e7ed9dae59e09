"""Measures in words and numbers, against values worked out by hand."""

import math

import numpy as np
import pytest

from theramark.figures.axes import response_axis, value_texts
from theramark.measure import Measure
from theramark.pages.templating import cell
from theramark.readout import Readout

NANOMOLAR = Measure(name="IC50", unit="nM", log="log10")
GDSC = Measure(name="IC50", unit="µM", log="ln")


@pytest.mark.parametrize(
    ("measure", "value", "heading", "text"),
    [
        (NANOMOLAR, math.log10(0.123), "Measured, IC50 (nM)", "0.123 nM"),
        (GDSC, math.log(1234.4), "Measured, IC50 (µM)", "1,234 µM"),
        (
            Measure(name="IC50", unit="µM", log="log10", shown_unit="nM"),
            -4,
            "Measured, IC50 (nM)",
            "0.1 nM",
        ),
        (Measure(name="IC50", log="log10"), 2, "Measured, IC50 (unit not given)", "100"),
        (Measure(name="IC50", unit="µM", log="log"), -2, "Measured, log IC50 (µM)", "−2"),
        (Measure(name="fold change", log="log2"), -1, "Measured, log2 fold change", "−1"),
        (Measure(name="pIC50"), 7.25, "Measured, pIC50", "7.25"),
        (Measure(), 0.5, "Measured", "0.5"),
    ],
)
def test_only_a_concentration_of_known_base_is_turned_back(measure, value, heading, text):
    readout = Readout.of(measure, "resistant")
    assert (readout.heading("Measured"), readout.text(value)) == (heading, text)


def test_units_and_bases_are_converted_only_where_both_are_stated():
    assert NANOMOLAR.convert(3.0, GDSC) == pytest.approx(0, abs=1e-12)
    linear = Measure(name="ic50", unit="pM")
    logged = linear.convert(np.array([100.0, 0, -1]), NANOMOLAR)
    np.testing.assert_allclose(logged, [-1, np.nan, np.nan])
    assert all(other.converts_to(NANOMOLAR) for other in (GDSC, linear))
    for change in ({"unit": "µg/mL"}, {"unit": ""}, {"log": "log"}, {"name": "EC50"}):
        assert not NANOMOLAR.model_copy(update=change).converts_to(NANOMOLAR)


@pytest.mark.parametrize(
    ("span", "ticks"),
    [
        ((-4.1, -2.9), ["0.1", "0.2", "0.5", "1"]),
        ((-4.01, -3.69), ["0.1", "0.12", "0.14", "0.16", "0.18", "0.2"]),
        ((-3.5, 1.5), ["1", "10", "100", "1,000", "10,000"]),
    ],
)
def test_an_axis_of_logarithms_has_its_ticks_in_the_users_unit(span, ticks):
    readout = Readout(name="IC50", unit="µM", log="log10", shown_unit="nM", higher_is="resistant")
    axis = response_axis(readout, span, "Measured")
    assert axis["title"]["text"] == "Measured IC50 (nM)<br>log10 scale, higher is more resistant"
    assert axis["ticktext"] == ticks
    expected = [math.log10(float(tick.replace(",", "")) / 1000) for tick in ticks]
    np.testing.assert_allclose(axis["tickvals"], expected, atol=1e-12)


def test_a_wild_range_still_has_an_axis():
    readout = Readout.of(NANOMOLAR, "resistant")
    assert 0 < len(response_axis(readout, (-900, 900), "Predicted")["tickvals"]) <= 8
    assert not len(response_axis(readout, (800, 900), "Predicted")["tickvals"]) > 1


def test_a_measures_name_stays_text_in_figures():
    readout = Readout(name="<b>%{x}", unit="<i>", higher_is="sensitive")
    axis = response_axis(readout, (0, 1), "Measured")
    for text in (axis["title"]["text"], *value_texts(readout, "Measured", [1])):
        assert not any(markup in text for markup in ("<b>", "<i>", "%{"))


def test_small_values_keep_three_digits_in_a_table():
    values = (0.000112, 0.000198, 0.0000123, 0.0456, 0.456)
    shown = ["0.000112", "0.000198", "1.23×10⁻⁵", "0.0456", "0.456"]
    assert [cell(value, "number", is_measured=True) for value in values] == shown
