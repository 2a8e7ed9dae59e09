"""Plates and their maps to one table of wells, which is then read as any other with doses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.plates import WELL_NAMES, WIDTH
from theramark.readers.formats.cells import Cells, differs, groups_of
from theramark.readers.layouts.plates.mapping.contents import (
    Wells,
    lay_out,
    mark_whole_plates,
    settle_kinds,
)
from theramark.readers.layouts.plates.mapping.fit import Fit
from theramark.readers.layouts.plates.mapping.names import PLATE, PlateIndex, Said, said_by
from theramark.readers.layouts.plates.mapping.statements import (
    EACH,
    PlateMap,
    Statements,
    statements_of,
)
from theramark.readers.layouts.plates.mapping.unsaid import (
    add_lines,
    at_time_zero,
    check_named_lines,
)
from theramark.readers.layouts.plates.maps.columns import FACTS
from theramark.readers.layouts.plates.readings.files import Plates
from theramark.readers.source import Source
from theramark.readers.tables.stacking import table_of
from theramark.readers.tables.table import Table
from theramark.readers.text.numbers import NumberStyle
from theramark.readers.text.vocabulary import MEASUREMENTS, Meaning, ranks
from theramark.wording import joined

SIGNAL = "Signal"
COLUMN_OPTIONS = ("line_column", "name_column", "dose_column", "value_column", "orientation")
# A map's further column of such a meaning, as "Cell count" is, still only describes its wells.
_NOT_OF_A_MAP = {
    *(*MEASUREMENTS, Meaning.CONTROL, Meaning.BLANK, Meaning.DAY_ZERO, Meaning.GR_VALUE),
    *(Meaning.DOSE, Meaning.PARTNER, Meaning.PARTNER_DOSE, Meaning.UNIT, Meaning.WELL_TYPE),
}


def with_maps(
    source: Source, read: Plates, maps: Sequence[PlateMap], signal: str = SIGNAL
) -> Table:
    """`signal` is what the readings are called."""
    names, plates = list(read.sizes), Cells.of(read.wells["plate"])
    plate = pd.Index(names).get_indexer(pd.Index(plates.names))[plates.codes]
    rows, columns = (read.wells[name].to_numpy(int) for name in ("plate_row", "plate_column"))
    places = rows * WIDTH + columns
    files = read.wells["file"].iloc[np.unique(plate, return_index=True)[1]].tolist()
    texts = [read.texts[name] or [name] for name in names]
    said = statements_of(maps, PlateIndex(names, texts, files), read.account)
    known = np.union1d(pd.unique(places), pd.unique(said.places[said.places != EACH]))
    wells = Wells(names, np.array(list(read.sizes.values())), known)
    at = plate * len(known) + np.searchsorted(known, places)
    if (repeated := np.bincount(at, minlength=wells.plate.size) > 1).any():
        raise InputError(
            f"{source.filename} has several readings for {wells.in_words(repeated)}. Give each "
            "plate its own name, and each well one row."
        )
    values = np.full(wells.plate.size, np.nan)
    values[at] = read.wells["value"].to_numpy()
    of_maps = joined([each.filename for each in source.plate_maps], 3)
    of_maps = f"The map in {of_maps}" if len(source.plate_maps) > 1 else of_maps
    fit = Fit(source, of_maps, read.account, wells, ~np.isnan(values))
    _fill_in(fit, said, list(map(said_by, texts)))
    return _table(source, read, wells, values, signal)


def _fill_in(fit: Fit, said: Statements, named: Sequence[Said]) -> None:
    """Gives each well its kind and its contents, or says what keeps it from that."""
    wells, facts = fit.wells, fit.wells.facts
    whole, seeded = lay_out(wells, said)
    settle_kinds(wells, fit.account)
    day_zero = whole.among("day-zero")
    day_zero |= at_time_zero(fit, named, said.single_out("kind", len(named)))
    mark_whole_plates(wells, day_zero, whole.among("unused"), seeded)
    fit.check_plates(seeded)
    wells.set("kind", wells.of_kind(""), "unused")
    check_named_lines(fit, named, said.single_out("cell_line", len(named)))
    add_lines(fit, named)
    treated = wells.of_kind("treated")
    if (drug := fit.source.options.drug_name) and facts["drug"].take(treated).names == [""]:
        wells.set("drug", treated, drug)
        fit.account.options["drug_name"] = drug
    # On a plate that is left out, a well may lack anything.
    wells.set("kind", fit.check_wells(), "unused")
    for name in set(FACTS) - {"drug", "kind"}:
        wells.set(name, wells.of_kind("unused"), "")


def _table(source: Source, read: Plates, wells: Wells, values: FloatArray, signal: str) -> Table:
    rows = np.flatnonzero(~np.isnan(values))
    facts = {name: cells.take(rows) for name, cells in wells.facts.items()}
    plate, at = np.divmod(rows, len(wells.places))
    names, places = wells.names, wells.places[at]
    readout = Meaning.SIGNAL if signal == SIGNAL else Meaning.VIABILITY
    own = {
        PLATE: (Meaning.PLATE, Cells(plate, list(names)).take(slice(None))),
        "Well": (Meaning.WELL, Cells(places, WELL_NAMES).take(slice(None))),
        **_contents(facts),
        signal: (readout, Cells.of(pa.array(values[rows]).cast(pa.string()))),
    }
    declared = {name: meaning for name, (meaning, _) in own.items()}
    columns = {name: cells for name, (_, cells) in own.items()}
    for name in (name for name in facts if name not in FACTS and any(facts[name].names)):
        heading = f"{name} [2]" if name in own else name
        columns[heading] = facts[name]
        meanings = ranks(name).keys()
        # What only goes with the dose, as a source well does, must not cut a curve into pieces.
        if meanings <= _NOT_OF_A_MAP and (meanings or _splits_repeats(facts, name)):
            declared[heading] = Meaning.CONDITION
    options = source.options.model_copy(update={**dict.fromkeys(COLUMN_OPTIONS), "layout": "doses"})
    return replace(
        table_of(replace(source, options=options), read.format, columns),
        account=read.account,
        declared=declared,
        known_style=NumberStyle("point"),
        well_of=lambda row: f"{names[plate[row]]}:{WELL_NAMES[places[row]]}",
    )


def _splits_repeats(facts: Mapping[str, Cells], name: str) -> bool:
    repeats = groups_of(*(facts[fact] for fact in FACTS))
    return bool((differs(repeats, facts[name]) & facts["kind"].among("treated")).any())


def _contents(facts: Mapping[str, Cells]) -> dict[str, tuple[Meaning, Cells]]:
    def with_unit(dose: str, unit: str) -> str:
        return dose and f"{dose} {unit}".strip()

    kinds = facts["kind"].map(lambda kind: "positive control" if kind == "positive" else kind)
    columns = {
        "Cell line": (Meaning.CELL_LINE, facts["cell_line"]),
        "Drug": (Meaning.DRUG, facts["drug"]),
        "Dose": (Meaning.DOSE, facts["dose"].join(facts["unit"], with_unit)),
        "Well type": (Meaning.WELL_TYPE, kinds),
    }
    if any(facts["partner"].names):
        units = facts["partner_unit"].join(facts["unit"], lambda own, first: own or first)
        doses = facts["partner_dose"].join(units, with_unit)
        columns["Second drug"] = (Meaning.PARTNER, facts["partner"])
        columns["Second dose"] = (Meaning.PARTNER_DOSE, doses)
    return columns
