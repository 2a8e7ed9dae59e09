"""What was said of single plates follows them into a new response file, by their readings.

Names do not tell: next week's plates are called as this week's, and a plate may get a longer name
once others have joined it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.plates import SHAPES
from theramark.readers.source import ReadOptions, Source
from theramark.wording import listed
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.bare_plates import with_plates_names
from theramark_backend.uploads.manifest import PLATE_CHOICES, InputFile, Recipe
from theramark_backend.uploads.parse_cache import CachingReader
from theramark_backend.uploads.plate_maps import map_file, put_in_place

# A plate that keeps its name is the same one with this share of equal wells, as after a correction.
_SAME_SHARE = 0.9
# So that no choice or failed plate keeps a table of wells from being read.
_UNDECIDED = dict.fromkeys(PLATE_CHOICES) | {"least_z_prime": -1e9}


def follow_plates(
    recipe: Recipe, file: InputFile, earlier: InputFile, files: FileStore, reader: CachingReader
) -> list[str] | None:
    """Change the response's choices and the maps. Gives what was dropped, in words.

    None unless both files hold plates.
    """
    before = recipe.with_maps(earlier, files)
    old = _readings(before, files, reader)
    new = _readings(recipe.with_maps(file, files), files, reader) if old else {}
    if not new:
        return None
    names = _new_names(old, new)
    dropped = _move_choices(file, earlier, names)
    # A plate that has gone can do no harm, unless another has taken its name.
    moved = {was: now for was, now in names.items() if was != now and (now or was in new)}
    for plate_map in recipe.plate_maps if moved else ():
        with suppress(InputError):
            rows = reader.read(plate_map.source(files)).table
            rows = with_plates_names(files, reader.bare_plates(before), rows)
            dropped += _move_rows(recipe, plate_map, rows, moved, files)
    return dropped


def _readings(source: Source, files: FileStore, reader: CachingReader) -> dict[str, FloatArray]:
    """Each plate's values, well by well. Empty for a file without plates."""
    wells = None
    if bare := reader.bare_plates(source):
        wells = pd.read_parquet(files.path(bare.wells))
    else:
        with suppress(InputError):
            options = source.options.model_copy(update=_UNDECIDED)
            wells = reader.read(replace(source, options=options)).plates
    if wells is None:
        return {}
    codes, names = pd.factorize(wells["plate"])
    values = np.full((len(names), *SHAPES[1536]), np.nan)
    values[codes, wells["plate_row"], wells["plate_column"]] = wells["value"]
    return dict(zip(names, values, strict=True))


def _new_names(
    old: Mapping[str, FloatArray], new: Mapping[str, FloatArray]
) -> dict[str, str | None]:
    """What each old plate is called among the new ones, if it is among them."""
    by_values = {values.tobytes(): name for name, values in new.items()}
    return {
        name: name
        if name in new and (values == new[name]).sum() >= _SAME_SHARE * np.isfinite(values).sum()
        else by_values.get(values.tobytes())
        for name, values in old.items()
    }


def _move_choices(
    file: InputFile, earlier: InputFile, names: Mapping[str, str | None]
) -> list[str]:
    dropped = []
    for option in PLATE_CHOICES:
        kept, lost = [], []
        for entry in getattr(file.options, option) or ():
            plate = entry if entry in names else entry.rpartition(":")[0]
            if plate not in names or entry not in (getattr(earlier.options, option) or ()):
                kept.append(entry)
            elif now := names[plate]:
                kept.append(now + entry.removeprefix(plate))
            else:
                lost.append(entry)
        file.options = file.options.model_copy(update={option: tuple(kept) or None})
        if lost:
            title = (ReadOptions.model_fields[option].title or option).lower()
            dropped.append(f"Not kept: {title} {listed(lost)}. The new file has other plates.")
    return dropped


def _move_rows(
    recipe: Recipe,
    plate_map: InputFile,
    rows: pd.DataFrame,
    moved: Mapping[str, str | None],
    files: FileStore,
) -> list[str]:
    """A drawn map is about the old plates. An uploaded one may be meant for the new ones."""
    named = set(rows["plate"])
    taken = [was for was, now in moved.items() if now is None and was in named]
    renamed = {was: now for was, now in moved.items() if now and was in named}
    if plate_map.drawn:
        rows = rows.assign(cell_line=rows["cell_line"].mask(rows["plate"].isin(taken), ""))
        rows = rows[~(rows["plate"].isin(taken) & (rows["well"] == ""))]
    if renamed or (taken and plate_map.drawn):
        rows = rows.assign(plate=rows["plate"].map(lambda name: renamed.get(name, name)))
        rewritten = map_file(files, rows, plate_map.filename)
        put_in_place(recipe, plate_map, rewritten.model_copy(update={"drawn": plate_map.drawn}))
    if not taken:
        return []
    if plate_map.drawn:
        return [f"Not kept: the cell lines of {listed(taken)}. Other plates now have those names."]
    return [f"Other plates are now called {listed(taken)}. Check that {plate_map.filename} fits."]
