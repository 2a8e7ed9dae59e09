"""The pieces that kinds' pages share."""

import pandas as pd
import pytest

from theramark.pages.page import LINE_LENGTH, Listing, Page, View
from theramark.pages.sections import chosen_pair, left_out_sections, picker, side_by_side
from theramark.pages.templating import arrange, cell
from theramark.pages.verdicts import as_headline, layer_phrases
from theramark.tables import Column, TableSpec
from theramark.wording import Caveat

TABLE = TableSpec("Scores", {"drug": Column("text", "Drug"), "pve": Column("number", "PVE")})
SCORES = pd.DataFrame({"pve": [0.1, 0.2, 0.3], "model": list("xxy"), "drug": list("abb")})


@pytest.mark.parametrize(
    ("claim", "headline"),
    [("no drug passes", "No drug passes."), ("mTORi halves it", "mTORi halves it.")],
)
def test_a_headline_has_a_capital_unless_it_starts_with_a_name(claim, headline):
    assert as_headline(claim, simulated=False) == headline
    assert as_headline(claim, simulated=True) == f"In simulated data, {claim}."


def test_caveats_open_a_page_and_the_fold_says_if_it_holds_more():
    page = Page("It holds.", ["a", Caveat("b"), Caveat("c"), Caveat("d"), "e"])
    assert (page.opening_notes, page.folded_notes) == (["b", "c"], ["d", "a", "e"])
    assert page.fold_title == "1 more caveat and 2 notes"
    long = Page("It holds.", ["a" * (LINE_LENGTH + 1), "b"])
    assert (long.folded_notes, long.fold_title) == (["b"], "1 more note")


def test_a_rounding_error_shows_as_zero_and_a_tiny_p_as_a_power_of_ten():
    columns = {"pve": Column("number", "PVE"), "p_value": Column("number", "p")}
    rows = pd.DataFrame({"pve": [-2.2e-16], "p_value": [2e-16]})
    ((_, values),) = arrange(Listing("scores", "Scores", rows, columns), View()).rows
    assert [cell(value, "number") for value in values] == ["0.000", "2×10⁻¹⁶"]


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
