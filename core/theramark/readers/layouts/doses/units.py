"""Doses to µM, or to one unit of mass. A unit that the file does not give is never assumed."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray
from theramark.errors import AmbiguousFileError, InputError
from theramark.measure import MICROGRAMS_PER_ML, MICROMOLAR, sizes_of
from theramark.readers.formats.cells import Cells, one_after_another
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.layouts.doses.summary import SUMMARIES
from theramark.readers.source import DoseScale
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.wording import listed

# Each logarithm's name, and the factor that makes it a log10.
_LOGS: dict[DoseScale, tuple[str, float]] = {
    "log10": ("log10", 1),
    "log2": ("log2", math.log10(2)),
    "ln": ("natural logarithm", math.log10(math.e)),
    "negative-log10": ("negative log10", -1),
}


def convert_doses(table: Table, layout: DoseLayout, wells: pd.DataFrame, corner: str) -> str:
    """Converts both drugs' doses, to 0 where a well has none. Gives the user's unit, if known."""
    headings = [corner, *table.title_texts[::-1], table.sheet]
    doses, units = wells["dose"].where(wells["kind"] == "treated"), Cells.of(wells["unit"])
    inferred = _infer_scale(doses, headings, wells["unit"])
    scale = table.options.dose_scale or inferred
    doses = _linear(table, doses, scale)
    if layout.partner_dose:
        heading = table.heading(layout.partner_dose)
        own = _infer_scale(wells["partner_dose"], [heading, *headings[1:]], wells["partner_unit"])
        second = _linear(table, wells["partner_dose"], scale if own == inferred else own)
        doses = pd.concat([doses, second], ignore_index=True)
        of_first = labels.unit_near([corner], may_be_molar=True)
        units = units.map(lambda unit: unit or of_first)
        units = one_after_another(units, Cells.of(wells["partner_unit"]))
    dosed = (doses > 0).to_numpy()
    stated = set(units.take(dosed).names)
    if layout.partner_dose and "" not in stated and sizes_of(stated) is None:
        unit, factors = "", _by_mass_and_molar(table, wells, units, dosed)
    else:
        unit, factors = _units(table, doses, sorted(stated), headings)
    units = units.take(dosed)
    table.account.options |= {"dose_unit": unit or None, "dose_scale": scale}
    sizes = np.array([factors[name] for name in units.names])
    codes, distinct = pd.factorize(doses.to_numpy()[dosed] * sizes[units.codes])
    converted = np.zeros(len(doses))
    # So that 10 nM and 0.01 µM are one dose.
    converted[dosed] = np.array([float(f"{dose:.10g}") for dose in distinct])[codes]
    wells["dose"] = converted[: len(wells)]
    if layout.partner_dose:
        wells["partner_dose"] = converted[len(wells) :]
    return unit


def linear_doses(table: Table, doses: "pd.Series[float]", heading: str) -> "pd.Series[float]":
    """On the scale that their heading gives."""
    return _linear(table, doses, _infer_scale(doses, [heading], pd.Series([""])))


def _by_mass_and_molar(
    table: Table, wells: pd.DataFrame, units: Cells, dosed: BoolArray
) -> dict[str, float]:
    """Synergy needs no common unit, so an antibody keeps its own, and says so in its name."""
    names = one_after_another(Cells.of(wells["drug"]), Cells.of(wells["partner"]))
    by_mass = set(names.take(dosed & units.among(*MICROGRAMS_PER_ML)).names)
    if both := by_mass & set(names.take(dosed & units.among(*MICROMOLAR)).names):
        raise InputError(
            f"{table.filename} gives some doses of {listed(sorted(both))} by mass and some as "
            "molar, which cannot be converted. Give each drug's doses in one way."
        )
    for column in ("drug", "partner"):
        own = Cells.of(wells[column]).map(
            lambda name: f"{name} (µg/mL)" if name in by_mass else name
        )
        wells[column] = own.categorical()
    table.account.notes.append(
        f"The doses of {listed(sorted(by_mass))} are in µg/mL, and those of the other drugs in µM."
    )
    return {**MICROMOLAR, **MICROGRAMS_PER_ML}


def _linear(table: Table, doses: "pd.Series[float]", scale: DoseScale) -> "pd.Series[float]":
    if scale != "linear":
        name, tens = _LOGS[scale]
        table.account.notes.append(f"The doses are given as their {name}.")
        return _from_logs(table, doses * tens)
    if (doses < 0).any():
        raise InputError(
            f"{table.filename} has a negative dose. Correct it, or choose log10 doses."
        )
    return doses


def _infer_scale(
    doses: "pd.Series[float]", headings: Sequence[str], units: "pd.Series[str]"
) -> DoseScale:
    """A title's logarithm may be that of the values, and says nothing of "10 nM"."""
    titles = headings[1:] if (units == "").all() else []
    found = [
        labels.LOG.search(headings[0]),
        *map(labels.LOG_OF_DOSE.search, [*headings[:1], *titles]),
    ]
    has_negatives = (doses.dropna() < 0).mean() > 0.1
    if (log := next(filter(None, found), None)) is None:
        return "log10" if has_negatives else "linear"
    if log["ln"] or log["base"] in ("e", "2"):
        return "log2" if log["base"] == "2" else "ln"
    return "negative-log10" if log["minus"] and not has_negatives else "log10"


