"""Finding a model's layers, features and lines in another panel."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.core.methods.models.planted import planted_panel
from tests.core.stored_models.models import stored
from theramark import InputError, load_model, save_model
from theramark.stored_models.aligning import align, known_lines

PANEL = planted_panel(lines=80, features=8, drugs=2)
PROTEIN = PANEL.layers["protein"]
MODEL = stored(PANEL)[0]
EXPECTED = align(MODEL, PANEL).predictions()


def with_protein(values, name="protein", **changes):
    return replace(PANEL, layers={name: replace(PROTEIN, values=values, **changes)})


def test_features_are_found_in_any_order_and_spelling_and_layers_by_kind():
    values = PROTEIN.values.iloc[::-1, ::-1].rename(columns=lambda name: f"{name.lower()} (12)")
    aligned = align(MODEL, with_protein(values, "rppa"))
    assert aligned.layers.values[:, :6].tolist() == [["protein", "rppa", 8, 8, "as-trained", ""]]
    pd.testing.assert_frame_equal(aligned.predictions(), EXPECTED)


def test_a_layer_of_another_kind_is_not_taken_for_its_names():
    with pytest.raises(InputError, match='reads the protein layer "protein"'):
        align(MODEL, with_protein(PROTEIN.values, "expression", kind="rna"))


def test_another_platforms_scale_is_undone():
    aligned = align(MODEL, with_protein(100 + 7 * PROTEIN.values))
    assert aligned.layers["scaling"].tolist() == ["within-target"]
    pd.testing.assert_frame_equal(aligned.predictions(), EXPECTED)


def test_other_lines_of_the_training_panel_are_not_rescaled_however_they_differ():
    first = PROTEIN.values.index[:30]
    values = PROTEIN.values.copy()
    values.iloc[30:] += 10
    panel = with_protein(values)
    aligned = align(stored(panel.only(first))[0], panel)
    assert aligned.layers["scaling"].tolist() == ["as-trained"]


def test_the_missing_share_of_weight():
    aligned = align(MODEL, with_protein(PROTEIN.values.drop(columns="P0")))
    weights = pd.Series(np.abs(MODEL.drugs["D0"].weights), MODEL.features["feature"])
    assert aligned.missing_weight()["D0"] == pytest.approx(weights["P0"] / weights.sum())


def test_a_line_is_seen_by_name_or_through_a_patient_of_either_panel():
    patients = pd.Series({"L0000": "first", "L0079": "first"})
    training = replace(PANEL, samples=PANEL.samples.assign(patient=patients))
    model, _, _ = stored(training.only(training.response.index[:40]))
    response = pd.DataFrame(0.0, ["l-0001", "relative", "by id", "new"], ["D0"])
    samples = pd.DataFrame({"patient": ["x", "x", "first", "y"]}, response.index)
    known = known_lines(model, replace(PANEL, response=response, samples=samples))
    assert known["seen"].to_dict() == {"by id": 1, "l-0001": 1, "new": 0, "relative": 1}
    assert known.loc["l-0001", "match"] == "L0001"


def test_a_marker_that_is_high_in_new_lines_is_not_taken_for_another_platform(tmp_path):
    save_model(stored(PANEL.only(PANEL.response.index[:40]), "max-correlation")[0], tmp_path / "m")
    model, new = load_model(tmp_path / "m"), PANEL.response.index[40:]
    markers = model.features["feature"].tolist()
    raised = PROTEIN.values + 6 * PROTEIN.values.columns.isin(markers)
    for values, scaling in [
        (raised, "as-trained"),
        (PROTEIN.values + 6, "within-target"),
        (raised[markers], "within-target"),
    ]:
        assert align(model, with_protein(values).only(new)).layers["scaling"].tolist() == [scaling]


def test_a_saved_model_knows_its_lines_by_their_synonyms(tmp_path):
    samples = PANEL.samples.assign(synonyms=pd.Series({"L0003": "ACH-000017|SKBR3"}))
    save_model(stored(replace(PANEL, samples=samples))[0], tmp_path / "m")
    response = pd.DataFrame(0.0, ["SK-BR-3", "new"], ["D0"])
    known = known_lines(load_model(tmp_path / "m"), replace(PANEL, response=response))
    assert known["match"].to_dict() == {"SK-BR-3": "L0003", "new": ""}
    assert known["seen"].to_dict() == {"SK-BR-3": True, "new": False}
