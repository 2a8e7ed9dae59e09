"""The `choose_lines` analysis. Its panel is the reference screen, and one unit does it all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.analyses.choose_lines.choosing import Choice, screen_kernel, to_span, to_test
from theramark.analyses.choose_lines.page import choose_lines_page
from theramark.analyses.choose_lines.parameters import ChooseLinesParameters
from theramark.analyses.choose_lines.pool import Pool
from theramark.analyses.choose_lines.power import power_table
from theramark.analyses.choose_lines.tables import AVAILABLE, CHOSEN, OTHER, TABLES
from theramark.analyses.choose_lines.text import choose_lines_methods, unused_names
from theramark.analyses.kinds import register
from theramark.arrays import FloatArray
from theramark.methods.line_choice.spanning import map_of
from theramark.pages.measures import Measures
from theramark.pages.paragraph import every
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import Excerpt, cut
from theramark.runs.result import Result
from theramark.screens.lines import everyday_names
from theramark.tables import Tables
from theramark.wording import counted

# Without a marker, power is corrected for a layer of about every gene.
_GENES = 20_000
_SECONDS, _SECONDS_PER_PAIR_AND_COLUMN, _SECONDS_PER_PAIR_AND_CHOICE = 0.5, 5e-11, 6e-9


class ChooseLines(Analysis[ChooseLinesParameters]):
    kind = "choose_lines"
    title = "Choose lines to screen"
    summary = (
        "Before a screen of your own: pick the lines that span this screen's variation or best "
        "test a marker, with the power to expect."
    )
    question = Question.BENCH
    asks = "Which lines should I screen first?"
    manual_page = "choosing-lines"
    tables = TABLES
    runs_on_reference = True
    parameters = ChooseLinesParameters
    page = staticmethod(choose_lines_page)
    methods = staticmethod(choose_lines_methods)

    def obstacle(self, panel: Panel) -> str | None:
        return None

    def plan(self, panel: Panel, parameters: ChooseLinesParameters) -> list[Unit]:
        Pool.of(panel, parameters)
        layers = (panel.layers[name].values for name in parameters.layers_spanned(panel))
        columns = len(parameters.drugs_read(panel)) + sum(values.shape[1] for values in layers)
        per_pair = _SECONDS_PER_PAIR_AND_COLUMN * columns
        per_pair += _SECONDS_PER_PAIR_AND_CHOICE * parameters.count
        return [Unit("all", "Choosing lines", _SECONDS + per_pair * len(panel.response) ** 2)]

    def scope(self, panel: Panel, parameters: ChooseLinesParameters) -> list[Scope]:
        pool = Pool.of(panel, parameters)
        notes = [f"The marker is {pool.marker[1]} in {pool.marker[0]}."] if pool.marker else []
        notes += unused_names(pool.names)
        return [Scope(int(pool.candidates.sum()), parameters.drugs_read(panel), notes=notes)]

    def compute(
        self, panel: Panel, parameters: ChooseLinesParameters, unit: Unit, progress: Progress
    ) -> Frames:
        pool, kernel = Pool.of(panel, parameters), screen_kernel(panel, parameters)
        progress(0.4)
        choice = (to_test if pool.marker else to_span)(panel, pool, kernel, parameters.count)
        progress(0.6)
        features = panel.layers[pool.marker[0]].values.shape[1] if pool.marker else _GENES
        lines = _every_line(panel, pool, choice, kernel)
        return {
            "chosen": _chosen(lines, pool, choice),
            "lines": lines,
            "power": power_table(pool, choice, features, parameters.seed),
            "names": pool.names,
            "design": _design(panel, parameters, pool).assign(features=features),
        }

    def combine(self, panel: Panel, parameters: ChooseLinesParameters, computed: Tables) -> Frames:
        return {}

    def measures(self, panel: Panel, parameters: ChooseLinesParameters) -> Measures:
        """Of the layers alone, since no response is shown and its direction plays no part."""
        return {of: m for of, m in super().measures(panel, parameters).items() if of != "response"}

    def excerpt(self, panel: Panel, parameters: ChooseLinesParameters, tables: Tables) -> Excerpt:
        excerpt, lines = super().excerpt(panel, parameters, tables), tables.read("lines")
        has_ids = (lines["name"] != lines["cell_line"]).any()
        if not (parameters.available or parameters.include or has_ids):
            return excerpt
        read = parameters.drugs_read(panel), parameters.layers_read(panel)
        return replace(excerpt, panel=cut(panel, *read, columns=["synonyms"]))


def _every_line(panel: Panel, pool: Pool, choice: Choice, kernel: FloatArray) -> pd.DataFrame:
    status = np.where(pool.candidates, AVAILABLE, OTHER)
    status[choice.lines] = CHOSEN
    x, y = np.where(kernel.diagonal() > 0, map_of(kernel).T, np.nan)
    described = {"cell_line": panel.response.index, "tissue": panel.tissues.to_numpy()}
    described["name"] = everyday_names(panel).to_numpy()
    return pd.DataFrame({**described, "status": status, "value": pool.values, "x": x, "y": y})


def _chosen(lines: pd.DataFrame, pool: Pool, choice: Choice) -> pd.DataFrame:
    rows = lines.iloc[choice.lines]
    names = pool.names.drop_duplicates("cell_line").set_index("cell_line")["name"]
    return rows.assign(
        your_name=names.reindex(rows["cell_line"], fill_value="").to_numpy(),
        order=np.arange(1, len(rows) + 1),
        group=choice.group,
        why=choice.why,
    )


def _design(panel: Panel, parameters: ChooseLinesParameters, pool: Pool) -> pd.DataFrame:
    drugs, (layer, feature) = len(parameters.drugs_read(panel)), pool.marker or ("", "")
    responses = [f"the responses to {counted(drugs, 'drug')}"] if drugs else []
    design = {
        "layer": layer,
        "feature": feature,
        "binary": pool.is_binary,
        "spanned": every([*responses, *parameters.layers_spanned(panel)]),
        "drugs": drugs,
        "candidates": pool.candidates.sum(),
    }
    return pd.DataFrame([design])


@register(ChooseLines)
def choose_lines(
    panel: Panel,
    *,
    available: str | Sequence[str] = (),
    count: int = 30,
    marker: str = "",
    include: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Pick the lines that span a screen's variation or best test a marker, and give their power.

    `panel` is the reference: a public or earlier screen, or layers alone.

    Examples
    --------
    >>> import theramark
    >>> result = theramark.choose_lines(theramark.simulated_panel(), count=12, marker="SIMP001")
    >>> sorted(set(result["chosen"]["group"]))
    ['high', 'low']
    """
    return run_analysis(ChooseLines, **locals())
