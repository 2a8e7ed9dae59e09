"""The public tables against R and scikit-learn, on the CCLE 24-drug screen."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score

from tests.core.analyses.predict.simulated import panel_of, planted, run
from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute


@pytest.fixture(scope="module")
def ccle(data):
    response, rppa, samples, drugs = (
        pd.read_csv(data / "panels" / "ccle24" / f"{name}.csv", index_col=0)
        for name in ("response", "rppa", "samples", "drugs")
    )
    return Panel(response, "sensitive", {"rppa": Layer(rppa, "protein")}, samples, drugs)


@pytest.fixture(scope="module")
def result(ccle):
    parameters = PredictParameters(model="paper", repeats=4, permutations=1)
    return execute(Predict(), ccle, parameters, jobs=1, progress=False)


def test_every_drug_is_close_to_r(data, result):
    reference = pd.read_csv(data.parent / "reference" / "pls_ccle24_rppa.csv", index_col="drug")
    scores = result["scores"].set_index("drug")
    assert scores["n"].to_dict() == reference["n"].to_dict()
    assert (scores["spearman"] - reference["spearman"]).abs().max() < 0.04


def test_held_out_predictions_equal_scikit_learns(ccle, result):
    rppa = ccle.layers["rppa"].values
    predictions = result["predictions"]
    fold = ["drug", "repeat", "fold"]
    largest_models = predictions.loc[predictions.groupby("drug")["components"].idxmax(), fold]
    assert predictions["components"].max() > 3
    for (drug, _, _), held_out in predictions.merge(largest_models).groupby(fold):
        y = ccle.response[drug].dropna().drop(held_out["cell_line"])
        x = rppa.loc[:, rppa.loc[y.index].std() >= 0.1]
        model = PLSRegression(held_out["components"].iloc[0]).fit(x.loc[y.index], y)
        expected = model.predict(x.loc[held_out["cell_line"]])
        np.testing.assert_allclose(held_out["predicted"], expected, rtol=0, atol=1e-6)


def test_scores_follow_from_the_predictions(ccle, result):
    score = result["scores"].set_index("drug").loc["Lapatinib"]
    rows = result.tables.read("predictions", drug="Lapatinib")
    rows["tissue"] = ccle.tissues[rows["cell_line"]].to_numpy()
    for (repeat, fold), held_out in rows.groupby(["repeat", "fold"]):
        training = rows[(rows["repeat"] == repeat) & (rows["fold"] != fold)]
        means = held_out["tissue"].map(training.groupby("tissue")["observed"].mean())
        rows.loc[held_out.index, "by_tissue"] = means.fillna(training["observed"].mean()).round(12)
    expected = [
        (
            spearmanr(r["observed"], r["predicted"]).statistic,
            r2_score(r["observed"], r["predicted"]),
            spearmanr(r["observed"], r["by_tissue"]).statistic,
        )
        for _, r in rows.groupby("repeat")
    ]
    assert list(score[["spearman", "r2", "tissue_spearman"]]) == pytest.approx(np.mean(expected, 0))
    assert score["spearman_low"] < score["spearman"] < score["spearman_high"]


def test_her2_marks_sensitivity_to_lapatinib(result):
    markers = result.tables.read("coefficients", drug="Lapatinib").nlargest(3, "coefficient")
    assert markers["feature"].str.startswith("HER2_pY1248").any()


@pytest.mark.parametrize("features", [12, 70])
def test_the_stored_model_predicts_new_lines_as_scikit_learn_does(features):
    x, y = planted(60, features, drugs=1)
    x += 2 * x[:, [5]]
    result = run(panel_of(x[:50], 7 - 3 * y[:50], "resistant"), model="paper")
    components = result["scores"]["components"].item()
    assert components > 1
    expected = PLSRegression(components).fit(x[:50], 7 - 3 * y[:50, 0])

    model = result["models"].iloc[0]
    terms = result["coefficients"].set_index("feature").loc[[f"f{i}" for i in range(features)]]
    standardised = (x[50:] - terms["centre"].to_numpy()) / terms["scale"].to_numpy()
    predicted = model["intercept"] + model["response_scale"] * standardised @ terms["coefficient"]
    np.testing.assert_allclose(predicted, expected.predict(x[50:]), atol=1e-9)

    explained = (expected.x_scores_**2).sum(axis=0) * expected.y_loadings_[0] ** 2
    vip = np.sqrt(features * expected.x_weights_**2 @ explained / explained.sum())
    np.testing.assert_allclose(terms["vip"], vip)
