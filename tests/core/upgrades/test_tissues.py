from tests.core.upgrades.old_runs import stored, stored_table


def test_a_run_keeps_its_scores_and_its_counts_and_says_what_they_mean():
    result, then = stored("0002", "tissues"), stored_table("0002", "tissues", "scores")
    scores = result["scores"]
    assert scores[then.columns].equals(then)
    assert scores["spearman_within_folds"].equals(then["spearman"])
    assert scores["pve"].isna().all()
    assert (scores["verdict"] == "Predictable").sum() == result["summary"]["predicted"].sum()
    assert any("departure from its fold's training mean" in n for n in result.page().notes)


def test_a_stored_q_a_hair_over_the_limit_passes():
    then = stored_table("0002", "tissues", "scores").assign(q_value=0.05 + 1e-17, spearman=0.5)
    assert set(stored("0002", "tissues", scores=then)["scores"]["verdict"]) == {"Predictable"}
