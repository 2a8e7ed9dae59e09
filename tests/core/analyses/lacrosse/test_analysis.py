"""The `lacrosse` analysis, on planted truth and on a real screen."""

import json
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.lacrosse.simulated import PLANTED, planted_panel
from theramark.analyses.lacrosse import chains
from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.analyses.lacrosse.fitting import FittedLacrosse
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.assembly.files import read_panel
from theramark.errors import InputError
from theramark.methods.lacrosse import prior
from theramark.methods.lacrosse.convergence import TRACED
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.methods.models.bayesian.lacrosse import screen_of
from theramark.methods.models.inputs import Inputs
from theramark.panel import Layer
from theramark.runs.execute import execute, one_blas_thread

PANEL = planted_panel()
LINES = list(PANEL.response.index)
SHORT = {"sweeps": 20, "chains": 1}


def run(panel, **options):
    return execute(Lacrosse(), panel, LacrosseParameters(**options), jobs=1, progress=False)


def predict(panel, training=LINES[:120], held_out=LINES[120:], **options):
    fitted = FittedLacrosse.from_tables(run(panel.only(training), **options).tables)
    return fitted.predict(panel, held_out)


def confident(table, column, least=0.5):
    rows = table[table["inclusion"] >= least]
    return {lc: set(group[column]) for lc, group in rows.groupby("lc")}


@pytest.fixture(scope="module")
def result():
    return run(PANEL, chains=2)


@pytest.mark.parametrize("background", [True, False])
def test_planted_lcs_are_recovered(result, background):
    result = result if background else run(PANEL, sweeps=400, chains=2, background=False)
    drugs, markers = confident(result["loadings"], "drug"), confident(result["weights"], "feature")
    lcs = result["lcs"].query("recurrence >= 0.5")
    found = sorted((sorted(drugs[lc]), sorted(markers[lc])) for lc in lcs["lc"])
    assert found == [(drugs, sorted(markers)) for drugs, markers in PLANTED]
    assert (lcs["chains"] == 2).all()
    assert not lcs["general"].any()


def test_the_tables_tell_the_planted_story(result):
    assert (result["loadings"].query("inclusion > 0.9")["loading"] > 0.3).all()
    assert (result["weights"].query("inclusion > 0.9")["weight"] > 0.3).all()
    pair = result["maps"].query("drug == 'D00' and feature == 'P03'").iloc[0]
    both = pd.concat([PANEL.response["D00"], PANEL.layers["protein"].values["P03"]], axis=1)
    assert pair["effect"] == pytest.approx(both.corr("spearman").iloc[0, 1])
    assert pair["signed_log_p"] > 5
    assert result["stand_ins"].query("feature == 'P03'")["stand_in"].tolist() == ["P39"]
    activity = result["activities"].query(f"lc == {pair['lc']}").set_index("cell_line")
    assert activity["activity"].corr(PANEL.response["D00"]) > 0.8
    assert activity["tissue"].tolist() == PANEL.tissues.tolist()
    assert set(result["correlates"].query(f"lc == {pair['lc']}")["feature"][:2]) == {"P03", "P17"}
    np.testing.assert_allclose(result["shares"].groupby("lc")["share"].sum(), 1)


def test_a_run_goes_on_until_it_has_settled_and_only_then_is_firm(result):
    assert result["diagnostics"].eval("agree and ess >= 100").all()
    assert result["diagnostics"]["quantity"].tolist() == [*TRACED, "predictions"]
    assert result["lcs"]["firm"].all()
    firm = result["drug_markers"].query("firm")
    planted = {(d, marker) for drugs, markers in PLANTED for d in drugs for marker in markers}
    assert set(zip(firm["drug"], firm["feature"], strict=True)) == planted
    assert Lacrosse().sequel(result.parameters, result.tables) is None

    short = run(PANEL, chains=2, max_sweeps=30)
    assert short["trace"].groupby("chain")["sweep"].agg(list).tolist() == [[*range(1, 31)]] * 2
    assert short["trace"].equals(result["trace"].query("sweep <= 30").reset_index(drop=True))
    assert not any(short[t]["firm"].any() for t in ("lcs", "loadings", "weights", "drug_markers"))
    assert Lacrosse().sequel(short.parameters, short.tables).parameters.max_sweeps == 120


def test_drugs_that_share_nothing_but_a_marker_find_their_lc_from_either_start():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 200))
    fit = LacrosseRegressor(sweeps=160, chains=2).fit(x, x[:, :1] + 0.5 * rng.normal(size=(150, 3)))
    for chain in fit.draws_:
        rows, features = chain[-1].markers
        (lc,) = rows[features == 0] - 3
        assert lc >= 0
        assert chain[-1].loadings[lc].all()


def test_a_limit_on_lcs_that_is_reached_leaves_nothing_firm():
    capped = run(PANEL, max_lcs=1, sweeps=100, chains=2)
    assert "the limit on LCs was reached" in capped.page().opening_notes[0]
    assert "reached its limit of 1 LC" in " ".join(capped.page().notes)
    assert not capped["lcs"]["firm"].any()


