"""Intervals hold for a marker's carriers, on lines that the model never saw."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.methods.models.planted import planted_panel
from tests.core.stored_models.models import without_responses
from theramark.methods.intervals import EVERY_LINE, Group, HeldOut, line_margins

QUIET = {"progress": False, "jobs": 1}
QUICK = {"repeats": 1, "folds": 3, "permutations": 1, **QUIET}


def covered(panel, model, new):
    rows = theramark.apply(without_responses(panel, new), stored_model=model, **QUIET)
    rows = rows["predictions"].set_index("cell_line")
    measured = panel.response[rows["drug"].iloc[0]][rows.index].dropna()
    return measured.between(rows["low"][measured.index], rows["high"][measured.index])


@pytest.mark.parametrize("options", [{}, {"model": "paper", "layers": "mutations"}])
def test_intervals_for_plx4720_cover_braf_mutants(ccle24, options):
    lines, parts = ccle24.response.index, []
    for fold in range(3):
        training = ccle24.only(lines.difference(lines[fold::3]))
        run = theramark.predict(training, drugs="PLX4720", **options, **QUICK)
        parts.append(covered(ccle24, run.stored_model(), lines[fold::3]))
    inside = pd.concat(parts)
    mutant = ccle24.layers["mutations"].values["BRAF_V600E"].reindex(inside.index) == 1
    assert inside[mutant].mean() > 0.82
    assert 0.87 < inside.mean() < 0.94


@pytest.mark.parametrize(
    ("layer", "name"),
    [("mutations", "tree"), ("mutations", "ridge"), ("protein", "pls"), ("protein", "mixed")],
)
def test_intervals_cover_planted_carriers_that_vary_more(layer, name, tmp_path):
    panel, rng = planted_panel(lines=2000, features=6, drugs=1), np.random.default_rng(0)
    lines, marker = panel.response.index, rng.random(2000) < 0.1
    values = panel.layers[layer].values.copy()
    values.iloc[:, 0] = marker + (0.1 * rng.normal(size=2000) if layer == "protein" else 0.0)
    response = pd.DataFrame({"D": 4 * marker + (1 + 3 * marker) * rng.normal(size=2000)}, lines)
    layers = {layer: replace(panel.layers[layer], values=values)}
    panel = replace(panel, response=response, layers=layers)
    run = theramark.predict(panel.only(lines[:1000]), model=name, **QUICK)
    theramark.save_model(run.stored_model(), tmp_path / "model.zip")
    inside = covered(panel, theramark.load_model(tmp_path / "model.zip"), lines[1000:])
    assert inside[marker[1000:]].mean() > 0.8
    assert 0.86 < inside[~marker[1000:]].mean() < 0.96


def test_carriers_and_the_rest_each_get_their_own_conformal_rank():
    errors = np.append(np.arange(1.0, 200), 1000 + np.arange(1.0, 20))
    carriers = Group(0, low=0.5)
    margins = HeldOut(errors, [carriers], errors[None] > 1000).margins()
    assert margins == {EVERY_LINE: 180, carriers: 1018}
    values = np.array([[0], [1], [np.nan]])
    assert line_margins(margins, 500, values, np.zeros(3)).tolist() == [180, 1018, 500]
