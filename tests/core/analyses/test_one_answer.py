"""Every kind that holds lines out gives one answer, leaks nothing and claims little in noise."""

from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import theramark
from tests.core.analyses.predict.simulated import panel_of
from tests.core.evaluation.plain import scores_from
from theramark import InputError, Layer
from theramark.analyses.kinds import KINDS
from theramark.evaluation.cohort import TOO_FEW_LINES
from theramark.evaluation.parameters import CrossValidated
from theramark.evaluation.scores import REPORTED
from theramark.panel import Screening

LINES = 72
CELL = ["drug", "repeat", "cell_line"]


@dataclass(frozen=True)
class Kind:
    """How to run a kind quickly, and where it has the layer's own model on the lines of lung."""

    options: dict
    scores: str
    rows: dict = field(default_factory=dict)
    prefix: str = ""


KIND = {
    "predict": Kind({"permutations": 1}, "scores"),
    "compare": Kind({}, "by_drug"),
    "layers": Kind({}, "by_drug", {"layer": "omics"}),
    "signature": Kind({"most_markers": 1}, "summary", prefix="full_"),
    "tissues": Kind({"permutations": 1, "draws": 1}, "scores", {"trained_on": "within"}),
    "lacrosse": Kind({"sweeps": 20, "chains": 1}, "drugs"),
}
# `signature` has only the paper's models, and Lacrosse only its own.
CHOOSING = ["predict", "compare", "layers", "tissues"]
ALIKE = [*CHOOSING, "signature"]
MIXED = [(kind, "mixed") for kind in CHOOSING]
every_kind = pytest.mark.parametrize(("kind", "model"), [*product(KIND, ["pls"]), *MIXED])


