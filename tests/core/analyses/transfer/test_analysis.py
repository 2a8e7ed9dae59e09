from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.core.analyses.tissues.panels import public_panel, tissue_panel
from theramark import InputError, StoredModel, predict
from theramark.analyses.transfer.analysis import Transfer
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.panel import Screening
from theramark.runs.execute import execute
from theramark.runs.inputs import Attachments
from theramark.upgrades import upgraded_parameters


def run(panel, target, stored=None, **choices):
    analysis = Transfer().given(Attachments(target=target, stored_model=stored))
    parameters = TransferParameters(**{"permutations": 999} | choices)
    return execute(analysis, panel, parameters, jobs=1, progress=False)


def scores(result, lines="unseen"):
    return result.tables.read("scores", lines=lines).set_index("drug")


def with_values(panel, change):
    layer = panel.layers["protein"]
    return replace(panel, layers={"protein": replace(layer, values=change(layer.values))})


WHOLE = tissue_panel(gaps=0.05)
LINES = WHOLE.response.index
TRAINING = WHOLE.only(LINES[:80])
# It shares 20 lines with the training screen, and has other units and the opposite direction.
TARGET = replace(
    WHOLE, response=(500 - 40 * WHOLE.response).rename(columns=str.lower), higher_is="resistant"
).only(LINES[60:])


@pytest.fixture(scope="module")
def planted():
    return run(TRAINING, TARGET)


@pytest.fixture(scope="module")
def stored():
    result = predict(TRAINING, repeats=1, permutations=1, progress=False)
    (name,) = result.analysis.model_names(result.parameters, result.tables)
    return StoredModel.of(TRAINING, result.analysis.fits(result.parameters, result.tables, name))


def test_a_planted_marker_holds_in_other_units_and_the_other_direction(planted):
    assert planted.verdict == (
        "In simulated data, in 40 cell lines that it never saw, "
        "the protein model predicts 3 of 3 drugs beyond tissue."
    )
    assert scores(planted)["screen_agreement"].tolist() == pytest.approx([1, 1, 1])
    rows = planted["predictions"]
    assert (rows["observed"] - rows["predicted"]).std() < 0.5 * rows["observed"].std()
    assert len(planted.page().blocks["lines-unseen"].data) < 41


def test_scores_agree_with_scipy(planted):
    for drug, every in planted["predictions"].groupby("drug"):
        for lines, rows in (("all", every), ("unseen", every[~every["seen"]])):
            pair = rows["observed"], rows["predicted"]
            concordance = (1 + stats.somersd(*pair).statistic) / 2
            found = scores(planted, lines).loc[drug, ["n", "spearman", "concordance"]].tolist()
            assert found == pytest.approx([len(rows), stats.spearmanr(*pair)[0], concordance])
    table = scores(planted)
    np.testing.assert_allclose(table["q_value"], stats.false_discovery_control(table["p_value"]))


def test_tissue_alone_transfers_but_not_beyond_tissue():
    panel = tissue_panel(strength=0)
    level = panel.tissues.str[1].astype(int)
    panel = with_values(panel, lambda values: values.add(3 * level, axis=0))
    panel = replace(panel, response=panel.response.add(level, axis=0))
    for model in ("mixed", "pls", "tissue"):
        result = run(panel.only(LINES[::2]), panel.only(LINES[1::2]), model=model)
        assert result.verdict.endswith("predicts 3 of 3 drugs, but not clearly beyond tissue.")

    # Only the lines that training has too get a tissue, and the unseen ones none.
    result = run(panel.only(LINES[::2]), replace(panel, samples=pd.DataFrame()), model="pls")
    assert result.verdict.endswith("predicts 3 of 3 drugs.")
    assert set(result["scores"]["verdict"]) == {"Predictable; tissue not ruled out"}
    assert result["scores"]["tissue_spearman"].isna().all()
    assert any("gives no tissues" in caveat for caveat in result.page().caveats)


