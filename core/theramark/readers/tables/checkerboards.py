"""Combinations as grids, with the doses of one drug across and of the other down, as one table."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from theramark.errors import AmbiguousFileError, InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import HeldBody, Row, RowSource, first_rows
from theramark.readers.source import Source
from theramark.readers.tables.account import Account, answers_to
from theramark.readers.tables.dose_grids import DoseGrid, find_grids, has_zero, starts_with_grid
from theramark.readers.tables.grid_titles import Axis, Said, said_in, said_of, telling_words
from theramark.readers.tables.stacking import table_of
from theramark.readers.tables.table import Table, tidy
from theramark.readers.text.labels import Label, without_decimal_mark
from theramark.readers.text.numbers import NumberStyle, infer_style, is_number
from theramark.readers.text.vocabulary import Meaning, means
from theramark.wording import counted, listed, quoted

_UNNAMED = ("Drug of the rows", "Drug of the columns")
_PLAIN_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|table|block|grid)?[\W\d_]*", re.I)
_INHIBITION = re.compile("inhib|kill|death", re.I)
_SCORES = re.compile(r"\b(bliss|loewe|zip|hsa|excess|expected|scores?|sd|sem|std?ev|cv)\b", re.I)
# Grids that a file has beside its wells, each left out if there are others.
_DERIVED: Mapping[str, Callable[[str], object]] = {
    "scores or spreads worked out from the wells": _SCORES.search,
    "means of replicates": lambda text: means(text, Meaning.AVERAGE),
}
_MEANINGS = {
    "Cell line": Meaning.CELL_LINE,
    "Drug 1": Meaning.DRUG,
    "Drug 2": Meaning.PARTNER,
    "Unit of drug 1": Meaning.UNIT,
    "Unit of drug 2": Meaning.UNIT,
    "Grid": Meaning.PLATE,
    "Replicate": Meaning.REPLICATE,
    "Time": Meaning.CONDITION,
    "Title": Meaning.TITLE,
    "Dose of drug 1": Meaning.DOSE,
    "Dose of drug 2": Meaning.PARTNER_DOSE,
    "Well type": Meaning.WELL_TYPE,
}


@dataclass(frozen=True)
class _Block:
    """`words` are all that stands around it, and `of_sheet` what its sheet's name says."""

    grid: DoseGrid
    sheet: str
    said: Said
    of_sheet: Said
    words: str

    @property
    def line(self) -> str:
        return self.said.line or self.of_sheet.line

    @property
    def place(self) -> str:
        return _place(self.sheet, self.grid.header.number)


def checkerboard_table(
    source: Source,
    sheets: Sequence[str],
    rows_of: Callable[[str], RowSource],
    choices: Sequence[str] = (),
) -> Table | None:
    """One row for each well. None unless at least half of the `sheets` hold such grids.

    `choices` are all of a workbook's sheets.
    """
    if source.role != "response" or source.options.layout not in (None, "doses"):
        return None
    chosen = {}
    for name in sheets:
        # A sheet that cannot be read is no reason to refuse the others.
        with suppress(InputError):
            if style := _style_of_grids(source, rows_of(name)):
                chosen[name] = style
    if not chosen or 2 * len(chosen) < len(sheets):
        return None
    account, blocks = Account(), []
    for name, style in chosen.items():
        rows = [row for row in rows_of(name).read() if not row.is_blank]
        limits.check_wells(source.filename, sum(row.width for row in rows))
        grids, rest = find_grids(rows, style)
        for grid in grids:
            _require_whole(source, name, grid)
        _report_rest(account, name, rest)
        blocks += _blocks(grids, name)
    if others := [name for name in sheets if name not in chosen]:
        account.warnings.append(f"No grid of doses, and not read: the sheets {listed(others)}.")
    if choices:
        account.options["sheet"], account.choices["sheet"] = source.options.sheet, list(choices)
        account.leave_out("sheet", "not chosen", (name for name in choices if name not in chosen))
    blocks = _measured(source, account, blocks)
    heading = _readout(blocks[0].words) or ("Response" if blocks[0].said.has_keys else "Value")
    table = _table(source, blocks, _facts(source, account, blocks), heading)
    account.use("Grid", "Replicate")
    first = rows_of(blocks[0].sheet)
    return replace(
        table,
        format=f"{first.format}, with grids of doses",
        separator=first.separator,
        account=account,
    )


def _style_of_grids(source: Source, rows: RowSource) -> NumberStyle | None:
    """How a sheet writes its numbers, if it holds grids."""
    first = first_rows(rows.read())
    for mark in (
        [source.options.decimal_mark] if source.options.decimal_mark else ("point", "comma")
    ):
        if starts_with_grid(first, NumberStyle(mark, point_is_decimal=mark == "point")):
            width = max(row.width for row in first)
            inferred = infer_style([row.padded(width) for row in first], rows.separator)
            return inferred if starts_with_grid(first, inferred) else NumberStyle(mark)
    return None


