"""A kind of analysis that is a list of evaluations."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import ClassVar

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.evaluation.cohort import panel_obstacle
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.planning import first_tasks, further_tasks
from theramark.evaluation.protocol import shared_protocol
from theramark.evaluation.rows import frames
from theramark.evaluation.tables import ALL_LAYERS, SHARED, WORKING
from theramark.evaluation.tasks import Meter, Timed, pack, tasks_of
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, P, Progress, Scope, Unit
from theramark.tables import Tables, TableSpec
from theramark.wording import quoted


class Evaluating(Analysis[P]):
    """A kind says what to evaluate, and makes its own tables of the outcome."""

    shared_tables: ClassVar[Mapping[str, TableSpec]] = {
        **SHARED,
        **WORKING,
        **Analysis.shared_tables,
    }

    @abstractmethod
    def evaluations(self, panel: Panel, parameters: P) -> Iterable[Evaluation]:
        """Always in the same order. Every unit asks again, so it is quick."""

    @abstractmethod
    def tabulate(self, panel: Panel, parameters: P, outcome: Outcome) -> Frames:
        """The kind's own tables. Its `protocol`, if it has one, comes before the shared one."""

    def obstacle(self, panel: Panel) -> str | None:
        return panel_obstacle(panel)

    def admitted(self, panel: Panel, parameters: P) -> list[Evaluation]:
        return [evaluation.admitted() for evaluation in self.evaluations(panel, parameters)]

    def plan(self, panel: Panel, parameters: P) -> list[Unit]:
        evaluations = self.admitted(panel, parameters)
        if not any(evaluation.cohort.drugs for evaluation in evaluations):
            raise InputError(_refusal(evaluations))
        tasks = [
            timed
            for number, evaluation in enumerate(evaluations)
            if evaluation.cohort.drugs
            for timed in first_tasks(evaluation, number)
        ]
        return pack(tasks, lambda number: evaluations[number].label)

    def scope(self, panel: Panel, parameters: P) -> list[Scope]:
        """One for each layer that is read on its own, or one for all."""
        modelled = [e for e in self.admitted(panel, parameters) if e.cohort.drugs]
        scopes = []
        for layers in dict.fromkeys(e.cohort.layers for e in modelled):
            own = [e for e in modelled if e.cohort.layers == layers]
            lines = np.concatenate([e.cohort.lines[e.scheme.tested(e.cohort)] for e in own])
            drugs = sorted({drug for e in own for drug in e.cohort.drugs})
            together = ALL_LAYERS if own[0].key.get("layer") == ALL_LAYERS else ""
            layer = layers[0] if len(layers) == 1 else together
            scopes.append(Scope(np.unique(lines).size, drugs, layer))
        return scopes

    def compute(self, panel: Panel, parameters: P, unit: Unit, progress: Progress) -> Frames:
        tasks, meter = tasks_of(unit), Meter(unit, progress)
        evaluations = islice(self.evaluations(panel, parameters), tasks[0].evaluation, None)
        evaluation = next(evaluations).admitted()
        try:
            rows = frames(row for task in tasks for row in evaluation.compute(task, meter))
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            failed = f"{evaluation.model.title} found no solution for these data."
            raise InputError(f"{failed} Choose another model.") from error
        progress(1)
        return rows

    def extend(self, panel: Panel, parameters: P, computed: Tables) -> list[Unit]:
        if not computed.rows("shuffles"):
            return []
        outcome = Outcome(self.admitted(panel, parameters), computed)
        tasks: list[Timed] = []
        for tests in outcome.unfinished_tests():
            alike = tests.groupby(["evaluation", "null", "shuffles", "cap"])["drug"].agg(list)
            for number, null, done, cap, drugs in alike.reset_index().to_numpy(object):
                tasks += further_tasks(outcome.evaluations[number], number, drugs, null, done, cap)
        return pack(tasks, lambda number: outcome.evaluations[number].label)

    def combine(self, panel: Panel, parameters: P, computed: Tables) -> Frames:
        outcome = Outcome(self.admitted(panel, parameters), computed)
        own = self.tabulate(panel, parameters, outcome)
        used = np.unique(np.concatenate([e.cohort.lines for e in outcome.evaluations]))
        tissues = outcome.evaluations[0].cohort.panel.tissues.take(used)
        return {
            **dict.fromkeys(WORKING, pd.DataFrame()),
            "skipped": outcome.skipped,
            "lines": tissues.reset_index(),
            "layers": layers_table(panel, parameters.layers_read(panel)),
            **own,
            "protocol": pd.concat([own.get("protocol"), shared_protocol(outcome)]),
        }


def layers_table(panel: Panel, names: Iterable[str]) -> pd.DataFrame:
    layers = {name: panel.layers[name] for name in names}
    rows = [(name, layer.kind, layer.scale, layer.transform) for name, layer in layers.items()]
    return pd.DataFrame(rows, columns=list(SHARED["layers"].columns))


def _refusal(evaluations: list[Evaluation]) -> str:
    if not evaluations or not any(e.cohort.left_out for e in evaluations):
        return "No drug can be modelled. Choose more lines, or other drugs."
    closest = max(evaluations, key=lambda e: len(set(e.cohort.left_out.values())))
    drug, reason = list(closest.cohort.left_out.items())[-1]
    return (
        f"No drug can be modelled. For {quoted(drug)} {closest.label}: {reason.removesuffix('.')}. "
        "Choose more lines, or other drugs, layers or models."
    )
