"""The `layers` analysis: every layer on the same lines and folds, pooled and in each tissue."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from theramark.analyses.kinds import register
from theramark.analyses.layers.gene_sets import GeneSetTests
from theramark.analyses.layers.page import layers_page
from theramark.analyses.layers.parameters import MOST_OUTCOMES, LayersParameters
from theramark.analyses.layers.tables import ALL_LINES, EARLY, TABLES, WITHIN, score_tables
from theramark.analyses.layers.text import layers_methods, layers_protocol
from theramark.errors import InputError
from theramark.evaluation.analysis import Evaluating
from theramark.evaluation.cohort import FEWEST_PATIENTS, Cohort, most_variable, select
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.tables import TISSUE_ONLY
from theramark.evaluation.tasks import tasks_of
from theramark.evaluation.variants import Variant, Variants
from theramark.methods.models.base import DrugModel
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.pages.measures import Measures
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readout import Readout
from theramark.runs.analysis import Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import GeneSets, run_analysis
from theramark.runs.gene_sets import read_gene_sets
from theramark.runs.result import Result
from theramark.tables import Tables
from theramark.wording import counted, joined, quoted

_USUAL_REPEATS = 3
_BLOCK_FEATURES = 4096


class Layers(Evaluating[LayersParameters]):
    kind = "layers"
    title = "Compare layers"
    summary = "Find which kind of data predicts best, and whether combining them or tissue does."
    question = Question.BEST_PREDICTOR
    asks = "Is protein, RNA or mutation data worth measuring?"
    manual_page = "layers"
    tables = TABLES
    takes = ("gene_sets",)
    parameters = LayersParameters
    page = staticmethod(layers_page)
    methods = staticmethod(layers_methods)

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers:
            return "The panel has no layer to compare. Add some, such as protein and RNA levels."
        if len(panel.response) < FEWEST_PATIENTS:
            return (
                f"Comparing layers needs {FEWEST_PATIENTS} cell lines, and the panel has "
                f"{len(panel.response)}. Add lines."
            )
        return None

    def evaluations(self, panel: Panel, parameters: LayersParameters) -> Iterator[Evaluation]:
        cohort = _cohort(panel, parameters)
        yield (pooled := _evaluation(cohort, ALL_LINES, parameters))
        tissues = panel.tissues.to_numpy(object)
        present = set(tissues[cohort.lines])
        if parameters.by_tissue and len(present) > 1 and pooled.admitted().cohort.drugs:
            for tissue in sorted(present - {UNKNOWN_TISSUE, ALL_LINES, WITHIN}):
                if (within := cohort.among(tissues == tissue)).drugs:
                    yield _evaluation(within, tissue, parameters)

    def plan(self, panel: Panel, parameters: LayersParameters) -> list[Unit]:
        units = super().plan(panel, parameters)
        return units + self._gene_sets(panel, parameters).units(pd.DataFrame())

    def scope(self, panel: Panel, parameters: LayersParameters) -> list[Scope]:
        scopes = super().scope(panel, parameters)
        return [replace(scope, layer="", drug_noun=parameters.noun) for scope in scopes]

    def compute(
        self, panel: Panel, parameters: LayersParameters, unit: Unit, progress: Progress
    ) -> Frames:
        if tasks_of(unit)[0].shuffles:
            return self._gene_sets(panel, parameters).compute(unit, progress)
        return super().compute(panel, parameters, unit, progress)

    def extend(self, panel: Panel, parameters: LayersParameters, computed: Tables) -> list[Unit]:
        scores = computed.read("subset_scores")
        return self._gene_sets(panel, parameters).units(scores) if len(scores) else []

    def tabulate(self, panel: Panel, parameters: LayersParameters, outcome: Outcome) -> Frames:
        gene_sets, tissues = self._gene_sets(panel, parameters), len(outcome.evaluations) - 1
        return {
            **score_tables(outcome, _models(outcome.evaluations[0].cohort, parameters)),
            "gene_sets": gene_sets.tests(outcome.computed.read("subset_scores")),
            "protocol": layers_protocol(panel, parameters, tissues, gene_sets.untried),
        }

    def measures(self, panel: Panel, parameters: LayersParameters) -> Measures:
        measures = super().measures(panel, parameters)
        if predicted := parameters.predicted(panel.layers):
            return {**measures, "response": Readout.of_layer(panel.layers[predicted])}
        return measures

    def _gene_sets(self, panel: Panel, parameters: LayersParameters) -> GeneSetTests:
        """They are tried on all lines, and on the folds of the first repeat."""
        once = parameters.model_copy(update={"repeats": 1})
        pooled = next(self.evaluations(panel, once)).admitted()
        return GeneSetTests(pooled, parameters, self.attached.gene_sets)


def _evaluation(cohort: Cohort, tissue: str, parameters: LayersParameters) -> Variants:
    models, variants = _models(cohort, parameters), {}
    for source, name in models.items():
        model = MODELS[name]
        assert isinstance(model, DrugModel)
        if source in cohort.layers:
            variants[source] = Variant(model, [source], averaged=EARLY in models)
        else:
            variants[source] = Variant(model, cohort.layers if source == EARLY else [])
    scheme = parameters.fold_scheme(cohort.panel, repeats=_USUAL_REPEATS)
    key, first = {"layer": "all", "tissue": tissue}, variants[cohort.layers[0]]
    return Variants(key, f"in {tissue}", cohort, first.model, scheme, variants=variants)


def _models(cohort: Cohort, parameters: LayersParameters) -> dict[str, str]:
    """The name of the model of each `layer` in the tables that has one of its own."""
    layers = {name: cohort.panel.layers[name] for name in cohort.layers}
    models = {name: model_name(parameters.model, [layer]) for name, layer in layers.items()}
    if parameters.integration and len(layers) > 1:
        models[EARLY] = model_name(parameters.model, layers.values())
    if len(set(cohort.tissues)) > 1:
        models[TISSUE_ONLY] = parameters.model if parameters.includes_tissue else "tissue"
    return models


def _cohort(panel: Panel, parameters: LayersParameters) -> Cohort:
    """A predicted layer's features take the place of the drugs."""
    compared, predicted = parameters.compared(panel), parameters.predicted(panel.layers)
    has = parameters.layers_of_lines(panel)
    lines = has.index[has.all(axis="columns")]
    if len(lines) < FEWEST_PATIENTS:
        counts = joined([f"{quoted(str(name))} has {n:,}" for name, n in has.sum().items()])
        raise InputError(
            f"Comparing layers needs {FEWEST_PATIENTS} cell lines that have every layer, and there "
            f"are {len(lines)}: of {counted(len(has), 'line')}, {counts}. Choose fewer layers or "
            "more lines."
        )
    values = panel.layers[predicted].values if predicted else panel.response
    names = sorted(values.columns if predicted else parameters.drugs_read(panel))
    if parameters.most_variable:
        names = _most_variable(values, names, lines, parameters.most_variable)
    if len(names) > MOST_OUTCOMES:
        raise InputError(
            f"There are {len(names):,} drugs or features to predict, and the limit is "
            f'{MOST_OUTCOMES:,}. Set "Most variable" to keep those that differ most.'
        )
    if predicted:
        response = values[names].reindex(panel.response.index)
        panel = replace(panel, response=response, higher_is="sensitive")
    return select(panel, names, compared)


