import pandas as pd

from tests.core.upgrades.old_runs import stored, stored_table
from theramark.pages.page import View


def test_areas_were_over_each_curves_own_doses_unless_the_run_has_a_shared_range():
    summaries = stored_table("0002", "curves", "summaries").assign(flags="other dose range")
    for rows, told in [
        (summaries, "over the curve's own doses"),
        (summaries.assign(area_from=0.01, area_to=100.0), "that nearly all of them shared"),
    ]:
        result = stored("0002", "curves", summaries=rows)
        assert told in result.methods
        assert told in result.page().notes[-1]


def test_a_run_of_version_2_from_before_dss_and_gr_opens_without_them():
    summaries = stored_table("0002", "curves", "summaries").assign(area_from=0.01, area_to=100.0)
    about = pd.DataFrame({"version": [2], "simulated": [False]})
    measures = stored("0002", "curves")["measures"]
    result = stored("0002", "curves", summaries=summaries, about=about, measures=measures)
    page = result.page(View({"values": ["gr"]}))
    assert page.blocks["curves"].figure.layout.yaxis.title.text == "Viability"
    assert "dss" not in page.blocks["summaries"].columns
    assert "DSS" not in result.methods
    assert result["summaries"][["dss", "gr_aoc"]].isna().all(axis=None)
