"""The summaries that can be a response, and the one that a file starts with."""

from typing import NamedTuple, get_args

import pandas as pd

from theramark.measure import MICROMOLAR, Measure
from theramark.panel import Direction
from theramark.readers.source import GrowthSummary, Summary
from theramark.readers.tables.table import Table


class About(NamedTuple):
    name: str
    higher_is: Direction
    is_dose: bool = False


SUMMARIES: dict[Summary, About] = {
    "gr_aoc": About("GR AOC", "sensitive"),
    "gr50": About("GR50", "resistant", is_dose=True),
    "gr_max": About("GRmax", "resistant"),
    "active_area": About("active area", "sensitive"),
    "dss": About("DSS", "sensitive"),
    "emax": About("Emax", "sensitive"),
    "mean_viability": About("mean viability", "resistant"),
    "ic50": About("IC50", "resistant", is_dose=True),
    "ec50": About("EC50", "resistant", is_dose=True),
    "bliss": About("Bliss synergy", "sensitive"),
    "hsa": About("HSA synergy", "sensitive"),
    "loewe": About("Loewe synergy", "sensitive"),
    "zip": About("ZIP synergy", "sensitive"),
}


def chosen_summary(table: Table, curves: pd.DataFrame) -> Summary:
    return table.options.summary or "active_area"


def measure_of(summary: Summary, unit: str) -> Measure:
    about = SUMMARIES[summary]
    if not about.is_dose:
        return Measure(name=about.name)
    if unit in MICROMOLAR and unit != "µM":
        return Measure(name=about.name, unit="µM", log="log10", shown_unit=unit)
    return Measure(name=about.name, unit=unit, log="log10")


def is_of_gr(measure: Measure) -> bool:
    return any(SUMMARIES[summary].name == measure.name for summary in get_args(GrowthSummary))
