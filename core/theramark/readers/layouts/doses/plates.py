"""Wells that have a place on a plate: which of them are left out, and the record of them all."""

import numpy as np
import pandas as pd

from theramark import plates
from theramark.arrays import IntArray
from theramark.errors import AmbiguousFileError, Answer, Question
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, name_key
from theramark.wording import counted, joined, listed

BY_USER, FAILED = "by your choice", "its plate failed"
_SPARE = "a positive control that this format does not use"
_ONLY_PLATE = "1"
_MOST_NAMED = 6
_COLUMNS = [
    *("plate", "well", "plate_row", "plate_column", "size", "cell_line", "drug", "dose"),
    *("partner", "partner_dose", "kind", "value", "signal", "viability", "left_out", "is_counted"),
]


def add_places(table: Table, wells: pd.DataFrame) -> bool:
    """Adds `well`, `plate_row`, `plate_column` and `size`, if each well has a place of its own.

    "Plate 1" may recur for each run or line, and then its name gains what tells them apart.
    """
    if (found := _places(table, wells)) is None:
        return False
    columns, (row, column) = found
    place = row * plates.SHAPES[1536][1] + column
    plate = Cells.of(wells["plate"]).map(str.strip)
    for key in ("run", "condition", "cell_line", "drug"):
        if (count := groups_of(plate, place).max() + 1) == len(wells):
            break
        longer = Cells.of(wells[key]).join(plate, lambda *both: " ".join(" ".join(both).split()))
        if groups_of(longer, place).max() + 1 > count:
            plate = longer
    if groups_of(plate, place).max() + 1 < len(wells):
        return False
    table.account.use(*columns, *table.columns_for(Meaning.PLATE))
    codes, distinct = pd.factorize(place)
    names = [plates.well_name(*divmod(each, plates.SHAPES[1536][1])) for each in distinct]
    wells["plate"] = plate.map(lambda name: name or _ONLY_PLATE).categorical()
    wells["well"] = Cells(codes, names).categorical()
    wells["plate_row"], wells["plate_column"] = row.astype(np.int8), column.astype(np.int8)
    ends = wells.groupby("plate")[["plate_row", "plate_column"]].max()
    sizes = np.array([plates.plate_size(*end) for end in ends.to_numpy()], np.int16)
    wells["size"] = sizes[wells["plate"].cat.codes]
    return True


def _places(table: Table, wells: pd.DataFrame) -> tuple[list[str], IntArray] | None:
    """The columns that say where the wells are, and each well's row and column."""
    columns = {name_key(column): column for column in table.columns_for(Meaning.WELL)}
    cells = {
        key: table.cells(column).take(wells["at"].to_numpy()) for key, column in columns.items()
    }
    options = [([key], own) for key, own in cells.items() if key not in ("row", "col", "column")]
    if "row" in cells and (across := next((k for k in ("column", "col") if k in cells), None)):
        options.append(
            (["row", across], cells["row"].map(_row_name).join(cells[across], str.__add__))
        )
    for keys, own in options:
        places = list(map(plates.well_place, own.names))
        if keys == ["position"] and all(name.isdecimal() for name in own.names):
            places = _numbered_along_rows([int(name) for name in own.names])
        if None not in places:
            return [columns[key] for key in keys], np.array(places)[own.codes].T
    return None


def _row_name(text: str) -> str:
    is_number = text.isdecimal() and 0 < int(text) <= len(plates.ROW_NAMES)
    return plates.ROW_NAMES[int(text) - 1] if is_number else text


def _numbered_along_rows(numbers: list[int]) -> list[tuple[int, int] | None]:
    size = next((size for size in (96, 384, 1536) if size >= max(numbers)), None)
    return [divmod(n - 1, plates.SHAPES[size][1]) if size and n else None for n in numbers]


