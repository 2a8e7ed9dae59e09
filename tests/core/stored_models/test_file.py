"""A model's file gives the predictions of the model that was saved."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from tests.core.methods.models.planted import planted_panel
from tests.core.stored_models.models import stored
from theramark import InputError, load_model, save_model
from theramark.methods.models.base import predict_lines
from theramark.stored_models.aligning import align

PANEL = planted_panel(lines=60, features=5, drugs=3, gaps=0.1)
LAYERS = ("protein", "mutations")


@pytest.mark.parametrize("name", ["mixed", "pls", "tissue", "tree", "forest", "lasso"])
def test_a_saved_model_predicts_as_the_fitted_one(name, tmp_path):
    panel = replace(PANEL, higher_is="resistant")
    model, inputs, fitted = stored(panel, name, LAYERS)
    save_model(model, tmp_path / "model.zip")
    loaded = load_model(tmp_path / "model.zip")
    predicted = align(loaded, panel).predictions()
    assert predicted.equals(align(model, panel).predictions())
    for drug, plain in fitted.items():
        np.testing.assert_allclose(predicted[drug], predict_lines(plain, inputs, np.arange(60)))
    assert loaded.trained.equals(panel.response.notna().rename_axis(columns=None))
    again = io.BytesIO()
    save_model(loaded, again)
    assert again.getvalue() == (tmp_path / "model.zip").read_bytes()


@pytest.mark.parametrize("name", ["mixed", "pls"])
def test_gaps_count_as_each_drugs_own_centre(name):
    model, inputs, _ = stored(PANEL, name, LAYERS)
    values = align(model, PANEL).values
    values[np.random.default_rng(0).random(values.shape) < 0.2] = np.nan
    plain = [m.predict(values[:, m.kept], inputs.tissues) for m in model.drugs.values()]
    np.testing.assert_allclose(model.predict(values, PANEL.tissues), np.transpose(plain))


def test_a_damaged_file_is_refused(tmp_path):
    model = stored(PANEL, "tree", LAYERS)[0]
    fitted = model.drugs["D0"]
    looped = replace(fitted, trees=replace(fitted.trees, below=np.zeros_like(fitted.trees.below)))
    save_model(replace(model, drugs={**model.drugs, "D0": looped}), tmp_path / "loop.zip")
    (tmp_path / "text.zip").write_text("cell_line,drug")
    with zipfile.ZipFile(tmp_path / "later.zip", "w") as archive:
        archive.writestr("model.json", '{"format": 3}')
    for name in ("loop.zip", "text.zip", "later.zip"):
        with pytest.raises(InputError, match=f"{name} is not a model that this version"):
            load_model(tmp_path / name)
