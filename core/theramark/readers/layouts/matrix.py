"""A matrix: cell lines along one side, drugs or features along the other.

In a response, the labels along a side may give a measure, unit or replicate too.
"""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts import keys
from theramark.readers.layouts.keys import are_lettered_replicates
from theramark.readers.layouts.matrix_columns import (
    name_column,
    only_lines,
    sample_columns,
    value_columns,
)
from theramark.readers.layouts.naming import (
    Named,
    name_drugs,
    name_features,
    name_lines,
    synonyms_of,
)
from theramark.readers.layouts.repeats import Fact, facts_in, split_by_conditions, use_of
from theramark.readers.source import Orientation
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.measures import Statement, statement_in
from theramark.readers.text.vocabulary import (
    DRUGS,
    FEATURES,
    LINES,
    Meaning,
    means,
    ranks,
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
from theramark.wording import quoted

_NO_SYMBOL = {"NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "None", "---", ".", "?"}

_DESCRIPTIONS = (Meaning.ANNOTATION, Meaning.TISSUE, Meaning.PATIENT)


class Side(NamedTuple):
    """What each label names; the measure that the labels state; and their units, if any has one."""

    named: list[Named]
    stated: Statement | None = None
    units: Sequence[str] = ()


def read_matrix(table: Table) -> Grid:
    account, names_at = table.account, name_column(table)
    columns, across, measure = sample_columns(table, names_at, value_columns(table, names_at))
    orientation, guessed = _orientation(table, names_at, across)
    by_line = orientation == "lines-in-rows"
    if not (by_line or table.gct):
        columns, across = only_lines(table, columns, across)
    table = table.only(~keys.statistic_rows(table, [names_at]))
    down = _row_names(table, names_at, by_line=by_line)

    lines, others = _sides(table, columns, down, across, by_line=by_line)
    headings, higher_is = [measure, table.heading(names_at)], table.publisher.higher_is.get("")
    stated = stated_near(table, others.stated or lines.stated, headings, higher_is)
    rows, heads = (lines, others) if by_line else (others, lines)
    kept_heads = account.leave_out_each("column", columns, [each.left_out for each in heads.named])
    reasons = Cells.of([each.left_out for each in rows.named])
    kept_rows = keys.without_reasons(table, np.ones(len(reasons), dtype=bool), reasons)
    if not (kept_rows.any() and kept_heads.any()):
        raise table.nothing_left()
    table, columns = table.only(kept_rows), list(compress(columns, kept_heads))
    down, across = _names(rows.named), _names(heads.named)
    account.use(names_at, *columns)

    grid, as_in_file, places = _filled(table, columns, down, across, by_line=by_line)
    grid.stated, grid.orientation_guessed = stated, guessed
    sides = (rows, kept_rows, as_in_file), (heads, kept_heads, as_in_file.T)
    for (side, kept, values), order in zip(sides, places, strict=True):
        if side.units:
            units = Cells.of(side.units).take(kept).take(order.argsort())
            grid.stated = to_one_unit(table, values, units, grid.stated)
    _require_names(table, as_in_file, down, places[0], by_line=by_line)
    if gene_column := None if by_line else _gene_column(table, names_at, columns):
        grid.genes = genes_by_feature(down, table.cells(gene_column).tolist())
    grid.synonyms = _synonyms(table, names_at, columns, _names(lines.named), by_line=by_line)
    _keep_conditions_apart(table, grid, columns, (down, across), places, by_line=by_line)
    unnamed = np.array(grid.lines if by_line else grid.features, dtype=object) == ""
    (grid.keep_lines if by_line else grid.keep_features)(~unnamed)
    table.report(np.array(down, dtype=object) == "", "no name")

    option = "line_column" if by_line else "name_column"
    leading = [c for c in table.columns[:50] if c not in columns[:50] or c == table.columns[0]]
    account.use(gene_column)
    account.choices |= dict.fromkeys([option, "gene_column"] if gene_column else [option], leading)
    account.options |= {"layout": "wide", "orientation": orientation, option: names_at}
    account.options["gene_column"] = gene_column
    return grid


def _row_names(table: Table, names_at: str, *, by_line: bool) -> list[str]:
    cells = table.cells(names_at)
    if table.is_layer and not by_line and not _NO_SYMBOL.isdisjoint(cells.names):
        cells = cells.map(lambda name: "" if name in _NO_SYMBOL else name)
    return keys.identified(table, names_at, cells, lines=by_line).tolist()


def _sides(
    table: Table, columns: list[str], down: list[str], across: list[str], *, by_line: bool
) -> tuple[Side, Side]:
    """The cell lines, and the drugs or features."""
    lines, others = (down, across) if by_line else (across, down)
    if not table.is_response:
        return Side(name_lines(table, lines)), Side(name_features(table, others))
    line_side = _name_matrix_lines(table, lines, in_rows=by_line)
    return line_side, _name_matrix_drugs(table, columns if by_line else [], others)


def _names(named: Sequence[Named]) -> list[str]:
    return [each.name for each in named if not each.left_out]


def _filled(
    table: Table, columns: list[str], down: list[str], across: list[str], *, by_line: bool
) -> tuple[Grid, FloatArray, tuple[IntArray, IntArray]]:
    """The grid, its values as the file has them, and the places of the file's rows and columns."""
    (rows, row_places), (heads, head_places) = sorted_places(down), sorted_places(across)
    features, lines = (heads, rows) if by_line else (rows, heads)
    limits.check_shape(table.filename, len(lines), len(features))
    values = np.empty((len(features), len(lines)))
    as_in_file = values.T if by_line else values
    decoder = Decoder(table)
    order = head_places.argsort()
    for block in table.blocks(columns):
        places = row_places[block.rows]
        cells = decoder.values(block, columns).reshape(len(places), -1)
        if cells.shape[1] == len(order):
            as_in_file[places] = cells.take(order, axis=1)
        else:
            as_in_file[np.ix_(places, head_places[block.columns])] = cells
    if decoder.counts["mutant"] and any("null" in row for row in table.sample):
        table.account.warnings.append('"null" counts as missing. For a lost gene, write "mut".')
    grid = Grid(values, features, lines, table.account, decoder, whole=all_whole(values))
    return grid, as_in_file, (row_places, head_places)


def _keep_conditions_apart(
    table: Table,
    grid: Grid,
    columns: list[str],
    names: tuple[list[str], list[str]],
    places: tuple[IntArray, IntArray],
    *,
    by_line: bool,
) -> None:
    """A name that recurs down the rows or across the columns may differ in something else."""
    for is_across, cells in enumerate(map(Cells.of, names)):
        if len(cells.names) == len(cells):
            continue
        are_lines = by_line != bool(is_across)
        facts = _column_facts(table, columns) if is_across else _row_facts(table, are_lines)
        if split_by_conditions(table, grid, facts, cells, places[is_across], are_lines=are_lines):
            return


def _row_facts(table: Table, are_lines: bool) -> list[Fact]:
    rest = table.unused_columns()
    if table.is_layer and not are_lines:
        # Probes and transcripts of one gene are averaged, but not its sites and antibodies.
        alike = set(table.columns_for(*FEATURES, Meaning.ANNOTATION))
        rest = [c for c in rest if c not in alike or table.means(c, Meaning.SITE)]
    return list(facts_in(table, rest))


def _column_facts(table: Table, columns: list[str]) -> list[Fact]:
    """From the rows under the header. One that only describes a sample tells none apart."""
    places = list(map(table.index, columns))
    uses = {name: use_of(table, name, ranks(name)) for name in table.facts}
    return [
        Fact(name, Cells.of([cells[at] for at in places]), uses[name] == "condition")
        for name, cells in table.facts.items()
        if uses[name] == "condition" or (uses[name] == "unknown" and not ranks(name))
    ]


def _synonyms(
    table: Table, names_at: str, columns: list[str], lines: list[str], *, by_line: bool
) -> dict[str, tuple[str, ...]]:
    if by_line:
        ids = [c for c in table.columns_for(*LINES) if c != names_at and c not in columns]
        return synonyms_of(Cells.of(lines), list(map(table.use, ids)))
    rows = [cells for name, cells in table.facts.items() if means(name, *LINES)]
    others = [Cells.of([cells[table.index(column)] for column in columns]) for cells in rows]
    return synonyms_of(Cells.of(lines), others)


def _orientation(table: Table, names_at: str, across: list[str]) -> tuple[Orientation, bool]:
    options = table.options
    if options.orientation:
        return options.orientation, False
    if options.line_column or options.name_column:
        return "lines-in-rows" if options.line_column else "lines-in-columns", False
    # Names outrank the corner cell, which stays behind when a table is transposed.
    side = likeness.which_are_lines(table.cells(names_at).names, across)
    if side is not None:
        return "lines-in-columns" if side else "lines-in-rows", False
    if table.gct or table.means(names_at, *DRUGS, *FEATURES):
        return "lines-in-columns", False
    if table.means(names_at, *LINES):
        return "lines-in-rows", False
    return "lines-in-columns" if len(table) > likeness.MANY_LINES else "lines-in-rows", True


def _require_names(
    table: Table, as_in_file: FloatArray, down: list[str], places: IntArray, *, by_line: bool
) -> None:
    """Annotation leaves some features without a symbol, but a line or a drug always has a name."""
    if table.is_layer and not by_line:
        return
    for row, name in enumerate(down):
        if not name and not np.isnan(as_in_file[places[row]]).all():
            raise InputError(
                f"{table.place(row)}: the row has values and no name. Name it or delete it."
            )


def _gene_column(table: Table, names_at: str, columns: list[str]) -> str | None:
    if not table.is_layer:
        return None
    if given := table.given("gene_column"):
        return given
    has_sites = table.means(names_at, Meaning.GENE) and table.columns_for(Meaning.SITE)
    if has_sites or table.declared.get(names_at) == Meaning.GENE:
        return names_at
    before, after = table.index(columns[0]), table.index(columns[-1]) + 1
    for column in (*table.columns[:before], *table.columns[after:]):
        cells = table.present(column)
        describes = column.lower() == "description" and likeness.are_genes(cells)
        if column != names_at and (table.means(column, Meaning.GENE) or describes):
            return column
    return None


def _name_matrix_lines(table: Table, texts: Sequence[str], *, in_rows: bool) -> Side:
    """As in "A549 IC50 (nM)". Only what all of the labels say counts, since MM.1S is a line."""
    judged = zip(texts, summaries_among(texts), strict=True)
    lines = [text for text, is_summary in judged if text and not is_summary]
    named, stated = _best_measure(table, [Named(text) for text in lines])
    if stated is None and not (lines and all(map(_unit, lines))):
        return Side(name_lines(table, texts), None, _row_units(table) if in_rows else ())
    others = {text: each for text, each in zip(lines, named, strict=True) if each.left_out}
    plain = {text: _bare_name(text, stated) for text in lines if text not in others}
    if nameless := [text for text, name in plain.items() if not name]:
        raise InputError(
            f"{table.place()} does not say which cell line {quoted(nameless[0])} is of. Add a "
            "column of cell lines, or head each line's values with its name."
        )
    kept = iter(name_lines(table, [plain.get(t, t) for t in texts if t not in others]))
    return Side([others.get(t) or next(kept) for t in texts], stated, _units(texts))


def _name_matrix_drugs(table: Table, columns: Sequence[str], texts: Sequence[str]) -> Side:
    """`columns` are the labels' own, if they are headings."""
    has_r1 = "R1" in texts
    named = name_drugs(table, [_replicate_in_words(text, has_r1) for text in texts])
    if not columns:
        annotation = Named("", left_out=Meaning.ANNOTATION.value)
        named = [annotation if means(each.name, *_DESCRIPTIONS) else each for each in named]
    drugs = [c for c, each in zip(columns, named, strict=False) if not each.left_out]
    if drugs and are_lettered_replicates(table, drugs, by_mean=False):
        named = [each if each.left_out else Named("", each.name) for each in named]
    named, stated = _best_measure(table, named)
    units = (() if columns else _row_units(table)) or _units([each.name for each in named])
    named = [each._replace(name=_bare_name(each.name, stated)) for each in named]
    names = {each.name for each in named if not each.left_out}
    is_nameless = names == {""} and (stated or any(each.replicate for each in named))
    if is_nameless or (table.options.drug_name and len(names) == 1):
        named = [each._replace(name=only_drug_name(table)) for each in named]
    return Side(named, stated, units)


def _row_units(table: Table) -> Sequence[str]:
    return _units(table.use(table.column_for(Meaning.UNIT)).tolist())


def _units(texts: Sequence[str]) -> Sequence[str]:
    units = list(map(_unit, texts))
    return units if any(units) else ()


def _replicate_in_words(text: str, has_r1: bool) -> str:
    """ "IC50_2" is a replicate. "Compound #2" is a drug, and "R2" alone a goodness of fit."""
    stem, number = labels.split_numbered(text)
    is_sure = number and (statement_in(stem) if stem else has_r1 or "=" in text)
    return f"{stem} rep {number}".strip() if is_sure else text


def _best_measure(table: Table, named: list[Named]) -> tuple[list[Named], Statement | None]:
    """IC50, AUC and the like are measures of a compound, not several drugs."""
    said = {each.name: statement_in(each.name) for each in named if each.name}
    stated = {name: statement for name, statement in said.items() if statement}
    drugs = {statement.rest for statement in stated.values()}
    # "Erlotinib Hill slope" describes the curve of "Erlotinib IC50".
    starts = tuple(f"{drug} " for drug in drugs if drug)
    strays = [name for name in said.keys() - stated.keys() if not name.startswith(starts)]
    # So does a rare label without a measure, such as "Ratio", unless it looks like a name.
    are_names = any(form.fullmatch(n) for n in strays for form in (likeness.DRUG, likeness.LINE))
    if not stated or (strays and (are_names or len(stated) < max(2, len(strays)))):
        return named, None
    best = min(stated.values(), key=lambda s: (not is_asked_for(table, s), s.rank, s.measure.name))
    wanted = (best.measure.name, best.measure.log)
    others = {n for n, s in said.items() if not s or (s.measure.name, s.measure.log) != wanted}
    if len(drugs) == len(stated) and _are_alike_potencies(stated.values()):
        names = sorted({each.measure.name for each in stated.values()})
        others, best = others - stated.keys(), best.with_measure(name=" or ".join(names))
    another = Named("", left_out=Meaning.SUMMARY.value)
    return [another if each.name in others else each for each in named], best


def _are_alike_potencies(stated: Collection[Statement]) -> bool:
    return all(each.concentration for each in stated) and len({s.measure.log for s in stated}) == 1


def _unit(text: str) -> str:
    """Not that of a dose, as in "JQ1 1 µM", nor the M of "Compound M"."""
    said = statement_in(text)
    if said or labels.DOSE_WITH_UNIT.search(text):
        return said.measure.unit if said else ""
    units = labels.units_in(text)
    return min(units, default="") if units != {"M"} or text == "M" or "(M)" in text else ""


def _bare_name(text: str, stated: Statement | None) -> str:
    said = statement_in(text) if stated else None
    if said:
        return said.rest
    return (labels.name_in(text) or text) if _unit(text) else text
