"""Wells that have a place on a plate, and the record of them all."""

import numpy as np
import pandas as pd

from theramark import plates
from theramark.arrays import IntArray
from theramark.readers.formats.cells import Cells, groups_of, in_order
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, means, name_key

_ONLY_PLATE = "1"
_COLUMNS = [
    *("plate", "well", "plate_row", "plate_column", "size", "cell_line", "drug", "dose"),
    *("partner", "partner_dose", "kind", "value", "signal", "viability", "left_out", "is_counted"),
    "fault",
]


def add_places(table: Table, wells: pd.DataFrame) -> bool:
    """Adds `well`, `plate_row`, `plate_column` and `size`, if each well has a place of its own.

    "Plate 1" may recur for each run or line, and then its name gains what tells them apart.
    """
    if (found := _places(table, wells)) is None:
        return False
    columns, (row, column) = found
    place = row * plates.WIDTH + column
    named_by, plate = _plate_names(table, wells)
    for key in ("run", "condition", "cell_line", "drug"):
        if (count := groups_of(plate, place).max() + 1) == len(wells):
            break
        longer = Cells.of(wells[key]).join(plate, lambda *both: " ".join(" ".join(both).split()))
        if groups_of(longer, place).max() + 1 > count:
            plate = longer
    if groups_of(plate, place).max() + 1 < len(wells):
        _report_repeated(table, wells, groups_of(plate, place), has_names=bool(named_by))
        return False
    if not named_by and _with_controls(wells, plate) < _with_controls(
        wells, Cells.of(wells["plate"])
    ):
        # The file shares its controls among plates that it does not name.
        return False
    table.account.use(*columns, *named_by)
    codes, distinct = pd.factorize(place)
    names = [plates.WELL_NAMES[each] for each in distinct]
    wells["plate"] = plate.map(lambda name: name or _ONLY_PLATE).categorical()
    wells["well"] = Cells(codes, names).categorical()
    wells["plate_row"], wells["plate_column"] = row.astype(np.int8), column.astype(np.int8)
    ends = wells.groupby("plate")[["plate_row", "plate_column"]].max()
    sizes = np.array([plates.plate_size(*end) for end in ends.to_numpy()], np.int16)
    wells["size"] = sizes[wells["plate"].cat.codes]
    return True


def _with_controls(wells: pd.DataFrame, plate: Cells) -> int:
    """The number of treated wells that have a control of their line on their plate."""
    cultures = groups_of(plate, Cells.of(wells["cell_line"]))
    controlled = np.isin(cultures, cultures[wells["kind"] == "control"])
    return int((controlled & (wells["kind"] == "treated")).sum())


def _plate_names(table: Table, wells: pd.DataFrame) -> tuple[list[str], Cells]:
    """With their columns. Beside wells, even words under "Plate" are the names of plates."""
    columns = table.columns_for(Meaning.PLATE)
    worded = [] if columns else [c for c in table.columns if means(table.heading(c), Meaning.PLATE)]
    if worded:
        return worded[:1], table.cells(worded[0]).filled_down().take(wells["at"].to_numpy())
    return columns, Cells.of(wells["plate"]).map(str.strip)


def _report_repeated(table: Table, wells: pd.DataFrame, places: IntArray, has_names: bool) -> None:
    """Where a row holds several values, its well was never meant to be the place of each."""
    if wells["at"].duplicated().any():
        return
    again = int(wells["at"].iloc[int(pd.Series(places).duplicated().argmax())])
    row = ", ".join(table.address(again))
    way_out = "Keep one row for each well" if has_names else 'Add a column "Plate"'
    (table.account.warnings if has_names else table.account.notes).append(
        f"The quality of the plates is not judged, as {row} repeats a well. {way_out}."
    )


def _places(table: Table, wells: pd.DataFrame) -> tuple[list[str], IntArray] | None:
    """The columns that say where the wells are, and each well's row and column."""
    columns = {name_key(column): column for column in table.columns_for(Meaning.WELL)}
    cells = {
        key: table.cells(column).take(wells["at"].to_numpy()) for key, column in columns.items()
    }
    options = [([key], own) for key, own in cells.items() if key not in ("row", "col", "column")]
    if "row" in cells and (across := next((k for k in ("column", "col") if k in cells), None)):
        options.append(
            (["row", across], cells["row"].map(plates.row_name).join(cells[across], str.__add__))
        )
    for keys, own in options:
        places = list(map(plates.well_place, own.names))
        if keys == ["position"] and all(name.isdecimal() for name in own.names):
            places = _numbered_along_rows([int(name) for name in own.names])
        if None not in places:
            return [columns[key] for key in keys], np.array(places)[own.codes].T
    return None


def _numbered_along_rows(numbers: list[int]) -> list[tuple[int, int] | None]:
    size = next((size for size in (96, 384, 1536) if size >= max(numbers)), None)
    return [divmod(n - 1, plates.SHAPES[size][1]) if size and n else None for n in numbers]


def plate_record(wells: pd.DataFrame, used: pd.DataFrame) -> pd.DataFrame:
    """The rows of `Panel.plates`. `used` has the treated wells that gave a viability."""
    wells = wells.assign(viability=used["viability"].combine_first(_of_vehicles(wells, used)))
    is_lost = (wells["kind"] == "treated") & wells["viability"].isna() & (wells["left_out"] == "")
    wells["left_out"] = wells["left_out"].mask(is_lost, "no usable viability")
    return in_order(wells[_COLUMNS], ["plate", "plate_row", "plate_column"])


def _of_vehicles(wells: pd.DataFrame, used: pd.DataFrame) -> "pd.Series[float]":
    """Each vehicle well against the mean of its like, less the background of its treated wells."""
    vehicles = plates.control_wells(wells[wells["left_out"] == ""]).query("kind == 'control'")
    is_counts = used["control"].notna() & (used["signal"] == used["value"])
    blanks = used["blank"].where(is_counts).groupby([used[key] for key in plates.CULTURE]).mean()
    above = vehicles["signal"] - vehicles.join(blanks, on=plates.CULTURE)["blank"].fillna(0)
    return above / above.groupby(vehicles["alike"]).transform("mean")
