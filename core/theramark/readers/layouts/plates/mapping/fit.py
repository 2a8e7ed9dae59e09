"""Whether the maps fit the plates. Each message names the plates and the wells."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from theramark import plates
from theramark.arrays import BoolArray
from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.plates import WIDTH
from theramark.readers.formats.cells import groups_of
from theramark.readers.layouts.plates.mapping.contents import Wells
from theramark.readers.source import Source
from theramark.readers.tables.account import Account
from theramark.wording import listed

# A map that comes this close to a plate's last row and column was drawn for that plate.
_NEAR = 2


@dataclass(frozen=True, eq=False)
class Fit:
    """`maps` names the maps. `has_value` are the wells that have a reading."""

    source: Source
    maps: str
    account: Account
    wells: Wells
    has_value: BoolArray

    @property
    def is_used(self) -> BoolArray:
        """The wells of the plates that the user has not left out."""
        return ~self.wells.on_plates(np.isin(self.wells.names, self.source.options.left_out or ()))

    def check_plates(self, seeded: BoolArray) -> None:
        """Before the wells outside the map are marked unused. `seeded` were each given a line."""
        wells = self.wells
        is_mapped = ~wells.of_kind("")
        in_use = is_mapped & ~wells.of_kind("unused") & self.is_used
        if (outside := in_use & (wells.margin() < 0)).any():
            size = wells.sizes[wells.plate[outside.argmax()]]
            raise InputError(
                f"{self.maps} has wells that a plate of {size:,} wells lacks: "
                f"{wells.in_words(outside)}. Give the map that belongs to {self.source.filename}."
            )
        self._check_not_smaller(is_mapped)
        if (bare := ~wells.any_on_plate(is_mapped) & wells.any_on_plate(self.is_used)).any():
            names = list(compress(wells.names, bare))
            text = f"{self.maps} does not say what the wells of {listed(names)} held."
            raise self._or_leave_out(f"{text} Add their drugs, doses and controls to a map.", bare)
        if (lacking := in_use & ~self.has_value).any():
            self.account.warnings.append(
                f"The map has wells without a reading: {wells.in_words(lacking)}."
            )
        if (idle := seeded & ~is_mapped & self.has_value & self.is_used).any():
            self.account.warnings.append(
                f"Not used, as they have a cell line and nothing else: {wells.in_words(idle)}. "
                'If they are controls, mark them "untreated".'
            )

    def _check_not_smaller(self, is_mapped: BoolArray) -> None:
        wells = self.wells
        row, column = np.divmod(wells.places, WIDTH)
        mapped = is_mapped.reshape(wells.shape)
        last_row, last_column = ((mapped * each).max(axis=1) for each in (row, column))
        for size in (96, 384):
            rows, columns = plates.SHAPES[size]
            fills = (rows - _NEAR <= last_row) & (last_row < rows)
            fills &= (columns - _NEAR <= last_column) & (last_column < columns)
            beyond = np.outer(fills, (row >= rows) | (column >= columns)).ravel()
            if (beyond := beyond & self.has_value & self.is_used).any():
                raise InputError(
                    f"{self.maps} is a map of {size} wells, but {self.source.filename} also has "
                    f"readings in {wells.in_words(beyond)}. Give the map that belongs to it, or "
                    'mark those wells "unused".'
                )

    def check_wells(self) -> BoolArray:
        """Gives the wells that lack something, but do not count."""
        wells, facts = self.wells, self.wells.facts
        treated, counts = wells.of_kind("treated"), self.has_value & self.is_used
        with_cells = wells.of_kind("treated", "control", "day-zero")
        no_partner, no_partner_dose = facts["partner"].among(""), facts["partner_dose"].among("")
        lacks = {
            "a dose": treated & facts["dose"].among(""),
            "a drug": treated & facts["drug"].among(""),
            "the second drug's dose": treated & ~no_partner & no_partner_dose,
            "the second drug": treated & no_partner & ~facts["partner_dose"].among("", "0"),
            "a cell line": with_cells & facts["cell_line"].among(""),
        }
        for what, lacking in lacks.items():
            if (own := lacking & counts).any():
                drugs = list(filter(None, facts["drug"].take(own).names))
                marked = f", marked {listed(drugs, 3)}" if drugs else ""
                raise InputError(
                    f"{self.maps} has wells without {what}: {wells.in_words(own)}{marked}. Add it, "
                    'or mark them as "DMSO", "blank", "positive control" or "unused".'
                )
        if not (wells.of_kind("treated") & self.has_value).any():
            raise InputError(
                f"{self.maps} gives no well of {self.source.filename} a drug and a dose. Add them."
            )
        if self.source.options.viability_scale in (None, "counts"):
            self._check_vehicles(treated & counts)
        return np.asarray(np.any(list(lacks.values()), axis=0))

    def _check_vehicles(self, treated: BoolArray) -> None:
        wells, lines = self.wells, self.wells.facts["cell_line"]
        cultures = groups_of(wells.plate, lines)
        vehicles = wells.of_kind("control") & self.has_value
        if not (lacking := treated & ~np.isin(cultures, cultures[vehicles])).any():
            return
        text = (
            f"{self.maps} has no vehicle well with a reading for "
            f"{listed(lines.take(lacking).names, 4)}, "
            f"so there is nothing to compare these with: {wells.in_words(lacking)}. Mark the "
            'vehicle wells of each line on each plate as "DMSO", "vehicle" or dose 0.'
        )
        if vehicles.any():
            raise self._or_leave_out(text, wells.any_on_plate(lacking))
        raise AmbiguousFileError(
            f"{text} If the readings are normalised already, which is their scale?",
            {
                "viability_scale": [
                    "fraction",
                    "percent",
                    "fraction-inhibition",
                    "percent-inhibition",
                ]
            },
        )

    def _or_leave_out(self, text: str, which: BoolArray) -> InputError:
        if (which | ~self.wells.any_on_plate(self.is_used)).all():
            return InputError(text)
        names = list(compress(self.wells.names, which))
        left_out = [*(self.source.options.left_out or ()), *names]
        answer = Answer(label=f"Leave out {listed(names, 3)}", option="left_out", value=left_out)
        return AmbiguousFileError(text, answers=[answer])