def test_other_spellings_synonyms_and_patients_count_as_seen():
    # L080 is a patient's second line by the training samples, and L081 by the target's.
    samples = WHOLE.samples.assign(
        patient=pd.Series({"L000": "A", "L080": "A"}), synonyms=pd.Series({"L001": "ACH-000001"})
    )
    names = {"L060": "l-060", "L082": "ACH-000001", "L083": "L-061"}
    own = TARGET.samples.assign(patient=pd.Series({"L062": "B", "L081": "B"})).rename(names)
    target = with_values(TARGET, lambda values: values.rename(names))
    target = replace(target, response=target.response.rename(names), samples=own)
    rows = run(replace(WHOLE, samples=samples), target, cell_lines=list(LINES[:80]))["predictions"]
    assert set(rows["cell_line"][~rows["seen"]]) == set(LINES[84:])


def test_shuffles_move_whole_patients():
    # Ten patients' worth of evidence must not pass for forty lines' worth.
    copies = np.repeat(LINES[80:90], 4)
    names = [f"{line}x{i}" for i, line in enumerate(copies)]
    target = with_values(WHOLE, lambda values: values.loc[copies].set_axis(names))
    target = replace(target, response=WHOLE.response.fillna(0).loc[copies].set_axis(names))
    weak = replace(TRAINING, response=tissue_panel(strength=0.1).response.iloc[:80])
    related = replace(target, samples=pd.DataFrame({"patient": copies}, names))
    unscreened = (replace(panel, screening=Screening()) for panel in (target, related))
    apart, together = (scores(run(weak, t))["p_value"].min() for t in unscreened)
    assert together > 5 * apart
    assert scores(run(weak, target))["p_value"].min() == together


def test_with_no_unseen_lines_the_page_says_so_and_leaving_out_gives_some():
    result = run(WHOLE, TARGET)
    assert result.verdict.startswith("In simulated data, too few unseen cell lines")
    assert any("Leave out the target's lines" in note for note in result.page().notes)
    assert scores(result)["spearman"].isna().all()
    left_out, never_in = run(WHOLE, TARGET, leave_out=True), run(WHOLE.only(LINES[:60]), TARGET)
    pd.testing.assert_frame_equal(left_out["predictions"], never_in["predictions"])
    assert "in 60 cell lines" in run(WHOLE, WHOLE, leave_out=True).verdict


def test_missing_weight_is_reported_and_a_refit_has_none():
    def with_twin(values):
        return values.assign(twin=values["P0"])

    lacking = run(with_values(TRAINING, with_twin), TARGET)
    assert scores(lacking)["missing_weight"].between(0.25, 0.5).all()
    assert any("that the target lacks carry" in note for note in lacking.page().notes)
    refitted = run(with_values(TRAINING, with_twin), TARGET, refit=True)
    assert not scores(refitted)["missing_weight"].any()
    np.testing.assert_allclose(
        refitted["predictions"]["predicted"], run(TRAINING, TARGET)["predictions"]["predicted"]
    )


def test_another_platform_is_rescaled():
    result = run(TRAINING, with_values(TARGET, lambda values: 7 + values * 10.0 ** np.arange(8)))
    assert result["features"]["scaling"].item() == "within-target"
    assert (scores(result)["spearman"] > 0.7).all()


def test_a_joint_model_scores_only_the_matched_drugs():
    result = run(TRAINING, replace(TARGET, response=TARGET.response[["d1"]]), model="pls2")
    assert scores(result).query("spearman > 0.7").index.tolist() == ["D1"]


def test_a_stored_model_needs_no_training_data_unless_it_is_trained_again(stored):
    bare, beside = run(stored.screen(), TARGET, stored), run(TRAINING, TARGET, stored)
    pd.testing.assert_frame_equal(bare["predictions"], beside["predictions"])
    assert bare.verdict.endswith("predicts 3 of 3 drugs beyond tissue.")
    assert scores(bare)["screen_agreement"].isna().all()
    assert scores(beside)["screen_agreement"].notna().all()
    assert "in 60 cell lines" in run(TRAINING, TARGET, stored, leave_out=True).verdict
    with pytest.raises(InputError, match="none of its training data"):
        run(stored.screen(), TARGET, stored, refit=True)
    with pytest.raises(InputError, match="comes with its own kind"):
        run(TRAINING, TARGET, stored, model="ridge")


