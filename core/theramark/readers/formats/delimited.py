"""The rows of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import ftfy

from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.rows import BOUNDARY, Row, RowSource
from theramark.readers.source import Source
from theramark.readers.text.numbers import visible

# In order of preference: a file with semicolons often has a comma in every number.
_FORMATS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "Text with bars", " ": "Text"}
_SAMPLE_BYTES = 4 * 1024**2
_CHUNK_CHARACTERS = 1 << 18
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?')
_NON_ASCII = bytes(range(128, 256))
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1a]")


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


def parse_row(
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
        yield parse_row(source, number, line, separator, lines)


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
