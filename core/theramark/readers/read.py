"""One file to a table."""

import pandas as pd

from theramark.readers.sheet import open_sheet
from theramark.readers.source import Reading, Source


def read_source(source: Source) -> Reading:
    sheet = open_sheet(source)
    table = pd.DataFrame({column: sheet.numbers(column) for column in sheet.columns[1:]})
    table.index = pd.Index(sheet.text(sheet.columns[0]))
    orientation = source.options.orientation or "lines-in-rows"
    table = table if orientation == "lines-in-rows" else table.T
    layer = {"kind": "other", "scale": "log-ratio", "transform": "none"}
    understanding = sheet.understanding(
        layout="wide", orientation=orientation, **(layer if source.role == "layer" else {})
    )
    return Reading(source.role, table.sort_index().sort_index(axis="columns"), understanding)
