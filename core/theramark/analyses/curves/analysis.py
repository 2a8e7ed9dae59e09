"""The curves analysis. A unit is a batch of drugs."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.curves import combinations, plates, single_drugs
from theramark.analyses.curves.page import curves_page
from theramark.analyses.curves.parameters import CurvesParameters
from theramark.analyses.curves.tables import TABLES
from theramark.analyses.curves.text import curves_methods
from theramark.analyses.kinds import register
from theramark.methods.curves import fit
from theramark.methods.curves.summaries import treated_wells
from theramark.pages.measures import Measures
from theramark.pages.page import Page, View
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import Attachments, Excerpt, cut, with_names
from theramark.runs.names import chosen_drugs
from theramark.runs.result import Result
from theramark.tables import Tables

_CURVES_PER_UNIT = 6_000
_SECONDS_PER_CURVE = 2e-4


class Curves(Analysis[CurvesParameters]):
    kind = "curves"
    title = "Dose-response curves"
    summary = "Fit each curve, rank the lines, check the replicates and compare two curves."
    question = Question.BENCH
    tables = TABLES | plates.TABLES | combinations.TABLES
    parameters = CurvesParameters
    methods = staticmethod(curves_methods)

    def obstacle(self, panel: Panel) -> str | None:
        if panel.doses is None:
            return (
                "This panel's response has one value for each line and drug. Curves need a "
                "response file with doses and viabilities."
            )
        return None

    def plan(self, panel: Panel, parameters: CurvesParameters) -> list[Unit]:
        chosen = chosen_drugs(parameters.drugs, panel)
        curves = _wells(panel, chosen).groupby("drug")["cell_line"].nunique()
        units = []
        for number, batch in curves.groupby((curves.cumsum() - curves) // _CURVES_PER_UNIT):
            drugs = list(batch.index)
            label = drugs[0] if len(drugs) == 1 else f"{drugs[0]} to {drugs[-1]}"
            seconds = _SECONDS_PER_CURVE * float(batch.sum())
            units.append(Unit(f"curves-{number}", label, seconds, {"drugs": drugs}))
        return units

    def scope(self, panel: Panel, parameters: CurvesParameters) -> list[Scope]:
        wells = _wells(panel, chosen_drugs(parameters.drugs, panel))
        return [Scope(wells["cell_line"].nunique(), sorted(wells["drug"].unique()))]

    def compute(
        self, panel: Panel, parameters: CurvesParameters, unit: Unit, progress: Progress
    ) -> Frames:
        return single_drugs.compute(_wells(panel, unit.spec["drugs"]), progress)

    def combine(self, panel: Panel, parameters: CurvesParameters, computed: Tables) -> Frames:
        quality = plates.tabulate(panel, chosen_drugs(parameters.drugs, panel))
        return {**single_drugs.combine(panel), **quality}

    def measures(self, panel: Panel, parameters: CurvesParameters) -> Measures:
        return {"dose": Readout.of_doses(panel)}

    def warm_up(self) -> None:
        fit.warm_up()

    def excerpt(self, panel: Panel, parameters: CurvesParameters, tables: Tables) -> Excerpt:
        assert panel.doses is not None
        drugs = chosen_drugs(parameters.drugs, panel)
        part = replace(cut(panel, drugs, ()), doses=panel.doses[panel.doses["drug"].isin(drugs)])
        parameters = with_names(parameters, drugs=drugs, cell_lines=part.response.index)
        return Excerpt(part, parameters, Attachments())

    def page(self, parameters: CurvesParameters, tables: Tables, view: View) -> Page:
        return curves_page(tables, view)


def _wells(panel: Panel, drugs: list[str]) -> pd.DataFrame:
    assert panel.doses is not None  # `obstacle` has seen to it.
    return treated_wells(panel.doses[panel.doses["drug"].isin(drugs)])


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
    """Fit each curve, rank the lines, check the replicates and compare two curves.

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
