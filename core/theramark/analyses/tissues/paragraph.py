"""The methods of a `tissues` run, as a paper would give them."""

from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.tables import MATCHED, NAMED, OTHERS, WITHIN
from theramark.pages import paragraph as say
from theramark.runs.parameters import Parameters
from theramark.tables import Tables
from theramark.wording import counted, joined, span


def tissues_methods(parameters: TissuesParameters, tables: Tables) -> str:
    columns = ["drug", "layer", "tissue", "trained_on", "model", "n", "permutations"]
    scores = tables.read("scores", columns=columns)
    if scores.empty:
        return say.NOTHING_SCORED
    ways = {
        WITHIN: f"on its own lines ({counted(parameters.folds, 'fold')} at most, "
        f"{counted(parameters.repeats, 'repeat')})",
        OTHERS: "on all other tissues",
        MATCHED: "on as many lines as it has, drawn from the other tissues "
        f"({counted(parameters.draws, 'draw')})",
        NAMED: f"on {say.every(parameters.train_on)}",
    }
    used = set(scores["trained_on"])
    tissues, shuffles = sorted(set(scores["tissue"])), scores["permutations"].dropna().unique()
    return say.paragraph(
        f"Following {say.RYDENFELT}, responses to {counted(scores['drug'].nunique(), 'drug')} "
        f"were predicted {say.models_by_layer(scores[['layer', 'model']].drop_duplicates())}, in "
        f"{counted(len(tissues), 'tissue')} ({joined(tissues)}), with "
        f"{span(scores['n'].unique(), 'cell line')} for each drug and tissue.",
        f"Tissues with under {parameters.min_lines} lines in a layer were not predicted."
        * (not parameters.tissues),
        say.chosen_lines(Parameters(cell_lines=parameters.cell_lines)),
        f"For each tissue, models were trained {say.every(ways[w] for w in ways if w in used)}.",
        "No patient was both trained on and tested.",
        say.IN_TRAINING,
        "Predictions were scored by Spearman's correlation.",
        "Within a tissue, each was taken as its departure from its fold's training mean, which "
        "removes most of the negative bias of pooled cross-validation." * (WITHIN in used),
        "For p-values, the tissue's responses were shuffled between patients "
        f"({span(shuffles, 'shuffle')} for each test)"
        + ", and models trained within it were refitted" * (WITHIN in used)
        + ".",
        say.early_stop() * parameters.early_stop,
        say.q_values("all drugs and tissues with the same layer and training"),
        "Ways of training were compared by two-sided t-tests with one mean difference for each "
        "tissue." * bool(tables.read("contrasts")["p_value"].notna().any()),
    )