def test_noise_that_a_patients_lines_share_gives_no_lc():
    one, rng = planted_panel(lines=40, seed=2, signal=0), np.random.default_rng(0)

    def four_times(frame, noise=0.0):
        copies = frame.loc[frame.index.repeat(4)].set_axis(LINES)
        return copies + noise * rng.normal(size=copies.shape) if noise else copies

    panel = replace(
        one,
        response=four_times(one.response, 0.1),
        layers={"protein": Layer(four_times(one.layers["protein"].values, 0.1))},
        samples=four_times(one.samples.assign(patient=one.samples.index)),
    )
    found = run(panel, sweeps=150, chains=2)
    assert found["lcs"].empty
    assert found["drug_markers"]["set_inclusion"].max() < 0.5


@pytest.mark.parametrize("kind", ["noise", "shuffled", "tissue"])
def test_no_confident_marker_without_a_true_one(kind):
    panel = planted_panel(seed=1, signal=kind == "shuffled")
    response = panel.response.sample(frac=1, random_state=0).set_axis(LINES)
    if kind == "tissue":
        skin = (panel.tissues == "skin").astype(float)
        response = response.add(1.5 * skin, axis=0)
        panel.layers["protein"].values["P00"] += 2 * skin
    found = run(replace(panel, response=response), sweeps=150, chains=2)
    for table in ("weights", "drug_markers"):
        assert not (found[table]["set_inclusion"] >= 0.5).any()


def test_a_rare_mutation_is_not_fitted_to_one_outlying_response():
    panel = planted_panel(signal=0)
    panel.layers["mutations"].values["M00"] = np.isin(LINES, [LINES[0], LINES[-1]]).astype(float)
    response = panel.response.copy()
    response.iloc[0] = 20.0
    predicted = predict(replace(panel, response=response), sweeps=100, chains=1)
    assert predicted.loc[LINES[-1]].max() < 6


def test_a_mutation_of_two_outlying_lines_is_no_marker():
    panel = planted_panel()
    panel.layers["mutations"].values["M00"] = np.isin(LINES, LINES[:4]).astype(float)
    response = panel.response.copy()
    response.loc[LINES[:4], "D07"] = [40, 40, 5, np.nan]
    found = run(replace(panel, response=response), sweeps=100, chains=2)["drug_markers"]
    assert found.query("drug == 'D07' and feature == 'M00'").empty
    assert found.query("drug == 'D04' and feature == 'M05'")["inclusion"].item() > 0.9


def test_an_lc_of_all_drugs_is_named_general():
    shared = 2 * np.random.default_rng(5).normal(size=len(LINES))
    noise = np.random.default_rng(6).normal(size=(len(LINES), 14))
    response = pd.DataFrame(3 * noise + shared[:, None], LINES).rename(columns=str)
    lcs = run(replace(PANEL, response=response, higher_is="resistant"), sweeps=80, chains=1)["lcs"]
    assert lcs.query("general")["lc"].tolist() == [1]
    assert lcs["general_correlation"][0] > 0.9


def test_stretches_and_the_stored_model_equal_one_uncut_fit(monkeypatch):
    monkeypatch.setattr(chains, "LONGEST_STRETCH", 1e-3)
    monkeypatch.setattr(chains, "_WORK_PER_SET_UP", 0.2)
    options = {"sweeps": 120, "chains": 2}
    first = Lacrosse().plan(PANEL, LacrosseParameters(**options))[0]
    assert first.spec["stop"] == 50
    assert first.seconds_after > first.seconds
    stored = FittedLacrosse.from_tables(run(PANEL.only(LINES[:120]), **options).tables)
    assert stored.drugs["D00"].tissue_effects.any()
    inputs = Inputs.of(PANEL, sorted(PANEL.layers), drugs=list(PANEL.response))
    training, new = (
        screen_of(inputs, PANEL.response.to_numpy().T, lines)
        for lines in np.split(np.arange(len(LINES)), [120])
    )
    with one_blas_thread():
        uncut = LacrosseRegressor(**options).fit_screen(training)
    expected = uncut.predict(new.features, tissues=new.tissues)
    np.testing.assert_allclose(stored.predict(PANEL, LINES[120:]), expected, rtol=1e-6)


def test_chains_that_all_fail_in_their_warm_up_give_a_message(monkeypatch):
    def failing_later(cohort, parameters, unit, progress):
        if unit.spec["start"]:
            raise InputError("Lost.")
        return chains.compute_stretch(cohort, parameters, unit, progress)

    monkeypatch.setattr(chains, "LONGEST_STRETCH", 1e-3)
    monkeypatch.setattr(chains, "_WORK_PER_SET_UP", 0.2)
    monkeypatch.setattr("theramark.analyses.lacrosse.analysis.compute_stretch", failing_later)
    with pytest.raises(InputError, match="No chain ran to its end"):
        run(PANEL, sweeps=120, chains=1, folds=3)


