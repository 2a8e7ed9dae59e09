"""A table with one row for each cell line and drug, or cell line and feature."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells, pairs_of
from theramark.readers.formats.rows import Block
from theramark.readers.layouts import keys
from theramark.readers.layouts.naming import name_drugs, name_features, name_lines, name_rows
from theramark.readers.layouts.repeats import conditions_among, facts_in, suffixes, use_of
from theramark.readers.tables.conventions import declared_for
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.call_words import UNPROFILED
from theramark.readers.text.measures import statement_in
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    IDENTIFIERS,
    LINES,
    STATISTICS,
    Meaning,
    means,
    summaries_among,
)
from theramark.readers.values.decoder import Decoder
from theramark.readers.values.grid import Grid, all_whole, genes_by_feature, sorted_places
from theramark.readers.values.responses import (
    is_asked_for,
    only_drug_name,
    stated_near,
    to_one_unit,
)
from theramark.wording import counted, listed, quoted

_MOST_COLUMNS = 60
_NO_KEYS = (Meaning.REPLICATE, Meaning.PLATE, Meaning.WELL, Meaning.REMARK, Meaning.UNIT)
_NO_VALUES = (*DESCRIPTIONS, *IDENTIFIERS, Meaning.REPLICATE, Meaning.PLATE, Meaning.DOSE)


def looks_long(table: Table) -> bool:
    options = table.options
    if options.value_column or (options.line_column and options.name_column):
        return True
    if table.gct or len(table.columns) > _MOST_COLUMNS or table.publisher.samples:
        return False
    values = _value_columns(table)
    measures = [column for column in values if _is_measure(table, column)]
    line = keys.line_column(table)
    name = keys.name_column(table, line)
    if line and name:
        is_matrix = len(values) > 1 and not measures and _are_drugs(table, values, name)
        return not is_matrix if table.is_response else bool(measures) or len(values) <= 3
    if table.is_response and measures and (line or not name) and not _has_replicates(table, values):
        # IC50, AUC and the like are measures of one compound, not several drugs.
        others = [c for c in values if c not in measures and not table.means(c, *STATISTICS)]
        if any(summaries_among(measures)) and others:
            return False
        return len(measures) >= len(others) or any(map(_is_bare_summary, measures))
    if len(values) > 3 or not values:
        return False
    return _crossed_columns(table) is not None and not (line and len(values) > 1)


def read_long(table: Table) -> Grid:
    account = table.account
    line, name = _key_columns(table)
    candidates = [c for c in _value_columns(table) if c not in (line, name)]
    columns = _replicate_columns(table, candidates) or [_value_column(table, candidates)]
    if len({line, name, columns[0]}) < 3:
        raise InputError(
            f"{table.filename}: the cell lines, the drugs or features, and the values need a "
            "column each. Choose three different columns."
        )
    account.use(line, name, *columns)
    table = table.only(~keys.statistic_rows(table, [line, name]))
    lines, _, why_not_line = name_rows(table, keys.identified(table, line, lines=True), name_lines)
    names, why_not_name = _names(table, name, columns[0])
    synonyms = keys.other_names(table, line, lines)
    kept = np.ones(len(table), dtype=bool)
    for reasons in (why_not_line, why_not_name):
        kept = keys.without_reasons(table, kept, reasons)
    if not kept.all():
        table, lines, names = table.only(kept), lines.take(kept), names.take(kept)

    decoder = Decoder(table)
    values = _decoded(table, columns, decoder)
    if signs := table.column_for(Meaning.RELATION):
        marks = (mark.strip("'") for mark in table.use(signs).tolist())
        decoder.bounds.update(mark for mark in marks if mark not in ("", "=", "~"))
    for column, cells in ((line, lines), (name, names)):
        _require_names(table, column, cells, values)
    heading = labels.split_replicate(table.heading(columns[0]))[0]
    declared = declared_for(columns[0], table.publisher.measures) or ""
    has_unit = labels.units_in(heading) and not labels.DOSE_WITH_UNIT.search(heading)
    measure = declared.replace("{file}", table.source.stem) or (heading if has_unit else "")
    higher_is = declared_for(columns[0], table.publisher.higher_is)
    stated = stated_near(table, None, [measure, heading], higher_is)
    unit = table.column_for(Meaning.UNIT)
    if table.is_response and unit and "dose" not in unit.lower():
        stated = to_one_unit(table, values, table.use(unit).map(labels.unit_in), stated)
    account.warnings += _extrapolated(table, stated.measure.log, values)

    genes = {}
    if gene_column := _gene_column(table, name):
        genes = genes_by_feature(*zip(*pairs_of(names, table.use(gene_column)), strict=True))
    if decoder.has_markers:
        values[values <= UNPROFILED] = np.nan
    grid = _as_grid(table, lines, names, values, has_names=name is not None)
    grid.whole = all_whole(values)
    grid.decoder, grid.stated, grid.genes, grid.synonyms = decoder, stated, genes, synonyms
    if len(columns) > 1:
        account.notes.append(f"Averaged the replicates {listed(columns)}.")
    account.choices |= dict.fromkeys(["line_column", "name_column"], table.columns[:_MOST_COLUMNS])
    account.choices["value_column"] = list(dict.fromkeys([*candidates, columns[0]]))
    account.options |= {"layout": "long", "line_column": line, "name_column": name}
    account.options |= {"value_column": None if columns[1:] else columns[0]}
    account.options |= {"gene_column": gene_column}
    return grid


def _names(table: Table, column: str | None, values_at: str) -> tuple[Cells, Cells]:
    """Each row's drug or feature, and the reason to leave the row out."""
    if column is None:
        stated = statement_in(labels.split_replicate(table.heading(values_at))[0])
        name = only_drug_name(table, stated.rest if stated else "")
        return Cells.constant(name, len(table)), Cells.blank(len(table))
    name_each = name_drugs if table.is_response else name_features
    names, _, reasons = name_rows(table, keys.identified(table, column, lines=False), name_each)
    if partner := table.column_for(Meaning.PARTNER):
        table.account.notes.append('A combination goes by both of its drugs, as "A + B".')
        names = keys.combination_names(names, table.use(partner))
    return names, reasons


