"""A text file: its rows one by one or, if it has few columns, its body parsed by Arrow."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import ftfy
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.rows import BOUNDARY, MAY_BE_ASIDE, HeldBody, Row, RowSource, Sieve
from theramark.readers.source import Source
from theramark.readers.text.numbers import visible

# In order of preference: a file with semicolons often has a comma in every number.
_FORMATS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "Text with bars", " ": "Text"}
_SAMPLE_BYTES = 4 * 1024**2
_CHUNK_CHARACTERS = 1 << 18
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?')
_NON_ASCII = bytes(range(128, 256))
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1a]")

_CODED = pa.dictionary(pa.int32(), pa.string())
_BLOCK_BYTES = 1 << 20
# With more rows of the wrong width than this, going row by row is faster.
_MOST_RAGGED = 1000


def delimited_rows(source: Source) -> RowSource:
    encoding = text_encoding(source)
    separator = _separator(read_lines(source, encoding))
    read = partial(_rows, source, encoding, separator)
    return RowSource(_FORMATS[separator], read, separator, encoding)


def text_encoding(source: Source) -> str:
    """The encoding of a file that is text."""
    with source.path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rstrip(_NON_ASCII)  # The cut may have split a character.
    try:
        text, encoding = ftfy.guess_bytes(sample)
    except UnicodeError as error:
        raise _not_text(source) from error
    start = text[:2000].rstrip("\0") or text[:1]
    if start.startswith("%PDF") or len(_CONTROL_CHARACTER.findall(start)) > len(start) / 20:
        raise _not_text(source)
    return encoding


def read_lines(source: Source, encoding: str) -> Iterator[str]:
    """The lines without their ends. Cutting up large chunks is faster than `readline`."""
    try:
        with source.path.open(encoding=encoding) as text:
            while chunk := text.read(_CHUNK_CHARACTERS):
                yield from _lines_of(source, chunk, text.readline(limits.MAX_ROW_CHARACTERS))
    except UnicodeError as error:
        raise _not_text(source) from error


def _parse_row(
    source: Source, number: int, line: str, separator: str, following: Iterable[str] = ()
) -> Row:
    """A quoted cell may go on in the `following` lines."""
    if '"' not in line or (line.startswith(("#", "!")) and line.count('"') % 2):
        return Row(number, line, separator)
    try:
        return Row(number, *_unquoted(line, following, separator))
    except csv.Error as error:
        raise InputError(
            f"{source.filename}, row {number}: a quotation mark opens a cell and is not "
            "closed where the cell ends. Close it or remove it."
        ) from error


def _lines_of(source: Source, chunk: str, rest_of_line: str) -> Iterator[str]:
    if len(rest_of_line) == limits.MAX_ROW_CHARACTERS:
        raise InputError(
            f"{source.filename} has a row of over {limits.MAX_ROW_CHARACTERS:,} "
            "characters. Save it as a table with one cell line or feature in each row."
        )
    chunk, start = visible(chunk + rest_of_line).replace(BOUNDARY, " "), 0
    while (end := chunk.find("\n", start)) >= 0:
        yield chunk[start:end]
        start = end + 1
    if start < len(chunk):
        yield chunk[start:]


def _not_text(source: Source) -> InputError:
    return InputError(
        f"{source.filename} is not UTF-8, UTF-16 or Windows text, a workbook, Parquet or AnnData. "
        'Save it as "CSV UTF-8" or as .xlsx.'
    )


def _separator(lines: Iterator[str]) -> str:
    """The separator that cuts most of the first lines into the same number of cells."""
    sample: list[str] = []
    for line in lines:
        if hint := _SEPARATOR_HINT.fullmatch(line):
            return hint[1] if hint[1] in _FORMATS else ","
        if line.strip() and not line.startswith(("#", '"#')):
            sample.append(re.sub(r'"[^"]*"', "x", line[:1_000_000]))
        if len(sample) == 60 or (len(sample) > 5 and len(line) > 50_000):
            break

    def agreement(separator: str) -> int:
        counts = Counter(filter(None, (line.count(separator) for line in sample)))
        # A header may be one cell short.
        return max((rows + min(counts[count - 1], 1) for count, rows in counts.items()), default=0)

    best = max("\t;,|", key=agreement)
    if agreement(best) < 2 and agreement(" ") > max(1, 0.8 * (len(sample) - 1)):
        return " "
    return best


def _rows(source: Source, encoding: str, separator: str) -> Iterator[Row]:
    lines = read_lines(source, encoding)
    titles = ""
    for number, line in enumerate(lines, start=1):
        # GEO heads its samples with accessions, and gives their names further up.
        if line.startswith("!Sample_title\t"):
            titles = line.removeprefix("!Sample_title")
        elif titles and line.startswith(('"ID_REF"', "ID_REF")):
            line = f"ID_REF{titles}" if titles.count("\t") == line.count("\t") else line
        if number == 1 and _SEPARATOR_HINT.fullmatch(line):
            continue
        if separator == " ":
            line = re.sub(" +", " ", line.strip())
        yield _parse_row(source, number, line, separator, lines)


def _unquoted(line: str, following: Iterable[str], separator: str) -> tuple[str, str]:
    """A row without its quotation marks, and what now separates its cells."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    if line.count('"') % 2:
        lines = (f"{each}\n" for each in chain([line], following))
        return BOUNDARY.join(next(parse(lines, strict=True))), BOUNDARY
    # R quotes the names only, and the numbers after them need no parser.
    end = line.rfind('"') + 1
    start, rest = BOUNDARY.join(next(parse([line[:end]]))), line[end:]
    if separator in start:
        return start + rest.replace(separator, BOUNDARY), BOUNDARY
    return start.replace(BOUNDARY, separator) + rest, separator


