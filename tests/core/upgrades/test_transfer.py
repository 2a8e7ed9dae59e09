from tests.core.upgrades.old_runs import stored, stored_table


def test_a_run_is_judged_by_its_own_q_values():
    then = stored_table("0002", "transfer", "scores")
    then = then.assign(spearman=0.5, p_value=0.001, q_value=0.01, p_beyond_tissue=0.01)
    result = stored("0002", "transfer", scores=then.assign(q_beyond_tissue=0.04))
    assert set(result["scores"]["verdict"]) == {"Predictable beyond tissue"}
    assert (result["scores"]["q_corrected"] == 0.04).all()
    assert "intervals came from resampling patients" in result.methods
