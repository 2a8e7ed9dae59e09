"""What the cell-line and drug tables say of the response's lines and drugs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from theramark.readers.names.drugs import drug_key, find_rows, listed_drugs
from theramark.readers.names.lines import organs_of, tissue_key
from theramark.readers.names.matching import Match, listed_synonyms
from theramark.wording import counted, listed, quoted

# A table with synonyms and this many lines is a public catalogue, not one lab's sample sheet.
_CATALOGUE_LINES = 500
_MOST_LEVELS = 30
_BOOKKEEPING = re.compile(
    r"(ID|_id|Id)$|(?i:catalog|source|comment|detail|medi(a|um)|supplement|dbgap|panel)"
)

# Catalogues disagree on a few lines, so a label need not lead to one tissue without exception.
_CLEAR_SHARE = 0.8

# An id, and what sets two screens of it apart: "1032 (48 h)", or PRISM's "BRD-K1::2.5::HTS".
_WITH_CONDITION = re.compile(r"(.+?)(?:\s+\((.+)\)|::(.+))")


class NamedDrug(NamedTuple):
    """`row` is the drug's name in the table, and `name` that in the panel."""

    row: str
    name: str


def join_samples(
    lines: "pd.Index[str]",
    tables: Sequence[pd.DataFrame],
    matches: Sequence[Sequence[Match]],
    other_names: Iterable[tuple[str, str]] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """One row per line, and notes. Where several tables fill a cell, the earliest wins."""
    parts = []
    for table, found in zip(tables, matches, strict=True):
        part = _rows_for(table, {m.line: m.match for m in found if m.match is not None}, lines)
        if "synonyms" in table and len(table) >= _CATALOGUE_LINES:
            part = part[[column for column in part.columns if _worth_keeping(part[column])]]
        parts.append(part.drop(columns="synonyms", errors="ignore"))
    samples = _overlay(lines, parts)
    notes: list[str] = []
    if "tissue" in samples:
        samples["tissue"], notes = _join_tissues([p["tissue"] for p in parts if "tissue" in p])
    if "patient" in samples:
        samples["patient"] = _patients([part["patient"] for part in parts if "patient" in part])
    if (synonyms := line_synonyms(lines, tables, matches, other_names)).notna().any():
        samples["synonyms"] = synonyms
    return samples, notes + _patient_notes(samples)


def line_synonyms(
    lines: "pd.Index[str]",
    tables: Sequence[pd.DataFrame],
    matches: Sequence[Sequence[Match]],
    other_names: Iterable[tuple[str, str]] = (),
) -> "pd.Series[str]":
    """All other names of each line, by which another panel may know it.

    `other_names` pairs lines with names that come from elsewhere than the tables.
    """
    names: dict[str, list[str]] = {line: [] for line in lines}
    for table, found in zip(tables, matches, strict=True):
        synonyms = listed_synonyms(table)
        for match in found:
            if match.match is not None:
                names[match.line] += [match.match, *synonyms[match.match]]
    for line, name in other_names:
        names[line].append(name)
    others = (dict.fromkeys(name for name in names[line] if name != line) for line in lines)
    return pd.Series(["|".join(each) or None for each in others], lines, dtype="str")


def join_drugs(
    drugs: "pd.Index[str]", tables: Sequence[pd.DataFrame], listed_as: Mapping[str, str] = {}
) -> tuple[pd.DataFrame, list[str]]:
    """One row per drug, and notes. Where several tables fill a cell, the earliest wins.

    `listed_as` has the tables' own name for each drug that was found by its id.
    """
    parts, renamed = [], set[str]()
    wanted = {drug: listed_as.get(drug, drug) for drug in drugs}
    for table in tables:
        proposed = find_rows(wanted.values(), listed_drugs(table))
        rows = {d: proposed[name] for d, name in wanted.items() if name in proposed}
        parts.append(_rows_for(table, rows, drugs))
        renamed |= {f"{d} = {r}" for d, r in rows.items() if drug_key(wanted[d]) != drug_key(r)}
    joined = _overlay(drugs, parts)
    untargeted = drugs[joined.reindex(columns=["targets"])["targets"].isna()]
    notes = []
    if tables and not untargeted.empty:
        notes.append(
            f"No targets for {len(untargeted):,} of {len(drugs):,} drugs: {listed(untargeted, 5)}."
        )
    if renamed:
        notes.append(f"The drug table has these under other names: {listed(sorted(renamed))}.")
    return joined, notes


def _rows_for(table: pd.DataFrame, rows: dict[str, str], names: "pd.Index[str]") -> pd.DataFrame:
    found = table.loc[list(rows.values())].set_axis(pd.Index(list(rows), dtype="str"))
    return found.mask(found.eq("")).reindex(names)


def _overlay(names: "pd.Index[str]", parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for part in parts:
        for column in part.columns:
            earlier, later = columns.get(column), part[column]
            if earlier is None or earlier.isna().all():
                columns[column] = later
            elif earlier.dtype == later.dtype:
                columns[column] = earlier.fillna(later)
            elif later[earlier.isna()].notna().any():
                columns[column] = earlier.astype("str").fillna(later.astype("str"))
    return pd.DataFrame(columns, index=names)


def _worth_keeping(column: pd.Series) -> bool:
    """Whether a catalogue's column can group or order the panel's lines."""
    if column.name in ("tissue", "patient"):
        return True
    known, levels = column.count(), column.nunique()
    if _BOOKKEEPING.search(str(column.name)) or 2 * known < len(column) or levels < 2:
        return False
    return pd.api.types.is_numeric_dtype(column) or levels <= min(_MOST_LEVELS, known / 2)


def _patients(columns: Sequence[pd.Series]) -> pd.Series:
    """Tables name patients differently, so a line joins a relative that is already labelled."""
    patients = columns[0].astype("str")
    for later in (column.astype("str") for column in columns[1:]):
        relatives = patients.sort_index().groupby(later).first()
        patients = patients.fillna(later.map(relatives).astype("str")).fillna(later)
    return patients


def _patient_notes(samples: pd.DataFrame) -> list[str]:
    if "patient" not in samples:
        return []
    groups = samples.groupby("patient").groups.values()
    shared = sorted(" + ".join(sorted(map(str, lines))) for lines in groups if len(lines) > 1)
    if not shared:
        return []
    return [f"Lines from one patient are kept together in folds and shuffles: {listed(shared, 3)}."]


def _join_tissues(columns: Sequence[pd.Series]) -> tuple[pd.Series, list[str]]:
    """Each line's tissue, and notes. Later tables fill the gaps, in the first one's words."""
    tissues, notes = _one_spelling(columns[0]), []
    for later in map(_one_spelling, columns[1:]):
        gaps = later[tissues.isna()].dropna()
        names = {label: _translated(label, later, tissues) for label in sorted(set(gaps))}
        if tissues.notna().any():
            notes += _tissue_notes(names, set(tissues.dropna()), gaps)
        tissues = tissues.fillna(gaps.map(names).astype("str"))
    if unknown := list(tissues.index[tissues.isna()]):
        notes.append(
            f"No tissue for {len(unknown):,} of {len(tissues):,} lines: {listed(unknown, 5)}. "
            "They count as one tissue of their own."
        )
    return tissues, notes


def _one_spelling(tissues: pd.Series) -> pd.Series:
    """Tissues that differ in case or spacing alone take their most frequent spelling."""
    tidy = tissues.astype("str").str.replace(r"[\s\xa0]+", " ", regex=True).str.strip()
    spelling: dict[str, str] = {}
    for name, _ in Counter(sorted(filter(None, tidy.dropna()))).most_common():
        spelling.setdefault(tissue_key(name), name)
    return tidy.map(tissue_key, na_action="ignore").map(spelling).astype("str")


def _translated(label: str, later: pd.Series, decided: pd.Series) -> str | None:
    """The panel's name for a later table's tissue: itself if it is new, None if in doubt."""
    names: list[str] = sorted(set(decided.dropna()))
    if spelt := [name for name in names if tissue_key(name) == tissue_key(label)]:
        return spelt[0]
    possible = [name for name in names if not _are_two_organs(name, label)]
    shared = Counter(name for name in decided[later == label].dropna() if name in possible)
    if shared:
        ((name, count),) = shared.most_common(1)
        return name if count >= _CLEAR_SHARE * shared.total() else None
    if alike := [name for name in names if organs_of(name) & organs_of(label)]:
        return alike[0] if len(alike) == 1 else None
    # It is new if the later table has other words for all that it could be.
    return label if set(possible) <= set(decided[later.notna()]) else None


def _are_two_organs(one: str, other: str) -> bool:
    ours, theirs = organs_of(one), organs_of(other)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _tissue_notes(names: dict[str, str | None], decided: set[str], gaps: pd.Series) -> list[str]:
    notes = []
    renamed = [
        f"{quoted(label)} as {quoted(name)}"
        for label, name in names.items()
        if name and tissue_key(name) != tissue_key(label)
    ]
    if renamed:
        notes.append(f"A later cell-line table's tissues are read so: {', '.join(renamed)}.")
    if added := [name for name in names.values() if name and name not in decided]:
        notes.append(f"A later cell-line table added these tissues: {listed(added)}.")
    if unclear := [label for label, name in names.items() if name is None]:
        notes.append(
            f"A later cell-line table puts {counted(int(gaps.isin(unclear).sum()), 'line')} in "
            f"{listed(unclear)}, and nothing shows what the first table calls that. "
            "Add them to the first table, or take all tissues from one."
        )
    return notes


def name_drugs(drugs: Sequence[str], tables: Sequence[pd.DataFrame]) -> dict[str, NamedDrug]:
    """For each drug that goes by an id. Where names would meet, each becomes "name (id)"."""
    rows: dict[str, str] = {}
    for table in reversed(tables):
        rows |= _rows_by_id(table)
    named = {name for table in tables for name in table.index}
    found = {}
    for drug in drugs:
        parts = None if _id_key(drug) in rows else _WITH_CONDITION.fullmatch(drug)
        if drug not in named and (row := rows.get(_id_key(parts[1] if parts else drug))):
            found[drug] = NamedDrug(row, f"{row} ({parts[2] or parts[3]})" if parts else row)
    uses = Counter(found[drug].name if drug in found else drug for drug in drugs)
    for drug, (row, name) in found.items():
        if uses[name] > 1:
            short = f"{row} ({drug.removeprefix('BRD:')})"
            found[drug] = NamedDrug(row, f"{row} ({drug})" if uses[short] else short)
            uses[short] += 1
    return found


def _rows_by_id(table: pd.DataFrame) -> Mapping[str, str]:
    """An id that two drugs share names neither."""
    rows = defaultdict(set)
    for row, ids in table.reindex(columns=["ids"])["ids"].dropna().items():
        for identifier in filter(None, str(ids).split("|")):
            rows[_id_key(identifier)].add(str(row))
    return {key: min(names) for key, names in rows.items() if len(names) == 1}


def _id_key(identifier: str) -> str:
    return identifier.strip().upper().removeprefix("BRD:")
