"""Plate maps as the app writes them: drawn ones, and the part of any map that serves new plates.

`rows` is always a map's table, as `Reading` describes it.
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from theramark.readers.layouts.plates.maps.columns import FACTS
from theramark.readers.layouts.plates.maps.words import NO_CELLS
from theramark.wording import counted
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.draft_states import default_name
from theramark_backend.uploads.manifest import InputFile, Recipe, table_file

_DRAWN_NAME = "plate-map.csv"
_COLUMNS = ["plate", "well", *FACTS, "replicate"]


def map_file(files: FileStore, rows: pd.DataFrame, filename: str) -> InputFile:
    further = [column for column in rows.columns if column not in _COLUMNS]
    table = rows.reindex(columns=[*_COLUMNS, *further]).astype("str").fillna("")
    return table_file(files, "plate_map", f"{default_name(filename)}.csv", table)


def drawn_file(files: FileStore, rows: Sequence[Mapping[str, str]]) -> InputFile:
    file = map_file(files, pd.DataFrame(list(rows)), _DRAWN_NAME)
    return file.model_copy(update={"drawn": True})


def put_in_place(recipe: Recipe, old: InputFile, new: InputFile) -> None:
    """`new` was written from `old` as that was read, so it needs none of its corrections."""
    # A map's name may say which plate it is for.
    new.filename = f"{default_name(old.filename)}.csv"
    recipe.files[recipe.files.index(old)] = new
    recipe.replacements.pop(old.id, None)
    new.id, new.name = old.id, old.name


def size_of_map(rows: pd.DataFrame) -> str:
    treated = rows[rows["kind"] == "treated"]
    named = {
        "well": set(rows["well"]),
        "drug": {*treated["drug"], *treated["partner"]},
        "cell line": set(rows["cell_line"]) - {NO_CELLS},
        "plate": set(rows["plate"]),
    }
    counts = {noun: len(names - {""}) for noun, names in named.items()}
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def for_next_plates(rows: pd.DataFrame) -> pd.DataFrame:
    """The wells, without what was true only of the plates at hand.

    Next week's "Plate 1" has another cell line. Lines stay only where they divide every plate.
    """
    wells = rows[rows["well"] != ""].copy()
    is_shared = wells["plate"] == ""
    is_line = ~wells["cell_line"].isin(["", NO_CELLS])
    divides = wells["cell_line"][is_shared & is_line].nunique() > 1
    is_passing = ~(is_shared & divides)
    wells.loc[is_passing & is_line, "cell_line"] = ""
    # Such as a doubling time, which goes with the line.
    further = [column for column in wells.columns if column not in _COLUMNS]
    wells.loc[is_passing, further] = ""
    if "replicate" in wells:
        wells.loc[~is_shared, "replicate"] = ""
    wells = wells[(wells.drop(columns=["plate", "well"]) != "").any(axis=1)]
    wells = wells.drop(columns=[column for column in further if (wells[column] == "").all()])
    shared = wells.assign(plate="").drop_duplicates()
    are_alike = len(shared) * wells["plate"].nunique() == len(wells)
    return shared if are_alike else wells
