"""The methods of a `transfer` run, as a paper would give them."""

import pandas as pd

from theramark.analyses.transfer.parameters import TransferParameters
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def transfer_methods(parameters: TransferParameters, tables: Tables) -> str:
    scores, models = tables.read("scores"), tables.read("models")
    if scores.empty:
        return say.NOTHING_SCORED
    facts = tables.read("facts").iloc[0]
    as_stored = facts["stored"] and not (parameters.refit or parameters.leave_out)
    return say.paragraph(
        f"Responses to {counted(scores['drug'].nunique(), 'drug')} in a second screen were "
        f"predicted {say.models_by_layer(scores)}, with "
        f"{'stored models that had been' if as_stored else 'models'} trained on "
        f"{span(models['training_lines'], 'cell line')} of the first.",
        say.chosen_lines(parameters).replace("The lines", "The training lines"),
        say.IN_TRAINING,
        f"As in {say.RYDENFELT}, only features that both screens have were trained on."
        * parameters.refit,
        "Patients of the second screen were left out of training in random order, for as long as "
        "half of the training lines remained." * parameters.leave_out,
        "A line counted as trained on if its name, a synonym, its patient or a near-copy of its "
        "data was among the training lines.",
        say.alignment(tables.read("features")),
        "Predictions were scored by Spearman's correlation, with a 95% interval from resampling "
        f"patients, on all of the second screen's lines ({span(models['target_lines'], 'line')}"
        ") and on those whose patient was not trained on "
        f"({span(models['unseen_lines'], 'line')}), wherever they came from at least "
        "10 patients.",
        _significance(scores.dropna(subset="p_value")),
    )


def _significance(tested: pd.DataFrame) -> str:
    if tested.empty:
        return ""
    return say.paragraph(
        "For one-sided p-values, the second screen's responses were shuffled between patients "
        f"({span(tested['permutations'], 'shuffle')} for each test).",
        "A second test shuffled them within tissues."
        * bool(tested["p_beyond_tissue"].notna().any()),
        say.early_stop(),
        say.q_values("the drugs with the same layer and lines"),
    )