@cache
def screen(model="pls", gaps=True):
    """48 lines of lung, with some patients' twice. Each drug lacks lines of its own."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(LINES, 8))
    x = (x > 0.3).astype(float) if model == "tree" else x
    y = 3 * x[:, :1] + rng.normal(size=(LINES, 3))
    y[rng.random(y.shape) < [0, 0.1 * gaps, 0.25 * gaps]] = np.nan
    patient = np.minimum(np.arange(LINES), 6 + np.arange(LINES) // 2 + (np.arange(LINES) > 23) * 99)
    tissue = np.where(np.arange(LINES) < 48, "lung", "skin")
    panel = panel_of(x, y, "resistant", tissue=tissue, patient=patient, fold=1 + patient % 4)
    if model == "tree":
        layer = Layer(panel.layers["omics"].values, "mutation", "binary")
        return replace(panel, layers={"omics": layer})
    return panel


def run(kind, panel, model="pls", **options):
    options = {"tissues": "lung", "jobs": 1, "progress": False, **KIND[kind].options, **options}
    if kind == "compare":
        options["models"] = [model]
    elif kind in CHOOSING:
        options["model"] = model
    return getattr(theramark, kind)(panel, **options)


@cache
def shared_run(kind, model, gaps=True, **options):
    return run(kind, screen(model, gaps), model, **options)


@cache
def unscreened_run(kind, model):
    """Screening would take a wild value for missing, and its line would leave its fold."""
    panel = replace(screen(), screening=Screening())
    return panel, run(kind, panel, model, fold_column="fold")


def predictions_of(kind, result):
    rows = result.tables.read("predictions", **KIND[kind].rows)
    rows = rows.assign(
        predicted=rows[f"{KIND[kind].prefix}predicted"], fold=rows["fold"].astype(int)
    )
    return rows[[*CELL, "fold", "observed", "predicted"]].sort_values(CELL, ignore_index=True)


def scores_of(kind, result):
    rows = result.tables.read(KIND[kind].scores, **KIND[kind].rows).set_index("drug").sort_index()
    return rows[[KIND[kind].prefix + name for name in REPORTED]].set_axis(REPORTED, axis="columns")


def test_every_kind_that_holds_lines_out_is_here():
    takes_folds = {
        k for k, analysis in KINDS.items() if issubclass(analysis.parameters, CrossValidated)
    }
    assert takes_folds == set(KIND)


@pytest.mark.parametrize(("kind", "model"), [*product(ALIKE, ["pls", "tree"]), *MIXED])
@pytest.mark.parametrize("folds", [{"fold_column": "fold"}, {"folds": 5, "repeats": 2}], ids=str)
def test_the_same_lines_folds_and_model_give_the_same_answer(kind, model, folds):
    # `compare` draws its folds for all drugs at once.
    gaps = kind != "compare" or "fold_column" in folds
    if model == "mixed":
        # Its drugs share their lines and folds, but in `tissues`.
        gaps = kind != "tissues"
    found = run(kind, screen(model, gaps), model, **folds)
    expected = shared_run("predict", model, gaps, **folds)
    for read in (predictions_of, scores_of):
        pd.testing.assert_frame_equal(read(kind, found), read("predict", expected), atol=1e-8)
    assert scores_of(kind, found)["pve"].min() > 0.3


def test_the_mixed_model_of_all_layers_and_tissues_is_the_same_in_every_kind():
    panel = screen()
    calls = Layer(1.0 * (panel.layers["omics"].values > 0.5), "mutation", "binary")
    panel = replace(panel, layers={**panel.layers, "calls": calls})
    predicted, compared, layered = (
        run(kind, panel, "mixed", tissues=(), folds=4, repeats=2) for kind in CHOOSING[:3]
    )

    def values(result, **rows):
        return result.tables.read("predictions", **rows).set_index(CELL)["predicted"].sort_index()

    same = partial(pd.testing.assert_series_equal, atol=1e-8)
    same(values(compared), values(predicted, layer="all"))
    by_drug = layered.tables.read("by_drug", tissue="all lines", layer="tissue only")
    np.testing.assert_allclose(
        by_drug["pve"], predicted.tables.read("scores", layer="all")["baseline_pve"]
    )
    for source, layer in {"early integration": "all", "omics": "omics", "calls": "calls"}.items():
        same(values(layered, tissue="all lines", layer=source), values(predicted, layer=layer))


@every_kind
def test_the_scores_follow_from_the_downloaded_predictions(kind, model, tmp_path):
    result = shared_run(kind, model, folds=4, repeats=2)
    rows = predictions_of(kind, result)
    rows.to_csv(tmp_path / "predictions.csv")
    again = pd.read_csv(tmp_path / "predictions.csv").groupby("drug").apply(scores_from)
    np.testing.assert_allclose(scores_of(kind, result), again, atol=1e-9)
    assert (rows["fold"].max(), rows["repeat"].max()) == (4, 2)


@every_kind
def test_a_patients_lines_share_a_fold(kind, model):
    rows = predictions_of(kind, shared_run(kind, model, folds=4, repeats=2))
    patients = rows["cell_line"].map(screen().samples["patient"])
    assert patients.nunique() < rows["cell_line"].nunique()
    assert rows.groupby(["drug", "repeat", patients])["fold"].nunique().max() == 1


@every_kind
@pytest.mark.parametrize("changed", ["response", "features"])
def test_nothing_of_a_held_out_line_reaches_the_model_of_its_fold(kind, model, changed):
    panel, unchanged = unscreened_run(kind, model)
    if changed == "response":
        response = panel.response.copy()
        response.loc["line030"] += 50
        other = replace(panel, response=response)
    else:
        values = panel.layers["omics"].values.copy()
        values.loc["line030"] = 50
        other = replace(panel, layers={"omics": Layer(values)})
    before = unchanged["predictions"]
    after = run(kind, other, model, fold_column="fold")["predictions"]
    if kind == "tissues":
        before, after = (rows.query("trained_on == 'within'") for rows in (before, after))
    own = before["cell_line"] == "line030"
    in_fold = before["fold"] == before.loc[own, "fold"].iloc[0]
    unmoved = in_fold if changed == "response" else in_fold & ~own
    for column in before.filter(regex="predicted$"):
        np.testing.assert_allclose(after[column][unmoved], before[column][unmoved], atol=1e-7)
    assert not np.allclose(after["predicted"][~in_fold], before["predicted"][~in_fold])


@every_kind
def test_ten_patients_are_enough_and_nine_are_not(kind, model):
    panel = screen(gaps=False)
    response = panel.response.copy()
    response.iloc[:38, 1], response.iloc[:39, 2] = np.nan, np.nan
    result = run(kind, replace(panel, response=response), model)
    assert scores_of(kind, result).index.tolist() == ["d0", "d1"]
    assert list(result["skipped"]) == ["drug", "layer", "tissue", "reason"]
    assert result.tables.read("skipped", reason=TOO_FEW_LINES)["drug"].tolist() == ["d2"]
    with pytest.raises(InputError, match="Too few lines"):
        run(kind, replace(panel, response=response), model, drugs="d2")


def noise(seed, tissues):
    rng = np.random.default_rng(seed)
    tissue = (np.arange(40) % tissues).astype(str)
    panel = panel_of(np.ones((40, 1)), rng.normal(size=(40, 1)), tissue=tissue)
    frames = (pd.DataFrame(rng.normal(size=(40, 5)), panel.response.index) for _ in range(8))
    return replace(panel, layers={f"l{n}": Layer(f.add_prefix("f")) for n, f in enumerate(frames)})


CLAIMS = {
    "predict": lambda result: result["scores"]["verdict"].str.match("Predictable|Signal").any(),
    "compare": lambda result: result["summary"]["predicts"].any(),
    "layers": lambda result: "shown to predict" not in result.verdict,
    "signature": lambda result: not result["signatures"].empty,
    "tissues": lambda result: result["summary"]["predicted"].any(),
}
NOISE_OPTIONS = {
    "compare": {"models": ["mixed", "pls", "ridge", "max-correlation", "tree"]},
    "layers": {"integration": False, "by_tissue": False},
    "signature": {"most_markers": 1},
    "tissues": {"draws": 1, "tissues": "0"},
}


@pytest.mark.parametrize(
    ("kind", "choice"),
    [
        *product(ALIKE, [{}]),
        ("predict", {"model": "paper"}),
        ("layers", {"model": "mixed"}),
    ],
    ids=str,
)
def test_the_best_of_eight_layers_of_noise_is_seldom_a_headline(kind, choice):
    options = {
        "folds": 3,
        "repeats": 1,
        "jobs": 1,
        "progress": False,
        **NOISE_OPTIONS.get(kind, {}),
        **choice,
    }
    # The default run is the one that most users see, so it gets more trials.
    seeds = range(32 if kind == "predict" and not choice else 16)
    trials = [getattr(theramark, kind)(noise(seed, 2), **options) for seed in seeds]
    assert sum(map(CLAIMS[kind], trials)) <= binom.ppf(0.95, len(trials), 0.05)
