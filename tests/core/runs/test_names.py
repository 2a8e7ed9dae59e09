import numpy as np
import pandas as pd
import pytest

import theramark
from theramark import InputError, Layer, Panel
from theramark.explorer.context import Context, Named
from theramark.explorer.pages import PAGES
from theramark.pages.page import View

LINES = ["SKBR3_BREAST", "TT_THYROID", *(f"L{number}" for number in range(28))]


def panel_of(lines, drugs, features):
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(30, 2)), lines, features)
    response = values.set_axis(drugs, axis="columns") + rng.normal(0, 0.1, (30, 2))
    samples = pd.DataFrame({"tissue": "large_intestine", "synonyms": None}, lines)
    samples.loc[lines[2], "synonyms"] = "ACH-000001"
    listed = pd.DataFrame({"Brand name": ["Tykerb"]}, drugs[:1])
    return Panel(response, "sensitive", {"rppa": Layer(values, "protein")}, samples, listed)


PANEL = panel_of(LINES, ["Lapatinib", "AZD6244"], ["HER2_pY1248_Caution", "MEK1"])


def associate(**choices):
    return theramark.associate(PANEL, progress=False, **choices)["associations"]


@pytest.mark.parametrize(
    ("typed", "drug"),
    [("lapatinib", "Lapatinib"), ("selumetinib", "AZD6244"), ("tykerb", "Lapatinib")],
)
def test_a_drug_is_found_by_any_of_its_names(typed, drug):
    assert set(associate(drugs=[typed])["drug"]) == {drug}
    assert set(theramark.drug_associations(PANEL, typed)["drug"]) == {drug}


def test_lines_tissues_and_layers_are_found_as_they_are_typed():
    lines = ["sk-br-3", "ach-000001", *(f"l-{number}" for number in range(1, 19))]
    found = associate(cell_lines=lines, tissues=["Large intestine"], layers=["RPPA"])
    assert set(found["n"]) == {20}


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"cell_lines": ["TT"]}, 'Did you mean "TT_THYROID"'),
        ({"drugs": ["AZD6245"]}, 'Did you mean "AZD6244"'),
    ],
)
def test_a_doubtful_name_is_asked_about(choices, message):
    with pytest.raises(InputError, match=message):
        associate(**choices)


def test_the_explorer_finds_a_pair_and_its_lines_in_a_panel_that_spells_them_otherwise():
    other = panel_of([n.lower() for n in LINES], ["GW572016", "x"], ["HER2-pY1248", "y"])
    context = Context(PANEL, other_panels=lambda: [(Named("Other", "/other"), other)])
    page = PAGES["gene"](context, View({"gene": ["her2 py1248"]}))
    row = page.blocks["matches"].rows.iloc[1]
    assert row[["drug", "feature", "shared"]].tolist() == ["GW572016", "HER2-pY1248", 30]
