from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.core.analyses.compare.runs import least_squares, run, screen, stand_in
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.parameters import CompareParameters
from theramark.errors import InputError
from theramark.evaluation import tasks
from theramark.panel import Layer, Panel
from theramark.runs.analysis import excerpt_of

SHORT = {"models": ["lacrosse", "tissue"], "sweeps": 40, "chains": 1}


def plain_concordance(observed, predicted):
    right = pairs = 0
    for (y1, p1), (y2, p2) in combinations(zip(observed, predicted, strict=True), 2):
        if y1 != y2:
            pairs += 1
            right += 0.5 if p1 == p2 else (p1 < p2) == (y1 < y2)
    return right, pairs


def test_tissue_means_on_ccle24(data):
    response, samples = (
        pd.read_csv(data / "panels" / "ccle24" / f"{name}.csv", index_col=0)
        for name in ("response", "samples")
    )
    result = run(Panel(response, "sensitive", samples=samples), models=["tissue"])
    assert result["summary"]["pve"].item() == pytest.approx(0.130, abs=5e-4)
    assert result["by_fold"]["fold"].tolist() == [str(fold) for fold in range(1, 11)]


@pytest.mark.parametrize("choices", [{}, {"fold_column": None, "folds": 4, "repeats": 2}])
def test_scores_are_those_of_a_plain_calculation(monkeypatch, choices):
    stand_in(monkeypatch)
    panel = screen()
    result = run(panel, **choices)
    keys, rows = ["model", "drug", "repeat", "fold"], []
    for key, part in result["predictions"].groupby(keys):
        training = panel.response[key[1]].drop(part["cell_line"])
        observed = panel.response.loc[part["cell_line"], key[1]].to_numpy()
        sse = ((observed - part["predicted"]) ** 2).sum() / training.var()
        sst = ((observed - training.mean()) ** 2).sum() / training.var()
        rows.append((*key, sse, sst, *plain_concordance(observed, part["predicted"])))
    sums = pd.DataFrame(rows, columns=[*keys, "sse", "sst", "right", "pairs"])
    for table, by in (("summary", []), ("by_fold", ["repeat", "fold"]), ("by_drug", ["drug"])):
        scores = result[table].set_index(["model", *by])
        for key, part in sums.groupby(["model", *by]):
            drugs = part.groupby("drug")[["right", "pairs"]].sum()
            expected = 1 - part.sse.sum() / part.sst.sum(), (drugs.right / drugs.pairs).mean()
            found = scores.loc[key if by else key[0]]
            assert (found["pve"], found["c_index"]) == pytest.approx(expected)
    assert (result["summary"]["n"] == panel.response.count().sum()).all()
    shares = result["by_drug"].query("model == 'tissue'")["variance_share"]
    np.testing.assert_allclose(shares, sums.groupby("drug")["sst"].sum() / sums["sst"].sum())
    ranked = result["summary"]["pve"]
    assert result["differences"]["difference"].item() == pytest.approx(ranked[0] - ranked[1])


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
    monkeypatch.setattr(tasks, "LONGEST_UNIT_SECONDS", 1e-9)
    result = run(screen())
    assert list(result.failures) == ["d0 and 2 more by a line, repeat 1, fold 1"]
    pd.testing.assert_frame_equal(result["summary"], run(screen(), models=["tissue"])["summary"])
    assert result["skipped_models"]["model"].tolist() == ["ridge"]
    assert any("no score for a line" in note for note in result.page().notes)


def test_all_models_means_those_that_can_run():
    result = run(replace(screen(), layers={}), models=[])
    assert result["summary"]["model"].tolist() == ["tissue"]
    assert "layer" in result["skipped_models"].set_index("model")["reason"]["pls"]


def test_cutting_a_slow_model_by_drugs_changes_only_its_time(monkeypatch):
    whole = run(screen(), models=["pls", "tissue"])
    monkeypatch.setattr(tasks, "LONGEST_UNIT_SECONDS", 1e-9)
    assert len(Compare().plan(screen(), whole.parameters)) == 2 * 5 * 3
    cut = run(screen(), jobs=2, models=["pls", "tissue"])
    for table in ("summary", "tests", "by_fold", "by_drug"):
        pd.testing.assert_frame_equal(whole[table], cut[table])
    assert len(cut["cpu_time"]) == 2 * 5
    assert (cut["cpu_time"]["seconds"] > 0).all()