def _most_variable(
    values: pd.DataFrame, names: list[str], lines: "pd.Index[str]", count: int
) -> list[str]:
    """A block at a time, so that a large layer is never copied whole."""
    kept: list[str] = []
    for start in range(0, len(names), _BLOCK_FEATURES):
        rivals = kept + names[start : start + _BLOCK_FEATURES]
        block = values[rivals].loc[lines].to_numpy(np.float64).T
        kept = list(compress(rivals, most_variable(block, count)))
    return kept


@register(Layers)
def layers(
    panel: Panel,
    *,
    gene_sets: GeneSets | str | PathLike[str] | None = None,
    layers: str | Sequence[str] = (),
    predicted_layer: str | None = None,
    model: str = "recommended",
    drugs: str | Sequence[str] = (),
    most_variable: int | None = None,
    by_tissue: bool = True,
    integration: bool = True,
    random_sets: int | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find which kind of data predicts best, and whether combining them or tissue does.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.layers(panel, drugs="Simdrug-C1", by_tissue=False, integration=False)
    >>> result["summary"].set_index("layer")["spearman_within_folds"].idxmax()
    'rna'
    """
    if isinstance(gene_sets, str | PathLike):
        gene_sets = read_gene_sets(Path(gene_sets))
    return run_analysis(Layers, **locals())