def parse_body(rows: RowSource, sieve: Sieve, sample: Sequence[Sequence[str]]) -> HeldBody | None:
    """None for a file that Arrow cannot read as a spreadsheet would, such as one with a stray
    quotation mark. Only the few rows that may hold no data are shown to the sieve.
    """
    ragged: dict[int, str] = {}
    table = _parse_with_arrow(rows, sieve, sample, ragged)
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
    odd = [_parse_row(sieve.source, n, text, rows.separator) for n, text in ragged.items()]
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


def _parse_with_arrow(
    rows: RowSource, sieve: Sieve, sample: Sequence[Sequence[str]], ragged: dict[int, str]
) -> pa.Table | None:
    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip" if len(ragged) <= _MOST_RAGGED else "error"

    # Names are coded, which saves their memory. Numbers are too many for that.
    types = {
        str(at): pa.string() if _are_fractions(cells) else _CODED
        for at, cells in enumerate(zip(*sample, strict=True))
    }
    try:
        return arrow_csv.read_csv(
            pa.OSFile(str(sieve.source.path)),  # Given a path, Arrow would go by its suffix.
            arrow_csv.ReadOptions(
                column_names=list(types),
                skip_rows=sieve.first_row - 1,
                encoding=rows.encoding,
                block_size=_BLOCK_BYTES,
                use_threads=False,  # On threads, a ragged row has no number.
            ),
            arrow_csv.ParseOptions(
                delimiter=rows.separator,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=types),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None


def _are_fractions(cells: Sequence[str]) -> bool:
    return any(cell.lstrip("-")[:1].isdigit() and "." in cell for cell in cells[:20])


def _chunk_texts(column: pa.ChunkedArray) -> Iterator[pa.Array]:
    """Each chunk's cells or, if they are coded, its distinct ones."""
    return (chunk.dictionary if column.type == _CODED else chunk for chunk in column.chunks)


def _has_stray_quotes(column: pa.ChunkedArray) -> bool:
    """A line break in a cell shifts the rows' numbers, and may mean that rows were swallowed."""
    for texts in _chunk_texts(column):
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
    for chunk, cells in zip(column.chunks, _chunk_texts(column), strict=True):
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
