"""Plates and their maps to one table of wells, which is then read as any other with doses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells, differs
from theramark.readers.layouts.plates.files import Plates
from theramark.readers.layouts.plates.mapping_contents import (
    EACH,
    Statements,
    Wells,
    lay_out,
    mark_whole_plates,
    settle_kinds,
)
from theramark.readers.layouts.plates.mapping_fit import Fit
from theramark.readers.layouts.plates.mapping_names import (
    PLATE,
    PlateIndex,
    Said,
    lines_of,
    said_by,
)
from theramark.readers.layouts.plates.maps_columns import FACTS, names_plates
from theramark.readers.layouts.plates.maps_words import WELL_NAMES, WIDTH
from theramark.readers.source import Source
from theramark.readers.tables.account import Account
from theramark.readers.tables.stacking import table_of
from theramark.readers.tables.table import Table
from theramark.readers.text.numbers import NumberStyle
from theramark.readers.text.vocabulary import (
    DRUGS,
    LINES,
    MEASUREMENTS,
    Meaning,
    means,
    name_key,
    ranks,
)
from theramark.wording import joined, listed, quoted

SIGNAL = "Signal"
COLUMN_OPTIONS = ("line_column", "name_column", "dose_column", "value_column", "orientation")
_PLACE_OF = {name: place for place, name in enumerate(WELL_NAMES)} | {"": EACH}
_TIME = re.compile("time|day|hour|duration|incubation|exposure", re.I)
_ZERO = re.compile(r"\D*0[0.,]*\D*")
_OF_MAP = re.compile(r"[ _.-]*(plate[ _-]?)?(map|layout)[ _.-]*", re.I)
# A map's column of such a meaning, as "Cell count" is, still only describes its wells.
_NOT_OF_A_MAP = {
    *(*MEASUREMENTS, Meaning.CONTROL, Meaning.BLANK, Meaning.DAY_ZERO, Meaning.GR_VALUE),
    *(Meaning.DOSE, Meaning.PARTNER, Meaning.PARTNER_DOSE, Meaning.UNIT, Meaning.WELL_TYPE),
}


def with_maps(
    source: Source, read: Plates, maps: Sequence[tuple[str, pd.DataFrame]], signal: str = SIGNAL
) -> Table:
    """`maps` has each map's name and statements. `signal` is what the readings are called."""
    account, names = read.account, list(read.sizes)
    place = joined(list(dict.fromkeys(name for name, _ in maps if name != source.filename)), 3)
    plate = pd.Index(names).get_indexer(read.wells["plate"].astype("category").cat.categories)
    plate = plate[read.wells["plate"].astype("category").cat.codes]
    places = read.wells["plate_row"].to_numpy(int) * WIDTH + read.wells["plate_column"].to_numpy(
        int
    )
    firsts = read.wells["file"].iloc[np.unique(plate, return_index=True)[1]]
    index = PlateIndex({n: read.texts[n] for n in names}, dict(zip(names, firsts, strict=True)))
    said = _statements(source, account, index, names, maps)
    wells = Wells(
        names,
        np.array([read.sizes[name] for name in names]),
        np.union1d(pd.unique(places), pd.unique(said.places[said.places != EACH])),
    )
    at = plate * len(wells.places) + np.searchsorted(wells.places, places)
    readings = np.bincount(at, minlength=wells.plate.size)
    if (readings > 1).any():
        raise InputError(
            f"{source.filename} has several readings for {wells.in_words(readings > 1)}. Give each "
            "plate its own name, and each well one row."
        )
    values = np.full(len(readings), np.nan)
    values[at] = read.wells["value"].to_numpy()
    fit = Fit(source, place, account, wells, ~np.isnan(values))
    _fill_in(
        fit, said, [said_by([name, *read.texts[name]][bool(read.texts[name]) :]) for name in names]
    )
    return _table(source, read, wells, values, signal)


def _statements(
    source: Source,
    account: Account,
    index: PlateIndex,
    names: Sequence[str],
    maps: Sequence[tuple[str, pd.DataFrame]],
) -> Statements:
    """Of all maps, and with one for each plate that a name stands for."""
    labels: dict[str, str] = {}
    parts = []
    for filename, said in _named_after_plates(account, maps, index):
        said = _with_plate_column(said, index)
        cells = Cells.of(said["plate"])
        found = [index.find(name, filename) if name else [EACH] for name in cells.names]
        found = _check_found(
            source, account, filename, names, dict(zip(cells.names, found, strict=True))
        )
        plates = pd.Series(found, dtype=object).explode().dropna().astype(int).rename("plate")
        said = said.assign(plate=cells.codes).rename(columns={"plate": "\n"})
        said = said.join(plates, on="\n", how="inner").drop(columns="\n")
        said = said.rename(columns=lambda name: labels.setdefault(name_key(name) or name, name))
        parts.append(said.loc[:, ~said.columns.duplicated()].assign(**{"\n": filename}))
    every = pd.concat(parts, ignore_index=True)
    plate = every.pop("plate").to_numpy(int)
    cells_of = {name: Cells.of(every[name].fillna("")) for name in every.columns}
    well, files = cells_of.pop("well"), cells_of.pop("\n")
    places = np.array([_PLACE_OF[name] for name in well.names], dtype=int)[well.codes]
    return Statements(plate, places, files, cells_of)


