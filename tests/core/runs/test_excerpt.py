"""A run repeated from its excerpt, where more than its own drugs and lines bear on it."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.predict.simulated import default_and_paper
from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.panel import Layer, NearCopy, Panel, Screening
from theramark.runs.analysis import excerpt_of
from theramark.runs.execute import execute
from theramark.runs.inputs import Attachments
from theramark.runs.panel_file import load_saved_panel, save_panel

QUICK = {"repeats": 1, "folds": 3, "permutations": 9}


def simulated(drugs, prefix="SIM", seed=0):
    rng = np.random.default_rng(seed)
    lines = pd.Index([f"{prefix}{number}" for number in range(30)])
    values = pd.DataFrame(rng.normal(size=(30, 5)), lines, list("VWXYZ"))
    response = values.to_numpy()[:, : len(drugs)] + rng.normal(0, 0.3, (30, len(drugs)))
    return Panel(pd.DataFrame(response, lines, drugs), "resistant", {"rna": Layer(values)})


@pytest.fixture
def repeated(tmp_path):
    """Gives a run's excerpt, once that has given the run's tables from a file."""

    def through_a_file(panel):
        with (tmp_path / "panel.zip").open("wb") as stream:
            save_panel(panel, stream)
        return load_saved_panel(tmp_path / "panel.zip")

    def repeated(kind, panel, target=None, **choices):
        analysis = KINDS[kind].given(Attachments(target))
        parameters = analysis.parameters(**choices)
        first = execute(analysis, panel, parameters, jobs=1, progress=False)
        excerpt = excerpt_of(analysis, panel, parameters, first.tables)
        analysis = analysis.given(Attachments(target and through_a_file(excerpt.attached.target)))
        panel = through_a_file(excerpt.panel)
        again = execute(analysis, panel, excerpt.parameters, jobs=1, progress=False)
        for table in first.table_names:
            pd.testing.assert_frame_equal(again[table], first[table], check_exact=True, obj=table)
        return excerpt

    return repeated


@default_and_paper
def test_drugs_that_decide_the_scale_stay_without_names_or_lines(repeated, model):
    panel = simulated(["wide", "low", "hidden"])
    # By SD the first varies most, and by SD over mean, as for viabilities, the second.
    response = panel.response[["wide", "low", "hidden"]] * [0.1, 0.02, 5] + [0.8, 0.07, 0]
    panel = replace(panel, response=response)
    excerpt = repeated(
        "predict", panel, model=model, drugs=("wide", "low"), most_variable=1, **QUICK
    )
    others = excerpt.panel.response.drop(columns=["wide", "low"])
    assert "hidden" not in others
    assert others.iloc[:, 0].is_monotonic_increasing


@default_and_paper
def test_a_line_that_is_left_out_still_joins_its_copies(repeated, model):
    copies = [NearCopy(cell_line=line, other_line="SIM29") for line in ("SIM0", "SIM1")]
    panel = replace(simulated(["one"]), screening=Screening(copies=copies))
    lines = tuple(f"sim-{number}" for number in range(25))
    kept = repeated("predict", panel, model=model, cell_lines=lines, **QUICK).panel
    assert kept.patients["SIM0"] == kept.patients["SIM1"]
    assert "SIM29" not in [*kept.layers["rna"].values.index, *kept.response.index]
    assert "SIM29" not in kept.screening.model_dump_json()


def test_the_default_with_gaps_covariates_and_lines_that_lack_a_layer(repeated):
    panel = simulated(["one", "two", "hidden", "hidden too"])
    panel.response.iloc[:4, :2] = panel.response.iloc[4:8, 1] = np.nan
    part = Layer(simulated([], seed=1).layers["rna"].values.iloc[:24], "protein")
    samples = {"tissue": ["lung", "skin"] * 15, "growth": np.arange(30) % 7 / 3}
    panel = replace(
        panel,
        layers={**panel.layers, "protein": part},
        samples=pd.DataFrame(samples, panel.response.index),
    )
    excerpt = repeated("predict", panel, drugs=("one", "two"), covariates=("growth",), **QUICK)
    assert list(excerpt.panel.response) == ["one", "two"]


def test_a_predicted_layer_needs_no_drug(repeated):
    panel = simulated(["hidden"])
    panel = replace(panel, layers={**panel.layers, "protein": simulated([], seed=1).layers["rna"]})
    choices = {"layers": ("rna",), "predicted_layer": "protein", "repeats": 1, "folds": 3}
    assert repeated("layers", panel, **choices).panel.response.columns.empty


@pytest.mark.parametrize(("model", "learnt_from"), [("pls", []), ("pls2", ["unpaired"])])
def test_a_transfer_keeps_the_responses_of_paired_drugs_alone(repeated, model, learnt_from):
    panel = simulated(["ours", "lapatinib", "Lapatinib", "unpaired", "unchosen"])
    other = Layer(panel.layers["rna"].values.add_prefix("own "), "protein")
    panel = replace(panel, layers={**panel.layers, "not in the target": other})
    target = simulated(["theirs", "LAPATINIB", "hidden", "hidden too"], "NEW", 1)
    # Screened, though with no drug of the run, so they are still lines to leave out.
    panel.response.loc["SIM3", ["ours", "lapatinib", "unpaired"]] = np.nan
    target = replace(target, samples=pd.DataFrame({"patient": ["P"]}, ["NEW4"]))
    panel = replace(panel, samples=pd.DataFrame({"patient": ["P"]}, ["SIM5"]))
    target.response.loc["NEW4", "theirs"] = np.nan
    choices = {
        "drugs": ("ours", "lapatinib", "unpaired"),
        "drug_matches": ("ours=theirs", "unchosen=hidden"),
    }
    excerpt = repeated(
        "transfer", panel, target, model=model, leave_out=True, permutations=19, **choices
    )
    ours, theirs = (
        side.response.columns[side.response.nunique() > 1].tolist()
        for side in (excerpt.panel, excerpt.attached.target)
    )
    assert theirs == ["theirs"]
    assert ours == (["lapatinib", "ours", *learnt_from] if learnt_from else ["ours"])
    assert "hidden" not in repr([excerpt.parameters, excerpt.attached.target.response.columns])
    assert excerpt.panel.layers["not in the target"].values.empty


def test_a_transfer_from_tissue_alone_keeps_the_layers_that_show_shared_lines(repeated):
    panel, target = (
        replace(side, samples=pd.DataFrame({"tissue": ["a", "b"] * 15}, side.response.index))
        for side in (simulated(["one"]), simulated(["one"], "NEW", 1))
    )
    excerpt = repeated("transfer", panel, target, model="tissue", permutations=19)
    assert list(excerpt.attached.target.layers) == ["rna"]


def test_a_saved_panel_holds_every_field_and_a_damaged_one_is_refused(tmp_path):
    saved = {"response", "higher_is", "layers", "samples", "drugs", "doses", "simulated"}
    saved |= {"screening", "measure", "dose_unit", "treatment", "combinations", "plates"}
    assert {field.name for field in fields(Panel)} == saved
    # A run sets a layer's limits from its own parameters.
    saved = {"values", "kind", "scale", "transform", "genes"}
    screens = ("higher_is", "drugs")  # See test_screen_layers.
    saved |= {"pathways"}  # See test_draft_pathways.
    set_by_a_run = {"limits", "barred", "is_borrowed"}
    assert {field.name for field in fields(Layer)} == {*saved, *screens, *set_by_a_run, "measure"}
    (tmp_path / "panel.zip").write_bytes(b"PK and no more")
    with pytest.raises(InputError, match="Download the bundle again"):
        load_saved_panel(tmp_path / "panel.zip")


def test_tissues_with_a_fold_column_and_a_tissue_that_is_only_trained_on(repeated):
    panel = simulated(["one", "hidden"])
    samples = {"tissue": ["lung", "skin"] * 15, "plate": [1, 2, 3] * 10}
    panel = replace(panel, samples=pd.DataFrame(samples, panel.response.index))
    choices = {"tissues": ("lung",), "drugs": ("one",), "draws": 2, "permutations": 9}
    repeated("tissues", panel, fold_column="plate", **choices)
