"""The drugs and the pairs of drugs that a curves run covers.

The response names either drugs or pairs, while the wells may hold both. A run may name both.
"""

from dataclasses import dataclass, replace

import pandas as pd

from theramark.analyses.curves import plate_tables
from theramark.methods.synergy.blocks import PAIR, pair_names
from theramark.panel import Panel
from theramark.runs.names import chosen_drugs


@dataclass(frozen=True)
class Selection:
    """`names` are the user's choices, as the panel spells them.

    A pair brings its two drugs. Drugs bring only the pairs that they form among themselves, so that
    a result never tells of a drug that was not chosen.
    """

    names: list[str]
    drugs: list[str]
    pairs: list[str]
    is_everything: bool

    @classmethod
    def of(cls, panel: Panel, wanted: tuple[str, ...]) -> "Selection":
        pairs = _pairs(panel)
        known = {*panel.response.columns, *pairs["name"], *pairs["drug"], *pairs["partner"]}
        if panel.doses is not None:
            known.update(panel.doses["drug"].unique())
        everything = replace(panel, response=pd.DataFrame(columns=sorted(known), dtype=float))
        names = chosen_drugs(wanted, everything)
        pairs = pairs[pairs["name"].isin(names) | pairs[PAIR].isin(names).all(axis="columns")]
        drugs = {*names, *pairs["drug"], *pairs["partner"]}
        return cls(names, sorted(drugs), sorted(pairs["name"]), not wanted)


def wells_of_drugs(panel: Panel, drugs: list[str]) -> pd.DataFrame | None:
    """The rows of `Panel.doses`, if there are any."""
    if panel.doses is None or not (chosen := panel.doses["drug"].isin(drugs)).any():
        return None
    return panel.doses[chosen]


def wells_of_pairs(panel: Panel, names: list[str]) -> pd.DataFrame | None:
    """The rows of `Panel.combinations`, if there are any."""
    if panel.combinations is None or not names:
        return None
    pairs = _pairs(panel)
    wanted = pd.MultiIndex.from_frame(pairs.loc[pairs["name"].isin(names), PAIR])
    return panel.combinations[pd.MultiIndex.from_frame(panel.combinations[PAIR]).isin(wanted)]


def wells_of_plates(panel: Panel, chosen: Selection) -> pd.DataFrame | None:
    """The rows of `Panel.plates`, less other drugs' wells and the plates that hold only those."""
    if (wells := panel.plates) is None or chosen.is_everything:
        return wells
    return plate_tables.excerpt(wells, chosen.drugs, chosen.pairs)


def _pairs(panel: Panel) -> pd.DataFrame:
    wells = pd.DataFrame(columns=PAIR) if panel.combinations is None else panel.combinations
    pairs = wells[PAIR].drop_duplicates().astype("str")
    return pairs.assign(name=pair_names(pairs))
