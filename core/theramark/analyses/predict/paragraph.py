"""The methods of a `predict` run, as a paper would give them."""

import pandas as pd

from theramark.analyses.predict.parameters import PredictParameters
from theramark.methods.models.base import DrugModel
from theramark.methods.models.catalogue import MODELS
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def predict_methods(parameters: PredictParameters, tables: Tables) -> str:
    scores, facts, efforts = (tables.read(name) for name in ("scores", "facts", "efforts"))
    if scores.empty:
        return say.NOTHING_SCORED
    if efforts.empty:
        # Runs from before the effort could vary had it in their parameters.
        efforts = pd.DataFrame([parameters.model_dump(include={"folds", "repeats"})])
    tissues = counted(scores["tissue"].nunique(), "tissue")
    reads_layer = parameters.model != "tissue"
    joint = not all(isinstance(MODELS[name], DrugModel) for name in set(scores["model"]))
    return say.paragraph(
        f"Following {say.RYDENFELT}, responses to {counted(scores['drug'].nunique(), 'drug')} "
        f"were predicted {say.models_by_layer(scores)}"
        + (f", within each of {tissues}" if parameters.by_tissue else "")
        + f", with {span(scores['n'], 'cell line')} for each drug.",
        "One model was fitted to all drugs of a layer together." * joint,
        say.chosen_lines(parameters),
        _most_variable(parameters.most_variable),
        say.transforms(facts),
        f"Accuracy came from {say.cross_validation(efforts['folds'], efforts['repeats'])}.",
        "With fewer patients than folds, each was held out alone."
        * bool(scores["n"].min() < efforts["folds"].max()),
        say.IN_TRAINING * reads_layer,
        "Held-out predictions were pooled over folds and scored by Spearman's correlation, "
        "averaged over repeats, with a 95% interval from resampling patients.",
        "Where a model gave tied predictions, their ties were restored across folds."
        * bool(((scores["plain_spearman"] - scores["spearman"]).abs() > 1e-9).any()),
        _significance(parameters, scores, joint=joint),
        "Final models were fitted to all lines.",
    )


def _most_variable(count: int | None) -> str:
    if count is None:
        return ""
    return (
        f"Only the most variable drugs were kept, at most {count:,} for each set of lines (by "
        "SD/mean for viabilities, and otherwise by SD)."
    )


def _significance(parameters: PredictParameters, scores: pd.DataFrame, *, joint: bool) -> str:
    tested = scores["permutations"] > 0
    if not tested.any():
        return "The scores were not tested against chance."
    within = scores.loc[scores["permutations_within_tissue"] > 0, "permutations_within_tissue"]
    untested = say.every(scores.loc[~tested, "layer"])
    families = len(scores[["layer", "tissue"]].drop_duplicates())
    family = "layer and tissue" if parameters.by_tissue else "layer"
    return say.paragraph(
        "For p-values, responses were shuffled between patients and the whole procedure was "
        f"repeated ({span(scores.loc[tested, 'permutations'], 'shuffle')} for each test).",
        "The statistic was the higher of Spearman's correlation and R²."
        * bool(scores["test_score"].notna().any()),
        "In that test it was scaled down where tissues differed in spread."
        * bool(scores["tissue_r2"].notna().any()),
        f"A second test shuffled them within tissues ({span(within, 'shuffle')})."
        if len(within)
        else "",
        "Each shuffle scored the higher of the refitted model and of the real predictions against "
        "the shuffled response, widened by √2, which makes the test approximate." * joint,
        say.early_stop() * parameters.early_stop,
        "Promising drugs were given more shuffles where needed."
        * (parameters.permutations is None),
        f"Some or all models of {untested} were not tested." if untested else "",
        say.q_values(f"the drugs of each {family}"),
        f"Trying more than one {family} was not corrected for." * (families > 1),
    )
