"""The methods of a `compare` run, as a paper would give them."""

from theramark.analyses.compare.parameters import CompareParameters
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted


def compare_methods(parameters: CompareParameters, tables: Tables) -> str:
    models, facts = sorted(tables.read("summary")["model"]), tables.read("facts")
    if not models:
        return say.NOTHING_SCORED
    lines, layers = tables.read("lines"), say.every(tables.read("layers")["layer"])
    drugs = tables.read("by_drug", columns=["drug"])["drug"].nunique()
    folds, split = counted(lines["fold"].nunique(), "fold"), int(facts["split_patients"].sum())
    drawn = (
        f'given by the column "{parameters.fold_column}" of the cell-line table'
        if parameters.fold_column
        else "drawn at random, with the lines of one patient together"
    )
    reads_layers = models != ["tissue"]
    return say.paragraph(
        f"Responses of {counted(len(lines), 'cell line')} to {counted(drugs, 'drug')} were "
        f"predicted by {say.every(map(say.model_phrase, models))}.",
        f"Models that read features were given {layers}." * reads_layers,
        say.chosen_lines(parameters),
        f"As in {say.KNOWLES}, whole cell lines were held out, in {folds} {drawn}.",
        f"These folds split the lines of {counted(split, 'patient')}." * (split > 0),
        say.IN_TRAINING * reads_layers,
        say.lacrosse_settings(parameters) * ("lacrosse" in models),
        "The same held-out responses were scored for every model, by the proportion of variance "
        "explained (PVE), with each drug standardised by its training lines, and by the "
        "concordance index within folds.",
        "Models were compared by two-sided paired t-tests over folds, widened for their shared "
        "training lines (Nadeau and Bengio, 2003), with Holm's correction for all pairs of models."
        * (len(models) > 1),
    )
