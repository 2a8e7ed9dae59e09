"""The `compare` analysis: one evaluation for each model, all on the same folds."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from theramark.analyses.compare.page import compare_page
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.tables import TABLES
from theramark.analyses.compare.text import HOW_COMPARED, compare_methods
from theramark.analyses.kinds import register
from theramark.errors import InputError
from theramark.evaluation.analysis import layers_table
from theramark.evaluation.borrowing import (
    Borrowing,
    Borrows,
    borrowing_frames,
    borrowing_methods,
    borrowing_notes,
)
from theramark.evaluation.cohort import Cohort, panel_obstacle, select
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.paired import fold_scores, paired_tests
from theramark.evaluation.protocol import protocol_table
from theramark.evaluation.rows import Rows
from theramark.evaluation.scores import ERROR_RATE, Score, concordance
from theramark.evaluation.splits import NO_FOLD, GivenFolds
from theramark.evaluation.tables import POOLED
from theramark.evaluation.tasks import Meter, Task
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Question, Scope
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result
from theramark.screens.borrowed import Borrowed
from theramark.screens.screen import REFERENCE
from theramark.wording import Caveat, counted, joined, quoted

_SHARED_FOLDS = (
    "All drugs share their folds, so one that lacks some lines scores a little differently from a "
    "run of its own."
)
_FAILED = "It failed for some responses, and all models are scored on the same ones."


class _TimedByFold(Borrows):
    def predict(self, cohort: Cohort, task: Task, meter: Meter) -> Iterator[Rows]:
        assert task.repeats
        assert task.folds
        start = time.thread_time()
        held = self.held_out(cohort, task, meter, advances=True)
        fit = {"repeat": 1 + task.repeats[0], "fold": self.scheme.names[task.folds[0]]}
        yield "cpu_time", {**self.key, **fit, "seconds": time.thread_time() - start}
        yield from self.rows_of_held(held, task, meter)

    def prediction_rows(self, held: HeldOut) -> Rows:
        """With the folds' names in place of their numbers."""
        table, columns = super().prediction_rows(held)
        if not np.isfinite(columns["predicted"]).all():
            raise FloatingPointError
        folds = pd.Index(self.scheme.names).take(held.fold_of[held.fold_of != NO_FOLD])
        return table, {**columns, "fold": folds}


class Compare(Borrowing[CompareParameters]):
    kind = "compare"
    title = "Compare models"
    summary = "Find which model best predicts cell lines that it has not seen, and by how much."
    question = Question.BEST_PREDICTOR
    asks = "Would another model do better?"
    manual_page = "compare"
    tables = TABLES
    parameters = CompareParameters
    page = staticmethod(compare_page)
    methods = staticmethod(compare_methods)

    def obstacle(self, panel: Panel) -> str | None:
        if self.attached.reference:
            return self.reference_obstacle(panel)
        return panel_obstacle(panel, needs_layer=False)

    def evaluations(self, panel: Panel, parameters: CompareParameters) -> list[Evaluation]:
        return _runnable(panel, parameters, self.borrowed(panel, parameters))[0]

    def scope(self, panel: Panel, parameters: CompareParameters) -> list[Scope]:
        cohort = self.evaluations(panel, parameters)[0].cohort
        return [Scope(cohort.lines.size, cohort.drugs)]

    def tabulate(self, panel: Panel, parameters: CompareParameters, outcome: Outcome) -> Frames:
        cohort, scheme = outcome.evaluations[0].cohort, outcome.evaluations[0].scheme
        assert isinstance(scheme, GivenFolds)
        tried = {evaluation.key["model"]: evaluation for evaluation in outcome.evaluations}
        drugs_scored = outcome.scores["model"].value_counts()
        scored = {m: e for m, e in tried.items() if drugs_scored.get(m) == len(cohort.drugs)}
        reasons = {model: _FAILED for model in tried if model not in scored}
        borrowed = self.borrowed(panel, parameters)
        reasons |= _runnable(panel, parameters, borrowed)[1]
        folds = np.array(scheme.names)[scheme.fold_of[0, cohort.lines]]
        layers, notes = _usable_layers(
            panel, parameters, cohort.panel.lines_in(REFERENCE) if borrowed else []
        )
        if not (cohort.measured.all() or parameters.fold_column):
            notes.append(_SHARED_FOLDS)
        methods = [*borrowing_methods(borrowed), *(HOW_COMPARED if len(scored) > 1 else [])]
        times = outcome.computed.read("cpu_time").groupby(["model", "repeat", "fold"], sort=False)
        return {
            **(_score_tables(outcome, scored, parameters) if scored else {}),
            "cpu_time": times.sum().reset_index(),
            "skipped_models": pd.DataFrame(sorted(reasons.items()), columns=["model", "reason"]),
            "lines": cohort.panel.tissues.take(cohort.lines).reset_index().assign(fold=folds),
            **borrowing_frames(borrowed, outcome, scored.values()),
            "layers": layers_table(cohort.panel, layers + [REFERENCE] * bool(borrowed)),
            "protocol": protocol_table([*notes, *borrowing_notes(borrowed)], methods),
        }


