"""The `lacrosse` analysis: chains on all lines, beside short refits that hold lines out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.analyses.kinds import register
from theramark.analyses.lacrosse.chains import (
    CHAIN,
    compute_stretch,
    first_stretches,
    further_stretches,
)
from theramark.analyses.lacrosse.fitting import MODEL_NAME, FittedLacrosse
from theramark.analyses.lacrosse.page import lacrosse_page
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.posterior import posterior_tables
from theramark.analyses.lacrosse.tables import TABLES
from theramark.analyses.lacrosse.text import lacrosse_methods, run_sentences
from theramark.evaluation.analysis import Evaluating
from theramark.evaluation.cohort import FEWEST_PATIENTS, Cohort, select
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.protocol import protocol_table
from theramark.evaluation.scores import REPORTED
from theramark.evaluation.tables import POOLED
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.methods.lacrosse.prior import MOST_LINES
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Question, Scope, Sequel, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.lacrosse_settings import MOST_SWEEPS
from theramark.runs.result import Result
from theramark.stored_models.fits import Fits
from theramark.tables import Tables

_FOLDS = 5
# A refit gets one in this many of the sweeps that the user fixes. Predictions improve no further
# after a few hundred.
_SWEEPS_PER_REFIT_SWEEP, _FEWEST_REFIT_SWEEPS, _MOST_REFIT_SWEEPS = 25, 10, 120
_LONGER = 4


class _Refits(Evaluation):
    def obstacle(self) -> str | None:
        """They are smaller than the chains, which are limited only by their lines."""
        return super().obstacle() if self.cohort.lines.size > MOST_LINES else None


class Lacrosse(Evaluating[LacrosseParameters]):
    kind = "lacrosse"
    title = "Find latent characteristics"
    summary = "Group the drugs that act alike, and find the few features behind each group."
    question = Question.MARKERS
    asks = "Which drugs act alike, and what drives each group?"
    manual_page = "lacrosse"
    tables = TABLES
    parameters = LacrosseParameters
    page = staticmethod(lacrosse_page)
    methods = staticmethod(lacrosse_methods)

    def evaluations(self, panel: Panel, parameters: LacrosseParameters) -> list[Evaluation]:
        layers = parameters.layers_read(panel)
        cohort = select(panel, parameters.drugs_read(panel), layers, require="any")
        sweeps = parameters.chains * (parameters.sweeps or MOST_SWEEPS) // _SWEEPS_PER_REFIT_SWEEP
        sweeps = min(max(sweeps, _FEWEST_REFIT_SWEEPS), _MOST_REFIT_SWEEPS)
        model = replace(parameters.lacrosse_model(), sweeps=sweeps, chains=1)
        scheme = parameters.fold_scheme(panel, repeats=1, folds=_FOLDS)
        key = {"layer": ", ".join(layers), "tissue": POOLED}
        return [_Refits(key, "by Lacrosse", cohort, model, scheme, fold_by_fold=True)]

    def cohort(self, panel: Panel, parameters: LacrosseParameters) -> Cohort:
        return self.admitted(panel, parameters)[0].cohort

    def plan(self, panel: Panel, parameters: LacrosseParameters) -> list[Unit]:
        refits = super().plan(panel, parameters)
        return first_stretches(self.cohort(panel, parameters), parameters) + refits

    def scope(self, panel: Panel, parameters: LacrosseParameters) -> list[Scope]:
        cohort = self.cohort(panel, parameters)
        return [Scope(cohort.lines.size, cohort.drugs)]

    def compute(
        self, panel: Panel, parameters: LacrosseParameters, unit: Unit, progress: Progress
    ) -> Frames:
        if unit.key.startswith(CHAIN):
            return compute_stretch(self.cohort(panel, parameters), parameters, unit, progress)
        return super().compute(panel, parameters, unit, progress)

    def extend(self, panel: Panel, parameters: LacrosseParameters, computed: Tables) -> list[Unit]:
        return further_stretches(self.cohort(panel, parameters), parameters, computed)

    def tabulate(self, panel: Panel, parameters: LacrosseParameters, outcome: Outcome) -> Frames:
        refits, scores = outcome.evaluations[0], outcome.scores[["drug", *REPORTED]]
        tables = posterior_tables(refits.cohort, parameters, outcome.computed)
        summary = [outcome.mean_scores(refits, scores["drug"].tolist())] if len(scores) else []
        return {
            **tables,
            "drugs": tables["drugs"].merge(scores, how="left"),
            "summary": pd.DataFrame(summary),
            "protocol": protocol_table(methods=run_sentences(parameters)),
        }

    def sequel(
        self, parameters: LacrosseParameters, tables: Tables
    ) -> Sequel[LacrosseParameters] | None:
        if not tables.rows("checkpoints"):
            return None
        if (
            end := int(tables.read("checkpoints", columns=["sweep"])["sweep"].max())
        ) >= MOST_SWEEPS:
            return None
        longer = {"sweeps" if parameters.sweeps else "max_sweeps": min(_LONGER * end, MOST_SWEEPS)}
        return Sequel(
            parameters.model_copy(update=longer), CHAIN, ("trace", "draws", "checkpoints")
        )

    def model_names(self, parameters: LacrosseParameters, tables: Tables) -> list[str]:
        return [MODEL_NAME] if tables.rows("lines") else []

    def fits(self, parameters: LacrosseParameters, tables: Tables, name: str) -> Fits:
        return FittedLacrosse.from_tables(tables)

    def warm_up(self) -> None:
        """Compile or load the kernels, by fitting a few simulated lines."""
        noise = np.random.default_rng(0).normal(size=(FEWEST_PATIENTS, 4))
        LacrosseRegressor(sweeps=1, chains=1).fit(noise[:, :2], noise[:, 2:])


@register(Lacrosse)
def lacrosse(
    panel: Panel,
    *,
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    background: bool = True,
    sweeps: int | None = None,
    max_sweeps: int | None = None,
    chains: int = 4,
    max_lcs: int | None = None,
    target_strength: float = 1.0,
    gene_strength: float = 1.0,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Group the drugs that act alike, and find the few features behind each group.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.lacrosse(panel, layers="protein", sweeps=100, chains=2)
    >>> result["loadings"].columns.tolist()
    ['lc', 'drug', 'loading', 'inclusion', 'firm']
    """
    return run_analysis(Lacrosse, **locals())
