"""Whole runs, on simulated panels with a known answer and on the CCLE screen."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import theramark
from tests.core.analyses.predict.page.runs import HOSTILE, followed, section, view
from tests.core.analyses.predict.simulated import (
    assert_same_tables,
    in_least_units,
    panel_of,
    stored_predictions,
    two_tissues,
)
from tests.core.analyses.verdicts.test_failed_parts import fail
from theramark.analyses.signature import analysis
from theramark.analyses.signature.analysis import Signature
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import BEYOND_TISSUE, NONE
from theramark.analyses.signature.text import _other_drugs
from theramark.errors import InputError
from theramark.pages.export import csv_bytes
from theramark.panel import Layer, Panel
from theramark.runs.analysis import excerpt_of
from theramark.runs.execute import execute


def run(panel, **choices):
    parameters = SignatureParameters(**{"folds": 4, "repeats": 2, "most_markers": 8, **choices})
    return execute(Signature(), panel, parameters, jobs=1, progress=False)


@pytest.fixture(scope="module")
def panel():
    """d0 follows three features, one of which has a twin. d1 is noise, d2 tissue and d3 flat."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 30)), rng.normal(size=(80, 4))
    skin = two_tissues(80) == "skin"
    x[:, 3], x[:, 4] = x[:, 0] + 0.1 * x[:, 3], x[:, 4] + 6 * skin
    y[:, 0] = 0.5 * y[:, 0] + x[:, 0] - x[:, 1] + x[:, 2]
    y[:, 2], y[:, 3], y[:4, 1], x[9, 1] = y[:, 2] + 4 * skin, 1, np.nan, np.nan
    panel = panel_of(5 + 3 * x, 7 - 2 * y, "resistant", tissue=two_tissues(80))
    values = panel.layers["omics"].values.rename(columns={"f2": HOSTILE})
    return replace(panel, layers={"omics": Layer(values)})


@pytest.fixture(scope="module")
def result(panel):
    return run(panel)


def test_planted_markers_are_found_with_their_signs_and_stand_ins(result):
    markers = result.tables.read("signatures", drug="d0").replace({"feature": {"f3": "f0"}})
    markers = markers.set_index("feature")
    assert np.sign(markers["coefficient"]).to_dict() == {"f0": 1, "f1": -1, HOSTILE: 1}
    assert (markers["selected_or_stand_in"] == 1).all()
    assert markers.loc["f0", "selected"] < 1
    twins = result.tables.read("stand_ins", drug="d0").iloc[0]
    assert {twins["feature"], twins["stand_in"]} == {"f0", "f3"}
    assert result.tables.read("selection", drug="d0")["selected"].sum() == pytest.approx(3)


def test_noise_gets_no_signature_and_tissue_is_named(result):
    verdicts = result["summary"]["verdict"].tolist()
    assert verdicts == [
        "Signature beyond tissue",
        "No signature",
        "Signature; tissue not ruled out",
    ]
    assert set(result["signatures"]["drug"]) == {"d0", "d2"}
    assert result["skipped"]["drug"].tolist() == ["d3"]
    assert set(result.page(view(drug="d1")).blocks) == {
        "accuracy",
        "predictions",
        "summary",
        "skipped",
    }


def test_many_noisy_drugs_score_no_better_than_the_mean():
    rng = np.random.default_rng(1)
    result = run(
        panel_of(rng.normal(size=(30, 100)), rng.normal(size=(30, 40))), repeats=1, folds=3
    )
    assert result["summary"]["r2"].mean() < 0
    assert (result["summary"]["p_value"] <= 0.05).sum() <= 6
    assert result.verdict == "No short signature was found for any of 40 drugs."
    assert result.analysis.model_names(result.parameters, result.tables) == []


def test_the_exported_table_predicts_as_the_stored_model(panel, result):
    sheet = pd.read_csv(io.BytesIO(b"".join(csv_bytes(result.tables.chunks("signatures")))))
    terms = sheet[sheet["drug"] == "d0"].set_index("feature")
    values = panel.layers["omics"].values[terms.index]
    by_hand = terms["intercept"].iloc[0] + (terms["slope"] * (values - terms["centre"])).sum(axis=1)
    assert (by_hand - panel.response["d0"]).std() < 1.2
    assert result.analysis.model_names(result.parameters, result.tables) == ["omics"]
    fits = result.analysis.fits(result.parameters, result.tables, "omics")
    np.testing.assert_allclose(stored_predictions(fits, panel, "d0"), by_hand)
    assert list(fits.drugs) == ["d0", "d2"]


