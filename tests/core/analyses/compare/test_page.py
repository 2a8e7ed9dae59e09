from dataclasses import replace

import numpy as np
import pytest

from tests.core.analyses.compare.runs import least_squares, run, screen, stand_in
from theramark.pages.page import View


@pytest.mark.parametrize(
    ("marker", "tissue", "words"),
    [
        (1, 0, "A line predicts new cell lines better than tissue alone"),
        (0, 1, "Tissue alone predicts new cell lines better than a line"),
        (0.9, 1, "but not clearly"),
        (0, 0, "No model was shown to predict"),
    ],
)
def test_only_a_gain_beyond_noise_is_a_win(monkeypatch, marker, tissue, words):
    stand_in(monkeypatch)
    assert words in run(screen(200, marker=marker, tissue=tissue)).verdict


def test_a_drug_leads_to_its_cell_lines(monkeypatch):
    stand_in(monkeypatch)
    panel = screen()
    panel = replace(panel, response=panel.response.rename(columns={"d1": "<b>&"}), simulated=True)
    page = run(panel).page(View({"drug": ["<b>&"]}))
    assert page.verdict.startswith("In simulated data")
    drugs = page.blocks["pve-by-drug"].figure.data[-1]
    assert "?drug=%3Cb%3E%26#drug" in drugs.customdata
    assert any("&lt;b&gt;&amp;" in text for text in drugs.hovertext)
    drawn = np.concatenate([t.y for t in page.blocks["predictions-tissue"].figure.data[:-1]])
    np.testing.assert_allclose(np.sort(drawn), np.sort(panel.response["<b>&"].dropna()))


def test_any_model_can_be_set_against_the_others(monkeypatch):
    stand_in(monkeypatch)
    result = run(screen(200, tissue=0), models=["pls", "ridge", "tissue"])
    blocks = result.page(View({"model": ["tissue"]})).blocks
    rows = blocks["tests-pve"].rows
    assert set(rows["other"]) == {"PLS", "Line"}
    assert (rows["difference"] < -0.5).all()
    assert len(blocks["cpu-time"].figure.data[0].x) == 3


def test_repeats_have_their_own_folds_and_one_point_for_each_line(monkeypatch):
    stand_in(monkeypatch)
    panel = screen()
    page = run(panel, fold_column=None, folds=3, repeats=2).page(View({"drug": ["d0"]}))
    assert page.blocks["folds"].rows["fold"].tolist()[2:4] == ["3, repeat 1", "1, repeat 2"]
    assert "of 6 folds" in page.sections[0].text
    assert len(page.blocks["lines"].rows) == panel.response["d0"].count()


def test_a_run_in_which_every_model_failed_somewhere_says_so(monkeypatch):
    def patchy(inputs, fold, responses):
        return least_squares(inputs, fold, responses) * (np.nan if 0 in fold.held_out else 1)

    stand_in(monkeypatch, patchy)
    monkeypatch.setattr("theramark.evaluation.tasks.LONGEST_UNIT_SECONDS", 1e-9)
    assert run(screen(), models=["ridge"]).verdict.startswith("No model predicted every response")


def test_holding_out_whole_tissues_leaves_tissue_nothing():
    result = run(screen(), models=["tissue"], fold_column="tissue")
    assert result["summary"].loc[0, ["pve", "c_index"]].tolist() == pytest.approx([0, 0.5])
    page = result.page()
    assert page.verdict.startswith("Tissue alone was not shown to predict")
    assert any("Whole tissues are held out" in note for note in page.notes)


def test_folds_of_one_line_have_no_concordance():
    result = run(screen(14, fold=np.arange(14)), models=["tissue"])
    assert result["summary"]["c_index"].isna().all()
    assert "c_index-by-fold" not in result.page().blocks


def test_a_drug_that_outweighs_the_others_is_named(monkeypatch):
    monkeypatch.setattr("theramark.runs.parameters.screened", lambda panel: panel)
    panel = screen()
    response = panel.response.assign(d3=panel.response["d0"], capped=8.0)
    response.loc[["line000", "line001"], "capped"] = 7.9, 0.1
    notes = run(replace(panel, response=response), models=["tissue"]).page().notes
    assert any(note.startswith("capped holds") for note in notes)
