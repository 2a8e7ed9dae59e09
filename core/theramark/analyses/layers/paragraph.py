"""The methods of a `layers` run, as a paper would give them."""

from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import EARLY, LATE, POOLED, TISSUE_ONLY, WITHIN
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def layers_methods(parameters: LayersParameters, tables: Tables) -> str:
    summary = tables.read("summary")
    if summary.empty:
        return say.NOTHING_SCORED
    models = dict(zip(summary["layer"], summary["model"], strict=True))
    single = summary[~summary["layer"].isin([EARLY, LATE, TISSUE_ONLY]) & (summary["model"] != "")]
    tissues = len(set(summary["tissue"]) - {POOLED, WITHIN})
    noun = "feature" if parameters.predicted_layer else "drug"
    outcomes = counted(int(summary["drugs"].max()), noun)
    subject = (
        f"{outcomes} of {parameters.predicted_layer}"
        if parameters.predicted_layer
        else f"responses to {outcomes}"
    )
    early = next((m for m in summary.loc[summary["layer"] == EARLY, "model"] if m), None)
    return say.paragraph(
        f"Following {say.RYDENFELT}, {subject} were predicted {say.models_by_layer(single)}, on "
        f"the same {counted(tables.rows('lines'), 'cell line')} and the same folds.",
        say.chosen_lines(parameters),
        f"Only the {noun}s with the largest SD were kept, at most {parameters.most_variable}."
        * (parameters.most_variable is not None),
        "The mean of each tissue served as a baseline." * (TISSUE_ONLY in models),
        f"Early integration gave all layers together to {say.model_phrase(early)}."
        if early
        else "",
        "Late integration averaged the layers' predictions, weighted by the inverse of their "
        "errors in a 3-fold cross-validation of the training lines." * (LATE in models),
        f"The comparison was repeated within each of {counted(tissues, 'tissue')}." * (tissues > 0),
        f"Accuracy came from {say.cross_validation([parameters.folds], [parameters.repeats])}; "
        "there were fewer folds where one would have had under four patients.",
        say.IN_TRAINING,
        f"Where {noun}s shared folds, a missing training value counted as the mean."
        if tables.read("facts")["gaps_left_out"].isna().all()
        else f"Each {noun} was learned from the training lines that had a value for it.",
        "The score was a form of Spearman's correlation that counts only pairs of lines in one "
        f"fold, averaged over {noun}s. Its 95% intervals came from a jackknife over patients, with "
        "the variance doubled; those of differences were widened for the number of pairs compared.",
        _gene_sets(tables),
    )


def _gene_sets(tables: Tables) -> str:
    sets = tables.read("gene_sets").dropna(subset="p_value")
    if sets.empty:
        return ""
    return say.paragraph(
        f"Models on the features of {counted(sets['gene_set'].nunique(), 'gene set')} were tested "
        f"against {span(sets['random_sets'], 'random set')} of as many features.",
        say.early_stop(5, "random sets"),
        say.q_values("all gene sets and layers"),
    )