def _named_after_plates(
    account: Account, maps: Sequence[tuple[str, pd.DataFrame]], index: PlateIndex
) -> list[tuple[str, pd.DataFrame]]:
    """Where several maps give the same facts and name no plate, P1_map.csv is that of P1."""
    facts = [tuple(said.columns[(said != "").any()]) for _, said in maps]
    found = []
    for own, (filename, said) in zip(facts, maps, strict=True):
        plate = _OF_MAP.sub("", PurePath(filename).stem)
        if "plate" not in own and facts.count(own) > 1 and index.has(plate):
            account.notes.append("Each map is for the plate that it is named after.")
            said = said.assign(plate=plate)
        found.append((filename, said))
    return found


def _with_plate_column(said: pd.DataFrame, index: PlateIndex) -> pd.DataFrame:
    """Of a barcode and a name, the one that the files use."""
    if not (others := [name for name in said.columns[2 + len(FACTS) :] if names_plates(name)]):
        return said
    best = max(["plate", *others], key=lambda name: sum(map(index.has, said[name].unique())))
    return said.assign(plate=said[best]).drop(columns=others)


def _check_found(
    source: Source,
    account: Account,
    filename: str,
    names: Sequence[str],
    found: Mapping[str, list[int]],
) -> list[list[int]]:
    if not (absent := [name for name, plates in found.items() if not plates]):
        return list(found.values())
    text = f"{filename} names plates that are not among the files: {listed(absent)}."
    if len(absent) < len(found) - ("" in found):
        account.warnings.append(text)
        return list(found.values())
    # Two numbers that differ are those of two plates.
    are_numbered = all(re.search(r"\d", name) for name in (absent[0], names[0]))
    if len(absent) > 1 or len(names) > 1 or are_numbered:
        raise InputError(
            f"{text} Those of {source.filename} are {listed(names)}. Name them so in the map, or "
            "leave its plate empty where a row holds for every plate."
        )
    account.notes.append(f"The map's plate {quoted(absent[0])} is taken to be {quoted(names[0])}.")
    return [plates or [0] for plates in found.values()]


def _fill_in(fit: Fit, said: Statements, named: Sequence[Said]) -> None:
    wells, account = fit.wells, fit.account
    whole, seeded = lay_out(wells, said)
    settle_kinds(wells, account)
    is_described = np.isin(np.arange(len(named)), said.plates[said.facts["kind"].where(bool)])
    day_zero = whole.among("day-zero") | _at_time_zero(wells, named, is_described, account)
    mark_whole_plates(wells, day_zero, whole.among("unused"), seeded)
    fit.check_plates()
    if (idle := seeded & wells.of_kind("") & fit.has_value).any():
        account.warnings.append(
            f"Not used, as they have a cell line and nothing else: {wells.in_words(idle)}. If they "
            'are controls, mark them "untreated".'
        )
    wells.set("kind", wells.of_kind(""), "unused")
    has_own_line = np.isin(np.arange(len(named)), said.plates[said.facts["cell_line"].where(bool)])
    _check_named_lines(fit, named, has_own_line)
    _add_lines(fit, named)
    if (drug := fit.source.options.drug_name) and not any(
        wells.facts["drug"].take(wells.of_kind("treated")).names
    ):
        wells.set("drug", wells.of_kind("treated"), drug)
        account.options["drug_name"] = drug
    fit.check_wells()
    wells.set("cell_line", wells.of_kind("unused"), "")


def _at_time_zero(
    wells: Wells, named: Sequence[Said], is_described: BoolArray, account: Account
) -> BoolArray:
    """The wells of the plates whose time is 0: in a map or, if it gives none, in their names."""
    for name, cells in wells.facts.items():
        if _TIME.match(name) and means(name, Meaning.CONDITION):
            at_start = cells.where(_ZERO.fullmatch)
            is_later = wells.any_on_plate(cells.where(bool) & ~at_start)
            return at_start & ~wells.on_plates(is_later) & is_later.any()
    is_first = np.array([each.is_day_zero for each in named]) & ~is_described
    is_first &= not is_first.all()
    if is_first.any():
        names = [wells.names[at] for at in np.flatnonzero(is_first)]
        account.notes.append(f"By their names, these plates are of day zero: {listed(names, 4)}.")
    times = ["" if each.is_day_zero else each.time.lower() for each in named]
    if len(set(map(name_key, times)) - {""}) > 1:
        wells.facts["time"] = Cells.of(times).take(wells.plate)
    return wells.on_plates(is_first)


