"""The curves analysis. A unit is a batch of drugs, or of pairs of drugs."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.curves import (
    combination_tables,
    combinations,
    plate_tables,
    plates,
    single_drugs,
)
from theramark.analyses.curves.page import curves_page
from theramark.analyses.curves.parameters import CurvesParameters
from theramark.analyses.curves.selection import (
    Selection,
    wells_of_drugs,
    wells_of_pairs,
    wells_of_plates,
)
from theramark.analyses.curves.tables import TABLES
from theramark.analyses.curves.text import curves_methods
from theramark.analyses.kinds import register
from theramark.errors import InputError
from theramark.methods.curves import fit
from theramark.methods.curves.summaries import treated_wells
from theramark.methods.synergy.blocks import PAIR
from theramark.methods.synergy.replicates import with_control_errors
from theramark.pages.measures import Measures
from theramark.pages.page import Page, View
from theramark.pages.paragraph import paragraph
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import Attachments, Excerpt, cut, with_names
from theramark.runs.result import Result
from theramark.tables import Tables
from theramark.wording import listed

_CURVES_PER_UNIT = 6_000
_SECONDS_PER_CURVE = 2e-4


class Curves(Analysis[CurvesParameters]):
    kind = "curves"
    title = "Dose-response curves"
    summary = "Fit each curve, rank the lines, check the replicates and score combinations."
    question = Question.BENCH
    asks = "How good are my plates, curves and combinations?"
    manual_page = "curves"
    tables = TABLES | plate_tables.TABLES | combination_tables.TABLES
    parameters = CurvesParameters

    def obstacle(self, panel: Panel) -> str | None:
        if panel.doses is None and panel.combinations is None:
            return (
                "This panel's response has one value for each line and drug. Curves need a "
                "response file with doses and viabilities."
            )
        return None

    def plan(self, panel: Panel, parameters: CurvesParameters) -> list[Unit]:
        singles, pairs = _chosen_wells(panel, parameters)
        units = [] if singles is None else _units_of_drugs(singles)
        return units if pairs is None else units + combination_tables.plan(pairs)

    def scope(self, panel: Panel, parameters: CurvesParameters) -> list[Scope]:
        lines: set[str] = set()
        drugs: set[str] = set()
        for wells in _chosen_wells(panel, parameters):
            if wells is not None:
                lines.update(wells["cell_line"].unique())
                drugs.update(*(wells[name].unique() for name in PAIR if name in wells))
        return [Scope(len(lines), sorted(drugs))]

    def compute(
        self, panel: Panel, parameters: CurvesParameters, unit: Unit, progress: Progress
    ) -> Frames:
        if (pairs := wells_of_pairs(panel, unit.spec.get("pairs", []))) is not None:
            return combination_tables.compute(with_control_errors(pairs, panel.plates), progress)
        wells = wells_of_drugs(panel, unit.spec["drugs"])
        assert wells is not None  # `plan` has seen to it.
        return single_drugs.compute(treated_wells(wells), progress)

    def combine(self, panel: Panel, parameters: CurvesParameters, computed: Tables) -> Frames:
        chosen = Selection.of(panel, parameters.drugs)
        quality = plate_tables.tabulate(wells_of_plates(panel, chosen))
        return {**single_drugs.combine(panel), **combination_tables.combine(panel), **quality}

    def measures(self, panel: Panel, parameters: CurvesParameters) -> Measures:
        return {"dose": Readout.of_doses(panel)}

    def warm_up(self) -> None:
        fit.warm_up()

    def excerpt(self, panel: Panel, parameters: CurvesParameters, tables: Tables) -> Excerpt:
        chosen = Selection.of(panel, parameters.drugs)
        part = replace(
            cut(panel, [*chosen.drugs, *chosen.pairs], ()),
            doses=wells_of_drugs(panel, chosen.drugs),
            combinations=wells_of_pairs(panel, chosen.pairs),
            plates=wells_of_plates(panel, chosen),
        )
        parameters = with_names(parameters, drugs=chosen.names, cell_lines=part.response.index)
        return Excerpt(part, parameters, Attachments())

    def page(self, parameters: CurvesParameters, tables: Tables, view: View) -> Page:
        if tables.rows("summaries"):
            return curves_page(tables, view)
        notes = [*plates.notes(tables), *combinations.notes(tables)]
        sections = [*combinations.sections(tables, view), *plates.sections(tables, view)]
        return Page(combinations.verdict(tables), notes, sections=sections)

    def methods(self, parameters: CurvesParameters, tables: Tables) -> str:
        if tables.rows("summaries") or not tables.rows("synergy"):
            return curves_methods(parameters, tables)
        return paragraph(
            combinations.methods(tables), parameters.line_limits(), plates.methods(tables)
        )


def _chosen_wells(
    panel: Panel, parameters: CurvesParameters
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Of drugs alone, and of pairs. One of the two has rows."""
    chosen = Selection.of(panel, parameters.drugs)
    singles, pairs = wells_of_drugs(panel, chosen.drugs), wells_of_pairs(panel, chosen.pairs)
    if singles is None and pairs is None:
        advice = " Choose a pair, or both of its drugs." if panel.combinations is not None else ""
        raise InputError(
            f"The chosen cell lines have no wells of {listed(chosen.names)} alone.{advice}"
        )
    return None if singles is None else treated_wells(singles), pairs


def _units_of_drugs(wells: pd.DataFrame) -> list[Unit]:
    curves = wells.groupby("drug")["cell_line"].nunique()
    units = []
    for number, batch in curves.groupby((curves.cumsum() - curves) // _CURVES_PER_UNIT):
        drugs = list(batch.index)
        label = drugs[0] if len(drugs) == 1 else f"{drugs[0]} to {drugs[-1]}"
        seconds = _SECONDS_PER_CURVE * float(batch.sum())
        units.append(Unit(f"curves-{number}", label, seconds, {"drugs": drugs}))
    return units


@register(Curves)
def curves(
    panel: Panel,
    *,
    drugs: str | Sequence[str] = (),
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Fit each curve, rank the lines, check the replicates and score combinations.

    Examples
    --------
    >>> import pandas as pd
    >>> import theramark
    >>> wells = pd.DataFrame({"dose_uM": [0.01, 0.1, 1, 10], "viability": [0.99, 0.91, 0.5, 0.09]})
    >>> wells = wells.assign(cell_line="SIM-001", drug="Simdrug-A1")
    >>> result = theramark.curves(theramark.read_panel(wells))
    >>> round(result["summaries"]["ic50"].item(), 1)
    1.0
    """
    return run_analysis(Curves, **locals())
