import pytest

from tests.core.upgrades.old_runs import stored, stored_table
from theramark.pages.page import View


def test_a_run_had_one_width_of_interval_unless_it_says_otherwise():
    result = stored("0002", "apply")
    assert "gives all lines one interval" in result.page().notes[0]
    assert "absolute errors on held-out lines." in result.methods
    facts = stored_table("0002", "apply", "facts").assign(one_width=False)
    later = stored("0002", "apply", facts=facts)
    assert "one interval" not in " ".join(later.page().notes)
    assert "taken separately for the carriers" in later.methods


@pytest.mark.parametrize("higher_is", ["sensitive", "resistant"])
def test_lines_without_ranks_are_ordered_by_their_predictions(higher_is):
    facts = stored_table("0002", "apply", "facts").assign(higher_is=higher_is)
    page = stored("0002", "apply", facts=facts).page(View({"drug": ["Simdrug-A"]}))
    rows = page.blocks["predictions"].rows
    expected = sorted(rows["predicted"], reverse=higher_is == "sensitive")
    assert rows["predicted"].tolist() == expected
    usual = rows.loc[rows["unusual"] == "", "cell_line"].tolist()
    assert f"{usual[0]} to be most sensitive to Simdrug-A, and {usual[-1]} least" in page.verdict


def test_features_that_were_rescaled_had_no_anchor_but_their_own_lines():
    assert stored("0002", "apply")["layers"]["anchor"].tolist() == [""]
    layers = stored_table("0002", "apply", "layers").assign(scaling="within-target")
    result = stored("0002", "apply", layers=layers)
    assert result["layers"]["anchor"].tolist() == ["own lines"]
    assert "each moved to its training mean and SD, so only the order holds" in result.methods
