"""Runs of `tissues` of version 1. They have one prediction for each line, and no PVE."""

import pandas as pd

from theramark.evaluation.significance import Families
from theramark.evaluation.verdicts import spearman_verdicts
from theramark.pages import paragraph as say
from theramark.upgrades.old_run import OldRun
from theramark.wording import counted, span

_DEPARTURES = (
    "Within a tissue, each prediction was taken as its departure from its fold's training mean, "
    "which removes most of the negative bias of pooled cross-validation."
)


def upgrade(run: OldRun) -> None:
    # It was the score that ways of training were compared by.
    run.copy("summary", spearman_within_folds="spearman")
    scores = run.read("scores")
    if scores.empty:
        return
    family = scores.groupby(["layer", "trained_on"]).ngroup()
    families = Families(family, family.value_counts().to_dict())
    scores["verdict"] = spearman_verdicts(scores.assign(q_corrected=scores["q_value"]), False)
    scores["q_corrected"] = families.corrected(scores["q_value"].to_numpy())
    run.write("scores", scores.assign(spearman_within_folds=scores["spearman"]))
    run.notes += [
        'This run is from an earlier Theramark. Its "Spearman" and "Spearman within folds" both '
        f"hold the score of that time. {_DEPARTURES} The column chance has what is left of it, and "
        "pooled_spearman is today's Spearman. Predictions are means over repeats or draws.",
        "Drugs count as predicted at a false discovery rate of 5%, by q before the correction for "
        "picking the best layer and way of training.",
    ]
    _describe_methods(run, scores)


def _describe_methods(run: OldRun, scores: pd.DataFrame) -> None:
    folds, repeats = run.parameters["folds"], run.parameters["repeats"]
    run.methods += [
        f"Cross-validation had at most {counted(folds, 'fold')}, and {counted(repeats, 'repeat')}.",
        say.IN_TRAINING,
        f"Predictions were scored by Spearman's correlation. {_DEPARTURES}",
        "For p-values, the tissue's responses were shuffled between patients "
        f"({span(scores['permutations'], 'shuffle')} for each test), and models trained within it "
        "were refitted.",
    ]
    if run.parameters["early_stop"]:
        run.methods.append(say.early_stop(20))
    run.methods.append(say.q_values("all drugs and tissues with the same layer and training"))
    if len(run.read("contrasts")):
        run.methods.append(
            "Ways of training were compared by two-sided t-tests with one mean difference for each "
            "tissue."
        )