def _runnable(
    panel: Panel, parameters: CompareParameters, borrowed: Borrowed | None
) -> tuple[list[Evaluation], dict[str, str]]:
    """An evaluation of each chosen model that can run, and why each of the others cannot."""
    layers = _usable_layers(panel, parameters)[0]
    if borrowed:
        panel, layers = borrowed.panel, [*layers, REFERENCE]
    cohort = select(panel, parameters.drugs_read(panel), layers, require="any")
    # A line is held out for all drugs at once.
    scheme = parameters.fold_scheme(panel, repeats=1).shared_by(cohort)
    cohort = scheme.admit(cohort)
    evaluations: list[Evaluation] = []
    obstacles = {}
    for name, model in parameters.chosen_models.items():
        key = {"model": name, "layer": ", ".join(layers), "tissue": POOLED}
        read = cohort if model.reads_features else cohort.reading([])
        evaluation = _TimedByFold(
            key, f"by {model.phrase}", read, model, scheme, fold_by_fold=True, borrowed=borrowed
        )
        if obstacle := evaluation.obstacle():
            obstacles[name] = obstacle
        else:
            evaluations.append(evaluation)
    if parameters.models and obstacles:
        reasons = " ".join(obstacles.values())
        raise InputError(f"{reasons} Or choose the models again, without what cannot run.")
    return evaluations, obstacles


def _usable_layers(
    panel: Panel, parameters: CompareParameters, borrowing: Iterable[str] = ()
) -> tuple[list[str], list[str]]:
    """The layers, and notes on what is left out.

    Layers are dropped, smallest first, until each of the rest has half of the lines that have any.
    """
    lines = panel.response[parameters.drugs_read(panel)].dropna(how="all").index
    has = {name: lines.isin(panel.lines_in(name)) for name in parameters.layers_read(panel)}
    scarce = []
    for name in sorted(has, key=lambda name: has[name].sum()):
        if 2 * has[name].sum() < np.any(list(has.values()), axis=0).sum():
            scarce.append(name)
            del has[name]
    if scarce and parameters.layers:
        raise InputError(
            f"Under half of the cell lines have the layer {quoted(scarce[0])}, so no model "
            "could use it. Choose it alone, choose only its lines, or leave it out."
        )
    notes: list[str] = (
        [Caveat(f"Left out: {joined(scarce)}, which under half of the lines have.")]
        if scarce
        else []
    )
    if has and (without := int((~np.any([*has.values(), lines.isin(borrowing)], axis=0)).sum())):
        notes.append(f"Left out: {counted(without, 'line')} with none of the layers.")
    return list(has), notes


def _score_tables(
    outcome: Outcome, scored: Mapping[str, Evaluation], parameters: CompareParameters
) -> Frames:
    """All the models that were tried share one error rate, since any could have come out best."""
    tried, pve = len(outcome.evaluations), {}
    rows, of_drugs, of_folds = [], [], []
    for model, evaluation in scored.items():
        held = outcome.held_out(outcome.evaluations.index(evaluation))
        means = outcome.mean_scores(evaluation, held.cohort.drugs)
        pve[model] = outcome.score(evaluation, "pve", held.cohort.drugs)
        low, _ = pve[model].mean().interval(ERROR_RATE / tried)
        rows.append({"model": model, "predicts": low.item() > 0, **means})
        shares = pve[model].weights / pve[model].weights.sum()
        own = outcome.scores[outcome.scores["model"] == model]
        of_drugs.append(own.assign(c_index=concordance(held), variance_share=shares))
        of_folds.append(fold_scores(held).assign(model=model))
    by_drug, by_fold = pd.concat(of_drugs), pd.concat(of_folds)
    summary = by_drug.groupby("model").agg({"c_index": "mean", "n": "sum"})
    summary = summary.join(pd.DataFrame(rows).set_index("model"))
    summary = summary.sort_values("pve", ascending=False, kind="stable")
    ranked, pairs = summary.index.tolist(), math.comb(tried, 2)
    # Repeats of the user's own folds differ only in their tuning, so they count as one.
    fit = ["fold"] if parameters.fold_column else ["repeat", "fold"]
    tests = []
    for score in ("pve", "c_index"):
        folds = by_fold.pivot_table(score, fit, "model").reindex(columns=ranked)
        tests.append(paired_tests(folds, pairs).assign(score=score))
    return {
        "summary": summary.reset_index(),
        "differences": pd.DataFrame(_differences(pve, ranked, by_fold, pairs)),
        "tests": pd.concat(tests),
        "by_fold": by_fold,
        "by_drug": by_drug,
    }


def _differences(
    pve: Mapping[str, Score], ranked: list[str], by_fold: pd.DataFrame, pairs: int
) -> Iterator[dict[str, object]]:
    best, *others = ranked
    folds = by_fold.pivot(index=["repeat", "fold"], columns="model", values="pve")
    for other in others:
        gains = pve[best] - pve[other]
        low, high = gains.mean().interval(ERROR_RATE / pairs)
        yield {
            "model": best,
            "other": other,
            "difference": gains.mean().values.item(),
            "low": low.item(),
            "high": high.item(),
            "folds_ahead": (folds[best] > folds[other]).sum(),
            "drugs_ahead": (gains.values > 0).sum(),
        }


@register(Compare)
def compare(
    panel: Panel,
    *,
    reference: Panel | None = None,
    models: str | Sequence[str] = ("mixed", "pls", "ridge", "lasso", "lacrosse", "tissue"),
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    background: bool = True,
    sweeps: int | None = None,
    chains: int = 4,
    max_lcs: int | None = None,
    target_strength: float = 1.0,
    gene_strength: float = 1.0,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find which model best predicts cell lines that it has not seen, and by how much.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.compare(panel, models=["pls", "tissue"], drugs="Simdrug-A1")
    >>> result["summary"].set_index("model")["pve"].idxmax()
    'pls'
    """
    return run_analysis(Compare, **locals())
