from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.core.analyses.compare.runs import least_squares, run, screen, stand_in
from tests.core.analyses.compare.test_accuracy import plain_concordance
from theramark.analyses.compare import fitting
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.trial import Trial
from theramark.errors import InputError
from theramark.panel import Layer, Panel

SHORT = {"models": ["lacrosse", "tissue"], "sweeps": 40, "chains": 1}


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


@pytest.mark.parametrize("fault", [InputError("No luck."), np.linalg.LinAlgError(), None])
def test_a_model_that_fails_in_one_fold_costs_the_others_nothing(monkeypatch, fault):
    def patchy(inputs, fold, responses):
        if 0 in fold.held_out and fault:
            raise fault
        return least_squares(inputs, fold, responses) * (np.nan if 0 in fold.held_out else 1)

    stand_in(monkeypatch, patchy)
    result = run(screen())
    assert list(result.failures) == ["Line, fold 1"]
    pd.testing.assert_frame_equal(result["summary"], run(screen(), models=["tissue"])["summary"])
    assert result["skipped_models"]["model"].tolist() == ["ridge"]
    assert any("no score for a line" in note for note in result.page().notes)


def test_all_models_means_those_that_can_run():
    result = run(replace(screen(), layers={}), models=[])
    assert result["summary"]["model"].tolist() == ["tissue"]
    assert "layer" in result["skipped_models"].set_index("model")["reason"]["pls"]


def test_cutting_a_slow_model_by_drugs_changes_only_its_time(monkeypatch):
    whole = run(screen(), models=["pls", "tissue"])
    monkeypatch.setattr(fitting, "_UNIT_SECONDS", 1e-9)
    assert len(Compare().plan(screen(), whole.parameters)) == 2 * 5 * 3
    cut = run(screen(), jobs=2, models=["pls", "tissue"])
    for table in ("summary", "tests", "by_fold", "by_drug"):
        pd.testing.assert_frame_equal(whole[table], cut[table])
    assert len(cut["cpu_time"]) == 2 * 5
    assert (cut["cpu_time"]["seconds"] > 0).all()


def test_paired_tests_are_scipys_widened_and_corrected_for_every_pair(monkeypatch):
    stand_in(monkeypatch)
    result = run(screen(fold=np.arange(60) % 8), models=["pls", "ridge", "tissue"])
    tests = result["tests"].query("score == 'pve'")
    folds = result["by_fold"].pivot(index="fold", columns="model", values="pve")
    assert len(tests) == 3
    for row in tests.itertuples():
        t = stats.ttest_rel(folds[row.model], folds[row.other])
        signed = stats.wilcoxon(folds[row.model], folds[row.other])
        widened = 2 * stats.t.sf(abs(t.statistic) / np.sqrt(1 + 8 / 7), 7)
        by_ranks = 2 * stats.norm.sf(stats.norm.isf(signed.pvalue / 2) / np.sqrt(1 + 8 / 7))
        found = (row.p_t, row.p_wilcoxon, row.p_widened)
        assert found == pytest.approx((widened, by_ranks, widened))
    for raw, corrected in (("p_t", "p_t_holm"), ("p_widened", "p_holm")):
        np.testing.assert_allclose(tests[corrected], multipletests(tests[raw], method="holm")[1])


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


def test_no_interval_reaches_past_all_of_the_variance(monkeypatch):
    stand_in(monkeypatch)
    summary = run(screen(lines=24, marker=3, tissue=0), fold_column="tissue")["summary"]
    assert summary["pve_high"].max() == 1
