"""Synergy as a panel's response."""

from itertools import product

import pandas as pd
import pytest

import theramark
from theramark.assembly.files import load_panel

DRUGS = pd.DataFrame(
    {
        "Drug": ["Alphanib", "Zetanib"],
        "Drug ID": ["D9", "D1"],
        "Targets": ["EGFR;ERBB2", "EGFR;MET"],
    }
)


def blocks(doses=(0, 0.1, 1, 10)):
    """Independent drugs, but for 5 points more in SIM-002. SIM-003 lacks the drugs alone."""
    rows = [
        (line, "D9", a, "D1", b, 100 / (1 + a) / (1 + b) - extra * (a * b > 0))
        for line, extra in (("SIM-001", 0), ("SIM-002", 5), ("SIM-003", 0))
        for a, b in product(doses, doses)
        if line != "SIM-003" or a * b > 0
    ]
    headings = ["Cell line", "Drug 1", "Dose 1 (µM)", "Drug 2", "Dose 2 (µM)", "Viability (%)"]
    return pd.DataFrame(rows, columns=headings)


def load(wells, **options):
    return load_panel(wells, drugs=DRUGS, options={"response": options})


def test_single_drugs_are_the_response_until_synergy_is_chosen():
    loaded = load(blocks())
    asked = loaded.readings["response"].understanding.questions[0]
    assert loaded.assembly.panel.response.columns.tolist() == ["Alphanib", "Zetanib"]
    assert [answer.value for answer in asked.answers] == [
        "bliss",
        "hsa",
        "loewe",
        "zip",
        "active_area",
    ]


def test_pairs_have_the_names_and_targets_of_both_drugs():
    panel = load(blocks(), summary="bliss").assembly.panel
    (pair,) = panel.response.columns
    assert sorted(pair.split(" + ")) == ["Alphanib", "Zetanib"]
    assert sorted(panel.targets[pair]) == ["EGFR", "ERBB2", "MET"]
    assert panel.response[pair].tolist()[:2] == pytest.approx([0, 5], abs=1e-6)
    assert panel.measure.label() == "Bliss synergy (percentage points)"


@pytest.mark.parametrize("summary", ["active_area", "hsa"])
def test_a_line_without_a_response_can_be_chosen(summary):
    panel = load(blocks(), summary=summary).assembly.panel
    result = theramark.curves(panel, cell_lines=["SIM-001", "SIM-003"], progress=False)
    assert set(result["summaries"]["cell_line"]) == {"SIM-001"}


def test_without_curves_of_single_drugs_synergy_is_the_response():
    assert load(blocks((0, 0.5)), layout="doses").assembly.panel.measure.name == "Bliss synergy"
