"""`predict` and `compare` with a simulated reference."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from theramark import InputError, Layer, Panel, apply, compare, predict

QUICK = {"folds": 4, "repeats": 1, "progress": False}
LINES = pd.Index([f"SIM{number:03}" for number in range(260)])
# The reference screened all from the tenth to the 200th.
TESTED, SCREENED, OUTSIDE = LINES[:60], LINES[10:200], LINES[200:]
EVERY, INSIDE = "all", "in the reference"


@cache
def simulated():
    """The panel, its reference, and the truth. Each drug is like one of the reference's."""
    rng = np.random.default_rng(0)
    protein = pd.DataFrame(rng.normal(size=(260, 40)), LINES).add_prefix("P")
    causes = protein.to_numpy() @ rng.normal(size=(40, 20)) / 6 + rng.normal(size=(260, 20))
    names = ["erlotinib", "erlotinib:other (2:1 mol/mol)", *(f"drug {n}" for n in range(18))]
    theirs = pd.DataFrame(causes + rng.normal(0, 0.4, causes.shape), LINES, names)
    theirs = theirs.mask(rng.random(theirs.shape) < 0.05)
    truth = pd.DataFrame(causes[:, [0, 5]], LINES, ["Erlotinib", "TM-1"])
    truth = 10 - 3 * (truth + rng.normal(0, 0.5, truth.shape))
    samples = pd.DataFrame({"tissue": ["lung", "skin"] * 130}, LINES)
    layers = {"protein": Layer(protein, "protein")}
    panel = Panel(truth.loc[TESTED], "resistant", layers, samples, simulated=True)
    return panel, Panel(theirs.loc[SCREENED], "sensitive", samples=samples), truth


@cache
def borrowed():
    panel, reference, _ = simulated()
    return predict(panel, reference=reference, **QUICK)


def held_out(result, drug):
    rows = result["predictions"]
    return rows[rows["drug"] == drug].reset_index(drop=True)


def test_a_similar_drug_raises_the_score_and_the_page_says_by_how_much():
    result = borrowed()
    rows = result["borrowing_by_drug"].set_index(["drug", "lines"])
    assert rows.loc[("TM-1", INSIDE), "added_low"] > 0.1
    assert rows.loc[("TM-1", INSIDE), "pve"] > rows.loc[("TM-1", "outside it"), "pve"]
    assert rows.loc["TM-1", "n"].tolist() == [60, 50, 10, 60]
    scores = result["scores"].set_index(["drug", "layer"])["pve"]
    assert rows.loc[("TM-1", EVERY), "pve"] == pytest.approx(scores["TM-1", "all"])
    assert rows.loc[("TM-1", EVERY), "pve_without"] == pytest.approx(scores["TM-1", "protein"])
    text = {section.name: section.text for section in result.page().sections}["borrowing"]
    assert "For the 50 lines that it has screened, the reference raised the variance" in text
    assert "It holds Erlotinib" in text


def test_the_panels_own_layers_score_as_they_do_without_a_reference():
    ours, plain = borrowed()["predictions"], predict(simulated()[0], **QUICK)["predictions"]
    own = ours[ours["layer"] == "protein"].reset_index(drop=True)
    pd.testing.assert_frame_equal(own, plain)


def test_the_same_compound_reaches_no_prediction_or_test():
    panel, reference, _ = simulated()
    same = ["erlotinib", "erlotinib:other (2:1 mol/mol)"]
    changed = reference.response.assign(**dict.fromkeys(same, np.arange(len(SCREENED)) % 7.0))
    other = predict(panel, reference=replace(reference, response=changed), **QUICK)
    assert borrowed()["same_compounds"]["reference_drug"].tolist() == same
    for table in ("predictions", "untested", "scores"):
        ours, theirs = (each[table].query("drug == 'Erlotinib'") for each in (borrowed(), other))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-7)


def test_a_lines_own_response_never_reaches_its_prediction():
    panel, reference, _ = simulated()
    response = panel.response.copy()
    response.loc["SIM020"] += 4
    other = predict(replace(panel, response=response), reference=reference, **QUICK)
    ours, theirs = held_out(borrowed(), "TM-1"), held_out(other, "TM-1")
    own = ours["cell_line"] == "SIM020"
    np.testing.assert_allclose(ours["predicted"][own], theirs["predicted"][own], rtol=1e-9)
    assert not np.allclose(ours["predicted"], theirs["predicted"])


def test_untested_lines_are_predicted_within_their_intervals():
    rows = borrowed()["untested"].query("drug == 'TM-1'").set_index("cell_line")
    truth = simulated()[2]["TM-1"][rows.index]
    assert sorted(rows.index) == list(LINES[60:])
    assert sorted(rows.index[~rows["in_reference"]]) == list(OUTSIDE)
    assert rows["predicted"].is_monotonic_increasing
    assert truth.corr(rows["predicted"][rows["in_reference"]]) > 0.8
    assert truth.corr(rows["predicted"][~rows["in_reference"]]) > 0.4
    covered = truth.between(rows["low"], rows["high"]).groupby(rows["in_reference"]).mean()
    assert covered.between(0.8, 0.99).all()


def test_the_stored_model_predicts_a_line_outside_as_the_run_does_from_omics_alone():
    panel, model = simulated()[0], borrowed().stored_model()
    assert borrowed().model_names == ["all", "protein"]
    assert set(model.features["layer"]) == {"protein"}
    values = panel.layers["protein"].values.loc[OUTSIDE, model.features["feature"]]
    rows = borrowed()["untested"].pivot(index="cell_line", columns="drug", values="predicted")
    stored = model.predict(values.to_numpy(), ["unknown"] * len(OUTSIDE))
    np.testing.assert_allclose(stored, rows.loc[OUTSIDE], rtol=1e-8)
    lines = replace(panel, response=panel.response.iloc[:0].reindex(OUTSIDE))
    assert len(apply(lines, stored_model=model, progress=False)["predictions"]) == 120


