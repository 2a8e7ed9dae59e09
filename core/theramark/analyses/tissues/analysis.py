"""The `tissues` analysis: an evaluation for each layer, tissue and way of training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from theramark.analyses.kinds import register
from theramark.analyses.tissues.page import tissues_page
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.tables import MATCHED, NAMED, OTHERS, TABLES, WITHIN
from theramark.analyses.tissues.tabulating import tissues_tables
from theramark.analyses.tissues.text import tissues_methods
from theramark.evaluation.analysis import Evaluating
from theramark.evaluation.cohort import FEWEST_PATIENTS, Cohort, select
from theramark.evaluation.costs import ShuffleTest, affordable
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.shuffles import FREE, MOST_SHUFFLES
from theramark.evaluation.splits import FoldScheme
from theramark.evaluation.tables import ALL_DRUGS
from theramark.evaluation.train_test import SizeMatched, TrainTest, Transferred
from theramark.methods.models.base import Model
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import Frames, Question, Scope
from theramark.runs.functions import run_analysis
from theramark.runs.names import chosen_names
from theramark.runs.result import Result

_REPEATS = 2
# The usual shuffles within a tissue, at first and at most.
_FIRST_CAP, _LAST_CAP = 199, 1_000_000
MOST_PREDICTIONS = 2_000_000


class Tissues(Evaluating[TissuesParameters]):
    kind = "tissues"
    title = "Transfer between tissues"
    summary = "Find whether a tissue is better predicted from its own lines or from other tissues."
    question = Question.ELSEWHERE
    asks = "Can other tissues stand in for mine?"
    manual_page = "transfer"
    tables = TABLES
    parameters = TissuesParameters
    page = staticmethod(tissues_page)
    methods = staticmethod(tissues_methods)

    def obstacle(self, panel: Panel) -> str | None:
        if obstacle := super().obstacle(panel):
            return obstacle
        sizes = panel.tissues.value_counts().drop(UNKNOWN_TISSUE, errors="ignore")
        if not ((sizes >= FEWEST_PATIENTS) & (sizes.sum() - sizes >= FEWEST_PATIENTS)).any():
            return (
                f"This needs a tissue with {FEWEST_PATIENTS} cell lines, and as many from other "
                'tissues. Add lines, or a cell-line table with a "tissue" column.'
            )
        return None

    def evaluations(self, panel: Panel, parameters: TissuesParameters) -> list[Evaluation]:
        return _listed(panel, parameters)

    def scope(self, panel: Panel, parameters: TissuesParameters) -> list[Scope]:
        notes = ["Each tissue of these lines is predicted in turn."]
        return [replace(scope, notes=notes) for scope in super().scope(panel, parameters)]

    def tabulate(self, panel: Panel, parameters: TissuesParameters, outcome: Outcome) -> Frames:
        return tissues_tables(parameters, outcome)


# Every unit asks again, and there are many small ones.
@lru_cache(maxsize=1)
def _listed(panel: Panel, parameters: TissuesParameters) -> list[Evaluation]:
    return list(_evaluations(panel, parameters))


def _evaluations(panel: Panel, parameters: TissuesParameters) -> Iterator[Evaluation]:
    drugs, tissues = parameters.drugs_read(panel), panel.tissues.to_numpy(object)
    cohorts = {name: select(panel, drugs, [name]) for name in parameters.layers_read(panel)}
    folds = parameters.fold_scheme(panel, repeats=_REPEATS)
    most = parameters.permutations or MOST_SHUFFLES
    unrefitted = ShuffleTest((FREE,), most, most, parameters.early_stop, refitted=False)
    transfers = _transfers(panel, parameters)
    tested = np.isin(tissues, list(transfers))
    responses = sum(c.measured[:, tested[c.lines]].sum() for c in cohorts.values())
    # Each response also has a row for each repeat, and one or two for the other transfers.
    kept_draws = max(MOST_PREDICTIONS // max(responses, 1) - folds.repeats - 2, 1)
    too_small = (
        f"The tissue has fewer than {parameters.min_lines} lines in the layer. Name the "
        "tissues to predict smaller ones"
    )
    for layer, cohort in cohorts.items():
        name = model_name(parameters.model, [panel.layers[layer]])
        # Shuffles and draws are of each drug's own lines.
        model = replace(MODELS[name], takes_gaps=False)
        in_layer = tissues[panel.has_layer(layer)]
        fewest = 0 if parameters.tissues else parameters.min_lines
        predicted = [tissue for tissue in transfers if (in_layer == tissue).sum() >= fewest]
        for tissue, schemes in transfers.items():
            key = {"layer": layer, "tissue": tissue, "model": name, "trained_on": WITHIN}
            label = f"from {layer} in {tissue}"
            if tissue not in predicted:
                empty = replace(cohort.keeping([]), left_out={ALL_DRUGS: too_small})
                yield Evaluation(key, label, empty, model, folds)
                continue
            own = cohort.among(tissues == tissue)
            effort = _effort(model, own, parameters, len(predicted))
            yield Evaluation(key, label, own, model, *effort, layer, WITHIN)
            for way, scheme in schemes.items():
                yield Transferred(
                    key | {"trained_on": way},
                    f"{label} ({way})",
                    cohort,
                    model,
                    scheme,
                    unrefitted,
                    family=layer,
                    question=way,
                    kept_repeats=kept_draws,
                )


def _effort(
    model: Model, cohort: Cohort, parameters: TissuesParameters, tissues: int
) -> tuple[FoldScheme, ShuffleTest]:
    """Within one of so many `tissues`. The paper's models get the usual effort at any size."""
    scheme, test = affordable(
        model,
        cohort,
        parameters,
        (FREE,),
        in_full=parameters.model in ("recommended", "pls"),
        most_repeats=_REPEATS,
        highest_first_cap=_FIRST_CAP,
        cohorts=tissues,
    )
    return scheme, replace(test, last_cap=min(test.last_cap, _LAST_CAP))


def _transfers(panel: Panel, parameters: TissuesParameters) -> dict[str, dict[str, TrainTest]]:
    """By tissue and way. A line without a tissue may belong to any, so it is on neither side."""
    tissues, patients = panel.tissues.to_numpy(object), panel.patients.to_numpy()
    known, seed = set(tissues) - {UNKNOWN_TISSUE}, parameters.seed
    sources = chosen_names(parameters.train_on, known, "tissue") if parameters.train_on else []
    transfers = {}
    for tissue in chosen_names(parameters.tissues, known, "tissue"):
        test = tissues == tissue
        others = (tissues != UNKNOWN_TISSUE) & ~np.isin(patients, patients[test])
        transfers[tissue] = {
            OTHERS: TrainTest(1, 1, seed, others, test, "the other tissues"),
            MATCHED: SizeMatched(1, parameters.draws, seed, others, test, "the other tissues"),
        }
        if (named := others & np.isin(tissues, sources)).any():
            transfers[tissue][NAMED] = TrainTest(1, 1, seed, named, test, "the named tissues")
    return transfers


@register(Tissues)
def tissues(
    panel: Panel,
    *,
    tissues: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    train_on: str | Sequence[str] = (),
    model: str = "recommended",
    min_lines: int = 20,
    draws: int = 32,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    permutations: int | None = None,
    early_stop: bool = True,
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find whether a tissue is better predicted from its own lines or from other tissues.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.tissues(
    ...     panel, tissues="simulated lung", layers="protein", drugs="Simdrug-A1", draws=4
    ... )
    >>> bool(result["scores"]["spearman"].min() > 0.3)
    True
    """
    return run_analysis(Tissues, **locals())
