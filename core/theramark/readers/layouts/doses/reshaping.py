"""Tables with several doses in a row, as tables with one."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from theramark.errors import InputError
from theramark.readers.formats.rows import HeldBody
from theramark.readers.layouts.doses.joined_drugs import with_drugs_apart
from theramark.readers.layouts.doses.layout import (
    dose_groups,
    has_doses,
)
from theramark.readers.layouts.doses.pair_columns import with_pairs_declared
from theramark.readers.tables.stacking import other_headings, select, stack
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.vocabulary import (
    DRUGS,
    LINES,
    Meaning,
    means,
)
from theramark.wording import listed

_NUMBERED = re.compile(r"(.*?[^\d\s._])[\s._]*(\d{1,2})(\s*\(.*\))?")
_PREFIXED = re.compile(r"D(\d{1,2})[\s._]+(.+)", re.I)
_CURVE, _GROUP = "row of the curve", "name in the heading"


def with_one_dose_a_row(table: Table) -> Table:
    for reshape in (
        with_drugs_apart,
        with_pairs_declared,
        _from_numbered_pairs,
        _from_dose_groups,
    ):
        if (reshaped := reshape(table)) is not None:
            return reshaped
    return table


def _from_dose_groups(table: Table) -> Table | None:
    """From columns such as "JQ1 conc", "JQ1 viability", "Erlotinib conc" and so on."""
    if not (groups := dose_groups(table)):
        return None
    *earlier, last = groups.values()
    if any(table.means(column, *LINES, *DRUGS) for own in earlier for column in own):
        raise InputError(
            f"{table.place()} has several tables side by side, with the doses {listed(groups, 4)}. "
            "Put them under each other."
        )
    first = next(iter(groups))
    shared = table.columns[: table.index(first)] + [c for c in last if _describes_row(table, c)]
    log = labels.LOG.search(first)
    parts, facts = [], []
    for dose, own in groups.items():
        name = labels.name_in(labels.LOG.sub("", table.heading(dose)))
        headings = {c: table.heading(c).replace(name, "").strip(" _.") or "value" for c in own}
        if (chosen := table.options.value_column) in own and chosen not in headings.values():
            return table.with_meanings({dose: Meaning.DOSE})
        headings = {dose: f"{log[0]} dose" if log else "dose"} | headings
        parts.append(select(table, {c: table.heading(c) for c in shared} | headings))
        facts.append({_GROUP: name, "unit": labels.unit_in(dose)})
    said = [key for key in facts[0] if any(own[key] for own in facts)]
    long = stack(parts, [{key: own[key] for key in said} for own in facts])
    long.account.notes.append(f"Each of {listed(groups, 4)} has the doses of the columns after it.")
    return long.with_meanings({_GROUP: Meaning.TITLE} if _GROUP in said else {})


def _describes_row(table: Table, column: str) -> bool:
    is_label = table.means(column, Meaning.REPLICATE, Meaning.PLATE, Meaning.CONDITION)
    is_single = table.header.count(table.heading(column)) == 1
    return is_single and (is_label or table.holds_names(column))


def _from_numbered_pairs(table: Table) -> Table | None:
    """From columns such as Dose.1, Dose.2, Viability.1 and Viability.2, or D1_conc and so on."""
    series: dict[str, dict[str, str]] = defaultdict(dict)
    for column in table.outer_columns:
        if match := _NUMBERED.fullmatch(table.heading(column)):
            series[match[1] + (match[3] or "")][match[2]] = column
        elif match := _PREFIXED.fullmatch(table.heading(column)):
            series[match[2]][match[1]] = column
    if "C" in series and "DATA" in series:  # As NCATS writes them.
        series["concentration"], series["response"] = series.pop("C"), series.pop("DATA")
    doses = next((own for stem, own in series.items() if means(stem, Meaning.DOSE)), {})
    paired = {stem: own for stem, own in series.items() if own.keys() == doses.keys()}
    if len(doses) < 2 or len(paired) < 2:
        if len(doses) > 2:
            _require_doses(table, list(doses.values()))
        return None
    numbered = {column for own in paired.values() for column in own.values()}
    shared = other_headings(table, numbered)
    parts = [select(table, shared | {own[n]: stem for stem, own in paired.items()}) for n in doses]
    long = stack(parts, [{_CURVE: ""}] * len(parts))
    # The file's row serves as the replicate, which keeps its wells together.
    rows = pa.chunked_array([np.tile(np.arange(len(table)), len(parts)).astype(str)], pa.string())
    body = HeldBody([*map(long.raw, long.columns[:-1]), rows], long.body.row_numbers)
    long.account.use(_CURVE)
    return replace(long, body=body).with_meanings({_CURVE: Meaning.REPLICATE})


def _require_doses(table: Table, numbered: list[str]) -> None:
    """Columns that only count the doses, in a table with nothing else to read."""
    is_told = table.options.layout or table.options.value_column
    if not (is_told or table.column_for(Meaning.SUMMARY) or has_doses(table)):
        raise InputError(
            f"{table.place()}: the columns {listed(numbered, 3)} number the doses, and Theramark "
            'does not work out dilutions. Head each column with its dose, such as "10 µM".'
        )
