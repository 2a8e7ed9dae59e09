"""Predictions for untested lines, against the responses that were kept from the model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theramark
from tests.core.methods.models.planted import planted_panel
from tests.core.stored_models.models import without_responses
from theramark.analyses.apply.analysis import Apply
from theramark.analyses.apply.parameters import ApplyParameters
from theramark.analyses.apply.predicting import next_plate
from theramark.methods.distances import distances, usual_distance
from theramark.methods.intervals import margin
from theramark.runs.inputs import Attachments

TRUTH = replace(planted_panel(lines=700, features=10, drugs=2), higher_is="resistant")
TRAINING, OTHERS = TRUTH.response.index[:200], TRUTH.response.index[200:]
NOISE, _FEATURES = np.random.default_rng(1).normal(size=700), TRUTH.layers["protein"].values[:200]
# One draw of noise in twenty would pass the test by chance. This one has no trace of the features.
NOISE[:200] -= _FEATURES @ np.linalg.lstsq(_FEATURES, NOISE[:200])[0]
TRUTH = replace(TRUTH, response=TRUTH.response.assign(noise=NOISE))
QUIET = {"progress": False, "jobs": 1}


@pytest.fixture(scope="module", params=["mixed", "paper"])
def model(request):
    options = {"model": request.param, "layers": "protein", "repeats": 2, "permutations": 99}
    return theramark.predict(TRUTH.only(TRAINING), **options, **QUIET).stored_model()


@pytest.fixture(scope="module")
def result(model):
    return theramark.apply(without_responses(TRUTH, OTHERS), stored_model=model, **QUIET)


def with_truth(rows):
    measured = TRUTH.response.stack().rename("observed").reset_index()
    return rows.merge(measured, on=["drug", "cell_line"])


def test_only_untested_lines_are_predicted_and_intervals_cover_nine_in_ten(result):
    rows = with_truth(result["predictions"])
    assert set(rows["cell_line"]) == set(OTHERS)
    assert rows["observed"].between(rows["low"], rows["high"]).mean() == pytest.approx(
        0.9, abs=0.04
    )
    assert result["drugs"]["coverage"].between(0.87, 0.93).all()
    assert (rows["unusual"] != "").mean() < 0.04


def test_the_plate_pairs_lines_that_really_differ_and_skips_noise(result):
    plate = with_truth(result["plate"])
    assert set(plate["drug"]) == {"D0", "D1"}
    assert (plate.groupby(["drug", "pair"])["tissue"].nunique() == 1).all()
    means = plate.groupby("expected")["observed"].mean()
    assert means["sensitive"] < means["resistant"] - 4
    first = result["predictions"].query("drug == 'D0' and unusual == ''").sort_values("predicted")
    page = result.page(theramark.pages.page.View({"drug": ["D0"]}))
    assert f"expects {first['cell_line'].iloc[0]} to be most sensitive to D0" in page.verdict
    assert "plate" not in result.figures(drug="noise")


def test_coverage_is_checked_on_measured_lines_that_the_model_never_saw(model):
    panel = without_responses(TRUTH, OTHERS[:5])
    drugs = theramark.apply(panel, stored_model=model, **QUIET)["drugs"]
    assert drugs["checked"].tolist() == [495] * 3
    assert drugs["checked_coverage"].between(0.84, 0.96).all()


def test_unlike_lines_are_flagged_and_kept_off_the_plate(model):
    panel = without_responses(TRUTH, OTHERS)
    values, samples = panel.layers["protein"].values.copy(), panel.samples.copy()
    values.loc["L0300"] += 12
    values.loc["L0301", "P1":] = np.nan
    samples.loc["L0302", "tissue"] = "eye"
    layers = {"protein": replace(panel.layers["protein"], values=values)}
    panel = replace(panel, layers=layers, samples=samples)
    result = theramark.apply(panel, stored_model=model, pairs=192, **QUIET)
    odd = ["L0300", "L0301", "L0302"]
    reasons = result["lines"].set_index("cell_line").loc[odd, "unusual"]
    assert [reason.split()[-1] for reason in reasons] == ["theirs", "missing", "tissue"]
    assert not result["plate"]["cell_line"].isin(odd).any()


def test_a_line_gets_a_wider_interval_the_further_it_lies(model):
    values = TRUTH.layers["protein"].values.loc[OTHERS].copy()
    # Along features that hardly move the prediction, which has margins of its own.
    for line, sds in zip(OTHERS[:4], (0, 3.5, 4, 4.5), strict=True):
        values.loc[line] = 5.0
        values.loc[line, "P8":] += 2 * sds
    lines = theramark.read_panel(
        layers={"protein": values}, samples=TRUTH.samples.assign(tissue="lung")
    )
    rows = theramark.apply(lines, stored_model=model, drugs="D0", **QUIET)["predictions"][:4]
    widths = (rows["high"] - rows["low"]).to_numpy()
    assert (widths[1:] > 1.05 * widths[:-1]).all()


def test_files_of_omics_alone_are_enough_and_training_lines_are_left_out(model, result):
    protein = TRUTH.layers["protein"].values
    lines = theramark.read_panel(layers={"protein": protein}, samples=TRUTH.samples)
    from_files = theramark.apply(lines, stored_model=model, **QUIET)
    pd.testing.assert_frame_equal(from_files["predictions"], result["predictions"])
    with pytest.raises(theramark.InputError, match="nothing to predict"):
        theramark.apply(lines.only(TRAINING), stored_model=model, **QUIET)


def test_untested_lines_join_a_panel_once_whatever_each_layer_calls_them():
    protein = TRUTH.layers["protein"].values[:30]
    layers = {"protein": protein, "rna": protein.rename(index=str.lower)}
    panel = theramark.read_panel(
        TRUTH.response[:20],
        higher_is="resistant",
        layers=layers,
        samples=TRUTH.samples,
        untested=True,
    )
    assert panel.tissues.equals(TRUTH.tissues[:30].astype("str"))
    assert len(panel.lines_in("rna")) == 30
    assert panel.response.notna().sum().tolist() == [20] * 3


def test_the_margin_is_the_conformal_rank():
    assert margin(-np.arange(1.0, 20), 19) == 18
    assert np.isnan(margin(np.ones(8), 8))


def test_new_lines_of_a_small_wide_panel_are_not_all_unusual():
    training, new = np.split(np.random.default_rng(0).normal(size=(225, 4000)), [25])
    away = distances(new, training.mean(axis=0), training.std(axis=0, ddof=1))
    assert np.mean(away > usual_distance(training)) < 0.15


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9)), max_size=30), st.integers(1, 9)
)
def test_a_plate_uses_each_line_once_and_starts_with_the_widest_pair(lines, pairs):
    rows = pd.DataFrame(lines, columns=["tissue", "predicted"]).astype({"predicted": float})
    rows = rows.assign(drug="D", cell_line=rows.index)
    plate = next_plate(rows, -1, pairs)
    assert plate["cell_line"].is_unique
    gaps = np.diff(plate["predicted"].to_numpy().reshape(-1, 2)).ravel()
    assert (gaps > 0).all()
    assert gaps.size <= pairs
    widest = max(map(np.ptp, dict(iter(rows.groupby("tissue")["predicted"])).values()), default=0)
    assert (gaps[0] if gaps.size else 0) == widest


def test_an_untested_model_that_only_knows_tissues_gets_no_plate():
    panel = planted_panel(lines=120, features=4, drugs=2)
    noise = np.random.default_rng(2).normal(size=120)
    response = panel.response.assign(D1=5 * pd.factorize(panel.tissues)[0] + noise)
    panel, others = replace(panel, response=response), response.index[90:]
    trained = theramark.lacrosse(panel.only(response.index[:90]), sweeps=60, chains=1, **QUIET)
    lines = without_responses(panel, others)
    drugs = theramark.apply(lines, stored_model=trained.stored_model(), **QUIET)["drugs"]
    assert (drugs["spearman"] > 0.7).all()
    assert drugs["predictive"].tolist() == [True, False]


def test_a_stored_tree_has_the_score_of_its_run():
    panel = planted_panel(lines=60, features=4, drugs=1)
    run = theramark.predict(
        panel, layers="mutations", model="paper", repeats=3, permutations=1, **QUIET
    )
    scores = run["scores"].iloc[0]
    assert run.stored_model().accuracy["spearman"]["D0"] == scores["spearman"]
    assert scores["model"] == "tree"


def test_a_measured_line_is_not_untested_however_its_drug_is_spelt(ccle24):
    screen = ccle24.only(ccle24.response.index[::2])
    response = screen.response[["Lapatinib", "AZD6244"]]
    screen = replace(screen, response=response.set_axis(["lapatinib", "selumetinib"], axis=1))
    quick = {"layers": "rppa", "repeats": 1, "folds": 3, "permutations": 1}
    model = theramark.predict(screen, **quick, **QUIET).stored_model()
    rows = theramark.apply(ccle24, stored_model=model, **QUIET)["predictions"]
    lacking = ccle24.response.loc[ccle24.lines_in("rppa"), "AZD6244"].isna()
    assert rows[["drug", "cell_line"]].values.tolist() == [
        ["selumetinib", line] for line in lacking.index[lacking]
    ]
    with pytest.raises(theramark.InputError, match="There are no untested lines"):
        Apply(Attachments(stored_model=model)).plan(ccle24, ApplyParameters(drugs=["Lapatinib"]))


def test_a_training_line_is_not_untested_under_another_spelling(model):
    protein = TRUTH.layers["protein"].values[190:210].rename(index=lambda name: f"l-{name[1:]}")
    lines = theramark.read_panel(layers={"protein": protein})
    rows = theramark.apply(lines, stored_model=model, drugs="d0", **QUIET)["predictions"]
    assert rows["cell_line"].tolist() == list(protein.index[10:])