def _require_whole(source: Source, sheet: str, grid: DoseGrid) -> None:
    if grid.broken:
        number, text = grid.broken
        raise InputError(
            f"{source.filename}, {_place(sheet, number)}: {quoted(text)} is no dose, but stands "
            "among those of a grid. Give a number, or remove it with its values."
        )


def _place(sheet: str, row: int) -> str:
    return f"sheet {quoted(sheet)}, row {row}" if sheet else f"row {row}"


def _report_rest(account: Account, sheet: str, rest: Sequence[Row]) -> None:
    """Rows of numbers outside the grids may be wells whose dose could not be read."""
    if numbers := [row.number for row in rest if sum(map(is_number, row.cells)) > 2]:
        where = f", in sheet {quoted(sheet)}" if sheet else ""
        account.leave_out("row", f"in no grid of doses{where}", rows=numbers)
        account.warnings.append(
            f"Not read, as no dose stands beside them: the numbers from row {numbers[0]}{where}. "
            "If they are wells, correct that dose."
        )


def _blocks(grids: Sequence[DoseGrid], sheet: str) -> list[_Block]:
    """What is said of a grid holds for those after it, until something else is."""
    of_sheet = Said() if _PLAIN_SHEET.fullmatch(sheet) else said_in(sheet)
    blocks, earlier, words = [], Said(), sheet
    for grid in grids:
        said = said_of(grid).completed(earlier, keeps_line=False)
        own = " ".join([*(cell for row in grid.titles for cell in row), *grid.over, grid.corner])
        words = f"{own} {sheet}" if _readout(own) else words
        text = own if _readout(own) else f"{own} {_readout(words)}"
        blocks.append(_Block(grid, sheet, said, of_sheet, f"{text} {sheet}"))
        earlier = earlier if earlier.line and _SCORES.search(own) else said
    return blocks


def _readout(words: str) -> str:
    if _INHIBITION.search(words) and not re.search("viab|inhibitor", words, re.I):
        return "Inhibition"
    if re.search("viab|surviv|normali|%|percent", words, re.I):
        return "Viability"
    return "Signal" if means(words, Meaning.SIGNAL) else ""


def _measured(source: Source, account: Account, blocks: list[_Block]) -> list[_Block]:
    """Without the grids that only show the same wells in another way."""
    tests = dict(_DERIVED)
    readouts = {_readout(block.words) for block in blocks if not _SCORES.search(block.words)}
    for worse in [each for each in ("Viability", "Inhibition", "Signal") if each in readouts][1:]:
        tests[f"the {worse.lower()}"] = _is_readout(worse)
    for reason, is_derived in tests.items():
        if kept := [block for block in blocks if not is_derived(block.words)]:
            if only := {b.line for b in blocks if not _SCORES.search(b.words)} - {
                "",
                *(b.line for b in kept),
            }:
                raise InputError(
                    f"{source.filename}: the grids of {listed(sorted(only))} hold {reason}, and "
                    "those of other lines do not. Give each line's wells in the same way."
                )
            for sheet in dict.fromkeys(block.sheet for block in blocks):
                own = [b for b in blocks if b.sheet == sheet and is_derived(b.words)]
                where = f", in sheet {quoted(sheet)}" if sheet else ""
                rows = [row.number for block in own for row in block.grid.rows]
                account.leave_out("row", f"{reason}, beside other grids{where}", rows=rows)
            blocks = kept
    return blocks


def _is_readout(name: str) -> Callable[[str], bool]:
    return lambda words: _readout(words) == name


def _facts(source: Source, account: Account, blocks: Sequence[_Block]) -> list[dict[str, str]]:
    """For each grid, its cells in the columns that do not differ between its wells."""
    of_file = replace(said_in(source.stem.replace(".", " ")), lone=None)
    whole = [b.said.completed(b.of_sheet).completed(of_file) for b in blocks]
    is_turned = _is_turned(source, account, blocks, whole)
    axes = [_axes(source, *each, is_turned=is_turned) for each in zip(blocks, whole, strict=True)]
    # Titles that tell the grids apart are their lines or, where those are known, conditions.
    drugs = [[axis.drug for axis in both] for both in axes]
    sources = ([block.said for block in blocks], [block.of_sheet for block in blocks])
    rests = [list(map(telling_words, each, drugs)) for each in sources]
    telling = [each for each in rests if len(set(each)) > 1]
    titles = [" ".join(filter(None, texts)) for texts in zip(*telling, strict=True)]
    facts = []
    for at, (said, (down, across)) in enumerate(zip(whole, axes, strict=True)):
        title = titles[at] if titles else ""
        own = [said.line or title, down.drug, across.drug, down.unit, across.unit]
        own += [f"{at + 1} in {source.stem}", said.replicate, said.time, title if said.line else ""]
        facts.append(dict(zip(_MEANINGS, map(tidy, own), strict=False)))
    if any(own["Cell line"] for own in facts):
        _require_lines(source, blocks, facts)
    first = facts[0]
    account.notes.append(
        f"Read {counted(len(blocks), 'grid')} of doses. In the first, those of "
        f"{quoted(first['Drug 1'])} go down and those of {quoted(first['Drug 2'])} across."
    )
    return facts


