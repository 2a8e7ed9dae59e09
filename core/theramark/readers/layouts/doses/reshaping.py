"""Tables with several doses in a row, as tables with one. Of two drugs, each is read alone."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.readers.formats.cells import differs, groups_of
from theramark.readers.formats.rows import HeldBody
from theramark.readers.layouts.doses.layout import (
    dose_groups,
    dose_headings,
    has_doses,
    line_before_reshaping,
    summarises_curve,
)
from theramark.readers.layouts.keys import is_no_drug, line_column
from theramark.readers.tables.stacking import other_headings, select, stack
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import (
    DRUGS,
    LINES,
    MEASUREMENTS,
    STATISTICS,
    Meaning,
    means,
    name_key,
    words,
)
from theramark.wording import listed

_NUMBERED = re.compile(r"(.*?[^\d\s._])[\s._]*(\d{1,2})(\s*\(.*\))?")
_PREFIXED = re.compile(r"D(\d{1,2})[\s._]+(.+)", re.I)
_CURVE, _GROUP = "row of the curve", "name in the heading"

_NOT_ANALYSED = "Theramark does not analyse combinations"
_TREATMENT = re.compile("(co|second|combo|combination)?treatment[12ab]?")
_SYNERGY = re.compile(r"\b(synergy|bliss|loewe|zip|hsa|combination index)\b")


def with_one_dose_a_row(table: Table) -> Table:
    for reshape in (_single_agents, _from_numbered_pairs, _from_dose_groups):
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


def _single_agents(table: Table) -> Table | None:
    """None for a table that holds no combinations."""
    if len(named := _named_doses(table)) == 1 and dose_headings(table):
        return _without_partner(table, named[0])
    is_pair = len(named) == 2 == len(set(map(labels.name_in, named)))
    if is_pair and table.column_for(Meaning.VIABILITY, Meaning.SIGNAL):
        table = _with_drug_columns(table, *named)
    drug, partner = _drugs(table)
    if partner is None:
        return None
    doses = [c for c in table.outer_columns if table.means(c, Meaning.DOSE, Meaning.PARTNER_DOSE)]
    doses = [column for column in doses if not table.means(column, Meaning.UNIT)]
    if partner_dose := table.column_for(Meaning.PARTNER_DOSE) or _dose_of(table, partner, doses):
        own = [c for c in table.columns_for(Meaning.DOSE) if c in doses and c != partner_dose]
        if not own or drug is None:
            raise _refusal(table, "the file has no curves of one drug alone.")
        return _each_alone(table, (drug, own[0]), (partner, partner_dose))
    has_values = table.column_for(*MEASUREMENTS)
    if drug and doses and not has_values and table.is_numeric(drug) and table.is_numeric(partner):
        # "Compound 1" and "Compound 2" head each one's viabilities, here in whole percent.
        return table.with_meanings({drug: Meaning.VALUE, partner: Meaning.VALUE})
    scores = any(_SYNERGY.search(words(column)) for column in table.outer_columns)
    if scores and not (doses or table.options.value_column or table.column_for(Meaning.SUMMARY)):
        raise _refusal(table, "the file has only their scores. Give each drug's own responses.")
    return table if table.means(partner, Meaning.PARTNER) else None


def _refusal(table: Table, why: str) -> InputError:
    return InputError(
        f"{table.place()} holds combinations of two drugs. {_NOT_ANALYSED}, and {why}"
    )


def _drugs(table: Table) -> tuple[str | None, str | None]:
    """The columns of the first drug and of the second."""
    treatments = [c for c in table.outer_columns if _TREATMENT.fullmatch(name_key(c))]
    partner = table.column_for(Meaning.PARTNER)
    drug = next((c for c in (*table.columns_for(*DRUGS), *treatments) if c != partner), None)
    if partner or drug is None:
        return drug, partner
    later = table.outer_columns[table.outer_columns.index(drug) + 1 :]
    for column in later:
        if table.means(column, *MEASUREMENTS):
            break  # What follows has values of its own.
        if column in treatments or table.heading(column) == table.heading(drug):
            return drug, column
    return drug, None


def _dose_of(table: Table, partner: str, doses: list[str]) -> str | None:
    """The last of several doses, if it follows the second drug and is not the first's again."""
    if len(doses) < 2 or table.index(doses[-1]) < table.index(partner):
        return None
    first, last = table.cells(doses[0]), table.cells(doses[-1])
    # Two drugs may be given in one ratio, but a plain "Treatment" need not be a drug.
    is_drug = table.index(doses[0]) < table.index(partner) and name_key(partner) != "treatment"
    return doses[-1] if is_drug or differs(groups_of(first), last).any() else None


