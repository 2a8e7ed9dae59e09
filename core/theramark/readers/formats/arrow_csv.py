"""The body of a text file with few columns, parsed by Arrow however many rows it has."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from theramark.arrays import BoolArray
from theramark.readers import limits
from theramark.readers.formats.bodies import HeldBody
from theramark.readers.formats.delimited import parse_row
from theramark.readers.formats.rows import BOUNDARY, MAY_BE_ASIDE, Row, RowSource, Sieve

_CODED = pa.dictionary(pa.int32(), pa.string())
_BLOCK_BYTES = 1 << 20
# With more rows of the wrong width than this, going row by row is faster.
_MOST_RAGGED = 1000


def parse_body(rows: RowSource, sieve: Sieve, sample: Sequence[Sequence[str]]) -> HeldBody | None:
    """None for a file that Arrow cannot read as a spreadsheet would, such as one with a stray
    quotation mark. Only the few rows that may hold no data are shown to the sieve.
    """
    ragged: dict[int, str] = {}
    table = _parse(rows, sieve, sample, ragged)
    pa.default_memory_pool().release_unused()
    if table is None or any("\n" in text for text in ragged.values()):
        return None
    if any(map(_has_stray_quotes, table.columns)):
        return None
    limits.check_cells(sieve.source.filename, table.num_rows * (sieve.width - 1))
    numbers = np.arange(table.num_rows + len(ragged)) + sieve.first_row
    if ragged:
        numbers = np.delete(numbers, np.array(list(ragged)) - sieve.first_row)
    suspects = np.flatnonzero(_may_be_no_data(table, sieve.headings))
    if not ragged and not suspects.size:
        return HeldBody(table.columns, numbers)

    assert rows.separator is not None
    odd = [parse_row(sieve.source, n, text, rows.separator) for n, text in ragged.items()]
    odd += _as_rows(table.take(suspects), numbers[suspects].tolist())
    data = [row for row in sorted(odd) if sieve.holds_data(row)]
    keep = np.ones(len(numbers), dtype=bool)
    keep[suspects] = np.isin(numbers[suspects], [row.number for row in data])
    table, numbers = table.filter(keep), numbers[keep]
    if mended := [sieve.fitted(row) for row in data if row.number in ragged]:
        cells = zip(*(row.cells for row in mended), strict=True)
        table = pa.concat_tables([table, pa.table(list(map(list, cells)), schema=table.schema)])
        numbers = np.append(numbers, [row.number for row in mended])
        table, numbers = table.take(numbers.argsort()), np.sort(numbers)
    return HeldBody(table.columns, numbers)


def _parse(
    rows: RowSource,
    sieve: Sieve,
    sample: Sequence[Sequence[str]],
    ragged: dict[int, str],
) -> pa.Table | None:
    def set_aside(row: csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip" if len(ragged) <= _MOST_RAGGED else "error"

    # Names are coded, which saves their memory. Numbers are too many for that.
    types = {
        str(at): pa.string() if _are_fractions(cells) else _CODED
        for at, cells in enumerate(zip(*sample, strict=True))
    }
    try:
        return csv.read_csv(
            pa.OSFile(str(sieve.source.path)),  # Given a path, Arrow would go by its suffix.
            csv.ReadOptions(
                column_names=list(types),
                skip_rows=sieve.first_row - 1,
                encoding=rows.encoding,
                block_size=_BLOCK_BYTES,
                use_threads=False,  # On threads, a ragged row has no number.
            ),
            csv.ParseOptions(
                delimiter=rows.separator,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=types),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None


def _are_fractions(cells: Sequence[str]) -> bool:
    return any(cell.lstrip("-")[:1].isdigit() and "." in cell for cell in cells[:20])


def _texts(column: pa.ChunkedArray) -> Iterator[pa.Array]:
    """Each chunk's cells or, if they are coded, its distinct ones."""
    return (chunk.dictionary if column.type == _CODED else chunk for chunk in column.chunks)


def _has_stray_quotes(column: pa.ChunkedArray) -> bool:
    """A line break in a cell shifts the rows' numbers, and may mean that rows were swallowed."""
    for texts in _texts(column):
        data = texts.buffers()[2]
        data = b"" if data is None else data.to_pybytes()
        if b"\n" in data or b"\r" in data:
            return True
        if b' "' in data and pc.any(pc.starts_with(texts, ' "')).as_py():
            return True
    return False


def _matching(column: pa.ChunkedArray, texts: Sequence[str], pattern: str = "") -> BoolArray:
    """Which cells are one of `texts` once trimmed, or match the pattern."""
    found = []
    for chunk, cells in zip(column.chunks, _texts(column), strict=True):
        hits = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(texts, pa.string()))
        hits = pc.or_(hits, pc.match_substring_regex(cells, pattern)) if pattern else hits
        if not pc.any(hits).as_py():
            found.append(np.zeros(len(chunk), dtype=bool))
        else:
            hits = hits.take(chunk.indices) if column.type == _CODED else hits
            found.append(hits.to_numpy(zero_copy_only=False))
    return np.concatenate([np.zeros(0, dtype=bool), *found])


def _may_be_no_data(table: pa.Table, headings: Sequence[str]) -> BoolArray:
    """The rows that may be a repeated header, a comment or note, or nearly empty."""
    first, *others = table.columns
    suspects = _matching(first, headings[:1] if headings[0] else [])
    unstarted = np.ones(table.num_rows, dtype=bool)
    for column in table.columns:
        suspects |= unstarted & _matching(column, [], MAY_BE_ASIDE)
        unstarted &= _matching(column, [""])
        if not unstarted.any():
            break
    filled = np.zeros(table.num_rows, dtype=np.int16)
    for column in sorted(table.columns, key=lambda column: column.type != _CODED):
        if (filled > 1).all():
            break
        filled += ~_matching(column, [""])
    suspects |= filled <= 1
    if named := [pair for pair in zip(others, headings[1:], strict=True) if pair[1]]:
        column, heading = min(named, key=lambda pair: pair[0].type != _CODED)
        suspects |= _matching(column, [heading])
    return suspects


def _as_rows(table: pa.Table, numbers: list[int]) -> list[Row]:
    columns = [column.cast(pa.string()) for column in table.columns]
    texts = pc.binary_join_element_wise(*columns, BOUNDARY).to_pylist()
    return [Row(number, text) for number, text in zip(numbers, texts, strict=True)]
