"""The mixed model once stored: its curve, covariates and tissues, and lines that lack a layer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.methods.models.planted import planted_panel
from tests.core.stored_models.models import without_responses
from theramark import load_model, save_model
from theramark.analyses.predict.mixed.evaluations import mixed_cohorts
from theramark.evaluation.prediction import fit_final
from theramark.methods.models.catalogue import MODELS
from theramark.runs.execute import execute
from theramark.stored_models.aligning import align
from theramark.stored_models.privacy import on_common_scale

QUIET = {"progress": False, "jobs": 1}
QUICK = {"repeats": 1, "folds": 5, **QUIET}


def with_layer(panel, name, change):
    layer = replace(panel.layers[name], values=change(panel.layers[name].values))
    return replace(panel, layers={**panel.layers, name: layer})


def simulated():
    """A curved response to both layers, tissue, growth and medium. Higher is more resistant."""
    panel, rng = planted_panel(lines=900, features=12, drugs=2, gaps=0.1), np.random.default_rng(1)
    growth, medium = rng.normal(40, 5, 900), rng.choice(["RPMI", "DMEM", "F12"], 900)
    signal = panel.response.add(
        0.4 * (growth - 40) + 2 * (medium == "RPMI") + 3 * (panel.tissues == "skin") - 12, axis=0
    )
    samples = panel.samples.assign(growth=growth, medium=medium, notes="private")
    response = -(signal + 0.03 * signal**2) + rng.normal(size=signal.shape)
    return replace(panel, response=response, higher_is="resistant", samples=samples)


TRUTH = simulated()
LINES = TRUTH.response.index
NEW = without_responses(TRUTH, LINES[300:]).only(LINES[300:])
# A fifth of the training lines lack protein, and a tenth lack mutations.
TRAINING = with_layer(TRUTH.only(LINES[:300]), "protein", lambda values: values.loc[LINES[60:300]])
TRAINING = with_layer(TRAINING, "mutations", lambda values: values.loc[LINES[:270]])


@pytest.fixture(scope="module")
def run():
    return theramark.predict(TRAINING, covariates=["growth", "medium"], **QUICK)


@pytest.fixture(scope="module")
def model(run, tmp_path_factory):
    save_model(run.stored_model(), path := tmp_path_factory.mktemp("model") / "all.zip")
    return load_model(path)


@pytest.fixture(scope="module")
def usual(model):
    return applied(NEW, model)


def applied(lines, model):
    return theramark.apply(lines, stored_model=model, **QUIET)


def width(result):
    rows = result["predictions"].set_index(["drug", "cell_line"])
    return rows["high"] - rows["low"]


def coverage(result):
    rows = result["predictions"].set_index(["cell_line", "drug"])
    observed = TRUTH.response.stack().reindex(rows.index)
    return observed.between(rows["low"], rows["high"])[observed.notna()].mean()


def notes(result):
    return " ".join(result.page().notes)


def test_a_loaded_model_predicts_what_the_final_model_does(run, model):
    cohort = mixed_cohorts(run.panel, run.parameters, sorted(run.panel.layers))["all"]
    aligned, inputs = align(model, TRAINING), cohort.inputs
    assert list(model.about.layers) == ["mutations", "protein"]
    assert aligned.layers["scaling"].tolist() == ["as-trained"] * 2
    for drug, final in zip(cohort.drugs, fit_final(MODELS["mixed"], cohort, 0), strict=True):
        assert final.curvature > 0.02
        values = inputs.values(final.kept, np.arange(cohort.lines.size))
        expected = final.predict(values, inputs.tissues, inputs.covariates.values.T)
        np.testing.assert_allclose(aligned.predictions()[drug][cohort.line_names], expected)


def test_other_centres_leave_a_curved_models_predictions_as_they_are(model):
    fitted, values = model.drugs["D0"], align(model, NEW).values
    moved = on_common_scale(fitted, model.features.assign(centre=model.features["centre"] + 1))
    both = [each.predict(values[:, each.kept], np.zeros(600, int)) for each in (fitted, moved)]
    np.testing.assert_allclose(*both)


def test_a_layers_scale_is_that_of_the_training_lines_that_had_it(model, usual):
    assert model.groups["protein"].index.isin(LINES[60:300]).all()
    shifted = with_layer(TRUTH, "protein", lambda values: 3 + values * np.arange(1, 13))
    # The first 60 trained the model, but set none of the layer's means.
    aligned = align(model, shifted.only(LINES[:300]))
    assert aligned.layers["anchor"].tolist() == ["", "shared lines"]
    expected = align(model, TRUTH.only(LINES[:300]), "as-trained").predictions()
    np.testing.assert_allclose(aligned.predictions(), expected, atol=0.05)
    assert (usual["lines"]["unusual"] != "").mean() < 0.05


def test_intervals_hold_for_usual_lines_and_the_page_has_no_caveat(usual):
    assert 0.87 < coverage(usual) < 0.98
    assert "intervals are wider" not in notes(usual)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"layers": {"protein": NEW.layers["protein"]}}, 'layer "mutations" is missing'),
        ({"layers": {"mutations": NEW.layers["mutations"]}}, 'layer "protein" is missing'),
        ({"samples": NEW.samples.drop(columns="growth")}, 'covariate "growth" of these lines'),
        ({"samples": NEW.samples.assign(medium="MEM")}, 'covariate "medium" of these lines'),
        ({"samples": NEW.samples.drop(columns="tissue")}, "tissue of these lines"),
        ({"samples": NEW.samples.assign(tissue="of " + NEW.tissues)}, "tissue of these lines"),
    ],
)
def test_what_lines_lack_is_said_and_widens_their_intervals_enough(model, usual, change, said):
    result = applied(replace(NEW, **change), model)
    assert said in notes(result)
    assert (result["drugs"]["margin"] > 1.03 * usual["drugs"]["margin"]).all()
    assert width(result).median() > width(usual).median()
    assert 0.86 < coverage(result) < 0.98


def test_only_the_lines_that_lack_a_layer_change(model, usual):
    some = LINES[300:340]
    result = applied(with_layer(NEW, "protein", lambda values: values.drop(some)), model)
    wider = (width(result) / width(usual)).round(9).unstack("drug")
    assert (wider.loc[some].median() > 1.1).all()
    assert (wider.drop(some) == 1).all(axis=None)
    assert 'layer "protein" is missing for 40 of 600 lines' in notes(result)


def test_a_drug_gets_no_plate_without_its_one_marker_among_many_small_weights():
    panel = planted_panel(lines=300, features=60, drugs=1)
    response = panel.response.assign(
        D0=panel.response["D0"] + 9 * panel.layers["mutations"].values["M0"]
    )
    panel = replace(panel, response=response)
    model = theramark.predict(panel.only(LINES[:200]), **QUICK).stored_model()
    lines = without_responses(panel, LINES[200:300])
    lacking = applied(with_layer(lines, "mutations", lambda v: v.drop(columns="M0")), model)
    assert lacking["drugs"]["missing_weight"].item() > 0.8
    assert lacking["plate"].empty
    some = applied(with_layer(lines, "mutations", lambda values: values[:250]), model)
    unusual = some["predictions"].set_index("cell_line")["unusual"]
    assert (unusual[LINES[250:300]] != "").all()
    assert 0 < len(some["plate"]) == some["plate"]["cell_line"].isin(LINES[:250]).sum()


def test_one_layer_does_not_stand_in_for_two_of_its_kind():
    protein = TRAINING.layers["protein"]
    both = {"arrays": protein, "spectra": replace(protein, values=protein.values**2)}
    model = theramark.predict(replace(TRAINING, layers=both), **QUICK).stored_model()
    found = align(model, replace(NEW, layers={"spectra": NEW.layers["protein"]})).layers
    assert found["target_layer"].tolist() == ["", "spectra"]


def test_the_score_without_covariates_is_one_that_new_lines_reach(model, usual):
    result = applied(replace(NEW, samples=NEW.samples[["tissue"]]), model)
    predicted = result["predictions"].pivot(index="cell_line", columns="drug", values="predicted")
    reached = predicted.corrwith(TRUTH.response, method="spearman")
    stated = result["drugs"]["spearman"]
    # These lines have both layers, which many of the held-out ones had not.
    assert (reached.to_numpy() - stated).between(0, 0.15).all()
    assert (stated < usual["drugs"]["spearman"] - 0.1).all()


def test_a_model_that_ranks_only_by_a_covariate_gets_no_plate_without_it(model):
    weak = replace(model, accuracy=model.accuracy.assign(spearman_without_covariates=[0.05, 0.5]))
    without = replace(NEW, samples=NEW.samples[["tissue"]])
    assert applied(NEW, weak)["drugs"]["predictive"].tolist() == [True, True]
    assert applied(without, weak)["drugs"]["predictive"].tolist() == [False, True]


def test_general_sensitivity_is_unknown_for_new_lines(ccle24):
    options = {"drugs": "Paclitaxel", "layers": "rppa", "covariates": "general sensitivity"}
    new = ccle24.response.index[::2]
    run = theramark.predict(ccle24.only(ccle24.response.index[1::2]), **options, **QUICK)
    result = applied(without_responses(ccle24, new).only(new), run.stored_model())
    rows = result["predictions"].join(ccle24.response["Paclitaxel"], on="cell_line").dropna()
    assert 0.85 < rows["Paclitaxel"].between(rows["low"], rows["high"]).mean() < 0.97
    assert result["drugs"]["spearman"].item() < run["scores"]["spearman"].item() - 0.1
    assert 'covariate "general sensitivity"' in notes(result)


def test_a_covariate_in_another_unit_is_not_trusted(model):
    result = applied(
        replace(NEW, samples=NEW.samples.assign(growth=60 * NEW.samples["growth"])), model
    )
    assert (result["lines"]["unusual"] != "").all()
    assert coverage(result) > 0.9


def test_training_lines_show_what_a_tissue_is_called(model):
    renamed = replace(TRUTH, samples=TRUTH.samples.assign(tissue="of " + TRUTH.tissues))
    assert align(model, renamed).predictions().equals(align(model, TRUTH).predictions())


def test_a_drug_with_signal_and_no_gain_gets_no_plate(run, model, usual):
    assert model.accuracy["gain"].tolist() == run["scores"].query("layer == 'all'")["gain"].tolist()
    no_gain = replace(model, accuracy=model.accuracy.assign(gain=[0.0, 0.01]))
    assert set(usual["plate"]["drug"]) == {"D0", "D1"}
    assert set(applied(NEW, no_gain)["plate"]["drug"]) == {"D1"}


def test_bundles_hold_the_covariates_and_no_other_column(model, usual):
    target = TRUTH.only(LINES[300:400])
    moved = theramark.transfer(
        TRAINING, target=target, stored_model=model, permutations=19, **QUIET
    )
    assert "use the target's growth and medium" in notes(moved)
    for result in (usual, moved):
        part = result.analysis.excerpt(result.panel, result.parameters, result.tables)
        samples = (part.attached.target or part.panel).samples
        assert set(samples) == {"tissue", "growth", "medium"}
        analysis = type(result.analysis)().given(part.attached)
        again = execute(analysis, part.panel, part.parameters, **QUIET)
        pd.testing.assert_frame_equal(again["predictions"], result["predictions"])


def test_transfer_trains_the_model_of_all_layers_that_predict_stores():
    options = {"target": TRUTH.only(LINES[300:400]), "permutations": 19, **QUIET}
    trained = theramark.transfer(TRAINING, together=True, **options)
    stored = theramark.predict(TRAINING, **QUICK).stored_model()
    as_stored = theramark.transfer(stored_model=stored, **options)
    np.testing.assert_allclose(*(r["predictions"]["predicted"] for r in (trained, as_stored)))
    assert trained["models"]["training_lines"].item() > 290