def _named_doses(table: Table) -> list[str]:
    """Columns such as "JQ1 (µM)", in which each line goes through the same few doses."""
    named = [
        column
        for column in table.columns[:8]
        if labels.units_in(column) and table.is_numeric(column) and labels.name_in(column)
        if not (labels.DOSE_WITH_UNIT.search(column) or summarises_curve(table, column))
        if not table.means(column, Meaning.DOSE, Meaning.PARTNER_DOSE, *STATISTICS)
    ]
    if not named or (line := line_before_reshaping(table)) is None:
        return []
    lines = groups_of(table.cells(line))
    return [
        column
        for column in named
        if 2 * len(table.cells(column).names) <= len(table)
        if differs(lines, table.cells(column)).all()
    ]


def _with_drug_columns(table: Table, dose: str, partner_dose: str) -> Table:
    names = {"first drug": labels.name_in(dose), "second drug": labels.name_in(partner_dose)}
    meanings = (Meaning.DRUG, Meaning.PARTNER, Meaning.DOSE, Meaning.PARTNER_DOSE)
    declared = dict(zip([*names, dose, partner_dose], meanings, strict=True))
    return stack([table], [names]).with_meanings(declared)


def _without_partner(table: Table, partner_dose: str) -> Table:
    """For one drug's doses across, and the other's in a column."""
    alone = _is_zero(table, partner_dose)
    if not alone.any():
        raise _refusal(table, "the file has no wells of one drug alone.")
    _report_combined(table, ~alone)
    return select(table, other_headings(table, [partner_dose])).only(alone)


def _each_alone(table: Table, first: tuple[str, str], second: tuple[str, str]) -> Table:
    """`first` and `second` are the columns of a drug and of its dose."""
    if line_column(table) is None:
        raise _refusal(
            table, "each drug's own curve needs a cell line. Add a column of cell lines."
        )
    without_first, without_second = (
        table.cells(drug).where(is_no_drug) | _is_zero(table, dose)
        for drug, dose in (first, second)
    )
    if not (without_first ^ without_second).any():
        raise _refusal(table, "the file has no wells of one drug alone.")
    _report_combined(table, ~without_first & ~without_second)
    units = table.columns_for(Meaning.UNIT)[:2]
    shared = other_headings(table, [*first, *second, *units])
    parts, facts = [], []
    for (drug, dose), own_unit, rows in (
        (first, units[:1], without_second),
        (second, units[-1:], without_first),
    ):
        own = {drug: "drug", dose: "dose"} | dict.fromkeys(own_unit, "unit")
        part = select(table, shared | own).only(rows)
        parts.append(
            replace(part, declared={c: m for c, m in part.declared.items() if c in shared})
        )
        unit = labels.unit_near([table.heading(dose)])
        facts.append({"unit": unit} if unit else {})
    return stack(parts, facts)


def _report_combined(table: Table, combined: BoolArray) -> None:
    table.report(combined, "a combination of two drugs")
    table.account.warnings.append(
        f"The file holds combinations of two drugs. {_NOT_ANALYSED}: each drug's curve comes from "
        "the wells in which it is alone."
    )


def _is_zero(table: Table, dose: str) -> BoolArray:
    def is_zero(text: str) -> bool:
        label = labels.parse_label(text, table.style)
        return is_missing(text) or (label is not None and label.dose == 0)

    return table.cells(dose).where(is_zero)