def _require_lines(source: Source, blocks: Sequence[_Block], facts: list[dict[str, str]]) -> None:
    for block, own in zip(blocks, facts, strict=True):
        if not own["Cell line"]:
            raise InputError(
                f"{source.filename}, {block.place}: this grid names no cell line, though others "
                'do. Put a row such as "Cell line: A549" above it.'
            )


def _order_of(said: Said) -> int:
    """1 if the first drug of its pair goes down, -1 if the second does, and 0 if nothing tells."""
    pair = [axis.drug.casefold() for axis in said.pair or ()]
    down, across = (axis.drug.casefold() for axis in said.axes)
    if pair and (down or across) and pair[0] != pair[1]:
        return (down == pair[0] or across == pair[1]) - (down == pair[1] or across == pair[0])
    return int(len(set(pair)) == 1)


def _is_turned(
    source: Source, account: Account, blocks: Sequence[_Block], whole: Sequence[Said]
) -> bool:
    """Whether the second drug of "A + B" goes down, where only such a title names them."""
    for block, said in zip(blocks, whole, strict=True):
        if said.pair and not _order_of(said) and not any(axis.drug for axis in said.axes):
            names = [axis.drug for axis in said.pair]
            if source.options.drug_name not in names:
                raise AmbiguousFileError(
                    f"{source.filename}, {block.place}: nothing says which of {listed(names)} has "
                    "its doses down the side of the grid. Which is it?",
                    answers=answers_to("drug_name", dict(zip(names, names, strict=True))),
                )
            account.options["drug_name"] = source.options.drug_name
            return source.options.drug_name == names[1]
    return False


def _axes(source: Source, block: _Block, said: Said, *, is_turned: bool) -> list[Axis]:
    axes = said.axes
    order = _order_of(said) or (0 if any(a.drug for a in axes) else -1 if is_turned else 1)
    if said.pair and order:
        axes = list(map(Axis.completed, axes, said.pair[::order]))
    if said.lone and sum(not axis.drug for axis in axes) == 1:
        axes = [axis if axis.drug else axis.completed(said.lone) for axis in axes]
    sides = (block.grid.down, block.grid.across)
    named = sum(bool(axis.drug) for axis in axes)
    if named == 1 or not (named or all(map(has_zero, sides))):
        raise InputError(
            f"{source.filename}, {block.place}: this looks like a combination, with the doses of "
            "one drug across and of the other down. Name both in the corner, as in "
            '"Erlotinib (µM) \\ JQ1 (nM)", and give each a dose of 0.'
        )
    return [a.completed(Axis(name, said.unit)) for a, name in zip(axes, _UNNAMED, strict=True)]


def _table(
    source: Source, blocks: Sequence[_Block], facts: Sequence[Mapping[str, str]], heading: str
) -> Table:
    wells = [
        (at, row.number, _dose(down), _dose(across), _kind(down, across), value)
        for at, grid in enumerate(block.grid for block in blocks)
        for row, down in zip(grid.rows, grid.down, strict=True)
        for cells in [row.padded(grid.columns.stop)[grid.columns.start :]]
        for across, value in zip(grid.across, cells, strict=True)
        if value
    ]
    if not wells:
        raise InputError(f"{source.filename} has grids of doses, but no values in them.")
    grids, numbers, *texts = zip(*wells, strict=True)
    of_grid = np.array(grids)
    columns = {name: Cells.of([own[name] for own in facts]).take(of_grid) for name in facts[0]}
    columns |= dict(zip([*list(_MEANINGS)[-3:], heading], map(Cells.of, texts), strict=True))
    columns = {name: cells for name, cells in columns.items() if any(cells.names)}
    table = table_of(source, "", columns)
    sheets = Cells.of([block.sheet for block in blocks]).take(of_grid)
    meanings = _MEANINGS | {heading: Meaning.VIABILITY}
    return replace(
        table.with_meanings({name: meanings[name] for name in columns}),
        body=HeldBody(list(map(table.raw, table.columns)), np.array(numbers)),
        sheets=sheets if any(sheets.names) else None,
    )


def _dose(label: Label) -> str:
    return f"{without_decimal_mark(label.dose)} {label.unit}".strip() if label.dose else "0"


def _kind(*sides: Label) -> str:
    """Such as a column of blanks."""
    return next((side.kind for side in sides if side.kind not in ("treated", "control")), "")
