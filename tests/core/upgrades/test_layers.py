import pandas as pd

from tests.core.upgrades.old_runs import stored, stored_table
from theramark.analyses.layers.tables import SCORE


def test_the_former_spearman_is_the_score_within_folds():
    result = stored("0002", "layers")
    for table in ("summary", "by_drug", "gene_sets"):
        old = stored_table("0002", "layers", table)
        pd.testing.assert_frame_equal(result[table][old.columns], old)
        assert result[table][SCORE].tolist() == old["spearman"].tolist()
    page = result.page()
    assert len(page.blocks["pairs"].rows)
    assert '"spearman" is the score within folds' in " ".join(page.notes)


def test_the_methods_say_how_gaps_were_treated():
    facts = stored_table("0002", "layers", "facts")
    before, after = (
        stored("0002", "layers", facts=facts.assign(gaps_left_out=flag)).methods
        for flag in (False, True)
    )
    assert "counted as the mean" in before
    assert "that had a value for it" in after
    assert "3 folds and 1 repeat" in after
