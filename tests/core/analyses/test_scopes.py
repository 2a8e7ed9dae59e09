"""What a form says of a run's lines and drugs, against the tables of the finished run."""

import numpy as np
import pandas as pd
import pytest

import theramark
from theramark.analyses.kinds import KINDS
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute
from theramark.runs.inputs import Attachments

QUIET = {"progress": False, "jobs": 1}
FEW = {"folds": 3, "repeats": 1}
SHUFFLED = {**FEW, "permutations": 9}


def gappy_panel(first=0, seed=0):
    """Simulated, with a way for a line or a drug to drop out at every step."""
    rng = np.random.default_rng(seed)
    lines = pd.Index([f"SIM{number:03}" for number in range(first, first + 70)])
    values = pd.DataFrame(rng.normal(size=(70, 4)), lines, ["EGFR", "BRAF", "KRAS", "MYC"])
    response = values + rng.normal(0, 0.5, (70, 4))
    response.columns = ["whole", "patchy", "rare", "flat"]
    response.iloc[::3, 1] = response.iloc[4:, 2] = np.nan
    response["flat"] = 1.0
    response.iloc[[10, 11, 45]] = np.nan
    tissues = ["lung"] * 34 + ["skin"] * 30 + ["bone"] * 6
    samples = pd.DataFrame({"tissue": tissues, "patient": [lines[1], *lines[1:]]}, lines)
    layers = {"rna": Layer(values[:-2], "rna"), "protein": Layer(-values[5:], "protein")}
    doses = response.melt(ignore_index=False, value_name="viability", var_name="drug").dropna()
    doses = doses.rename_axis("cell_line").reset_index().assign(replicate=1)
    doses = pd.concat([doses.assign(dose=dose, viability=1 / (1 + dose)) for dose in (0.1, 1, 10)])
    return Panel(response, "sensitive", layers, samples, doses=doses, simulated=True)


PANEL = gappy_panel()
LUNG_PATCHY = {"tissues": ["lung"], "drugs": ["patchy", "rare"]}


def scopes_and_result(kind, choices, panel=PANEL, **attached):
    analysis = KINDS[kind].given(Attachments(**attached))
    parameters = analysis.parameters.model_validate(choices)
    scopes = analysis.scope(parameters.narrow(panel), parameters)
    return scopes, execute(analysis, panel, parameters, **QUIET)


def counts_in(rows, by_layer):
    parts = rows.groupby("layer") if by_layer else [("", rows)]
    return {name: (part["cell_line"].nunique(), sorted(set(part["drug"]))) for name, part in parts}


@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("predict", SHUFFLED | LUNG_PATCHY),
        ("predict", {**SHUFFLED, "by_tissue": True, "most_variable": 2}),
        ("predict", {**SHUFFLED, "model": "paper", **LUNG_PATCHY}),
        ("predict", {**SHUFFLED, "model": "paper", "by_tissue": True, "most_variable": 2}),
        ("signature", {**FEW, "most_markers": 2, **LUNG_PATCHY}),
        ("layers", {**FEW, "model": "pls", **LUNG_PATCHY}),
        ("layers", {**FEW, "model": "mixed"}),
        ("compare", {"folds": 3, "models": ["mixed", "pls"]}),
        ("tissues", {**SHUFFLED, "draws": 1}),
        ("curves", LUNG_PATCHY),
    ],
)
def test_the_counts_are_those_of_the_run(kind, choices):
    scopes, result = scopes_and_result(kind, choices)
    rows = result["summaries" if kind == "curves" else "predictions"]
    said = {scope.layer: (scope.lines, list(scope.drugs)) for scope in scopes}
    assert said == counts_in(rows, by_layer=list(said) != [""])


def test_associations_count_one_line_of_a_patient():
    scopes, result = scopes_and_result("associate", {"drugs": ["whole"]})
    assert {s.layer: s.lines for s in scopes} == {"rna": 64, "protein": 62}
    assert dict(result["counts"][["layer", "lines"]].to_numpy()) == {"rna": 64, "protein": 62}


def test_lacrosse_counts_the_lines_and_drugs_that_it_fits():
    (scope,), result = scopes_and_result("lacrosse", {"sweeps": 100, "chains": 1})
    assert scope.drugs == sorted(result["drugs"]["drug"]) == ["patchy", "whole"]
    assert scope.lines == result["drugs"]["n"].max() == 67


@pytest.fixture(scope="module")
def model():
    return theramark.predict(PANEL, layers="rna", **SHUFFLED, **QUIET).stored_model()


@pytest.mark.parametrize(
    ("stored", "choices"), [(True, {}), (False, {"drugs": ["patchy"], "leave_out": True})]
)
def test_a_transfers_lines_add_up_and_are_the_runs(model, stored, choices):
    attached = {"target": gappy_panel(first=40, seed=1), "stored_model": model if stored else None}
    scopes, result = scopes_and_result("transfer", {"permutations": 9, **choices}, **attached)
    rows = result["predictions"]
    assert {s.layer: (s.lines, sorted(s.drugs)) for s in scopes} == counts_in(rows, by_layer=True)
    for scope in scopes:
        seen = rows[rows["layer"] == scope.layer].groupby("cell_line")["seen"].first()
        told = f"{len(seen)}, {seen.sum()} count as seen and {(~seen).sum()} as new"
        assert told in scope.notes[0]


@pytest.mark.parametrize("choices", [{}, {"tissues": ["lung"], "drugs": ["whole"]}])
def test_untested_lines_are_those_that_get_a_prediction(model, choices):
    (scope,), result = scopes_and_result("apply", choices, stored_model=model)
    assert {"": (scope.lines, sorted(scope.drugs))} == counts_in(result["predictions"], False)