def test_a_run_records_the_model_that_was_recommended_and_an_old_one_keeps_its_own(stored):
    assert TransferParameters(model="recommended").model == TransferParameters().model == "mixed"
    old = upgraded_parameters("transfer", {"model": "recommended"})
    assert set(run(TRAINING, TARGET, **old)["scores"]["model"]) == {"pls"}
    pls = predict(TRAINING, model="pls", repeats=1, permutations=1, progress=False).stored_model()
    for choices in ({}, old):
        assert set(run(TRAINING, TARGET, pls, **choices)["scores"]["model"]) == {"pls"}
    with pytest.raises(InputError, match="comes with its own kind"):
        run(TRAINING, TARGET, stored, model="paper")


def test_the_model_is_the_one_that_predict_stores(planted, stored):
    columns = ["drug", "cell_line", "predicted_as_trained"]
    as_stored = run(TRAINING, TARGET, stored)["predictions"]
    pd.testing.assert_frame_equal(planted["predictions"][columns], as_stored[columns])


def test_one_layer_of_many_must_pass_more_clearly():
    layers = {**WHOLE.layers, "noise": tissue_panel(seed=1).layers["protein"]}
    result = run(replace(TRAINING, layers=layers), replace(TARGET, layers=layers), permutations=19)
    protein = result.tables.read("scores", layer="protein", lines="unseen")
    assert protein["q_beyond_tissue"].tolist() == pytest.approx([0.05] * 3)
    assert protein["q_corrected"].tolist() == pytest.approx([0.1] * 3)
    assert "too few shuffles" in result.verdict


def test_drugs_with_too_few_training_lines_are_left_out():
    scarce = replace(TRAINING, response=TRAINING.response.assign(D0=TRAINING.response["D0"][:9]))
    assert run(scarce, TARGET)["skipped"]["drug"].tolist() == ["D0"]
    with pytest.raises(InputError, match='For "D0": Too few lines'):
        run(scarce, TARGET, drugs=["D0"])


def test_a_chosen_drug_that_the_target_lacks_is_listed_as_left_out():
    target = replace(TARGET, response=TARGET.response.drop(columns="d0"))
    assert run(TRAINING, target, drugs=["D0", "D1"])["skipped"]["drug"].tolist() == ["D0"]


def test_a_target_without_the_features_is_refused():
    with pytest.raises(InputError, match='name it "protein"'):
        run(TRAINING, with_values(TARGET, lambda values: values.add_prefix("other")))


@pytest.fixture(scope="module")
def screens(data):
    return public_panel(data, "ctrp", "resistant"), public_panel(data, "ccle24", "sensitive")


def test_ctrp_predicts_ccle_although_their_directions_are_opposite(screens):
    result = run(*screens, leave_out=True)
    for lines in ("unseen", "all"):
        assert (scores(result, lines)[["spearman", "screen_agreement"]] > 0).all(axis=None)
    renamed = scores(result).query("drug.str.lower() != target_drug.str.lower()")["target_drug"]
    assert len(scores(result)) == 17
    assert renamed.to_dict() == {
        "LBH-589": "Panobinostat",
        "NVP-TAE684": "TAE684",
        "PLX-4720": "PLX4720",
        "crizotinib": "PF2341066",
        "saracatinib": "AZD0530",
        "selumetinib": "AZD6244",
        "tanespimycin": "17-AAG",
        "vandetanib": "ZD-6474",
    }
    assert scores(result).loc["lapatinib", "q_beyond_tissue"] < 0.01


def test_a_shuffled_target_is_not_significant(screens):
    ctrp, ccle = screens
    shuffled = ccle.response.sample(frac=1, random_state=0).set_axis(ccle.response.index)
    result = run(ctrp, replace(ccle, response=shuffled))
    assert (result["scores"][["q_value", "q_beyond_tissue"]] > 0.05).all(axis=None)
    assert "predicts none" in result.verdict


def test_a_stored_signature_is_tested_but_not_trained_again(stored):
    signature = replace(stored, about=stored.about.model_copy(update={"model": "signature"}))
    assert not run(TRAINING, TARGET, signature)["models"]["trainable"].item()
    with pytest.raises(InputError, match="A signature cannot be trained again"):
        run(TRAINING, TARGET, signature, refit=True)
