"""The default run on simulated panels with a known answer."""

import re
from dataclasses import replace
from functools import cache
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import theramark
from theramark import InputError, Layer, Panel
from theramark.evaluation import verdicts
from theramark.evaluation.scores import Score, with_interval
from theramark.pages.page import View


def screen(lines=160, tissues=4, seed=0):
    """Each drug is named after what drives it. P1 and P2 are nearly P0, and growth drives P3."""
    rng = np.random.default_rng(seed)
    index = pd.Index([f"L{line:03}" for line in range(lines)])
    tissue, growth = rng.integers(tissues, size=lines), rng.normal(size=lines)
    protein = rng.normal(size=(lines, 60)) + 0.7 * rng.normal(size=(tissues, 60))[tissue]
    protein[:, 1:3] = protein[:, :1] + 0.02 * rng.normal(size=(lines, 2))
    protein[:, 3:9] += 2 * growth[:, None]
    mutated = (rng.random((lines, 40)) < 0.2).astype(float)
    signals = {
        "protein": -protein[:, 0],
        "mutation": 3 * mutated[:, 0],
        "many": 0.2 * protein[:, 10:] @ rng.choice([-1, 1], 50),
        "tissue": 1.2 * (tissue % 2) + 0.5 * tissue,
        "growth": 1.5 * growth,
        "noise": 0,
    }
    response = pd.DataFrame({d: 5 + x + rng.normal(size=lines) for d, x in signals.items()}, index)
    layers = {
        "rppa": Layer(pd.DataFrame(protein, index).add_prefix("P"), "protein"),
        "calls": Layer(pd.DataFrame(mutated, index).add_prefix("M"), "mutation", "binary"),
    }
    samples = pd.DataFrame({"tissue": [f"t{t}" for t in tissue], "growth rate": growth}, index)
    return Panel(response, "sensitive", layers, samples)


def run(panel, **choices):
    return theramark.predict(panel, progress=False, **{"folds": 5, "repeats": 1, **choices})


@cache
def usual():
    return run(screen())


def scores_of(result, layer="all"):
    return result["scores"].query("layer == @layer").set_index("drug")


def sets_of(result, drug):
    own = result["markers"].query("drug == @drug")
    return [set(members) for _, members in own.groupby("credible_set")["feature"]]


def test_each_layer_and_all_have_a_row_and_a_verdict_in_two_parts():
    result = usual()
    assert set(result["scores"]["layer"]) == set(result.model_names) == {"all", "rppa", "calls"}
    scores = scores_of(result)
    assert (scores["verdict"][["protein", "mutation", "many"]] == verdicts.BEYOND_TISSUE).all()
    assert scores["verdict"]["tissue"] == verdicts.MAYBE_TISSUE
    assert scores["verdict"]["noise"] == verdicts.NOT_PREDICTABLE
    assert scores["gain_low"]["tissue"] < 0 < scores["pve_low"]["tissue"]
    assert scores["p_beyond_tissue"]["mutation"] < 1e-10
    assert scores_of(result, "rppa")["q_beyond_tissue"]["mutation"] > 0.05
    np.testing.assert_allclose(scores["gain"], scores["pve"] - scores["baseline_pve"])
    assert "to 4 of 6 drugs clearly better than tissue alone" in result.verdict


def test_all_layers_get_simes_p_and_each_model_its_own_q():
    scores = usual()["scores"].pivot(index="drug", columns="layer")
    p, q = scores["p_beyond_tissue"], scores["q_beyond_tissue"]
    simes = false_discovery_control(p[["rppa", "calls"]], axis=1).min(axis=1)
    np.testing.assert_allclose(p["all"], simes)
    np.testing.assert_allclose(q, false_discovery_control(p))
    assert q["all"].min() < 1e-16
    np.testing.assert_allclose(scores["q_corrected"]["all"], q["all"])


