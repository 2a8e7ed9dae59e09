"""A response of log10 IC50 in nM, followed through runs, pages, files and other screens."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.predict.simulated import DEFAULT_AND_PAPER, panel_of, planted
from theramark import Measure
from theramark.evaluation.cohort import as_viability
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.pages.export import csv_bytes
from theramark.pages.page import View
from theramark.runs.panel_file import load_saved_panel, save_panel
from theramark.stored_models.aligning import align

NANOMOLAR = Measure(name="IC50", unit="nM", log="log10")
GDSC = Measure(name="IC50", unit="µM", log="ln")
TPM = Measure(name="TPM + 1", log="log2")
QUIET = {"progress": False, "jobs": 1}
AXIS = "Measured IC50 (nM)<br>log10 scale, higher is more resistant"


def with_layer(panel, **changes):
    return replace(panel, layers={"omics": replace(panel.layers["omics"], **changes)})


X, Y = planted(lines=120, features=6, drugs=1)
WHOLE = with_layer(replace(panel_of(X, Y, "resistant"), measure=NANOMOLAR), measure=TPM)
TRAINING, NEW = (WHOLE.only(lines) for lines in np.split(WHOLE.response.index.to_numpy(), 2))
# Its first five lines are untested.
TARGET = replace(NEW, response=NEW.response.iloc[5:].reindex(NEW.response.index))
AS_GDSC = replace(TARGET, response=np.log(10**TARGET.response / 1000), measure=GDSC)


@pytest.fixture(scope="module", params=DEFAULT_AND_PAPER)
def result(request):
    return theramark.predict(
        TRAINING, model=request.param, repeats=1, folds=3, permutations=1, **QUIET
    )


@pytest.fixture(scope="module")
def model(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.zip"
    theramark.save_model(result.stored_model(), path)
    return theramark.load_model(path)


def test_a_csv_alone_tells_the_measure_and_gives_the_users_unit(result):
    rows = pd.read_csv(io.BytesIO(b"".join(csv_bytes(result.chunks("predictions")))))
    expected = TRAINING.response["d0"][rows["cell_line"]].to_numpy()
    np.testing.assert_allclose(rows["observed"], expected)
    np.testing.assert_allclose(rows["observed_nM"], 10**expected)
    np.testing.assert_allclose(rows["predicted_nM"], 10 ** rows["predicted"])
    assert {*rows["measure"], *rows["higher_is"]} == {"log10 IC50 (nM)", "resistant"}
    assert set(result["coefficients"]["layer_measure"]) == {"log2(TPM + 1)"}


def test_a_result_and_the_explorer_name_both_measures(result):
    view = View({"drug": ["d0"], "layer": ["omics"], "feature": ["f0"]})
    pair = PAGES["pair"](Context(TRAINING), view).blocks
    blocks = result.page(view).blocks
    for chart in (blocks["marker"], pair["scatter"]):
        assert chart.figure.layout.yaxis.title.text == AXIS
        assert chart.figure.layout.xaxis.title.text == "f0<br>log2(TPM + 1)"
        assert {"observed_nM", "measure", "layer_measure"} <= set(chart.data)
    assert blocks["lines"].columns["observed_nM"].title == "Measured, IC50 (nM)"
    assert pair["lines"].columns["value"].title == "f0, log2(TPM + 1)"
    assert "The response was log10 IC50 (nM), and a higher response" in result.methods
    assert "omics as log2(TPM + 1)" in result.methods


def test_model_and_panel_files_keep_their_measures(model, tmp_path):
    assert (model.about.measure, model.about.layers["omics"].measure) == (NANOMOLAR, TPM)
    with (tmp_path / "panel.zip").open("wb") as file:
        save_panel(replace(TRAINING, dose_unit=""), file)
    panel = load_saved_panel(tmp_path / "panel.zip")
    assert (panel.measure, panel.layers["omics"].measure, panel.dose_unit) == (NANOMOLAR, TPM, "")


def test_intervals_are_checked_only_against_the_same_measure(model):
    others = [
        AS_GDSC,
        replace(TARGET, measure=Measure(name="AUC")),
        replace(TARGET, measure=Measure()),
    ]
    same, converted, *unlike = (
        theramark.apply(panel, stored_model=model, **QUIET) for panel in (TARGET, *others)
    )
    assert same["drugs"]["checked"].item() == 55
    pd.testing.assert_frame_equal(converted["drugs"], same["drugs"])
    assert "ln IC50 (µM) was converted to log10 IC50 (nM)" in converted.page().notes[-1]
    rows = converted["predictions"]
    np.testing.assert_allclose(rows[["low_nM", "high_nM"]], 10 ** rows[["low", "high"]])
    for run in unlike:
        assert run["drugs"]["checked"].item() == 0
        assert "The intervals were not checked" in run.page().caveats[-1]


def test_a_scale_that_only_a_name_suggests_is_said_to_be_assumed(model):
    area = Measure(name="AUC")
    of_areas = replace(model, about=model.about.model_copy(update={"measure": area}))
    run = theramark.apply(replace(TARGET, measure=area), stored_model=of_areas, **QUIET)
    assert run["drugs"]["checked"].item() == 55
    assert run.page().notes[-1].endswith("which no stated unit confirms.")


def test_a_layer_in_another_base_is_converted(model):
    values = NEW.layers["omics"].values
    in_log10 = Measure(name="TPM + 1", log="log10")
    other = with_layer(NEW, values=values * np.log10(2), measure=in_log10)
    aligned, expected = (align(model, panel, "as-trained") for panel in (other, NEW))
    pd.testing.assert_frame_equal(aligned.predictions(), expected.predictions())
    scaled = with_layer(TARGET, measure=Measure(name="z-score"))
    notes = theramark.apply(scaled, stored_model=model, scaling="as-trained", **QUIET).page().notes
    assert any("they are z-score and the model's were log2(TPM + 1)" in note for note in notes)


def test_a_transfer_shows_both_screens_in_the_targets_unit(model):
    run = theramark.transfer(target=AS_GDSC, stored_model=model, permutations=19, **QUIET)
    rows = run["predictions"]
    np.testing.assert_allclose(
        rows["predicted_as_trained_uM"], 10 ** rows["predicted_as_trained"] / 1e3
    )
    np.testing.assert_allclose(rows["observed_uM"], 10 ** TARGET.response["d0"].dropna() / 1e3)
    stated = rows[["training_measure", "target_measure"]].iloc[0].tolist()
    assert stated == ["log10 IC50 (nM)", "ln IC50 (µM)"]
    assert any(note.endswith("Both are shown in µM.") for note in run.page().notes)


def test_logarithms_between_0_and_1_are_no_viabilities():
    panel = panel_of(X, np.random.default_rng(0).random(Y.shape), "resistant")
    assert as_viability(panel) is not None
    assert as_viability(replace(panel, measure=NANOMOLAR)) is None


@pytest.mark.parametrize(
    ("unit", "held", "column", "title", "stated"),
    [
        ("nM", 1e-3, "ic50_nM", "IC50 (nM)", "µM"),
        ("µg/mL", 1, "ic50", "IC50 (µg/mL)", "µg/mL"),
        ("", 1, "ic50", "IC50 (unit not given)", "not given"),
    ],
)
def test_curves_are_shown_in_the_unit_of_their_doses(unit, held, column, title, stated):
    ic50 = {"A": 0.1, "B": 0.12, "C": 0.15, "D": 0.2}
    wells = [
        (line, "drug", 1, dose * held, 1 / (1 + dose / half))
        for line, half in ic50.items()
        for dose in np.geomspace(0.001, 10, 9)
    ]
    doses = pd.DataFrame(wells, columns=["cell_line", "drug", "replicate", "dose", "viability"])
    panel = theramark.Panel(pd.DataFrame({"drug": ic50}), "resistant", doses=doses, dose_unit=unit)
    run, expected = theramark.curves(panel, **QUIET), np.array([*ic50.values()])
    np.testing.assert_allclose(run["summaries"]["ic50"], expected * held, rtol=1e-3)
    assert set(run["summaries"]["dose_unit"]) == {stated}
    page = run.page()
    listing, figure = page.blocks["summaries"], page.blocks["curves"].figure
    assert listing.columns[column].title == title
    np.testing.assert_allclose(listing.rows[column], expected, rtol=1e-3)
    assert (min(figure.data[1].x), max(figure.data[1].x)) == (0.001, 10)
    assert f"IC50 0.1 {unit}".strip() in page.sections[2].text
    assert "µM" not in f"{figure.to_dict()} {run.methods}"
    assert any("dose_unit" in note for note in page.notes) == (not unit)
