"""The rows of a text file or of each sheet of a workbook, for readers that look for no table."""

from theramark.readers.formats.container import container_of
from theramark.readers.formats.delimited import delimited_rows
from theramark.readers.formats.rows import RowSource
from theramark.readers.formats.workbook import Workbook
from theramark.readers.source import Source

ALL_SHEETS = "(all)"


def sheets_of(source: Source) -> dict[str, RowSource]:
    """The sheets that are shown, or the one that is asked for. A text file has the sheet "".

    `source` is unpacked. Formats without rows of text have no sheets.
    """
    container = container_of(source)
    if container == "text":
        return {"": delimited_rows(source)}
    if container not in ("zip", "xls"):
        return {}
    workbook = Workbook(source, zipped=container == "zip")
    asked = [name for name in workbook.names if name == source.options.sheet]
    return {name: workbook.rows(name) for name in asked or workbook.shown}
