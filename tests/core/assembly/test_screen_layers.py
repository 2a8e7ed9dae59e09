"""A screen as a layer: its kind, direction, values and names."""

import numpy as np
import pandas as pd
import pytest

import theramark
from theramark.errors import InputError
from theramark.panel import Layer
from theramark.runs.panel_file import load_saved_panel, save_panel

LINES = [f"ACH-{number:06}" for number in range(1, 31)]
GENES = ["BRAF", "CDK6", "EGFR", "KRAS", "MDM2", "TP53"]


def matrix(columns, seed=0):
    values = np.random.default_rng(seed).normal(-0.3, 0.4, (len(LINES), len(columns)))
    return pd.DataFrame(values.round(4), LINES, columns)


def with_layer(table, options=None, **files):
    response = matrix(["Alphanib", "Betanib"], seed=1)
    layers, options = {"screen": table}, {"screen": options or {}}
    return theramark.read_panel(
        response, higher_is="sensitive", layers=layers, options=options, **files
    )


@pytest.mark.parametrize("kind", ["dependency", "drug-screen"])
def test_a_screen_keeps_its_values_and_direction_through_a_bundle(tmp_path, kind):
    values = 100 * matrix(GENES).abs()
    with (tmp_path / "panel.zip").open("wb") as file:
        save_panel(with_layer(values, {"kind": kind, "higher_is": "resistant"}), file)
    layer = load_saved_panel(tmp_path / "panel.zip").layers["screen"]
    assert (layer.kind, layer.higher_is, layer.transform) == (kind, "resistant", "none")
    np.testing.assert_array_equal(layer.values, values)


def test_a_direction_is_never_guessed():
    with pytest.raises(InputError, match='"higher_is": "resistant"'):
        with_layer(matrix(GENES), {"kind": "dependency"})
    with pytest.raises(InputError, match="needs higher_is"):
        Layer(matrix(GENES), "drug-screen")
    with pytest.raises(InputError, match="no direction"):
        Layer(matrix(GENES), "rna", higher_is="sensitive")