def test_markers_are_named_with_their_neighbours_and_their_sign():
    result = usual()
    assert sets_of(result, "mutation") == [{"M0"}]
    assert sets_of(result, "protein") == [{"P0", "P1", "P2"}]
    assert sets_of(result, "noise") == sets_of(result, "tissue") == []
    effects = result["markers"].set_index(["drug", "feature"])["effect"]
    sd = screen().response["mutation"].std()
    assert effects["mutation", "M0"] == pytest.approx(3 / sd, rel=0.2)
    assert effects["protein", "P0"] < 0
    flipped = run(replace(screen(), response=-screen().response, higher_is="resistant"))
    pd.testing.assert_frame_equal(flipped["markers"], result["markers"])


def test_variance_goes_to_what_was_planted():
    shares = usual()["variance_shares"].pivot(index="drug", columns="part", values="share")
    largest = shares.drop(columns="unexplained").idxmax(axis="columns")
    assert largest[["mutation", "many", "tissue"]].tolist() == [
        "markers",
        "many features",
        "tissue",
    ]
    assert shares["unexplained"]["noise"] > 0.93
    np.testing.assert_allclose(shares.sum(axis="columns"), 1)


def test_a_layer_of_noise_gains_nothing_from_the_shrinking_of_small_tissues():
    scores = scores_of(run(screen(lines=60, tissues=20), drugs="noise"))
    assert scores["pve"].item() - scores["tissue_pve"].item() > 0.2
    assert scores["gain"].item() < 0.03


def test_a_covariate_takes_away_the_signal_that_it_causes():
    assert scores_of(usual())["p_beyond_tissue"]["growth"] < 1e-6
    panel = screen()
    panel.samples.loc[panel.samples.index[:7], "growth rate"] = np.nan
    result = run(panel, covariates="Growth_rate")
    scores = scores_of(result)
    assert scores["p_beyond_tissue"]["growth"] > 0.05
    assert scores["gain_low"]["growth"] < 0
    assert scores["baseline_pve"]["growth"] > 0.5
    assert (scores["n"] == 153).all()
    assert sets_of(result, "growth") == []
    assert sets_of(result, "mutation") == [{"M0"}]
    assert "better than tissue and growth rate alone" in result.verdict
    assert any("7 lines with no value for a covariate" in note for note in result.page().notes)


def test_a_wild_covariate_is_named_and_left_out():
    panel = screen()
    panel.samples.loc["L005", "growth rate"] = 400
    result = run(panel, drugs="growth", covariates="growth rate")
    assert scores_of(result)["n"].item() == 159
    assert sets_of(result, "growth") == []
    assert any("400 as the growth rate of L005" in note for note in result.page().notes)


def test_a_gain_lies_within_its_interval_also_above_one():
    gain = Score(np.array([1.1]), np.ones(1), np.full((1, 20), 0.01), np.arange(20))
    columns = with_interval("gain", gain)
    assert columns["gain_low"] < 1.1 < columns["gain_high"]


def test_noise_in_few_lines_gives_markers_next_to_no_share():
    panel, rng = screen(lines=30, tissues=1), np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(30, 30)), panel.response.index).add_prefix("d")
    shares = run(replace(panel, response=noise), layers="rppa")["variance_shares"]
    assert shares.query("part == 'markers'")["share"].mean() < 0.02


def test_numbered_batches_are_categories():
    panel = screen()
    panel.samples["batch"] = np.arange(160) % 3 + 1.0
    panel.layers["rppa"].values["P20"] += 4 * (panel.samples["batch"] == 2)
    panel.response["noise"] += 3 * (panel.samples["batch"] == 2)
    assert sets_of(run(panel, drugs="noise"), "noise") == [{"P20"}]
    result = run(panel, drugs="noise", covariates="batch")
    assert sets_of(result, "noise") == []
    assert "no evidence" in result.verdict


