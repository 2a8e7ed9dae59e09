"""A model of pathways, used on lines that come with their genes alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.pathway_data import GENES, SETS, simulated
from theramark import InputError, Layer, Measure, Panel, add_pathways
from theramark.screens.learned import Learned
from theramark.stored_models.pathways import scored_for_model

QUIET = {"progress": False, "jobs": 1}
TPM = Measure(name="TPM", log="log2")


def panel_of(response, levels, name="rna", scale="log", measure=TPM):
    layer = Layer(levels, "rna", scale, genes={g: (g,) for g in levels}, measure=measure)
    return Panel(response, "sensitive", {name: layer})


def new_lines(levels, **layer):
    return panel_of(pd.DataFrame(index=levels.index), levels, **layer)


@pytest.fixture(scope="module")
def screen():
    return add_pathways(panel_of(*simulated()), SETS, source="rna")


@pytest.fixture(scope="module")
def model(screen, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.zip"
    choices = {"model": "ridge", "repeats": 1, "folds": 3, "permutations": 9, "drugs": "drugA"}
    run = theramark.predict(screen, layers="pathways", **choices, **QUIET)
    theramark.save_model(run.stored_model(), path)
    return theramark.load_model(path)


def predicted(model, panel):
    result = theramark.apply(panel, stored_model=model, **QUIET)
    return result["predictions"].set_index("cell_line")["predicted"].sort_index()


def scores(model, panel):
    return list(scored_for_model(model, panel).layers.values())[-1].values


def test_new_lines_are_scored_with_the_training_sets_and_means(model):
    response, levels = simulated(20, seed=1, prefix="NEW")
    centred = levels - simulated()[1].mean()
    expected = pd.DataFrame({name: centred[genes].mean(axis=1) for name, genes in SETS.items()})
    np.testing.assert_allclose(scores(model, new_lines(levels, name="other")), expected)
    np.testing.assert_allclose(scores(model, new_lines(levels[:1])), expected[:1])
    in_log10 = new_lines(levels * np.log10(2), measure=Measure(name="TPM", log="log10"))
    np.testing.assert_allclose(scores(model, in_log10), expected)
    found = predicted(model, new_lines(levels))
    assert found.corr(response["drugA"]) > 0.8
    # Pathways of the same names but other genes are not taken for the model's.
    others = dict(zip(SETS, reversed(SETS.values()), strict=True))
    misleading = add_pathways(new_lines(levels), others, source="rna")
    pd.testing.assert_series_equal(predicted(model, misleading), found)


def test_missing_genes_move_no_line_and_are_reported(model):
    levels = simulated(200, seed=1, prefix="NEW")[1]
    fewer = new_lines(levels.drop(columns=GENES[::4]))
    assert (scores(model, fewer) - scores(model, new_lines(levels))).mean().abs().max() < 0.06
    assert "pathways from rna, with 75% of the genes" in scored_for_model(model, fewer).layers


def test_z_scores_with_gaps_keep_the_order_of_the_lines(model):
    levels = simulated(40, seed=1, prefix="NEW")[1]
    gaps = np.random.default_rng(0).random(levels.shape) < 0.1
    z_scores = ((levels - levels.mean()) / levels.std()).mask(gaps)
    found = scores(model, new_lines(z_scores, scale="z-score", measure=Measure()))
    assert found.corrwith(scores(model, new_lines(levels))).min() > 0.95


def test_lines_that_cannot_be_scored_are_refused_with_the_way_out(model):
    levels = simulated(20, seed=1, prefix="NEW")[1]
    own = add_pathways(new_lines(levels), SETS, source="rna")
    for panel, why in [
        (replace(own, layers={"pathways": own.layers["pathways"]}), 'from a layer like "rna"'),
        (new_lines(levels[GENES[::8]]), "only 6 of their 48 genes"),
        (new_lines(2**levels, scale="linear", measure=Measure()), "no logarithms"),
    ]:
        with pytest.raises(InputError, match=why):
            predicted(model, panel)


def test_a_references_lines_are_scored_to_learn_from(screen):
    response, levels = simulated(60, seed=3, prefix="REF")
    learned = Learned.of({"own": screen.layers["pathways"]}, panel_of(response, levels), response)
    assert len(learned.read["own"].training) == 60
    assert learned.predicted["drugA"].corr(screen.response["drugA"]) > 0.8


def test_a_transfer_scores_the_target(screen, model):
    target, choices = panel_of(*simulated(30, 2, "OTHER")), {"permutations": 9, **QUIET}
    stored = theramark.transfer(target=target, stored_model=model, **choices)
    own = {"layers": "pathways", "drugs": "drugA", "model": "ridge"}
    trained = theramark.transfer(screen, target=target, **own, **choices)
    for result in (stored, trained):
        assert result["features"]["target_layer"].tolist() == ["pathways from rna"]
        assert result["scores"]["spearman"].max() > 0.8
    with pytest.raises(InputError, match='from a layer like "rna"'):
        theramark.transfer(screen, target=replace(target, layers={}), **own, **choices)
