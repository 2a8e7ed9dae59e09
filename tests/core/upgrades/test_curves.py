from tests.core.upgrades.old_runs import stored, stored_table


def test_areas_were_over_each_curves_own_doses_unless_the_run_has_a_shared_range():
    summaries = stored_table("0002", "curves", "summaries").assign(flags="other dose range")
    for rows, told in [
        (summaries, "over the curve's own doses"),
        (summaries.assign(area_from=0.01, area_to=100.0), "that nearly all of them shared"),
    ]:
        result = stored("0002", "curves", summaries=rows)
        assert told in result.methods
        assert told in result.page().notes[-1]
