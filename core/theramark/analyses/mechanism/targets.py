"""The targets and classes that a drug's neighbours point to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.analyses.mechanism.comparing import Comparison, q_values
from theramark.analyses.mechanism.sources import treatment_names
from theramark.analyses.mechanism.tables import LEADING, TARGET
from theramark.arrays import IntArray
from theramark.methods.mechanism.groups import group_p_values, harmonic_means, mean_profiles
from theramark.wording import signed

_MOST_NAMED = 5
_KEY = ["target", "kind"]


def compound_members(comparison: Comparison) -> pd.DataFrame:
    """A row for each annotated compound and each of its targets and classes, with that group's p.

    The drug's own compound would only repeat its label, so it is no member.
    """
    source, (similarity, _, lengths) = comparison.source, comparison.matches
    if source.screen.treatment != "drug":
        return pd.DataFrame()
    entries = np.flatnonzero(comparison.profiles.background & (source.compounds >= 0))
    entries = entries[np.argsort(-similarity[entries], kind="stable")]
    compounds, first, numbers = np.unique(
        source.compounds[entries], return_index=True, return_inverse=True
    )
    rows = source.memberships[source.memberships["compound"].isin(compounds)]
    if rows.empty:
        return pd.DataFrame()
    profiles = mean_profiles(comparison.profiles.values, lengths, numbers, entries)
    alone = comparison.likeness.matches(profiles)
    groups = _numbers(rows)
    members = np.searchsorted(compounds, rows["compound"].to_numpy())
    p_values = group_p_values(comparison.likeness, profiles, alone, groups, members)
    best = entries[first][members]
    return rows[_KEY].assign(
        reference_drug=source.treatments["reference_drug"].array.take(best),
        similarity=similarity[best],
        p_value=p_values[groups],
        treatment="drug",
        screen=source.screen.name,
    )


def targets_table(
    members: Sequence[pd.DataFrame], neighbours: Sequence[pd.DataFrame], families: int
) -> pd.DataFrame:
    """From each screen's `compound_members` and neighbours.

    A gene that drugs target is tested on their evidence and its knockouts'. Any other gene is
    listed if its knockout is a leading one, with that knockout's own q.
    """
    knockouts = [
        rows.assign(target=rows["targets"], kind=TARGET, tests=len(rows), rank=np.arange(len(rows)))
        for rows in neighbours
        if rows["treatment"].iloc[0] == "knockout"
    ]
    genes = {name for rows in members for name in rows["target"][rows["kind"] == TARGET].tolist()}
    drugged = [np.array([gene in genes for gene in rows["target"].tolist()]) for rows in knockouts]
    parts = []
    if members:
        rows = pd.concat([*members, *(k[d] for k, d in zip(knockouts, drugged, strict=True))])
        tests = rows.drop_duplicates([*_KEY, "screen"])
        pooled = harmonic_means(tests["p_value"].to_numpy(), _numbers(tests))
        tested = _described(rows).assign(p_value=pooled, q_value=q_values(pooled, families))
        parts.append(tested.assign(tests=len(pooled)))
    if knockouts:
        rows = pd.concat(
            [k[~d & (k["rank"] < LEADING)] for k, d in zip(knockouts, drugged, strict=True)]
        )
        best = rows.sort_values("q_value", kind="stable").drop_duplicates(_KEY)
        parts.append(_described(rows).merge(best[[*_KEY, "p_value", "q_value", "tests"]]))
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts)
    table["score"] = -np.log10(table["p_value"] * table["tests"] * families)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _numbers(rows: pd.DataFrame) -> IntArray:
    """A number for each target and class, in the order of their names."""
    numbers = 2 * pd.factorize(rows["target"], sort=True)[0] + (rows["kind"] == TARGET).to_numpy()
    return np.asarray(np.unique(numbers, return_inverse=True)[1], np.int64)


def _described(members: pd.DataFrame) -> pd.DataFrame:
    """A row for each target, in the order of `_numbers`, with the members behind it."""
    rows = members.sort_values("similarity", ascending=False, kind="stable")
    numbers, is_knockout = _numbers(rows), (rows["treatment"] == "knockout").to_numpy()
    texts: list[list[str]] = [[] for _ in range(numbers.max(initial=-1) + 1)]
    names = treatment_names(rows)
    similarities = rows["similarity"].round(2).tolist()
    printed = {similarity: signed(similarity) for similarity in set(similarities)}
    for number, name, similarity in zip(numbers.tolist(), names, similarities, strict=True):
        if len(own := texts[number]) < _MOST_NAMED:
            own.append(f"{name} ({printed[similarity]})")
    first = rows.take(np.unique(numbers, return_index=True)[1])
    return first[[*_KEY, "screen"]].assign(
        nearest=first["reference_drug"].array,
        compounds=np.bincount(numbers[~is_knockout], minlength=len(first)),
        knockouts=np.bincount(numbers[is_knockout], minlength=len(first)),
        evidence=["; ".join(own) for own in texts],
    )