def test_the_reported_accuracy_is_of_lines_that_chose_nothing(panel, result, monkeypatch):
    rows = result.tables.read("predictions", drug="d0")
    r2 = 1 - np.mean((rows["observed"] - rows["predicted"]) ** 2) / rows["observed"].var(ddof=0)
    assert result["summary"]["r2"][0] == pytest.approx(r2)
    changed = panel.response.copy()
    changed.loc["line007"] = 1000
    # Clipping would leave too little of the change to alter the other lines' signatures.
    monkeypatch.setattr("theramark.runs.parameters.screened", lambda panel: panel)
    after = run(replace(panel, response=changed), drugs=["d0"])["predictions"]
    own = rows["cell_line"] == "line007"
    pd.testing.assert_frame_equal(*(x.loc[own, ["predicted", "markers"]] for x in (rows, after)))
    assert (rows["markers"] != after["markers"]).any()


def test_the_scores_of_the_signature_and_the_full_model_follow_from_the_predictions(result):
    for drug, summary in result["summary"].set_index("drug").iterrows():
        repeats = [
            rows for _, rows in result.tables.read("predictions", drug=drug).groupby("repeat")
        ]
        assert [rows["cell_line"].is_unique for rows in repeats] == [True, True]
        for prefix in ("", "full_"):
            each = [stats.spearmanr(x["observed"], x[f"{prefix}predicted"])[0] for x in repeats]
            assert summary[f"{prefix}spearman"] == pytest.approx(np.mean(each))


def test_the_full_model_and_tissue_alone_score_as_in_predict(panel, result):
    predicted = theramark.predict(
        panel, model="paper", folds=4, repeats=2, permutations=1, progress=False
    )
    scores, summary = predicted["scores"], result["summary"]
    for name in ("spearman", "spearman_within_folds", "pve", "r2"):
        np.testing.assert_allclose(summary[f"full_{name}"], scores[name], atol=1e-9)
    np.testing.assert_allclose(summary["tissue_r2"], scores["tissue_r2"])


