"""The screens that a run compares with: the lines that count, and what is known of a treatment."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, count

import numpy as np
import pandas as pd

from theramark.analyses.mechanism.tables import CLASS, TARGET
from theramark.arrays import IntArray
from theramark.methods.significance import passes
from theramark.panel import Panel
from theramark.readers.names.drugs import compound_key
from theramark.screens.screen import REFERENCE, Screen, own_screens, reference_screens
from theramark.stored_models.privacy import patient_ids

# A bare comma belongs to a name, as in "Na,K-ATPase inhibitor".
_SEPARATOR = re.compile(r"\s*(?:[;|]|,\s)\s*")
_UNKNOWN = {"", "-", "na", "n/a", "nan", "none", "other", "unknown", "unclassified"}


@dataclass(frozen=True, eq=False)
class Source:
    """A screen, under a name that no other in the run has.

    `patients` has the panel's lines that it measured, by the panel's account and by its own.
    """

    screen: Screen
    patients: pd.DataFrame

    def lines_for(self, response: "pd.Series[float]") -> "pd.Index[str]":
        """Of each patient, the first line by name that has the response."""
        lines = self.patients[np.isfinite(response.reindex(self.patients.index))]
        lines = lines[~lines["ours"].duplicated()]
        return lines.index[~(lines["theirs"].duplicated() & lines["theirs"].notna())]

    @cached_property
    def treatments(self) -> pd.DataFrame:
        """In the screen's order: reference_drug, targets, mechanism, treatment and screen."""
        screen, names = self.screen, self.screen.values.columns.astype("str")
        known = screen.described.filter(["targets", "mechanism"]).astype("str")
        known = known.reindex(
            screen.values.columns, columns=["targets", "mechanism"], fill_value=""
        )
        known = known.fillna("").reset_index(drop=True).assign(reference_drug=names)
        if screen.treatment == "knockout":
            known["targets"] = known["targets"].mask(
                known["targets"] == "", known["reference_drug"]
            )
        return known.assign(treatment=screen.treatment, screen=screen.name)

    @cached_property
    def compounds(self) -> IntArray:
        """A number for each annotated drug, which its replicates share, and -1 for any other.

        A combination's likeness cannot be put down to either compound, so it has none.
        """
        rows = self.treatments[["reference_drug", "targets", "mechanism"]].to_numpy(object)
        keys = [
            compound_key(name) if targets or classes else None for name, targets, classes in rows
        ]
        return np.asarray(pd.factorize(np.array(keys, object))[0], np.int64)

    @cached_property
    def memberships(self) -> pd.DataFrame:
        """A row for each `compound` and each of its targets and classes: `target` and `kind`."""
        rows, parts = self.treatments[self.compounds >= 0], []
        for kind, column in ((TARGET, "targets"), (CLASS, "mechanism")):
            names = list(map(names_in, rows[column].tolist()))
            compounds = self.compounds[rows.index].repeat(list(map(len, names)))
            targets = pd.array(list(chain.from_iterable(names)), "str")
            parts.append(pd.DataFrame({"compound": compounds, "target": targets, "kind": kind}))
        return pd.concat(parts, ignore_index=True).drop_duplicates()


@lru_cache(maxsize=2**15)
def names_in(text: str) -> tuple[str, ...]:
    """The targets or classes in a cell of a drug table."""
    names = _SEPARATOR.split(text.strip())
    return tuple(name for name in names if name.casefold() not in _UNKNOWN)


def treatment_names(rows: pd.DataFrame) -> list[str]:
    """As "erlotinib" and "EGFR knockout", from the columns reference_drug and treatment."""
    names = rows["reference_drug"]
    return names.mask(rows["treatment"] == "knockout", names + " knockout").tolist()


def nearest_alike(leading: pd.DataFrame) -> pd.DataFrame:
    """Of the rows that pass, the nearest drug and the nearest knockout, the more alike first.

    The drug is a single compound if there is one, as a combination leaves open which part is alike.
    """
    rows = leading[passes(leading["q_value"]) & (leading["own_compound"] == "")]
    names = rows["reference_drug"][is_drug := rows["treatment"] == "drug"]
    is_single = is_drug & rows["reference_drug"].isin(list(filter(compound_key, names)))
    return (rows[is_single | ~is_drug] if is_single.any() else rows).drop_duplicates("treatment")


def sources_of(panel: Panel, reference: Panel | None) -> list[Source]:
    """The reference's screens, and then the panel's own."""
    own = sorted(own_screens(panel), key=lambda screen: screen.name)
    sources = [_source(panel, screen, panel) for screen in own]
    if reference is None:
        return sources
    taken, theirs = {screen.name for screen in own}, []
    for screen in reference_screens(panel, reference):
        name = REFERENCE if screen.values is reference.response else f"{REFERENCE} {screen.name}"
        names = (f"{name} {number}" if number > 1 else name for number in count(1))
        taken.add(name := next(each for each in names if each not in taken))
        theirs.append(_source(panel, replace(screen, name=name), reference))
    return [*sorted(theirs, key=lambda source: source.screen.name), *sources]


def _source(panel: Panel, screen: Screen, owner: Panel) -> Source:
    rows, values = screen.rows.sort_index(), screen.values.to_numpy(np.float64)
    places = screen.values.index.get_indexer(pd.Index(rows))
    # Most lines have one of a few treatments, which spares a pass over a large matrix.
    measured = np.isfinite(values[places, :: 1 + values.shape[1] // 50]).any(axis=1)
    measured[~measured] = np.isfinite(values[places[~measured]]).any(axis=1)
    rows = rows[measured]
    theirs = patient_ids(owner.samples).reindex(rows).set_axis(rows.index)
    return Source(screen, pd.DataFrame({"ours": panel.patients[rows.index], "theirs": theirs}))
