import numpy as np
import pandas as pd
import pytest

from theramark import Layer, Panel, compare, predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.runs.inputs import Attachments, excerpt_of_panel
from theramark.screens.same_compound import same_compounds
from theramark.screens.screen import reference_screens

LINES = [f"SIM{number:02}" for number in range(40)]
THEIRS = [
    "selumetinib",
    "selumetinib:PLX-4032 (8:1 mol/mol)",
    "Trametinib + AZD-6244 (1 µM)",
    "Selumetinib (1062)",
    "PLX-4720",
    "(+)-JQ1",
    "our combination of none",
]


def noise(columns, seed):
    values = np.random.default_rng(seed).normal(size=(len(LINES), len(columns)))
    return pd.DataFrame(values, LINES, columns)


def found(ours, theirs, **more):
    panel = Panel(ours, "sensitive", **more)
    screen = next(reference_screens(panel, Panel(theirs, "resistant")))
    return set(same_compounds(panel, list(ours), screen)["reference_drug"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("AZD6244", THEIRS[:4]),
        ("SELUMETINIB", THEIRS[:4]),
        ("vemurafenib", THEIRS[1:2]),
        ("PLX4720 plus trametinib", [THEIRS[2], THEIRS[4]]),
        ("(-)-JQ1", []),
        ("TM-1", []),
    ],
)
def test_a_compound_is_found_under_other_names_and_in_combinations(name, expected):
    assert found(noise([name], 0), noise(THEIRS, 1)) == set(expected)


@pytest.mark.parametrize(
    "name",
    [
        "Selumetinib (AZD6244)",
        "selumetinib sulfate",
        "Selumetinib_rep1",
        "SELUMETINIB (BRD:BRD-K57080016-001-15-9)",
        "selumetinib_1736",
        "selumetinib.1",
        "BRD-K57080016::2.5::HTS AZD6244",
        *(f"AZD6244{sign}Compound 9" for sign in ("_", "-", ", ", ";", "|", " x ")),
    ],
)
def test_a_compound_is_found_among_other_words_on_either_side(name):
    others = ["Compound 8", "trametinib (HTS002)", "AZD62440"]
    assert found(noise([name], 0), noise(["AZD6244_1uM", *others], 1)) == {"AZD6244_1uM"}
    assert found(noise(["selumetinib (HTS002)"], 0), noise([name, *others], 1)) == {name}


def test_an_unknown_compound_is_found_by_its_name_or_its_code():
    theirs = ["XY-1234", "foozole:bar (1:1 mol/mol)", "FOOZOLE_2", "XY-12345", "barzole"]
    assert found(noise(["Foozole (XY1234) Ditosylate"], 0), noise(theirs, 1)) == set(theirs[:3])


def test_a_code_name_is_found_by_its_synonym():
    drugs = pd.DataFrame({"synonyms": ["selumetinib"]}, ["TM-1"])
    assert found(noise(["TM-1"], 0), noise(THEIRS, 1), drugs=drugs) == set(THEIRS[:4])


def test_a_masked_copy_is_found_by_its_values():
    theirs = noise(THEIRS, 1)
    masked = (100 - 20 * theirs[["selumetinib"]]).round(1).set_axis(["TM-1"], axis="columns")
    assert found(masked[:25], theirs) == set(THEIRS[:4])
    assert found(np.exp(masked / 15), theirs) == set(THEIRS[:4])


def test_no_model_reads_a_drugs_own_compound_from_a_layer():
    ours, theirs = noise(["AZD6244", "TM-1"], 0), noise(THEIRS, 1)
    theirs["selumetinib"] += 2 * ours.sum(axis="columns")

    def panel(values):
        layer = Layer(values, "drug-screen", higher_is="sensitive")
        return Panel(ours, "sensitive", {"screen": layer})

    changed = theirs.assign(**noise(THEIRS[:4], 2))
    quick = {"folds": 3, "repeats": 1, "progress": False}
    models = ["mixed", "pls", "lasso", "tree", "pls2"]
    for run in (lambda p: predict(p, **quick), lambda p: compare(p, models=models, **quick)):
        first, second = (run(panel(each))["predictions"] for each in (theirs, changed))
        is_barred = (first["drug"] == "AZD6244") | (first["model"] == "pls2")
        pd.testing.assert_frame_equal(first[is_barred], second[is_barred])
        assert not np.allclose(first["predicted"][~is_barred], second["predicted"][~is_barred])


def test_a_bundle_bars_what_its_run_barred():
    drugs = pd.DataFrame({"synonyms": ["selumetinib"]}, ["TM-1"])
    layers = {"screen": Layer(noise(THEIRS, 1), "drug-screen", higher_is="sensitive")}
    panel, parameters = (
        Panel(noise(["TM-1"], 0), "sensitive", layers, drugs=drugs),
        PredictParameters(),
    )
    part = excerpt_of_panel(panel, parameters, Attachments()).panel
    assert parameters.narrow(part).layers["screen"].barred == {"TM-1": set(THEIRS[:4])}
