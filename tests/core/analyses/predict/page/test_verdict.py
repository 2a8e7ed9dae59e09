from dataclasses import replace

import pandas as pd
import pytest

from tests.core.analyses.predict.page.runs import HOSTILE, edited, planted_panel, run, section, view
from theramark.analyses.predict.findings import Findings
from theramark.analyses.predict.text import notes
from theramark.evaluation.verdicts import verdicts

FOUR = "Protein levels predict sensitivity to 4 of 6 drugs"


def said(result):
    return result.verdict


def test_the_verdict_leads_with_what_is_beyond_tissue(page):
    assert page.verdict == f"{FOUR} beyond tissue; mutations predict none."
    rows = page.blocks["models"].rows.query("layer == 'rppa'").set_index("drug")["verdict"]
    assert rows["mek 1"] == "Predictable beyond tissue"
    assert rows["tissue drug"] == "May be tissue alone"
    assert rows["noise"] == "Not predictable"


def test_the_notes_qualify_it(page):
    text = " ".join(page.notes)
    assert "5% false discovery rate, corrected for picking the best of 2 layers" in text
    assert "never an inverse marker" in text
    assert "tissue drug beats chance, but tissue alone may explain" in text
    assert "cannot fall below 0.01" in text
    assert "1 drug could not be modelled" in text
    assert set(page.blocks["skipped"].rows["drug"]) == {"flat"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"drugs": ["mek 1"]}, "Protein levels predict sensitivity to mek 1 beyond tissue"),
        (
            {"drugs": ["noise"], "layers": ["rppa"]},
            "There is no evidence that protein levels predict sensitivity to noise beyond tissue",
        ),
        ({"tissues": ["lung"], "layers": ["rppa"]}, f"{FOUR} within lung"),
        (
            {"permutations": 9, "layers": ["rppa"]},
            "Too few shuffles to tell whether protein levels predict sensitivity to any "
            "of 6 drugs beyond tissue",
        ),
    ],
)
def test_each_kind_of_run_has_its_sentence_and_a_whole_page(options, expected):
    page = run(planted_panel(), **options).page()
    assert page.verdict == f"{expected}."
    assert {"models", "predictions", "null", "top-markers", "marker", "lines"} <= set(page.blocks)
    assert ("coefficients" in page.blocks) == (len(options.get("drugs", "all")) > 1)


def test_a_run_by_tissue_names_the_best_and_counts_the_rest(by_tissue):
    page = by_tissue.page(view(tissue="lung"))
    assert page.verdict.startswith(f"{FOUR} within ")
    assert page.verdict.endswith("; drugs also pass in 1 other tissue.")
    assert "corrected for picking the best of 2 layers and 2 tissues" in " ".join(page.notes)
    assert set(page.blocks["lines"].rows["tissue"]) == {"lung"}
    assert set(page.blocks["tissues"].rows["tissue"]) == {"lung", HOSTILE}


def test_without_tissues_it_says_that_tissue_was_not_ruled_out():
    page = run(replace(planted_panel(), samples=pd.DataFrame()), layers=["rppa"]).page()
    assert page.verdict.endswith("5 of 6 drugs, but tissue could not be ruled out.")
    assert page.blocks["models"].rows["verdict"].iloc[0] == "Predictable; tissue not ruled out"


def test_simulated_data_is_called_simulated(result):
    simulated = edited(result, about=result["about"].assign(simulated=True))
    assert said(simulated).startswith("In simulated data, protein levels predict")


def test_layers_of_one_kind_are_told_apart(result):
    alike = edited(result, layers=result["layers"].assign(kind="rna"))
    assert said(alike).startswith("RNA levels (rppa) predict")
    other = edited(result, layers=result["layers"].assign(kind="other"))
    assert said(other).startswith("Rppa data predict")


def test_lines_without_a_tissue_are_counted(result):
    lines = result["lines"].replace({"tissue": {"lung": "unknown"}})
    partly = edited(result, lines=lines)
    assert "no tissue (24)" in " ".join(notes(Findings(partly.parameters, partly.tables)))


def test_a_negative_score_is_never_a_hit(result):
    scores = result["scores"].assign(test_score=-0.6, q_corrected=0.001, q_corrected_free=0.001)
    page = edited(result, scores=scores.assign(verdict=verdicts(scores, False))).page()
    assert page.verdict == (
        "There is no evidence that any of 2 layers predicts sensitivity to any of 6 drugs "
        "beyond tissue."
    )
    assert set(page.blocks["models"].rows["verdict"]) == {"Not predictable"}
    for name in ("markers", "heatmap", "groups"):
        assert "not read" in section(page, name).text


def test_a_run_with_no_model_lists_the_reasons(result):
    page = edited(result, scores=pd.DataFrame()).page()
    assert page.verdict == "No drug could be modelled."
    assert list(page.blocks) == ["skipped"]


def test_one_minus_the_response_reads_the_same(page):
    panel = planted_panel()
    flipped = run(replace(panel, response=1 - panel.response, higher_is="resistant")).page()
    assert (flipped.verdict, flipped.notes) == (page.verdict, page.notes)
    assert [part.text for part in flipped.sections] == [part.text for part in page.sections]
    for name in ("coefficients", "top-markers", "group-contrast"):
        pd.testing.assert_frame_equal(flipped.blocks[name].data, page.blocks[name].data)
    mine, theirs = (p.blocks["lines"].rows for p in (page, flipped))
    assert list(theirs["cell_line"]) == list(mine["cell_line"])
    assert theirs["predicted"].to_numpy() == pytest.approx(1 - mine["predicted"].to_numpy())
