"""Whether the maps fit the plates. Each message names the plates and the wells."""

from dataclasses import dataclass

import numpy as np

from theramark import plates
from theramark.arrays import BoolArray
from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.readers.formats.cells import groups_of
from theramark.readers.layouts.plates.mapping_contents import Wells
from theramark.readers.layouts.plates.maps_words import WIDTH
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

    def check_plates(self) -> None:
        """Before the wells outside the map are marked unused."""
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
            names = [wells.names[at] for at in np.flatnonzero(bare)]
            text = f"{self.maps} does not say what the wells of {listed(names)} held."
            raise self._or_leave_out(f"{text} Add their drugs, doses and controls to a map.", bare)
        if (lacking := in_use & ~self.has_value).any():
            self.account.warnings.append(
                f"The map has wells without a reading: {wells.in_words(lacking)}."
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

    def check_wells(self) -> None:
        wells, facts = self.wells, self.wells.facts
        counts = self.has_value & self.is_used
        treated = wells.of_kind("treated") & counts
        has_partner, has_its_dose = (
            facts[name].where(bool) for name in ("partner", "partner_dose")
        )
        mend = "Add it, or name the well as a control, such as DMSO, blank or positive control."
        for what, lacking, way_out in (
            ("a dose", treated & facts["dose"].among(""), mend),
            ("a drug", treated & facts["drug"].among(""), mend),
            ("the second drug's dose", treated & has_partner & ~has_its_dose, "Add it."),
            (
                "the second drug",
                treated & ~has_partner & ~facts["partner_dose"].among("", "0"),
                "Add it.",
            ),
            (
                "a cell line",
                wells.of_kind("treated", "control", "day-zero")
                & counts
                & facts["cell_line"].among(""),
                'Add it, or mark the well "blank" or "unused".',
            ),
        ):
            if lacking.any():
                drugs = list(filter(None, facts["drug"].take(lacking).names))
                raise InputError(
                    f"{self.maps} has wells without {what}: {wells.in_words(lacking)}"
                    f"{f', marked {listed(drugs, 3)}' if drugs else ''}. {way_out}"
                )
        if not (wells.of_kind("treated") & self.has_value).any():
            raise InputError(
                f"{self.maps} gives no well of {self.source.filename} a drug and a dose. Add them."
            )
        if self.source.options.viability_scale in (None, "counts"):
            self._check_vehicles(treated)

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
        names = [self.wells.names[at] for at in np.flatnonzero(which)]
        left_out = [*(self.source.options.left_out or ()), *names]
        answer = Answer(label=f"Leave out {listed(names, 3)}", option="left_out", value=left_out)
        return AmbiguousFileError(text, answers=[answer])