def test_a_stretch_resumes_from_json_and_can_be_cancelled():
    parameters = LacrosseParameters(sweeps=60, chains=1)
    whole = Lacrosse().plan(PANEL, parameters)[0]

    def compute(progress=lambda share: None, **spec):
        unit = replace(whole, spec=json.loads(json.dumps({**whole.spec, **spec})))
        return Lacrosse().compute(PANEL, parameters, unit, progress)

    def cancel(share):
        raise CancelledError

    resumed = compute(start=50, state=compute(stop=57)["checkpoints"]["state"][0])
    np.testing.assert_array_equal(resumed["trace"], compute()["trace"][50:])
    with pytest.raises(CancelledError):
        compute(cancel)


def test_direction_units_and_column_order_change_nothing_else():
    layers = {
        n: replace(layer, values=layer.values.iloc[::-1, ::-1]) for n, layer in PANEL.layers.items()
    }
    turned = replace(PANEL, response=-4 * PANEL.response, higher_is="resistant", layers=layers)
    pd.testing.assert_frame_equal(run(turned, **SHORT)["weights"], run(PANEL, **SHORT)["weights"])
    pd.testing.assert_frame_equal(predict(turned, **SHORT), -4 * predict(PANEL, **SHORT))


def test_lines_that_lack_a_layer_are_fitted_and_predicted():
    protein = Layer(PANEL.layers["protein"].values[::2])
    panel = replace(PANEL, layers={**PANEL.layers, "protein": protein})
    predicted = predict(panel, LINES[::2], LINES[1::2], sweeps=80, chains=1)
    assert predicted["D04"].corr(PANEL.response["D04"]) > 0.5
    assert run(panel, **SHORT)["layers"]["lines"].tolist() == [160, 80]


def test_the_background_predicts_what_no_few_markers_can():
    protein = PANEL.layers["protein"].values
    response = planted_panel(signal=0).response.add(0.12 * protein.sum(axis=1), axis=0)
    panel, truth = replace(PANEL, response=response), protein.sum(axis=1)
    default, paper = (
        predict(panel, sweeps=80, chains=1, background=background)["D00"].corr(truth)
        for background in (True, False)
    )
    assert default > max(0.9, paper)


def test_drugs_that_cannot_be_modelled_are_listed_or_refused():
    response = PANEL.response.assign(flat=1.0, rare=PANEL.response["D00"][:5])
    panel = replace(PANEL, response=response)
    few = run(panel, drugs=("D00", "flat", "rare"), tissues=("skin",), **SHORT)
    assert few["skipped"]["drug"].tolist() == ["flat", "rare"]
    assert few["drugs"][["drug", "targets"]].to_numpy().tolist() == [["D00", "EGFR"]]
    with pytest.raises(InputError, match="same in every line"):
        run(panel, drugs=("flat",))
    with pytest.raises(InputError, match="needs 10 cell lines"):
        run(PANEL.only(LINES[:9]))


def test_ccles_mek_raf_egfr_and_her2_inhibitors_get_their_known_markers(data):
    folder = data / "panels" / "ccle24"
    panel = read_panel(
        folder / "response.csv",
        higher_is="sensitive",
        layers={name: folder / f"{name}.csv" for name in ("rppa", "mutations")},
        samples=folder / "samples.csv",
        drugs=folder / "drugs.csv",
    )
    result = run(panel, sweeps=200, chains=2, folds=3)
    found = result["drug_markers"].query("set_inclusion >= 0.5 and weight > 0")
    genes = found["genes"].str.split(";").groupby(found["drug"]).sum()
    known = {"PD-0325901": "NRAS", "AZD6244": "NRAS", "PLX4720": "BRAF", "Erlotinib": "EGFR"}
    for drug, gene in (known | {"Lapatinib": "ERBB2"}).items():
        assert gene in genes[drug]
    assert "BRAF" not in genes.get("Topotecan", [])
    groups = confident(result["loadings"].query("loading > 0"), "drug").values()
    for alike in ({"PD-0325901", "AZD6244"}, {"Erlotinib", "Lapatinib", "ZD-6474"}):
        assert any(alike <= group and len(group) < 12 for group in groups)
    assert result["lcs"]["general"].sum() == 1


def test_a_run_that_finds_no_lc_has_every_table_and_predicts_the_mean(monkeypatch):
    monkeypatch.setattr(prior, "PAPER_ALPHA", 1e-12)
    panel = planted_panel(signal=0)
    result = run(panel, drugs=("D00", "D01"), sweeps=600, chains=1, background=False)
    assert all(result[name].empty for name in ("lcs", "loadings", "weights", "maps", "shares"))
    predicted = FittedLacrosse.from_tables(result.tables).predict(panel, LINES[:2])
    np.testing.assert_allclose(predicted, [panel.response.mean()[:2]] * 2)
    assert "no better than each drug's mean" in " ".join(result.page().caveats)
    stored = result.stored_model()
    np.testing.assert_allclose(stored.predict(np.empty((2, 0)), ["skin"] * 2), predicted)
    assert stored.trained.sum().tolist() == result["drugs"]["n"].tolist()
