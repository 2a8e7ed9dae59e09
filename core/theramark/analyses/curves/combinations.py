"""What a curves run says of its combinations: the verdict, notes and methods."""

import pandas as pd

from theramark.analyses.curves.combination_page import sections as sections
from theramark.analyses.curves.combination_page import usual_model
from theramark.analyses.curves.combination_tables import LEFT_OUT, OTHER_DOSES, POOR_FIT
from theramark.methods.synergy.blocks import pair_names
from theramark.methods.synergy.models import FEWEST_DOSES, MODELS, SLOPES
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import Caveat, counted, interval, joined, signed, span

# The field's rule of thumb for a score that matters.
_NOTABLE = 10
_FLAG_NOTES = {
    POOR_FIT: "Dose matrices in which a drug alone follows no curve well: {}. Look at its wells "
    "before using ZIP.",
    LEFT_OUT: "Dose matrices with dose pairs that a model could not score: {}. Their scores are "
    "means over the rest.",
    OTHER_DOSES: "Dose matrices with doses that not all lines of their pair share: {}. Compare "
    "lines by the score over shared doses.",
}
_CURVES = (
    "Loewe additivity and the zero interaction potency model (ZIP; Yadav et al. 2015) took a "
    f"logistic curve of each drug alone, fitted to at least {FEWEST_DOSES} doses from a viability "
    f"of 1, with its bottom between 0 and 2 and its slope between {SLOPES[0]:g} and {SLOPES[1]:g}. "
    "Beyond the weaker drug's maximum, Loewe expected the effect of the stronger drug alone."
)
_INTERVALS = (
    "Intervals (95%) came from the jackknife over whole replicates, with Student's t distribution, "
    "and were extended by the bias that the jackknife showed."
)


def verdict(tables: Tables) -> str:
    if (blocks := tables.read("synergy")).empty:
        return ""
    model, blocks = usual_model(tables, blocks), blocks.assign(pair=pair_names(blocks))
    name, scored = MODELS[model].name, blocks.dropna(subset=model)
    if scored.empty:
        return "no model of synergy is defined for the doses that were tested."
    best = scored.sort_values(model, ascending=False, kind="stable").iloc[0]
    if len(scored) == 1:
        low, high = best[f"{model}_low"], best[f"{model}_high"]
        doubt = f" ({interval(low, high, '.1f')})" if pd.notna(low) else ""
        return (
            f"in {best['cell_line']}, {best['pair']} has a {name} synergy of "
            f"{signed(best[model], '.1f')} percentage points{doubt}."
        )
    notable = (scored[model] >= _NOTABLE).sum()
    reached, most = f"is under {_NOTABLE} points in all {len(scored):,}", signed(best[model], ".1f")
    if notable:
        reached = f"is {_NOTABLE} points or more in {notable:,} of {len(scored):,}"
    if scored["pair"].nunique() == 1:
        return (
            f"the {name} synergy of {best['pair']} {reached} cell lines, and highest in "
            f"{best['cell_line']} ({most})."
        )
    where = f" in {best['cell_line']}" if scored["cell_line"].nunique() > 1 else ""
    return (
        f"{name} synergy {reached} dose matrices, and highest for {best['pair']}{where} ({most})."
    )


def notes(tables: Tables) -> list[str]:
    blocks, found = tables.read("synergy"), []
    lacking = {model.name: blocks[key].isna().sum() for key, model in MODELS.items()}
    if undefined := [f"{name} for {count:,}" for name, count in lacking.items() if count]:
        found.append(
            f"Dose matrices for which a model is undefined, of {len(blocks):,}: "
            f"{joined(undefined)}. They have no such score, and say why."
        )
    counts = {note: blocks["flags"].str.contains(flag).sum() for flag, note in _FLAG_NOTES.items()}
    flagged = [note.format(f"{n:,} of {len(blocks):,}") for note, n in counts.items() if n]
    return [*found, *map(Caveat, flagged)]


def methods(tables: Tables) -> str:
    if (blocks := tables.read("synergy")).empty:
        return ""
    has_curves = blocks[["loewe", "zip"]].notna().any(axis=None)
    return say.paragraph(
        f"Synergy was scored for {counted(pair_names(blocks).nunique(), 'pair')} of drugs in "
        f"{counted(blocks['cell_line'].nunique(), 'cell line')}, over "
        f"{span(blocks['dose_pairs'].unique(), 'dose pair')} each, as the mean of observed less "
        "expected inhibition in percentage points, with no baseline correction or clipping.",
        "Bliss independence and the highest single agent (HSA) took the measured inhibition by "
        "each drug alone at the same dose.",
        _CURVES if has_curves else "",
        _INTERVALS if (blocks["replicates"] > 1).any() else "",
        "A model that was undefined for a matrix gave no score."
        if blocks[list(MODELS)].isna().any(axis=None)
        else "",
    )
