"""The summaries that can be a response, and the one that a file starts with."""

from typing import NamedTuple, get_args

import pandas as pd

from theramark.measure import MICROMOLAR, Measure
from theramark.panel import Direction
from theramark.readers.source import GrowthSummary, Summary, Synergy
from theramark.readers.tables.table import Table


class About(NamedTuple):
    name: str
    higher_is: Direction
    is_dose: bool = False
    needs_fit: bool = False


SUMMARIES: dict[Summary, About] = {
    "gr_aoc": About("GR AOC", "sensitive"),
    "gr50": About("GR50", "resistant", is_dose=True, needs_fit=True),
    "gr_max": About("GRmax", "resistant"),
    "active_area": About("active area", "sensitive"),
    "dss": About("DSS", "sensitive", needs_fit=True),
    "emax": About("Emax", "sensitive"),
    "mean_viability": About("mean viability", "resistant"),
    "ic50": About("IC50", "resistant", is_dose=True, needs_fit=True),
    "ec50": About("EC50", "resistant", is_dose=True, needs_fit=True),
    "bliss": About("Bliss synergy", "sensitive"),
    "hsa": About("HSA synergy", "sensitive"),
    "loewe": About("Loewe synergy", "sensitive"),
    "zip": About("ZIP synergy", "sensitive"),
}
OF_GR: tuple[Summary, ...] = get_args(GrowthSummary)
SYNERGY: tuple[Summary, ...] = get_args(Synergy)

GR_OFFER = (
    "There are GR values, which are corrected for how fast each line grows. To make them the "
    "response, choose GR AOC as the curve summary (summary=gr_aoc)."
)
_WHY_GR = (
    "The response is GR AOC, since the file has day-zero counts. By viability, a line that grows "
    "fast looks sensitive to any drug that slows growth. GR values remove that bias."
)
_NEARLY_ALL = 0.9
# One dose for each parameter of a curve.
_FEWEST_TO_FIT = 4


def possible_summaries(doses: pd.DataFrame, *, has_combinations: bool) -> list[Summary]:
    """Those that rows like `Panel.doses` can give, in the order of the menu."""
    has_gr = "gr" in doses and doses["gr"].notna().any()
    has_viability = doses["viability"].notna().any()
    can_fit = doses.groupby(["cell_line", "drug"])["dose"].nunique().max() >= _FEWEST_TO_FIT
    has_wells = dict.fromkeys(SYNERGY, has_combinations) | dict.fromkeys(OF_GR, has_gr)
    return [
        summary
        for summary, about in SUMMARIES.items()
        if has_wells.get(summary, has_viability) and (can_fit or not about.needs_fit)
    ]


def chosen_summary(table: Table, wells: pd.DataFrame, doses: pd.DataFrame) -> Summary:
    """`wells` are all that were used, and `doses` the points of those with one drug.

    One that this file cannot give is refused later, as a cell-line table may yet make it possible.
    """
    account = table.account
    has_combinations = (wells["partner"] != "").any() and doses["viability"].notna().any()
    possible = possible_summaries(doses, has_combinations=bool(has_combinations))
    account.choices["summary"] = list(possible)
    if table.options.summary:
        return table.options.summary
    if has_combinations and not doses.groupby(["cell_line", "drug"])["dose"].nunique().max() > 1:
        return "bliss"
    summary: Summary = "active_area"
    if "active_area" not in possible:
        summary = "gr_aoc"
    elif "gr_aoc" in possible and _is_counted_at_day_zero(wells[wells["partner"] == ""]):
        summary = "gr_aoc"
        account.notes.append(_WHY_GR)
    elif "gr_aoc" in possible:
        account.notes.append(GR_OFFER)
    if has_combinations:
        answers: dict[str, str] = {each: SUMMARIES[each].name for each in SYNERGY}
        answers[summary] = f"No, keep the {SUMMARIES[summary].name}"
        account.ask(
            f"The response is each drug's own {SUMMARIES[summary].name}. Should it be the pairs' "
            "synergy instead, to find what marks the lines in which a pair works?",
            "summary",
            answers,
        )
    return summary


def _is_counted_at_day_zero(wells: pd.DataFrame) -> bool:
    """Whether nearly all curves have such counts, and most of them grew."""
    known = wells.assign(has_gr=wells["gr"].notna()).groupby(["cell_line", "drug"])
    counted, grew = known[["has_day_zero", "has_gr"]].any().mean()
    return bool(counted >= _NEARLY_ALL and grew > 0.5)


def measure_of(summary: Summary, unit: str) -> Measure:
    about = SUMMARIES[summary]
    if not about.is_dose:
        return Measure(name=about.name, unit="percentage points" if summary in SYNERGY else "")
    if unit in MICROMOLAR and unit != "µM":
        return Measure(name=about.name, unit="µM", log="log10", shown_unit=unit)
    return Measure(name=about.name, unit=unit, log="log10")


def is_of_gr(measure: Measure) -> bool:
    return any(SUMMARIES[summary].name == measure.name for summary in OF_GR)
