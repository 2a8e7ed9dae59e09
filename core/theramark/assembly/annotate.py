"""What the cell-line and drug tables say of the response's lines and drugs."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from theramark.assembly.tissues import join_tissues
from theramark.readers.names.drugs import drug_key, find_rows, listed_drugs
from theramark.readers.names.matching import Match, listed_synonyms
from theramark.wording import listed

# A table with synonyms and this many lines is a public catalogue, not one lab's sample sheet.
_CATALOGUE_LINES = 500
_MOST_LEVELS = 30
_BOOKKEEPING = re.compile(
    r"(ID|_id|Id)$|(?i:catalog|source|comment|detail|medi(a|um)|supplement|dbgap|panel)"
)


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
        samples["tissue"], notes = join_tissues([p["tissue"] for p in parts if "tissue" in p])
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
