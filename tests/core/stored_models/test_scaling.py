"""Another platform's scale is undone, and a cohort's real differences are kept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.stored_models.models import save_as_format_1
from theramark import Layer, Panel, load_model
from theramark.stored_models.aligning import align

DRUG = "PD-0325901"
QUIET = {"progress": False, "jobs": 1}
QUICK = {"repeats": 1, "folds": 3, "permutations": 19, **QUIET}
RNG = np.random.default_rng(0)
GAINS, OFFSETS = np.exp(RNG.normal(0, 0.3, 214)), RNG.normal(0, 0.5, 214)
PLATFORMS = {
    "plus 1": lambda values: values + 1,
    "plus 0.2": lambda values: values + 0.2,
    "stretched": lambda values: 1.5 * values,
    "an array's": lambda values: 7 + 0.45 * values,
    "each antibody its own": lambda values: GAINS * values + OFFSETS,
    "centred": lambda values: values - values.median(),
}


@pytest.fixture(scope="module")
def model(ccle24):
    return theramark.predict(ccle24, drugs=DRUG, layers="rppa", **QUICK).stored_model()


@pytest.fixture(scope="module")
def old(ccle24, tmp_path_factory):
    run = theramark.predict(ccle24, drugs=DRUG, layers="rppa", model="pls", **QUICK)
    path = tmp_path_factory.mktemp("old") / "old.zip"
    return load_model(save_as_format_1(run.stored_model(), path))


@pytest.fixture(scope="module")
def skin(ccle24):
    return ccle24.lines_in("rppa").intersection(ccle24.tissues.index[ccle24.tissues == "skin"])


def cohort(ccle24, new, change=lambda values: values, shared=(), tissues=True):
    """The `new` lines under other names, and the `shared` ones under their own."""
    names = {line: f"Ours {number:03}" for number, line in enumerate(new)}
    values = change(ccle24.layers["rppa"].values.loc[[*new, *shared]]).rename(index=names)
    samples = ccle24.tissues.rename(index=names).to_frame() if tissues else pd.DataFrame()
    layers = {"rppa": Layer(values, "protein")}
    return Panel(pd.DataFrame(index=values.index), "sensitive", layers, samples)


def predictions(model, lines, scaling="auto"):
    aligned = align(model, lines, scaling)
    assert aligned.absolute
    return aligned.predictions()[DRUG].filter(like="Ours")


def others(ccle24, skin, count):
    return ccle24.lines_in("rppa").difference(skin).to_series().sample(count, random_state=0)


def test_skin_lines_on_a_shifted_scale_stay_sensitive(ccle24, model, skin):
    lines = cohort(ccle24, skin, PLATFORMS["plus 1"])
    result = theramark.apply(lines, stored_model=model, **QUIET)
    assert result["predictions"]["predicted"].mean() == pytest.approx(3.7, abs=0.1)
    assert result["layers"]["anchor"].tolist() == ["same tissues"]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_one_tissue_and_mixed_tissues_keep_their_predictions(ccle24, model, skin, platform):
    for new in (skin, [*skin, *others(ccle24, skin, 30)]):
        true = predictions(model, cohort(ccle24, new), "as-trained")
        found = predictions(model, cohort(ccle24, new, PLATFORMS[platform]))
        assert (found - true).abs().mean() < 0.2


def test_the_most_sensitive_lines_of_a_tissue_stay_so(ccle24, model, skin):
    true = predictions(model, cohort(ccle24, skin)).set_axis(skin).nlargest(10)
    assert predictions(model, cohort(ccle24, true.index)).tolist() == pytest.approx(true.tolist())
    shifted = predictions(model, cohort(ccle24, true.index, PLATFORMS["plus 1"]))
    assert shifted.tolist() == pytest.approx(true.tolist(), abs=0.1)


@pytest.mark.parametrize(
    ("platform", "count", "error"), [("plus 1", 4, 0.15), ("each antibody its own", 40, 0.3)]
)
def test_shared_lines_anchor_lines_of_unknown_tissue(ccle24, model, skin, platform, count, error):
    shared = others(ccle24, skin, count)
    lines = cohort(ccle24, skin, PLATFORMS[platform], shared, tissues=False)
    true = predictions(model, cohort(ccle24, skin, tissues=False), "as-trained")
    assert predictions(model, lines).mean() == pytest.approx(true.mean(), abs=error)


def test_a_few_shared_lines_show_that_it_is_the_others_that_differ(ccle24, model, skin):
    def raised(values):
        return values.add(values.index.isin(skin), axis="index")

    lines = cohort(ccle24, skin, raised, others(ccle24, skin, 2))
    assert align(model, lines).layers["scaling"].tolist() == ["as-trained"]


def test_the_same_platform_stays_as_it_is_in_the_largest_tissues(ccle24, model, old):
    tissues = ccle24.tissues[ccle24.lines_in("rppa")]
    for tissue in tissues.value_counts().index[:4]:
        lines = tissues.index[tissues == tissue]
        for one, new in ((model, lines), (model, lines[:3]), (old, lines)):
            assert align(one, cohort(ccle24, new)).layers["scaling"].tolist() == ["as-trained"]


def test_without_an_anchor_there_are_ranks_and_no_values(ccle24, model, old, skin):
    plus_1 = PLATFORMS["plus 1"]
    assert not align(model, cohort(ccle24, skin[:2], plus_1)).absolute
    for one, tissues in ((model, False), (old, True)):
        true = predictions(one, cohort(ccle24, skin))
        lines = cohort(ccle24, skin, plus_1, tissues=tissues)
        result = theramark.apply(lines, stored_model=one, **QUIET)
        assert result["predictions"]["rank"].tolist() == true.rank(ascending=False).tolist()
        assert len(result["plate"]) == 12
        for table in ("predictions", "plate"):
            assert result[table][["predicted", "low", "high"]].isna().all(axis=None)
        assert result.page().notes[0].startswith("Only ranks are given")
        assert list(result.figures()) == ["plate"]


def test_transfer_gives_no_training_units_without_an_anchor(ccle24, model, skin):
    for tissues in (True, False):
        lines = cohort(ccle24, skin, PLATFORMS["plus 1"], tissues=tissues)
        response = ccle24.response.loc[skin, [DRUG]].set_axis(lines.response.index)
        target = replace(lines, response=response)
        found = theramark.transfer(target=target, stored_model=model, permutations=19, **QUIET)
        as_trained = found["predictions"]["predicted_as_trained"].mean()
        assert as_trained == pytest.approx(3.7 if tissues else np.nan, abs=0.1, nan_ok=True)
        assert found["predictions"]["predicted"].notna().all()
