"""The pieces that kinds' pages share."""

import pandas as pd
import pytest

from theramark.pages.page import Listing, View
from theramark.pages.sections import chosen_pair, left_out_sections, picker, side_by_side
from theramark.pages.verdicts import as_headline, layer_phrases
from theramark.tables import Column, TableSpec

TABLE = TableSpec("Scores", {"drug": Column("text", "Drug"), "pve": Column("number", "PVE")})
SCORES = pd.DataFrame({"pve": [0.1, 0.2, 0.3], "model": list("xxy"), "drug": list("abb")})


@pytest.mark.parametrize(
    ("claim", "headline"),
    [("no drug passes", "No drug passes"), ("mTORi halves it", "mTORi halves it")],
)
def test_a_headline_has_a_capital_unless_it_starts_with_a_name(claim, headline):
    assert as_headline(claim, simulated=False) == headline
    assert as_headline(claim, simulated=True) == f"In simulated data, {claim}"


def test_layers_of_one_kind_are_told_apart():
    layers = pd.DataFrame({"layer": list("abcd"), "kind": ["rna", "rna", "protein", "other"]})
    phrases = ["RNA levels (a)", "RNA levels (b)", "protein levels", "d data"]
    assert list(layer_phrases(layers).values()) == phrases


def test_a_picker_needs_two_options():
    assert picker("drug", ["a", "a"], "a") == []
    assert list(picker("drug", ["B", "c", "a"], "c")[0].options) == ["a", "B", "c"]


def test_nothing_is_compared_with_itself():
    assert chosen_pair(View({"model": ["y"], "against": ["y"]}), "model", "xyz") == ["y", "x"]


def test_a_listing_holds_only_declared_columns_and_an_empty_one_gets_no_section():
    listing = Listing.of("scores", TABLE, SCORES)
    assert list(listing.columns) == list(listing.rows) == ["pve", "drug"]
    empty = Listing.of("none", TABLE, SCORES.head(0))
    assert left_out_sections(empty) == []
    assert [block.name for block in left_out_sections(empty, listing)[0].blocks] == ["scores"]


def test_scores_side_by_side():
    labels = {"x": "X", "y": "Y"}
    rows, columns = side_by_side(SCORES, ["drug"], "model", labels, TABLE.only("pve"))
    assert rows.fillna(0).to_dict("list") == {"pve_x": [0.1, 0.2], "pve_y": [0, 0.3]}
    assert [column.title for column in columns.values()] == ["PVE: X", "PVE: Y"]