def _check_named_lines(fit: Fit, named: Sequence[Said], has_own_line: BoolArray) -> None:
    """A map that is kept for the next plates may still name the first one's line."""
    wells, lines = fit.wells, fit.wells.facts["cell_line"]
    is_given = lines.where(bool) & ~wells.on_plates(has_own_line) & fit.is_used
    if not is_given.any() or differs(wells.plate[is_given], given := lines.take(is_given)).any():
        return
    line = given.names[0]
    plates = np.flatnonzero(wells.any_on_plate(is_given))
    own = {wells.names[at]: name_key(named[at].lines[0]) for at in plates if named[at].lines}
    if others := [plate for plate, key in own.items() if key not in name_key(line)]:
        text = (
            f"{fit.maps} gives every plate the cell line {quoted(line)}, but the names of "
            f"{listed(others, 4)} say another. Take the line out of the map, or give each plate's "
            'in a map with the columns "Plate" and "Cell line".'
        )
        if len(set(own.values())) > 1:
            raise InputError(text)
        fit.account.warnings.append(text)


def _add_lines(fit: Fit, named: Sequence[Said]) -> None:
    wells, options = fit.wells, fit.source.options
    lacks = ~wells.any_on_plate(wells.facts["cell_line"].where(bool))
    lacks &= wells.any_on_plate(wells.of_kind("treated", "control", "day-zero"))
    if not lacks.any():
        return
    is_told = name_key(options.line_column or "") == name_key(PLATE)
    used = lacks & wells.any_on_plate(fit.is_used)
    lines: dict[str, str] = {}
    for plates in (lacks, used):
        said = {wells.names[at]: named[at] for at in np.flatnonzero(plates)}
        try:
            lines = (
                dict(zip(said, lines_of(said, fit.maps, is_told=is_told), strict=True))
                if said
                else {}
            )
            break
        except InputError:
            if plates is used:
                raise
    own = Cells.of([lines.get(name, "") for name in wells.names]).take(wells.plate)
    wells.set("cell_line", wells.on_plates(lacks), own)
    if is_told:
        fit.account.options["line_column"] = PLATE
    examples = [f"{line} for {quoted(plate)}" for plate, line in lines.items()]
    if examples:
        fit.account.notes.append(
            f"The cell lines are taken from the plates' names: {joined(examples, 4)}."
        )


def _table(source: Source, read: Plates, wells: Wells, values: FloatArray, signal: str) -> Table:
    rows = np.flatnonzero(~np.isnan(values))
    facts = {name: cells.take(rows) for name, cells in wells.facts.items()}
    plate, place = np.divmod(rows, len(wells.places))
    places: IntArray = wells.places[place]

    def with_unit(dose: str, unit: str) -> str:
        return dose and f"{dose} {unit}".strip()

    columns = {
        PLATE: (Meaning.PLATE, Cells(plate, list(wells.names)).take(slice(None))),
        "Well": (Meaning.WELL, Cells(places, WELL_NAMES).take(slice(None))),
        "Cell line": (Meaning.CELL_LINE, facts["cell_line"]),
        "Drug": (Meaning.DRUG, facts["drug"]),
        "Dose": (Meaning.DOSE, facts["dose"].join(facts["unit"], with_unit)),
        "Well type": (
            Meaning.WELL_TYPE,
            facts["kind"].map(lambda kind: "positive control" if kind == "positive" else kind),
        ),
        signal: (
            Meaning.SIGNAL if signal == SIGNAL else Meaning.VIABILITY,
            Cells.of(pa.array(values[rows]).cast(pa.string())),
        ),
    }
    if any(facts["partner"].names):
        units = facts["partner_unit"].join(facts["unit"], lambda own, first: own or first)
        columns["Second drug"] = (Meaning.PARTNER, facts["partner"])
        columns["Second dose"] = (
            Meaning.PARTNER_DOSE,
            facts["partner_dose"].join(units, with_unit),
        )
    others = {
        f"{name} [2]" if name in columns else name: cells
        for name, cells in facts.items()
        if name not in FACTS and any(cells.names)
    }
    declared = {name: meaning for name, (meaning, _) in columns.items()}
    for name in others:
        if means(name, *LINES, *DRUGS, Meaning.WELL):
            continue
        if not (meanings := ranks(name).keys()) or meanings <= _NOT_OF_A_MAP:
            declared[name] = Meaning.CONDITION
    chosen = dict.fromkeys(COLUMN_OPTIONS)
    options = source.options.model_copy(update={**chosen, "layout": "doses"})
    cells = {name: own for name, (_, own) in columns.items()} | others
    return replace(
        table_of(replace(source, options=options), read.format, cells),
        account=read.account,
        declared=declared,
        known_style=NumberStyle("point"),
        well_of=lambda row: f"{wells.names[plate[row]]}:{WELL_NAMES[places[row]]}",
    )