def test_the_references_own_omics_in_other_units_teach_as_much():
    panel, reference, truth = simulated()
    protein = panel.layers["protein"]
    ours = replace(protein, values=protein.values.drop(SCREENED.difference(TESTED)))
    theirs = replace(protein, values=5 + 2 * protein.values.loc[SCREENED])
    given = replace(reference, layers={"RPPA": theirs})
    result = predict(replace(panel, layers={"protein": ours}), reference=given, **QUICK)
    rows = result["untested"].query("drug == 'TM-1'").set_index("cell_line")["predicted"]
    same = borrowed()["untested"].query("drug == 'TM-1'").set_index("cell_line")["predicted"]
    assert rows[OUTSIDE].corr(same) > 0.97
    assert rows[SCREENED.difference(TESTED)].corr(truth["TM-1"]) > 0.8


def test_a_panel_needs_no_layer_or_tissue():
    panel, reference, _ = simulated()
    result = predict(Panel(panel.response, "resistant"), reference=reference, **QUICK)
    assert result.verdict.startswith("The reference’s responses predict sensitivity to 1")
    assert set(result["untested"]["line_tissue"]) == {"lung", "skin"}
    assert result.model_names == []


def test_a_reference_that_goes_by_ids_gives_lines_their_everyday_names():
    panel, reference, _ = simulated()
    ids = pd.Index([f"ACH-{number:06}" for number in range(len(SCREENED))])
    synonyms = pd.DataFrame({"synonyms": [*SCREENED[:-2], "Twin", "Twin"]}, ids)
    by_id = Panel(reference.response.set_axis(ids), "sensitive", samples=synonyms)
    result = predict(Panel(panel.response[["TM-1"]], "resistant"), reference=by_id, **QUICK)
    twins = {f"Twin ({each})" for each in ids[-2:]}
    assert set(result["untested"]["cell_line"]) == {*LINES[60:198], *twins}


@pytest.mark.parametrize("line", ["SIM020", "SIM150"])
def test_a_wild_line_of_the_reference_or_of_a_layer_changes_little(line):
    panel, reference, _ = simulated()
    response, protein = reference.response.copy(), panel.layers["protein"].values.copy()
    response.loc[line], protein.loc["SIM220"] = -999, 9999
    panel = replace(panel, layers={"protein": Layer(protein, "protein")})
    result = predict(panel, reference=replace(reference, response=response), **QUICK)
    ours, clean = (each["borrowing"]["pve"] for each in (result, borrowed()))
    assert ours[0] == pytest.approx(clean[0], abs=0.03)
    assert result["untested"]["predicted"].between(-10, 30).all()
    assert "20 values of the reference" in " ".join(result.page().notes)


def test_each_tissue_in_turn_borrows_and_a_small_one_is_left_out():
    panel, reference, _ = simulated()
    samples = panel.samples.copy()
    samples.iloc[:3] = "bone"
    result = predict(replace(panel, samples=samples), reference=reference, by_tissue=True, **QUICK)
    assert set(result["borrowing"]["tissue"]) == {"lung", "skin"}
    assert result["untested"]["line_tissue"].equals(result["untested"]["tissue"])
    assert "borrowing" in result.page().blocks


def test_a_useless_reference_costs_next_to_nothing():
    panel, reference, _ = simulated()
    rng = np.random.default_rng(1)
    protein = panel.layers["protein"].values.loc[TESTED]
    response = protein @ rng.normal(size=(40, 20)) / 12 + rng.normal(size=(60, 20))
    noise = pd.DataFrame(rng.normal(size=(190, 1)) + rng.normal(size=(190, 50)), SCREENED)
    many = replace(panel, response=response.add_prefix("new "))
    useless = replace(reference, response=noise.add_prefix("drug "))
    rows = compare(many, reference=useless, models="mixed", **QUICK)["borrowing"]
    assert rows.set_index("lines").loc[EVERY, "added"] > -0.015


def test_compare_says_what_the_reference_added_to_each_model():
    panel, reference, _ = simulated()
    choices = {"models": ["mixed", "lasso", "tissue"], "drugs": "TM-1", **QUICK}
    ours, plain = compare(panel, reference=reference, **choices), compare(panel, **choices)
    rows = ours["borrowing"].query("lines == 'all'").set_index("model")
    scores = [each["summary"].set_index("model")["pve"][rows.index] for each in (ours, plain)]
    np.testing.assert_allclose(rows[["pve", "pve_without"]].T, scores)
    assert list(rows.index) == ["lasso", "mixed"]
    assert (rows["added"] > 0.1).all()
    assert "the reference raised the variance explained" in " ".join(ours.page().notes)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda r: replace(r, response=r.response.add_prefix("X", axis=0)), {}, "knows none of"),
        (lambda r: r.only(SCREENED[:3]), {}, "knows 3 of the panel's 60 lines"),
        (lambda r: replace(r, response=r.response[[]]), {}, "no responses to borrow"),
        (lambda r: r, {"model": "pls"}, "only the mixed model borrows"),
    ],
)
def test_what_cannot_borrow_is_refused_with_the_cause(change, options, message):
    panel, reference, _ = simulated()
    with pytest.raises(InputError, match=message):
        predict(panel, reference=change(reference), **QUICK, **options)
