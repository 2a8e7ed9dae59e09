"""Files of bare readings, as plate readers save them, to one row for each well."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from theramark.readers.formats.container import is_archive, members, unpacked
from theramark.readers.formats.rows import first_rows
from theramark.readers.formats.sheets import sheets_of
from theramark.readers.layouts.plates.grids import find_grids
from theramark.readers.source import Source
from theramark.readers.tables.account import Account
from theramark.readers.text.numbers import NumberStyle, is_number, parse_number
from theramark.readers.text.vocabulary import IDENTIFIERS, means


@dataclass(frozen=True, eq=False)
class Plates:
    """`wells` has `plate`, `plate_row` and `plate_column` (from 0), `value` and `file`.

    A well that was read but gave no number, such as OVRFLW, has the value NaN. `sizes` has each
    plate's number of wells. `texts` has what else a plate goes by, any of which may name its cell
    line: its barcode, title, sheet, file and folder, the most particular first.
    """

    format: str
    account: Account
    wells: pd.DataFrame
    sizes: Mapping[str, int]
    texts: Mapping[str, Sequence[str]]


def read_plates(source: Source) -> Plates | None:
    """None for a file that holds anything but bare readings of plates.

    A source that is already unpacked is not unpacked again.
    """
    if source.role != "response" or source.options.layout is not None:
        return None
    wells, sizes, texts = [], {}, {}
    with unpacked(source) as plain:
        for file in members(plain) if is_archive(plain) else [plain]:
            for sheet, rows in sheets_of(file).items():
                if not find_grids(first_rows(rows.read())):
                    continue
                grids = [
                    grid
                    for grid in find_grids(rows.read())
                    if not means(grid.corner, *IDENTIFIERS)
                    and any(is_number(text) for *_, text in grid.wells())
                ]
                for grid in grids:
                    name = (len(grids) > 1 and grid.title) or sheet or file.stem
                    name = f"{name} {len(sizes) + 1}" if name in sizes else name
                    sizes[name], texts[name] = grid.size, [grid.title, sheet, file.stem]
                    wells += [
                        (name, row, column, parse_number(text, NumberStyle()), file.filename)
                        for row, column, text in grid.wells()
                    ]
    columns = ["plate", "plate_row", "plate_column", "value", "file"]
    table = pd.DataFrame(wells, columns=columns).astype({"value": float})
    return Plates("Plate grids", Account(), table, sizes, texts) if wells else None