def test_a_fold_column_gives_the_folds_and_a_bundle_reproduces_them(panel):
    panel = replace(panel, samples=panel.samples.assign(batch=10 + np.arange(80) // 16))
    result = run(panel, fold_column="batch", drugs=["d0", "d1"], repeats=None)
    rows = result["predictions"]
    assert rows["fold"].tolist() == panel.samples["batch"][rows["cell_line"]].tolist()
    excerpt = excerpt_of(result.analysis, panel, result.parameters, result.tables)
    assert_same_tables(result, run(excerpt.panel, **dict(excerpt.parameters)))


def with_noisy_layers(panel, count):
    rng, values = np.random.default_rng(2), panel.layers["omics"].values
    noise = {f"noise{i}": Layer(0 * values + rng.normal(size=values.shape)) for i in range(count)}
    return replace(panel, layers={**panel.layers, **noise})


def test_the_verdict_is_corrected_for_the_layers_and_the_two_tests(panel, result):
    assert (result["summary"]["q_corrected"][[0, 2]] <= 0.003).all()
    # d2 passes across tissues alone, and in one layer of three.
    among_three = run(with_noisy_layers(panel, 2), drugs=["d2"], repeats=1)
    row = among_three.tables.read("summary", layer="omics").iloc[0]
    assert (row["q_value"], row["q_corrected"]) == pytest.approx((0.001, 0.001 * 3 * 2))
    assert "picking the best of 3 layers and 2 tests" in " ".join(among_three.page().notes)


def test_a_lone_signature_gets_the_shuffles_that_it_needs(panel, monkeypatch):
    monkeypatch.setattr(analysis, "_FEWEST_SHUFFLES", 0)
    result = run(with_noisy_layers(panel, 3), drugs=["d1", "d2"], repeats=1, most_markers=2)
    found = result["summary"].dropna(subset="markers")
    assert found[["drug", "layer"]].to_numpy().tolist() == [["d2", "omics"]]
    assert found["p_value"].item() < 0.05 / (2 * 4 * 2)
    assert not result["signatures"].duplicated("feature").any()


def test_units_and_the_order_of_features_change_nothing(panel, result, monkeypatch):
    in_least_units(monkeypatch)
    turned = Layer(panel.layers["omics"].values.iloc[::-1, ::-1])
    assert_same_tables(result, run(replace(panel, layers={"omics": turned})))


def test_the_page_draws_the_curve_and_leads_to_each_size(result):
    page = result.page()
    assert page.verdict.startswith("3 markers from omics explain ")
    curve = page.blocks["accuracy"].figure.data[-1]
    expected = result.tables.read("accuracy", drug="d0", predictor="signature")
    np.testing.assert_array_equal(curve.y, expected["r2"])
    longer = result.page(followed(curve.customdata[3]))
    assert [len(p.blocks["signature"].rows) for p in (page, longer)] == [3, 5]
    assert section(longer, "markers").text.startswith("This is not the chosen size")
    assert "%{x}" not in page.blocks["selection"].figure.to_json()


@pytest.mark.parametrize("part", ["final model", "fold 2"])
def test_a_drug_with_a_failed_part_is_not_reported(panel, monkeypatch, part):
    in_least_units(monkeypatch)
    fail(monkeypatch, "signature", part)
    result = run(panel, drugs=["d0"], repeats=1)
    assert result.failures
    assert result["summary"].empty
    assert result["signatures"].empty


def test_layers_without_features_or_with_too_many_are_explained(panel, monkeypatch):
    flat = replace(panel, layers={"flat": Layer(0 * panel.layers["omics"].values)})
    assert run(flat).verdict == "No drug could be modelled."
    monkeypatch.setattr(analysis, "_MOST_VALUES", 1000)
    with pytest.raises(InputError, match="too large for a signature"):
        run(panel)


@pytest.mark.parametrize(
    ("drug", "layer", "about", "marker", "least"),
    [
        ("Lapatinib", "rppa", ("protein",), "HER2_pY1248", 0.2),
        ("PLX4720", "mutations", ("mutation", "binary"), "BRAF_V600E", 0.35),
    ],
)
def test_known_markers_lead_on_the_ccle_screen(data, drug, layer, about, marker, least):
    response, values = (
        pd.read_csv(data / "panels" / "ccle24" / f"{name}.csv", index_col=0).astype(float)
        for name in ("response", layer)
    )
    result = run(Panel(response[[drug]], "sensitive", {layer: Layer(values, *about)}), repeats=1)
    assert result["signatures"]["feature"][0].startswith(marker)
    assert result["summary"]["r2"].item() > least


def test_the_interval_covers_the_accuracy_that_the_signature_has_on_new_lines():
    rng = np.random.default_rng(0)
    x, covered = rng.normal(size=(60, 40)), []
    values = pd.DataFrame(x).rename(index=str, columns=str)
    response = 1.2 * values + 0.6 * np.roll(x, 1, axis=1) + rng.normal(size=x.shape)
    found = run(Panel(response, "sensitive", {"x": Layer(values)}), repeats=1, most_markers=5)
    summary = found["summary"].set_index("drug")
    for drug, terms in found["signatures"].groupby("drug"):
        missed = np.zeros(40)
        missed[[int(drug), int(drug) - 1]] = 1.2, 0.6
        missed[terms["feature"].astype(int)] -= terms["slope"]
        offset = terms["intercept"].iloc[0] - terms["slope"] @ terms["centre"]
        r2 = 1 - (1 + missed @ missed + offset**2) / (1 + 1.2**2 + 0.6**2)
        covered.append(summary["r2_low"][drug] <= r2 <= summary["r2_high"][drug])
    assert np.mean(covered) >= 0.95


def test_the_count_of_signatures_names_every_layer_that_gave_one():
    summary = pd.DataFrame({"drug": [*"abcabc"], "layer": ["mut"] * 3 + ["rppa"] * 3})
    summary["verdict"] = [BEYOND_TISSUE, NONE, NONE, BEYOND_TISSUE, BEYOND_TISSUE, NONE]
    counts = "was found for 2 of 3 drugs from rppa and 1 of 3 drugs from mut."
    assert _other_drugs(summary).endswith(counts)
