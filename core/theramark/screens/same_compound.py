"""Finding a panel's own compounds in another screen, alone or in a combination."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.methods.correlations import correlations_with_gaps
from theramark.panel import Panel
from theramark.readers.names.drugs import Drugs, ingredients, listed_drugs, possible_drugs
from theramark.screens.screen import Screen, own_screens

BY_NAME, BY_VALUES, IN_COMBINATION = "same compound", "same measurements", "shares a compound"
# Two screens of one compound agree less than this, and so do two compounds of one screen.
COPY_CORRELATION, _FEWEST_LINES = 0.98, 10


def same_compounds(panel: Panel, drugs: Sequence[str], screen: Screen) -> pd.DataFrame:
    """A row for each drug, each `reference_drug` that may hold its compound, and the `reason`.

    A doubtful name counts, as leaving out one drug too many costs little.
    """
    reasons: dict[tuple[str, str], str] = {}
    if screen.treatment == "drug":
        ours, theirs = listed_drugs(panel.drugs), listed_drugs(screen.described)
        named, copies = possible_drugs(ours, theirs), _copies(panel, drugs, screen)
        holders = _holders(theirs)
        for drug in drugs:
            reasons |= {(drug, other): BY_VALUES for other in copies[drug]}
            reasons |= {(drug, other): BY_NAME for other in named[drug]}
        parts = {
            drug: {
                *ingredients(drug),
                *(p for o in (*named[drug], *copies[drug]) for p in ingredients(o)),
            }
            for drug in drugs
        }
        sought = {
            part: theirs.get(part, ours.get(part, ())) for own in parts.values() for part in own
        }
        found = possible_drugs(sought, {part: theirs.get(part, ()) for part in holders})
        for drug, own in parts.items():
            for other in {o for part in own for alike in found[part] for o in holders[alike]}:
                reasons.setdefault((drug, other), IN_COMBINATION)
    rows = sorted((*pair, reason) for pair, reason in reasons.items())
    return pd.DataFrame(rows, columns=["drug", "reference_drug", "reason"], dtype="str")


def barred_features(same: pd.DataFrame) -> dict[str, frozenset[str]]:
    """`same_compounds` as `Layer.barred`."""
    return {str(drug): frozenset(own) for drug, own in same.groupby("drug")["reference_drug"]}


def without_own_compounds(panel: Panel) -> Panel:
    """With each drug's own compound barred, in every layer that is a screen of drugs."""
    layers, drugs = dict(panel.layers), panel.response.columns.tolist()
    for screen in own_screens(panel):
        barred = barred_features(same_compounds(panel, drugs, screen))
        layers[screen.name] = replace(layers[screen.name], barred=barred)
    return replace(panel, layers=layers)


def _holders(drugs: Drugs) -> dict[str, list[str]]:
    """The drugs that hold each ingredient."""
    holders = defaultdict(list)
    for drug in drugs:
        for part in ingredients(drug):
            holders[part].append(drug)
    return holders


def _copies(panel: Panel, drugs: Sequence[str], screen: Screen) -> dict[str, list[str]]:
    """A compound under a code name, whose responses were taken from this very screen."""
    lines = panel.response.index.intersection(screen.rows.index)
    ours = panel.response.loc[lines, list(drugs)].to_numpy(np.float64).T
    alike = correlations_with_gaps(ours, screen.sensitivity(lines), _FEWEST_LINES)
    is_copy = np.abs(alike) >= COPY_CORRELATION
    return {
        drug: screen.values.columns[own].tolist() for drug, own in zip(drugs, is_copy, strict=True)
    }