def _from_logs(table: Table, logs: "pd.Series[float]") -> "pd.Series[float]":
    # Among log molar doses a zero can only be the control: nobody doses at 1 M.
    if logs[logs != 0].max() <= -3:
        logs = logs.mask(logs == 0)
    if logs.abs().max() > 15:
        raise AmbiguousFileError(
            f"{table.filename}: {logs.abs().max():g} is too large for the log10 of a dose. Correct "
            "any negative dose, or choose linear doses.",
            {"dose_scale": ["linear"]},
        )
    return 10**logs


def _units(
    table: Table, doses: "pd.Series[float]", own: Sequence[str], headings: Sequence[str]
) -> tuple[str, dict[str, float]]:
    """The user's unit, and the factor for each of the wells' own units, "" among them."""
    given: str = table.options.dose_unit or ""
    stated = set(own) - {""}
    if len(stated) > 1:
        if (sizes := sizes_of(stated)) is None:
            raise InputError(
                f"{table.filename} gives doses in {listed(sorted(stated))}, which cannot be "
                "converted without molecular weights. Give them all as molar or all by mass, or "
                "put the drugs that are dosed by mass in a file of their own."
            )
        if given not in sizes and "" in own:
            raise AmbiguousFileError(
                f"{table.filename} gives some doses in {listed(sorted(stated))} and some without "
                "a unit. Which is the unit of those?",
                {"dose_unit": list(sizes)},
            )
        unit = given if given in sizes else "µM" if sizes is MICROMOLAR else "µg/mL"
        held_in = 1 if sizes is MICROMOLAR else sizes[unit]
        return unit, {name: sizes[name or unit] / held_in for name in ("", *stated)}
    unit = min(stated, default="") or labels.unit_near(headings, may_be_molar=doses.max() < 1)
    if given and (unit not in MICROGRAMS_PER_ML or given in MICROGRAMS_PER_ML):
        unit = given
    elif not unit:
        unit = _unstated_unit(table, doses[doses > 0])
    return unit, dict.fromkeys(["", *stated], MICROMOLAR.get(unit, 1.0))


def _unstated_unit(table: Table, doses: "pd.Series[float]") -> str:
    # In any other unit, such doses would be far below those at which any drug acts.
    if doses.max() <= 1e-3 and doses.min() <= 1e-6:
        table.account.notes.append("The doses are so small that they can only be molar.")
        return "M"
    units = ["nM", "µM", "mM", "M", "pM", "µg/mL", "ng/mL"]
    text = f"names no dose unit. In which unit are the doses {doses.min():g} to {doses.max():g}?"
    if table.options.summary and SUMMARIES[table.options.summary].is_dose:
        raise AmbiguousFileError(f"{table.filename} {text}", {"dose_unit": units})
    table.account.choices["dose_unit"] = units
    table.account.ask(
        f"The file {text} Areas do not depend on it, but IC50s have no unit until you say.",
        "dose_unit",
        dict(zip(units, units, strict=True)),
    )
    return ""
