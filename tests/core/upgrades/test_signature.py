"""Runs of `signature` of version 1."""

from tests.core.upgrades.old_runs import stored, stored_table


def test_new_columns_are_empty_and_the_notes_give_the_earlier_meanings():
    result = stored("0002", "signature")
    assert result["summary"][["pve", "full_spearman", "q_corrected"]].isna().all(axis=None)
    assert result["predictions"]["full_predicted"].isna().all()
    notes = " ".join(result.page().notes)
    assert "3 folds and 1 repeat, is from an earlier Theramark" in notes
    assert "was not corrected for" in notes
    assert "3 folds and 1 repeat" in result.methods
    assert "jackknife" not in result.methods


def test_a_signature_that_tissue_alone_beats_is_pointed_out():
    summary = stored_table("0002", "signature", "summary").dropna(subset="markers").head(1)
    summary = summary.assign(verdict="Signature beyond tissue", tissue_r2=0.999)
    notes = stored("0002", "signature", summary=summary).page().notes
    assert f"For {summary['drug'].item()}, tissue alone scores higher." in notes
