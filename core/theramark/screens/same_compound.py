"""Finding a panel's own compounds in another screen, alone or in a combination."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.methods.correlations import correlations_with_gaps
from theramark.methods.ranks import unit_ranks
from theramark.panel import Panel
from theramark.readers.names.compounds import sharing_a_compound
from theramark.readers.names.drugs import aliases_of, ingredients, listed_drugs, possible_drugs
from theramark.screens.screen import Screen, own_screens

BY_NAME, BY_VALUES, IN_COMBINATION = "same compound", "same measurements", "shares a compound"
BY_WORDS = "similar name"
# Two screens of one compound agree less than this, and so do two compounds of one screen.
COPY_CORRELATION, _FEWEST_LINES = 0.98, 10
_RANKED = 5


def same_compounds(panel: Panel, drugs: Sequence[str], screen: Screen) -> pd.DataFrame:
    """A row for each drug, each `reference_drug` that may hold its compound, and the `reason`.

    A doubtful name counts, as leaving out one drug too many costs little.
    """
    rows = sorted(_pairs(panel, drugs, screen)) if screen.treatment == "drug" else []
    return pd.DataFrame(rows, columns=["drug", "reference_drug", "reason"], dtype="str")


def _pairs(panel: Panel, drugs: Sequence[str], screen: Screen) -> Iterator[tuple[str, str, str]]:
    ours, theirs = listed_drugs(panel.drugs), listed_drugs(screen.described)
    named, copies = possible_drugs(ours, theirs), _copies(panel, drugs, screen)
    own_names, their_names = aliases_of(ours), aliases_of(theirs)
    # A combination may know the compound only by the name that the screen gives it.
    known_as = {drug: [*own_names[drug], *named[drug], *copies[drug]] for drug in drugs}
    for drug, sharing in sharing_a_compound(known_as, their_names).items():
        for other in sharing.union(named[drug], copies[drug]):
            if other in named[drug] or other in copies[drug]:
                yield drug, other, BY_NAME if other in named[drug] else BY_VALUES
            else:
                is_single = len(ingredients(drug)) == len(ingredients(other)) == 1
                yield drug, other, BY_WORDS if is_single else IN_COMBINATION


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


def _copies(panel: Panel, drugs: Sequence[str], screen: Screen) -> dict[str, list[str]]:
    """A compound under a code name, whose responses were taken from this very screen."""
    lines = panel.response.index.intersection(screen.rows.index)
    ours = panel.response.loc[lines, list(drugs)].to_numpy(np.float64).T
    theirs = screen.sensitivity(lines)
    alike = np.nan_to_num(np.abs(correlations_with_gaps(ours, theirs, _FEWEST_LINES)))
    copies = {}
    for drug, own, pearson in zip(drugs, ours, alike, strict=True):
        # Ranks show a copy on another scale, as an IC50 is of its logarithm.
        nearest = np.argsort(-pearson, kind="stable")[:_RANKED]
        pairs = np.array(np.broadcast_arrays(own, theirs[nearest]))
        pairs[:, np.isnan(pairs).any(axis=0)] = np.nan
        spearman = np.abs(np.vecdot(*unit_ranks(pairs))) * (pearson[nearest] > 0)
        pearson[nearest] = np.fmax(pearson[nearest], spearman)
        copies[drug] = screen.values.columns[pearson >= COPY_CORRELATION].tolist()
    return copies
