from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from tests.core.compare.runs import least_squares, run, screen, stand_in
from tests.core.compare.test_accuracy import plain_concordance
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.models import MODELS
from theramark.analyses.compare.parameters import CompareParameters, ModelName
from theramark.analyses.compare.trial import Trial
from theramark.errors import InputError
from theramark.panel import Layer, Panel

SHORT = {"sweeps": 40, "chains": 1}


def test_every_name_has_a_model():
    assert set(get_args(ModelName)) == set(MODELS)


def test_tissue_means_on_ccle24(data):
    response, samples = (
        pd.read_csv(data / "panels" / "ccle24" / f"{name}.csv", index_col=0)
        for name in ("response", "samples")
    )
    result = run(Panel(response, "sensitive", samples=samples), models=["tissue"])
    assert result["summary"]["pve"].item() == pytest.approx(0.130, abs=5e-4)
    assert result["by_fold"]["fold"].tolist() == [str(fold) for fold in range(1, 11)]


def test_scores_are_those_of_a_plain_calculation(monkeypatch):
    stand_in(monkeypatch)
    panel = screen()
    result = run(panel)
    rows = []
    for (model, drug, fold), part in result["predictions"].groupby(["model", "drug", "fold"]):
        training = panel.response.loc[panel.samples["fold"] != int(fold), drug]
        observed = panel.response.loc[part["cell_line"], drug].to_numpy()
        sse = ((observed - part["predicted"]) ** 2).sum() / training.var()
        sst = ((observed - training.mean()) ** 2).sum() / training.var()
        rows.append((model, drug, fold, sse, sst, *plain_concordance(observed, part["predicted"])))
    sums = pd.DataFrame(rows, columns=["model", "drug", "fold", "sse", "sst", "right", "pairs"])
    for table, keys in (("summary", []), ("by_fold", ["fold"]), ("by_drug", ["drug"])):
        scores = result[table].set_index(["model", *keys])
        for key, part in sums.groupby(["model", *keys]):
            drugs = part.groupby("drug")[["right", "pairs"]].sum()
            expected = 1 - part.sse.sum() / part.sst.sum(), (drugs.right / drugs.pairs).mean()
            found = scores.loc[key if keys else key[0]]
            assert (found["pve"], found["c_index"]) == pytest.approx(expected)
    assert (result["summary"]["n"] == panel.response.count().sum()).all()


def test_a_held_out_response_never_changes_its_prediction():
    panel = screen(40, fold=np.arange(40) % 2)
    changed = panel.response.copy()
    changed[panel.samples["fold"] == 0] *= -50
    before, after = (
        run(one, **SHORT)["predictions"].set_index("fold")
        for one in (panel, replace(panel, response=changed))
    )
    assert set(before["model"]) == {"lacrosse", "tissue"}
    np.testing.assert_array_equal(before.loc["0", "predicted"], after.loc["0", "predicted"])
    assert (before.loc["1", "predicted"] != after.loc["1", "predicted"]).all()


@pytest.mark.parametrize(("higher_is", "background"), [("sensitive", False), ("resistant", True)])
def test_lacrosse_beats_tissue_on_a_planted_marker(higher_is, background):
    panel = replace(screen(tissue=0, fold=np.arange(60) % 3), higher_is=higher_is)
    pve = run(panel, background=background, **SHORT)["summary"].set_index("model")["pve"]
    assert pve["lacrosse"] > 0.6
    assert pve["tissue"] < 0.1


def test_a_failed_fold_is_dropped_for_every_model(monkeypatch):
    def patchy(split, *others):
        if "line000" in split.held_out:
            raise InputError("No luck.")
        return least_squares(split, *others).drop(index="line001", errors="ignore")

    stand_in(monkeypatch, patchy)
    panel = screen()
    result = run(panel)
    shared = panel.response[panel.samples["fold"] != 1].drop("line001")
    assert result.failures == {"Line, fold 1": "No luck."}
    assert result["summary"]["n"].tolist() == [shared.count().sum()] * 2
    page = result.page()
    assert any("Not every model predicted fold 1" in note for note in page.notes)
    assert set(page.blocks["lines"].rows["cell_line"]) <= set(shared.index)


def test_a_model_that_always_fails_takes_no_other_with_it(monkeypatch):
    def broken(*_):
        raise InputError("No luck.")

    stand_in(monkeypatch, broken)
    result = run(screen())
    assert result["summary"]["model"].tolist() == ["tissue"]
    assert any("no score for a line" in note for note in result.page().notes)


def test_drawn_folds_keep_a_patient_together_and_follow_the_seed():
    panel = screen(patient=[f"p{line // 3}" for line in range(60)])
    one, same, other = (Trial.of(panel, CompareParameters(seed=s)) for s in (0, 0, 1))
    assert one.folds.value_counts().tolist() == [6] * 10
    assert one.split_patients == 0
    assert one.folds.equals(same.folds)
    assert not one.folds.equals(other.folds)


def test_given_folds_are_named_as_typed_and_gaps_are_reported():
    folds = [np.nan, *(1.0 + np.arange(59) % 3)]
    panel = screen(fold=folds, patient=["a", "b", "b", *[""] * 57])
    layer = Layer(panel.layers["omics"].values.iloc[:-2])
    result = run(replace(panel, layers={"omics": layer}), models=["tissue"])
    assert result["by_fold"]["fold"].tolist() == ["1", "2", "3"]
    notes = " ".join(result.page().notes)
    for words in ("of 1 patient", "1 line with no fold", "2 lines with none", "With 3 folds"):
        assert words in notes


def test_drugs_that_cannot_be_standardised_are_left_out():
    panel = screen()
    response = panel.response.assign(flat=8.0, rare=panel.response["d0"].iloc[:6])
    result = run(replace(panel, response=response), models=["tissue"], drugs=["d0", "flat", "rare"])
    assert result["by_drug"]["drug"].tolist() == ["d0"]
    assert result["skipped"]["drug"].tolist() == ["flat", "rare"]


@pytest.mark.parametrize(
    ("panel", "choices", "message"),
    [
        (screen(), {"fold_column": "Folds"}, 'no column "Folds". Use one of "fold"'),
        (screen(fold=1), {}, "1 distinct value"),
        (screen(fold=np.arange(60)), {}, "60 distinct values"),
        (screen(), {"layers": ["omic"]}, 'Did you mean "omics"'),
        (screen(patient="one"), {}, "12 cell lines of different patients"),
        (replace(screen(), layers={}), {}, "layer"),
        (replace(screen(), response=screen().response * 0), {}, "No drug has 10 training lines"),
    ],
)
def test_what_cannot_run_is_refused_before_it_starts(panel, choices, message):
    with pytest.raises(InputError, match=message):
        Compare().plan(panel, CompareParameters(**{"fold_column": "fold", **choices}))
