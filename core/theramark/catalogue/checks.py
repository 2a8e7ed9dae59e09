"""Whether what a publisher sent is the file that the catalogue expects."""

import csv
import hashlib
import re
from pathlib import Path

from theramark.catalogue.published import PublishedFile
from theramark.readers.limits import MAX_ROW_CHARACTERS

_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<|\{\s*\")")
_LONGEST_LAST_ROW = 4 * 1024**2


def is_page(start: bytes) -> bool:
    """HTML, XML or JSON, in which servers word errors and captchas, some with status 200."""
    return bool(_PAGE.match(start))


def fault_of(path: Path, file: PublishedFile) -> str | None:
    """What the file is instead, as the object of "sent"."""
    with path.open("rb") as stream:
        header, second = (stream.readline(MAX_ROW_CHARACTERS) for _ in range(2))
    if not header:
        return "an empty file"
    if is_page(header + second):
        return "a web page in place of the data"
    text, layout, md5, size = _text(header), file.layout, file.md5, path.stat().st_size
    has_marks = all(re.search(mark, text) for mark in layout.marks)
    if not (has_marks and re.match(f'"?{layout.first_name}', _text(second))):
        return f"a file with another layout than expected, which is {layout.words}"
    if file.is_exact and size != file.size:
        return f"a file that is cut short or changed: it has {size:,} bytes, not {file.size:,}"
    if md5 is None:
        return "a file that is cut short" if _ends_inside_a_row(path, text) else None
    with path.open("rb") as stream:
        found = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if found != md5:
        return f"a file that is cut short, damaged or changed: its MD5 is {found}, not {md5}"
    return None


def _ends_inside_a_row(path: Path, header: str) -> bool:
    """An archive shows that when it is opened. A GMT's rows have any length, and a line end."""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - _LONGEST_LAST_ROW))
        last = stream.read().rpartition(b"\n")[2]
    if header.startswith("PK\x03\x04") or not last:
        return False
    if path.name.endswith(".gmt"):
        return True
    rows = csv.reader([header, _text(last)], delimiter="\t" if "\t" in header else ",")
    return len(next(rows)) > len(next(rows, ()))


def _text(row: bytes) -> str:
    return row.decode("utf-8-sig", "replace").rstrip("\r\n").replace("\r", " ")