def mark_chosen(table: Table, wells: pd.DataFrame) -> None:
    """Sets `left_out` for the plates and wells that the option of that name lists."""
    chosen = table.options.left_out or ()
    table.account.options["left_out"] = chosen or None
    known = set(wells["plate"].unique()) if "well" in wells else set()
    rows = wells.groupby("plate").indices if chosen else {}
    unknown, is_chosen = [], np.zeros(len(wells), dtype=bool)
    for entry in chosen:
        plate, _, well = (entry, "", "") if entry in known else entry.rpartition(":")
        own = np.asarray(rows[plate]) if plate in known else np.array([], dtype=int)
        if well and own.size:
            place = plates.well_place(well)
            own = own[wells["well"].iloc[own] == (place and plates.well_name(*place))]
        is_chosen[own] = True
        unknown += [] if own.size else [entry]
    if unknown:
        rest = [entry for entry in chosen if entry not in unknown]
        raise AmbiguousFileError(
            f"{table.filename} has no {listed(unknown)} to leave out. Name a plate, or a well as "
            f"PLATE:A1. Its plates are {listed(sorted(known)) or 'not named, or have no wells'}.",
            answers=[Answer(label="Forget those", option="left_out", value=rest)],
        )
    wells["left_out"] = Cells(is_chosen.astype(int), ["", BY_USER]).series().to_numpy()
    whole = [entry for entry in chosen if entry in known]
    table.account.leave_out("plate", BY_USER, whole)
    table.account.leave_out("well", BY_USER, [entry for entry in chosen if entry not in known])
    # A plate that is left out whole still shows its quality.
    wells["is_counted"] = ~is_chosen | wells["plate"].isin(whole)
    if (spare := table.publisher.spare_positives) and "well" in wells:
        is_spare = (wells["kind"] == "positive") & wells["well"].str.fullmatch(spare)
        wells.loc[is_spare, ["left_out", "is_counted"]] = _SPARE, False
        names = sorted(wells["well"][is_spare].unique())
        table.account.leave_out("well", _SPARE, names, count=int(is_spare.sum()))


def mark_failed(table: Table, wells: pd.DataFrame) -> None:
    """Sets `left_out` for the lines of plates whose Z' is too low, and asks about weak ones."""
    options, account = table.options, table.account
    least = plates.LEAST_Z_PRIME if options.least_z_prime is None else options.least_z_prime
    account.options |= {"least_z_prime": least, "kept_plates": options.kept_plates or None}
    z_prime = plates.separation(wells)["judged_z_prime"]
    decided = [*(options.kept_plates or ()), *(options.left_out or ())]
    z_prime = z_prime[~z_prime.index.get_level_values("plate").isin(decided)]
    failed = z_prime[z_prime < least]
    weak = z_prime[(z_prime >= least) & (z_prime < plates.GOOD_Z_PRIME)]
    if len(failed):
        is_failed = pd.MultiIndex.from_frame(wells[plates.CULTURE]).isin(failed.index)
        wells["left_out"] = wells["left_out"].mask(is_failed & (wells["left_out"] == ""), FAILED)
        names = failed.index.unique("plate").tolist()
        keep = Answer(
            label="Keep all the same",
            option="kept_plates",
            value=[*(options.kept_plates or ()), *names],
        )
        text = f"Z' is below {least:g} on {_in_words(failed, wells)}"
        if not ((wells["kind"] == "treated") & (wells["left_out"] == "")).any():
            raise AmbiguousFileError(
                f"{table.filename}: every plate fails, as {text}. Check that the controls are "
                "where the map has them.",
                answers=[keep],
            )
        account.leave_out("plate", f"Z' below {least:g}", names)
        account.questions.append(
            Question(text=f"{text}, so those wells are left out.", answers=[keep])
        )
    if len(weak):
        names = weak.index.unique("plate").tolist()
        answers = [
            Answer(label=label, option=option, value=[*(getattr(options, option) or ()), *names])
            for label, option in (("Leave out", "left_out"), ("Keep", "kept_plates"))
        ]
        text = (
            f"Z' is below {plates.GOOD_Z_PRIME:g} on {_in_words(weak, wells)}. Those wells are "
            "noisy, and are in the response until you leave them out."
        )
        account.questions.append(Question(text=text, answers=answers))


def _in_words(z_prime: "pd.Series[float]", wells: pd.DataFrame) -> str:
    """The worst plates first, with the line where a plate has several."""
    lines = wells[wells["kind"] == "control"].groupby("plate")["cell_line"].nunique()
    rows = z_prime.sort_values().reset_index().itertuples(index=False)
    each = [
        f"{plate} ({f'{line}, ' if lines[plate] > 1 else ''}{z:.2f})" for plate, line, z in rows
    ]
    count = len(z_prime.index.unique("plate"))
    return f"{counted(count, 'plate')}: {joined(each, _MOST_NAMED)}"


def plate_record(wells: pd.DataFrame, used: pd.DataFrame) -> pd.DataFrame:
    """The rows of `Panel.plates`. `used` has the treated wells that gave a viability."""
    wells = wells.assign(viability=used["viability"])
    is_lost = (wells["kind"] == "treated") & wells["viability"].isna() & (wells["left_out"] == "")
    wells["left_out"] = wells["left_out"].mask(is_lost, "no usable viability")
    wells = wells[_COLUMNS].sort_values(["plate", "plate_row", "plate_column"], ignore_index=True)
    texts = wells.select_dtypes("category").columns
    return wells.assign(**{name: Cells.of(wells[name]).series() for name in texts})
