import pandas as pd
import pytest

from tests.core.upgrades.old_runs import stored, stored_table


@pytest.mark.parametrize("folder", ["0001", "0002"])
def test_a_run_keeps_its_numbers_and_its_own_rule(folder):
    result, then = stored(folder, "compare"), stored_table(folder, "compare", "summary")
    pd.testing.assert_frame_equal(result["summary"][then.columns], then)
    assert result["summary"]["predicts"].equals(then["pve_low"] > 0)
    assert result["summary"]["spearman"].isna().all()
    assert set(result["predictions"]["repeat"]) == set(result["by_fold"]["repeat"]) == {1}
    assert any("judged for each on its own" in note for note in result.page().notes)
    assert "3 folds drawn at random" in result.methods


def test_what_was_left_out_is_still_told():
    facts = stored_table("0002", "compare", "facts").assign(
        without_layer=2, without_fold=1, scarce_layers="rna", split_patients=3
    )
    notes = " ".join(stored("0002", "compare", facts=facts).page().notes)
    for words in ("2 lines with none", "1 line with no fold", "rna, which under", "of 3 patients"):
        assert words in notes


def test_tests_that_took_folds_as_independent_are_flagged():
    tests = stored_table("0002", "compare", "tests")
    for p_t, flagged in ((tests["p_widened"], False), (tests["p_widened"] / 2, True)):
        notes = stored("0002", "compare", tests=tests.assign(p_t=p_t)).page().notes
        assert any("as independent" in note for note in notes) == flagged


def test_a_run_without_tests_and_times_still_draws():
    whole = stored("0002", "compare").page()
    page = stored("0002", "compare", tests=None, cpu_time=None, skipped_models=None).page()
    assert page.verdict == whole.verdict
    assert set(whole.blocks) - set(page.blocks) == {"tests-pve", "tests-c_index", "cpu-time"}