def test_general_sensitivity_leaves_the_drug_itself_out():
    panel, rng = screen(), np.random.default_rng(1)
    growth = panel.samples["growth rate"].to_numpy()[:, None]
    others = pd.DataFrame(growth + rng.normal(size=(160, 60)), panel.response.index).add_prefix("x")
    panel = replace(panel, response=panel.response.join(others))
    scores = scores_of(run(panel, drugs=["growth", "noise"], covariates="general-sensitivity"))
    assert scores["baseline_pve"]["growth"] > 0.5 > 0.03 > scores["baseline_pve"]["noise"]
    assert scores["gain"]["growth"] < 0.03


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"covariates": "growht rate"}, 'Did you mean "growth rate"'),
        ({"covariates": "growth rate", "model": "paper"}, "Only the mixed model"),
        ({"covariates": "general sensitivity"}, "10 unrelated drugs"),
        ({"covariates": "typed"}, 'cell line "L003": "1.2.3" is not a number'),
        ({"covariates": "Few-Lines"}, '"few-lines" is known for 5 cell lines'),
        ({"covariates": "names"}, "160 different texts"),
    ],
)
def test_a_covariate_that_cannot_be_used_is_refused_with_the_cause(choices, message):
    panel = screen()
    panel.samples["names"], panel.samples["typed"] = panel.samples.index, np.arange(160).astype(str)
    panel.samples.loc["L003", "typed"] = "1.2.3"
    panel.samples["few-lines"] = panel.samples["growth rate"].head()
    with pytest.raises(InputError, match=message):
        run(panel, **choices)


