from dataclasses import replace

import numpy as np
import pytest

from tests.core.analyses.predict.simulated import panel_of, planted
from tests.core.evaluation.plain import cohort_of
from theramark.evaluation.cohort import CONSTANT, TOO_FEW_LINES, select
from theramark.panel import Layer


def test_a_drug_needs_a_response_that_varies_among_ten_patients():
    x, y = planted(lines=30, drugs=4)
    y[:, 1], y[18:, 2], y[19:, 3] = 0.1 + 0.2, np.nan, np.inf
    y[::2, 1] = 0.3
    cohort = cohort_of(x, y, patient=np.arange(30) // 2)
    assert cohort.drugs == ["d0", "d3"]
    assert cohort.left_out == {"d1": CONSTANT, "d2": TOO_FEW_LINES}


@pytest.mark.parametrize(("require", "lines"), [("all", range(10, 30)), ("any", range(40))])
def test_lines_need_all_layers_or_any(require, lines):
    panel = panel_of(*planted())
    values = panel.layers["omics"].values
    panel = replace(panel, layers={"a": Layer(values[:30]), "b": Layer(values[10:40])})
    assert select(panel, ["d0"], ["a", "b"], require).lines.tolist() == list(lines)


def test_higher_is_more_sensitive():
    x, y = planted()
    cohort = select(panel_of(x, y, "resistant"), ["d1"], ["omics"])
    np.testing.assert_array_equal(cohort.responses, -y[:, [1]].T)


def test_drugs_with_the_same_lines_form_a_cohort_without_gaps():
    x, y = planted(drugs=3)
    y[:5, 1] = np.nan
    whole, gapped = cohort_of(x, y).without_gaps()
    assert (whole.drugs, gapped.drugs) == (["d0", "d2"], ["d1"])
    np.testing.assert_array_equal(gapped.responses, y[5:, [1]].T)
    np.testing.assert_array_equal(gapped.inputs.values(np.arange(12), np.arange(43)), x[5:])


def test_a_part_of_the_lines_is_judged_anew():
    x, y = planted(drugs=2)
    y[:15, 1] = np.nan
    part = cohort_of(x, y).among(np.arange(48) < 20)
    assert (part.drugs, part.left_out) == (["d0"], {"d1": TOO_FEW_LINES})
    assert not part.keeping(["d0"]).left_out
