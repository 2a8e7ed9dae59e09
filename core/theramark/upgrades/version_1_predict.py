"""Runs of `predict` of version 1. They have no Spearman within folds and no PVE."""

from collections.abc import Iterator

import pandas as pd

from theramark.evaluation.prediction import is_joint
from theramark.evaluation.verdicts import (
    PASSED,
    deciding_test,
    tested_within_tissue,
    verdicts,
    where_tissue_is_unknown,
)
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import p_text
from theramark.pages import paragraph as say
from theramark.upgrades.old_run import OldRun
from theramark.wording import counted, joined, span

# All whose rows the upgrade reads.
TABLES_READ = ("scores", "facts", "efforts", "lines")
_NOTABLE_R2 = 0.2


def upgrade_predict(run: OldRun) -> None:
    # The first release had only PLS, whose size is its number of components.
    run.copy("scores", size="components")
    run.copy("predictions", size="components")
    run.fill("scores", outlier="")
    run.fill("models", curvature=0.0)
    run.copy("coefficients", feature_layer="layer")
    scores = run.read("scores")
    if scores.empty:
        return
    scores["test_score"] = scores.get("test_score", scores["spearman"])
    scores = run.with_deciding_q(scores, ["layer", "tissue"])
    if not run.has("scores", "verdict"):
        empty = ["spearman_within_folds", "tissue_spearman_within_folds", "tissue_r2"]
        scores = scores.reindex(columns=scores.columns.union(empty))
        tissues, chosen = set(run.read("lines")["tissue"]), run.parameters
        unknown = where_tissue_is_unknown(
            scores, tissues, by_tissue=chosen["by_tissue"], model=chosen.get("model")
        )
        scores["verdict"] = verdicts(scores, unknown)
    run.write("scores", scores)
    _describe_folds(run, scores)
    if scores["permutations"].any():
        run.notes += _test_notes(run, deciding_test(scores))
        run.methods += _test_methods(run, scores)
    else:
        run.methods.append("The scores were not tested against chance.")
    if len(skipped := run.read("skipped")):
        drugs = counted(skipped["drug"].nunique(), "drug")
        run.notes.append(f'Models of {drugs} are missing; "Left out" gives the reasons.')


def _describe_folds(run: OldRun, scores: pd.DataFrame) -> None:
    # Before `efforts`, every model had the folds and repeats of the parameters.
    efforts = run.read("efforts") if run.has("efforts") else pd.DataFrame([run.parameters])
    folds, repeats = efforts["folds"], efforts["repeats"]
    run.notes.append(
        f"Each line is predicted from the other folds, with {span(folds, 'fold')} and "
        f"{span(repeats, 'repeat')}. This run is from an earlier Theramark, which gave no Spearman "
        "within folds and no PVE."
    )
    if run.has("efforts") and efforts["reduced"].any():
        run.notes.append("To save time, a slower model got fewer folds, repeats or shuffles.")
    run.methods.append(f"Accuracy came from {say.cross_validation(folds, repeats)}.")
    if scores["n"].min() < folds.max():
        run.methods.append("With fewer patients than folds, each was held out alone.")
    if run.parameters.get("model") != "tissue":
        run.methods.append(say.IN_TRAINING)
    run.methods.append(
        "Held-out predictions were pooled over folds and scored by Spearman's correlation, "
        "averaged over repeats, with a 95% interval from resampling patients."
    )
    plain = scores.get("plain_spearman", scores["spearman"])
    if ((plain - scores["spearman"]).abs() > 1e-9).any():
        ties = "Where a model gave tied predictions, their ties were restored across folds."
        run.methods.append(ties)
        run.notes.append(f"{ties} The column plain_spearman has the score without that step.")


def _test_notes(run: OldRun, scores: pd.DataFrame) -> Iterator[str]:
    """`scores` have the `shuffles` of the test that decides."""
    within = " within each tissue" if tested_within_tissue(scores) else ""
    most = int(scores["shuffles"].max())
    yield (
        f"A drug counts if held-out lines are predicted better than with responses shuffled{within}"
        ", at a 5% false discovery rate. A negative score means not predictable, never an inverse "
        "marker."
    )
    yield f"With at most {counted(most, 'shuffle')}, p cannot fall below {p_text(1 / (1 + most))}."
    if run.has("scores", "test_score"):
        return
    yield "This run tested ranks alone, so its test score is Spearman even where R² is higher."
    missed = scores[~scores["verdict"].isin(PASSED) & (scores["shuffles"] > 0)]
    # R² is usually near the square of Spearman.
    drugs = missed.loc[missed["r2"] > (2 * missed["spearman"]).clip(lower=_NOTABLE_R2), "drug"]
    if len(drugs):
        yield (
            f"For {joined(drugs.unique().tolist(), 3)}, a model that did not pass explains much of "
            "the variance yet ranks most lines poorly, as when a marker sets a few lines apart. A "
            "test of ranks can miss that. Run it again."
        )


def _test_methods(run: OldRun, scores: pd.DataFrame) -> Iterator[str]:
    free, within = scores["permutations"], scores["permutations_within_tissue"]
    yield (
        "For p-values, responses were shuffled between patients and the whole procedure was "
        f"repeated ({span(free[free > 0], 'shuffle')} for each test)."
    )
    if run.has("scores", "test_score"):
        yield "The statistic was the higher of Spearman's correlation and R²."
    if scores["tissue_r2"].notna().any():
        yield "In that test it was scaled down where tissues differed in spread."
    if within.any():
        yield f"A second test shuffled them within tissues ({span(within[within > 0], 'shuffle')})."
    if any(is_joint(MODELS[name]) for name in set(scores["model"])):
        yield (
            "Each shuffle scored the higher of the refitted model and of the real predictions "
            "against the shuffled response, widened by √2, which makes the test approximate."
        )
    if run.parameters["early_stop"]:
        yield say.early_stop(20)
    if run.parameters["permutations"] is None:
        yield "Promising drugs were given more shuffles where needed."
    if not free.all():
        yield f"Some or all models of {say.every(scores.loc[free == 0, 'layer'])} were not tested."
    family = "layer and tissue" if run.parameters["by_tissue"] else "layer"
    yield say.q_values(f"the drugs of each {family}")