@pytest.mark.parametrize(
    ("choices", "count"),
    [({}, 8), ({"repeats": 2}, 8), ({"fold_column": None, "folds": 8, "repeats": 3}, 24)],
    ids=["once", "the same folds again", "new folds"],
)
def test_paired_tests_are_scipys_widened_and_corrected_for_every_pair(monkeypatch, choices, count):
    stand_in(monkeypatch)
    result = run(screen(fold=np.arange(60) % 8), models=["pls", "ridge", "tissue"], **choices)
    tests = result["tests"].query("score == 'pve'")
    folds = result["by_fold"].pivot(index=["repeat", "fold"], columns="model", values="pve")
    folds = folds.groupby("fold").mean() if count == 8 else folds
    assert tests["folds"].tolist() == [count] * 3
    # Nadeau and Bengio's variance: 1 / count, plus the held-out lines over the training lines.
    widening = np.sqrt((1 / count + 1 / 7) / (1 / count))
    for row in tests.itertuples():
        t = stats.ttest_rel(folds[row.model], folds[row.other])
        signed = stats.wilcoxon(folds[row.model], folds[row.other])
        widened = 2 * stats.t.sf(abs(t.statistic) / widening, count - 1)
        by_ranks = 2 * stats.norm.sf(stats.norm.isf(signed.pvalue / 2) / widening)
        assert (row.p_widened, row.p_wilcoxon) == pytest.approx((widened, by_ranks))
    for raw, corrected in (("p_wilcoxon", "p_wilcoxon_holm"), ("p_widened", "p_holm")):
        np.testing.assert_allclose(tests[corrected], multipletests(tests[raw], method="holm")[1])


def test_a_line_is_held_out_for_all_drugs_at_once_with_its_patient():
    panel = screen(patient=[f"p{line // 3}" for line in range(60)])
    one, other = (run(panel, models=["tissue"], fold_column=None, seed=s) for s in (0, 1))
    folds, rows = one["lines"].set_index("cell_line")["fold"], one["predictions"]
    assert folds.value_counts().tolist() == [6] * 10
    assert (folds.groupby(panel.patients).nunique() == 1).all()
    assert rows["fold"].tolist() == folds[rows["cell_line"]].tolist()
    assert not one["lines"].equals(other["lines"])


def test_a_drug_may_have_no_line_in_a_fold():
    panel = screen(fold=np.array(list("abcde"))[np.arange(60) % 5])
    panel.response.loc[panel.samples["fold"] == "b", "d1"] = np.nan
    result = run(panel, models=["pls", "tree", "lasso", "ridge", "pls2", "tissue"])
    assert len(result["summary"]) == 6
    assert set(result["predictions"].query("drug == 'd1'")["fold"]) == set("acde")


def test_predicting_at_all_is_judged_more_strictly_among_more_models(monkeypatch):
    stand_in(monkeypatch)
    panel = screen(marker=0.22, tissue=0)
    alone, among = (
        run(panel, models=models, fold_column=None)["summary"].set_index("model").loc["ridge"]
        for models in (["ridge"], ["ridge", "pls", "tissue", "tree", "max-correlation"])
    )
    assert alone["pve_low"] == among["pve_low"] > 0
    assert alone["predicts"]
    assert not among["predicts"]


def test_a_bundle_of_a_run_with_a_fold_column_gives_the_same_tables():
    panel = screen(batch=[np.nan, *np.arange(59) % 3])
    scarce = Layer(panel.layers["omics"].values.iloc[:20] ** 2)
    panel = replace(panel, layers={**panel.layers, "scarce": scarce})
    result = run(panel, models=["pls", "tissue"], fold_column="batch", drugs=["d0", "d2"])
    part = excerpt_of(Compare(), panel, result.parameters, result.tables)
    again = run(part.panel, **part.parameters.model_dump())
    for table in set(result.tables.specs) - {"cpu_time"}:
        pd.testing.assert_frame_equal(again.tables.read(table), result.tables.read(table))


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
        (screen(patient="one"), {"fold_column": None}, "10 from different patients"),
        (screen(patient="one"), {}, "10 from different patients"),
        (replace(screen(), layers={}), {}, "layer"),
        (replace(screen(), response=screen().response * 0), {}, "same in every line"),
    ],
)
def test_what_cannot_run_is_refused_before_it_starts(panel, choices, message):
    with pytest.raises(InputError, match=message):
        Compare().plan(panel, CompareParameters(**{"fold_column": "fold", **choices}))


def test_no_interval_reaches_past_all_of_the_variance(monkeypatch):
    stand_in(monkeypatch)
    summary = run(screen(lines=24, marker=3, tissue=0), fold_column="tissue")["summary"]
    assert summary["pve_high"].max() == 1
