"""The second drug of each well. A well of one drug alone has it as `drug`, wherever it stood."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells, groups_of, where
from theramark.readers.layouts import keys
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.numbers import is_missing
from theramark.wording import quoted

# Between the drugs of a `block`. No name has it.
JOINT = "\n"


class Partners(NamedTuple):
    """For each row. Where it has no partner, the name is empty and the dose NaN."""

    names: Cells
    doses: FloatArray
    units: Cells


def dose_cells(table: Table, column: str, named: BoolArray) -> Cells:
    """One drug's doses, with "0" where a row does not have that drug.

    Beside the drug's name, an empty cell is 0 only in a column that never says 0.
    """
    cells = table.cells(column)
    empty, is_zero = cells.where(is_missing), _are_zero(table, cells)
    zeros = Cells.constant("0", len(table))
    if not (is_zero & named).any() and (empty & named).sum() > 1:
        return where(empty, zeros, cells)
    return keys.filled_runs(where(empty & ~named, zeros, cells))


def _are_zero(table: Table, doses: Cells) -> BoolArray:
    def is_zero(text: str) -> bool:
        label = labels.parse_label(text, table.style)
        return label is not None and label.dose == 0

    return doses.where(is_zero)


def read_partners(
    table: Table, name: str, dose: str, unit: str | None, first_drugs: Collection[str]
) -> Partners:
    """From the columns of those."""
    names = table.cells(name)
    given = table.cells(dose)
    # A dose without a name lies under a merged cell.
    is_dosed = ~given.where(is_missing) & ~_are_zero(table, given)
    names = where(is_dosed & names.among(""), names.filled_down(), names)
    if (nameless := is_dosed & names.among("")).any():
        raise InputError(
            f"{table.place(int(nameless.argmax()), name)}: the second drug has a dose, but no "
            "name. Name it, or set its dose to 0."
        )
    known = {*names.names, *first_drugs}
    names = names.map(lambda text: "" if _is_no_partner(text, known) else text)
    named = names.where(bool)
    cells = where(named, dose_cells(table, dose, named), Cells.constant("DMSO", len(table)))
    parsed = []
    for code, text in enumerate(cells.names):
        label = labels.parse_label(text, table.style)
        if label is None or label.kind not in ("treated", "control"):
            problem = "The dose is missing" if is_missing(text) else f"{quoted(text)} is no dose"
            place = table.place(int((cells.codes == code).argmax()), dose)
            raise InputError(f"{place}: {problem}. Give a number, or 0 for a well without it.")
        parsed.append(label)
    doses = np.array([each.dose if each.kind == "treated" else np.nan for each in parsed])
    units = cells.renamed(each.unit for each in parsed)
    of_rows = keys.filled_runs(table.cells(unit)) if unit else Cells.blank(len(table))
    of_column = labels.unit_near([table.heading(dose)], may_be_molar=True)
    units = units.join(of_rows, lambda own, row: own or labels.unit_in(row) or of_column)
    return Partners(names, doses[cells.codes], units)


def _is_no_partner(name: str, drugs: Collection[str]) -> bool:
    return keys.is_no_drug(name) or labels.kind_among(name, drugs) != "treated"


def settle_partners(layout: DoseLayout, wells: pd.DataFrame) -> None:
    """Once the doses are converted. Adds `block`, and `is_second` for a partner alone."""
    wells["block"], wells["is_second"] = wells["drug"], False
    if layout.partner is None:
        return
    drugs, partners = Cells.of(wells["drug"]), Cells.of(wells["partner"])
    blocks = drugs.join(partners, lambda *both: JOINT.join(sorted(both)) if both[1] else both[0])
    is_dosed = wells["kind"].isin(["treated", "control"]) & (wells["partner_dose"] > 0)
    is_alone = (is_dosed & (wells["dose"] == 0)).to_numpy()
    is_combined = is_dosed.to_numpy() & ~is_alone
    if layout.headings:
        # A replicate of a block has a row for each of the partner's doses.
        alike = groups_of(
            *(Cells.of(wells[key]) for key in ("cell_line", "plate", "run")),
            blocks,
            pd.factorize(wells["partner_dose"])[0],
        )
        wells["row"] = wells["row"].groupby(alike).rank(method="dense").astype(int)
    wells["block"], wells["is_second"] = blocks.categorical(), is_alone
    wells["drug"] = where(is_alone, partners, drugs).categorical()
    wells["partner"] = where(is_combined, partners, Cells.blank(len(wells))).categorical()
    wells["dose"] = wells["dose"].mask(is_alone, wells["partner_dose"])
    wells["partner_dose"] = wells["partner_dose"].where(is_combined, 0.0)
    wells["kind"] = wells["kind"].mask(is_alone, "treated")