def _decoded(table: Table, columns: list[str], decoder: Decoder) -> FloatArray:
    """A row of values for each row of the table."""
    values = np.empty((len(table), len(columns)))
    for at, column in enumerate(columns):
        start = 0
        for chunk in table.raw(column).chunks:
            rows = slice(start, start + len(chunk))
            block = Block(rows, slice(at, at + 1), chunk.cast(pa.string()))
            values[rows, at] = decoder.values(block, columns)
            start = rows.stop
    return values


def _require_names(table: Table, column: str | None, names: Cells, values: FloatArray) -> None:
    if "" in names.names:
        unnamed = names.among("")
        if (rows := np.flatnonzero(unnamed & ~np.isnan(values).all(axis=1))).size:
            raise InputError(
                f"{table.place(rows[0], column)}: the row has a value and no name. "
                "Fill in the name, or delete the row."
            )
        table.report(unnamed, "no name")


def _as_grid(
    table: Table, lines: Cells, names: Cells, values: FloatArray, *, has_names: bool
) -> Grid:
    grid, cells = _empty_grid(table, lines, names)
    taken = np.zeros(grid.values.size, dtype=bool)
    taken[cells] = True
    is_repeated = np.count_nonzero(taken) < len(cells)
    if is_repeated:
        rest = table.unused_columns()
        if table.is_layer:
            # Probes of one gene are averaged, but not its sites and antibodies.
            probes = {*table.columns_for(Meaning.FEATURE)} - {*table.columns_for(Meaning.SITE)}
            rest = [column for column in rest if column not in probes]
        rest += [c for c in table.columns_for(Meaning.CELL_LINE) if c != keys.line_column(table)]
        may_be_drug = not has_names and table.is_response
        facts = facts_in(table, rest)
        if found := conditions_among(table, facts, cells, names, may_be_drug=may_be_drug):
            names = names.join(suffixes(table, found, len(table)), str.__add__)
            grid, cells = _empty_grid(table, lines, names)
    if is_repeated or values.shape[1] > 1:
        grid.fill_with_means(np.broadcast_to(cells[:, None], values.shape).ravel(), values.ravel())
        _note_repeats(table, grid, np.flatnonzero(np.bincount(cells) > 1))
    else:
        grid.values.ravel()[cells] = values[:, 0]
    return grid


def _empty_grid(table: Table, lines: Cells, names: Cells) -> tuple[Grid, IntArray]:
    """The grid, and each row's place among its cells."""
    limits.check_shape(table.filename, len(lines.names), len(names.names))
    features, down = sorted_places(names.names)
    sorted_lines, across = sorted_places(lines.names)
    cells = (down * len(across)).astype(np.int32)[names.codes]
    cells += across.astype(np.int32)[lines.codes]
    values = np.full((len(down), len(across)), np.nan)
    return Grid(values, features, sorted_lines, table.account), cast(IntArray, cells)


def _note_repeats(table: Table, grid: Grid, cells: IntArray) -> None:
    if cells.size:
        feature, line = divmod(int(cells[0]), len(grid.lines))
        example = f"{quoted(grid.lines[line])} with {quoted(grid.features[feature])}"
        is_labelled = any(use_of(table, c, table.meanings(c)) == "replicate" for c in table.columns)
        grid.note_repeats(f"{counted(cells.size, 'pair')}, such as {example}", expected=is_labelled)