def test_several_lines_of_one_patient_do_not_make_markers_of_noise():
    rng, index = np.random.default_rng(0), pd.Index([f"L{line:03}" for line in range(120)])

    def four_of_each(columns):
        values = rng.normal(size=(30, columns)).repeat(4, axis=0)
        return pd.DataFrame(values + 0.3 * rng.normal(size=values.shape), index).add_prefix("x")

    samples = pd.DataFrame({"patient": (np.arange(120) // 4).astype(str)}, index)
    result = run(Panel(four_of_each(40), "sensitive", {"rna": Layer(four_of_each(300))}, samples))
    assert result["markers"]["credible_set"].count() <= 2
    assert result["variance_shares"].query("part == 'unexplained'")["share"].mean() > 0.85
    assert "no evidence" in result.verdict


@pytest.mark.parametrize(
    ("tissue", "verdict", "words"),
    [
        ("skin", verdicts.PREDICTABLE, "within skin"),
        (None, verdicts.TISSUE_UNKNOWN, "tissue could not be ruled out"),
    ],
)
def test_thirty_lines_of_one_tissue_or_none_are_enough_for_a_strong_marker(tissue, verdict, words):
    panel = screen(lines=30, tissues=1)
    samples = panel.samples.assign(tissue=tissue)
    response = panel.response.assign(
        strong=panel.response["noise"] + 3 * panel.layers["rppa"].values["P30"]
    )
    result = run(replace(panel, response=response, samples=samples), drugs="strong")
    assert scores_of(result)["verdict"].item() == verdict
    assert words in result.verdict
    assert sets_of(result, "strong") == [{"P30"}]


def test_lines_that_lack_a_layer_are_predicted_from_the_rest():
    panel = screen()
    rppa = replace(panel.layers["rppa"], values=panel.layers["rppa"].values.iloc[:70])
    result = run(replace(panel, layers={**panel.layers, "rppa": rppa}))
    assert result["scores"].groupby("layer")["n"].max().to_dict() == {
        "all": 160,
        "calls": 160,
        "rppa": 70,
    }
    assert sets_of(result, "mutation") == [{"M0"}]
    assert "P0" in sets_of(result, "protein")[0]


def test_a_headline_of_three_layers_starts_with_a_capital():
    panel = screen(lines=40)
    layers = {**panel.layers, "rna": replace(panel.layers["rppa"], kind="rna")}
    result = run(replace(panel, layers=layers), drugs="mutation")
    assert result.verdict.startswith("Mutations, RNA levels and protein levels together carry")


def test_the_tables_give_the_final_models_predictions_by_the_manuals_formula():
    panel, result = screen(), usual()
    model, terms, tissues = (
        result[name].query("drug == 'many' and layer == 'all'")
        for name in ("models", "coefficients", "tissue_effects")
    )
    values = pd.concat({name: one.values for name, one in panel.layers.items()}, axis="columns")
    values = values[list(zip(terms["feature_layer"], terms["feature"], strict=True))].to_numpy()
    s = (values - terms["centre"].to_numpy()) @ (terms["coefficient"] / terms["scale"]).to_numpy()
    s += panel.tissues.map(tissues.set_index("line_tissue")["effect"]).to_numpy()
    row = model.iloc[0]
    predicted = row["intercept"] + row["response_scale"] * (
        s + row["curvature"] * np.minimum(s**2, 4)
    )
    assert np.corrcoef(predicted, panel.response["many"])[0, 1] > 0.8
    assert predicted.mean() == pytest.approx(panel.response["many"].mean(), abs=0.05)


def follow(result, link):
    return result.page(View(parse_qs(urlsplit(link).query)))


def test_the_page_leads_with_a_volcano_and_a_heatmap_whose_cells_lead_to_lines():
    result = usual()
    blocks = result.page().blocks
    assert list(blocks)[:2] == ["volcano", "heatmap"]
    assert sum(len(trace.x) for trace in blocks["volcano"].figure.data) == 6
    cells = blocks["heatmap"].figure.data[0]
    row, column = np.unravel_index(np.argmax(cells.z), np.shape(cells.z))
    page = follow(result, cells.customdata[row][column])
    lines = page.blocks["marker"].data.set_index("cell_line")
    assert page.blocks["marker"].title == "M0 and mutation"
    assert (lines["value"] == screen().layers["calls"].values["M0"]).all()


def test_an_empty_cell_of_the_heatmap_draws_that_feature_and_says_that_it_is_no_marker():
    heatmap = usual().page().blocks["heatmap"].figure.data[0]
    (link,) = (to for to in np.ravel(heatmap.customdata) if "drug=protein&" in to and "M0" in to)
    page = follow(usual(), link)
    assert page.blocks["marker"].title == "M0 and protein"
    assert "M0, which is drawn, is not among its likeliest markers" in page.sections[2].text
    other_drug = follow(usual(), link.replace("drug=protein", "drug=many"))
    assert other_drug.blocks["marker"].title != "M0 and many"


@pytest.mark.parametrize(
    ("drug", "words"),
    [
        (
            "protein",
            r"Lines with higher P\d \(rppa\) are more resistant, .*; the marker is this or P",
        ),
        ("mutation", r"Lines with mutated M0 \(calls\) are more sensitive, all else being equal\."),
        ("noise", "No single marker of noise stands out"),
    ],
)
def test_a_drugs_markers_are_put_in_words(drug, words):
    sections = {part.name: part for part in usual().page(View({"drug": [drug]})).sections}
    assert re.search(words, sections["markers"].text)


def test_each_tissue_in_turn_has_its_own_markers_and_page():
    result = run(screen(tissues=2), by_tissue=True, drugs=["mutation", "noise"])
    named = result["markers"].dropna().groupby("tissue")["feature"].agg(set)
    assert named.to_dict() == {"t0": {"M0"}, "t1": {"M0"}}
    assert "1 other tissue shows signal" in result.verdict
    lines = result.page(View({"tissue": ["t1"]})).blocks["marker"].data
    assert set(lines["tissue"]) == {"t1"}


def test_the_first_papers_analysis_is_whole():
    result = run(screen(), model="paper", permutations=19)
    assert set(zip(result["scores"]["layer"], result["scores"]["model"], strict=True)) == {
        ("rppa", "pls"),
        ("calls", "tree"),
    }
    assert {"volcano", "nulls", "coefficients"} <= set(
        result.page(View({"layer": ["rppa"]})).blocks
    )
    assert result["markers"].empty
    assert result["scores"]["gain"].isna().all()
