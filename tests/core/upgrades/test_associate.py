import numpy as np

from tests.core.upgrades.old_runs import stored, stored_table


def test_the_methods_tell_the_test_that_the_run_used():
    assert "over twice as large" in stored("0002", "associate").methods
    facts = stored_table("0002", "associate", "facts").assign(own_spreads=True)
    later = stored("0002", "associate", facts=facts).methods
    assert "allowed each tissue its own spread" in later
    assert "twice as large" not in later


def test_a_run_on_one_tissue_says_nothing_of_tissue():
    beyond = ["effect_beyond_tissue", "p_beyond_tissue", "q_beyond_tissue"]
    top = stored_table("0002", "associate", "top").assign(**dict.fromkeys(beyond, np.nan))
    result = stored("0002", "associate", top=top)
    assert result.verdict.startswith("Associations were found for 3 of 4 drugs")
    assert "tissue as a covariate" not in result.methods