def _value_columns(table: Table) -> list[str]:
    calls = table.may_hold_calls
    return [
        column
        for column in table.outer_columns
        if table.is_numeric(column) or (calls and table.type_of(column) == "calls")
        if not table.means(column, *_NO_VALUES) or _is_measure(table, column)
    ]


def _is_measure(table: Table, column: str) -> bool:
    """Not "Erlotinib IC50", which is one of a matrix's drugs if there are others."""
    stated = statement_in(table.heading(column))
    if stated is None or not table.means(column, Meaning.SUMMARY):
        return False
    rests = {said.rest for c in table.columns_for(Meaning.SUMMARY) if (said := statement_in(c))}
    return not stated.rest or len(rests - {""}) == 1 or keys.name_column(table, "") is not None


def _is_bare_summary(heading: str) -> bool:
    stated = statement_in(heading)
    return stated is not None and stated.of_curve and not stated.rest


def _are_drugs(table: Table, values: Sequence[str], name: str) -> bool:
    """Whether the value columns are the drugs, beside a column such as "Treatment"."""
    return table.means(name, Meaning.CONDITION) or likeness.share(likeness.DRUG, values) > 0.3


def _has_replicates(table: Table, columns: Sequence[str]) -> bool:
    return any(labels.split_numbered(table.heading(column))[1] for column in columns)


def _replicate_columns(table: Table, candidates: list[str]) -> list[str]:
    """Columns such as "Rep 1, Rep 2", if they repeat one measurement and the user chose none."""
    if table.options.value_column:
        return []
    singles = [c for c in candidates if not table.means(c, Meaning.AVERAGE, *STATISTICS)]
    if singles and keys.are_lettered_replicates(table, singles, by_mean=True):
        return singles
    stems = {c: split[0] for c in singles if (split := labels.split_numbered(table.heading(c)))[1]}
    return list(stems) if len(stems) > 1 and len(set(stems.values())) == 1 else []


def _value_column(table: Table, candidates: list[str]) -> str:
    if given := table.given("value_column"):
        return given
    ranks = {
        c: (not is_asked_for(table, statement_in(c)), table.meanings(c)[Meaning.SUMMARY])
        for c in candidates
        if table.means(c, Meaning.SUMMARY)
    }
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    best = best or [c for c in candidates if not table.means(c, *STATISTICS)] or candidates
    if len(best) != 1:
        raise table.must_choose("the values", "value_column", candidates or table.columns)
    return best[0]


def _crossed_columns(table: Table) -> tuple[str, str] | None:
    """Two columns of text whose names come in many combinations."""
    texts = [c for c in table.columns if table.holds_names(c) and not table.means(c, *_NO_KEYS)]
    if len(texts) >= 2:
        first, second = map(table.cells, texts[:2])
        if len(pairs_of(first, second)) >= 1.5 * max(len(first.names), len(second.names)):
            return texts[0], texts[1]
    return None


def _key_columns(table: Table) -> tuple[str, str | None]:
    line = keys.line_column(table)
    name = keys.name_column(table, line) or table.column_for(Meaning.TITLE)
    if line is None and (crossed := _crossed_columns(table)):
        side = likeness.which_are_lines(*(table.cells(column).names for column in crossed))
        side = int(name == crossed[0]) if name in crossed else side
        line = None if side is None else crossed[side]
    elif line is None and name != table.columns[0] and table.holds_names(table.columns[0]):
        line = table.columns[0]
    if line is None:
        raise table.must_choose("the cell lines", "line_column", table.columns)
    if name is None and (crossed := _crossed_columns(table)) and line in crossed:
        # Where no heading is known at all, two crossed columns can only be lines and drugs.
        other = crossed[line == crossed[0]]
        is_unknown = use_of(table, other, table.meanings(other)) == "unknown"
        name = other if is_unknown and (table.is_layer or not means(line, *LINES)) else None
    if name is None and table.is_layer:
        raise table.must_choose("the features", "name_column", table.columns)
    return line, name


def _gene_column(table: Table, name: str | None) -> str | None:
    if not table.is_layer:
        return None
    others = [column for column in table.columns_for(Meaning.GENE) if column != name]
    return table.given("gene_column") or next(iter(others), None)


def _extrapolated(table: Table, log: str | None, values: FloatArray) -> list[str]:
    if log != "ln" or (top_dose := table.find("MAX_CONC")) is None:
        return []
    beyond = np.count_nonzero(np.exp(values[:, 0].clip(max=700)) > table.numbers(top_dose))
    warning = (
        f"Extrapolated: {beyond:,} of {counted(len(values), 'IC50')} lie above the top dose that "
        "was tested. The area under the curve (AUC) is measured throughout: consider it instead."
    )
    return [warning] if beyond else []
