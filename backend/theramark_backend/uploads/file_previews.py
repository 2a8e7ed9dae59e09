"""A glimpse of a file as it was read."""

import pandas as pd

from theramark.errors import AmbiguousFileError, InputError
from theramark.measure import MICROMOLAR
from theramark.readers.source import Reading
from theramark.wording import counted
from theramark_backend.uploads.manifest import FilePreview

_ROWS, _COLUMNS = 4, 6
_ROW_NOUNS = {"drugs": "drug", "features": "feature"}


def preview_file(result: Reading | InputError) -> FilePreview:
    if isinstance(result, AmbiguousFileError):
        return FilePreview(error=str(result), question=result.question, choices=result.choices)
    if isinstance(result, InputError):
        return FilePreview(error=str(result))
    return FilePreview(
        understanding=result.understanding,
        choices={option: list(values) for option, values in result.understanding.choices.items()},
        size=_size(result),
        corner=_corner(result),
    )


def _is_indexed(reading: Reading) -> bool:
    is_list = reading.role in ("gene_sets", "genes")
    return not is_list and reading.understanding.options.layout != "doses"


def _row_noun(reading: Reading) -> str:
    return _ROW_NOUNS.get(reading.role, "cell line")


def _size(reading: Reading) -> str:
    table = reading.table
    if reading.role == "gene_sets":
        return counted(table["gene_set"].nunique(), "gene set")
    if reading.role == "genes":
        return counted(table["symbol"].nunique(), "gene")
    if not _is_indexed(reading):
        lines, drugs = table["cell_line"].nunique(), table["drug"].nunique()
        sizes = counted(lines, "cell line"), counted(drugs, "drug"), counted(len(table), "well")
        return "{} × {}, {}".format(*sizes)
    noun = {"response": "drug", "layer": "feature"}.get(reading.role, "column")
    return f"{counted(len(table), _row_noun(reading))} × {counted(table.shape[1], noun)}"


def _corner(reading: Reading) -> list[list[str]]:
    corner = reading.table.iloc[:_ROWS, :_COLUMNS]
    if reading.understanding.options.layout == "doses":
        corner = _as_typed(corner, reading.understanding.options.dose_unit)
    header = [str(name) for name in corner.columns]
    if _is_indexed(reading):
        header.insert(0, _row_noun(reading))
    rows = corner.itertuples(index=_is_indexed(reading), name=None)
    return [header, *([_text(value) for value in row] for row in rows)]


def _as_typed(wells: pd.DataFrame, unit: str | None) -> pd.DataFrame:
    """Molar doses are held in µM, and shown in the user's unit."""
    wells = wells.assign(dose=wells["dose"] / MICROMOLAR.get(unit or "", 1))
    headings = {"cell_line": "cell line", "dose": f"dose ({unit})" if unit else "dose"}
    return wells.rename(columns=headings)


def _text(value: float | str) -> str:
    if pd.isna(value):
        return ""
    return f"{value:z.4g}" if isinstance(value, float) else str(value)
