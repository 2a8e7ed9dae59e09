"""A matrix: cell lines along one side, drugs or features along the other."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts import keys
from theramark.readers.layouts.matrix.columns import name_column, value_columns
from theramark.readers.layouts.matrix.samples import only_lines, sample_columns
from theramark.readers.layouts.matrix.sides import Side, name_matrix_drugs, name_matrix_lines
from theramark.readers.layouts.naming import Named, name_features, name_lines, synonyms_of
from theramark.readers.layouts.repeats import (
    Fact,
    facts_in,
    split_by_conditions,
    use_of,
)
from theramark.readers.source import Orientation
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.vocabulary import DRUGS, FEATURES, LINES, Meaning, means, ranks
from theramark.readers.values.decoder import Decoder
from theramark.readers.values.grid import Grid, all_whole, genes_by_feature, sorted_places
from theramark.readers.values.responses import stated_near, to_one_unit

_NO_SYMBOL = {"NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "None", "---", ".", "?"}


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
    kept_heads = keys.without_columns(table, columns, heads.named)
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
    line_side = name_matrix_lines(table, lines, in_rows=by_line)
    return line_side, name_matrix_drugs(table, columns if by_line else [], others)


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
    for is_across, labels in enumerate(map(Cells.of, names)):
        if len(labels.names) == len(labels):
            continue
        are_lines = by_line != bool(is_across)
        facts = _column_facts(table, columns) if is_across else _row_facts(table, are_lines)
        if split_by_conditions(table, grid, facts, labels, places[is_across], are_lines=are_lines):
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
