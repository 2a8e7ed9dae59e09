"""Models that are trained on some lines and tested on others, so that no shuffle refits them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, IntArray
from theramark.evaluation.cohort import Cohort, why_left_out
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.rows import Rows
from theramark.evaluation.scores import r2_apart_from_level, with_interval
from theramark.evaluation.shuffles import FREE, unrefitted_tests
from theramark.evaluation.splits import NO_FOLD, FoldScheme, Splits, deal
from theramark.evaluation.tasks import Meter, Task
from theramark.methods.folds import INNER_FOLDS
from theramark.methods.ranks import spearman
from theramark.runs.analysis import seeded_rng

_FEWEST_INNER_FOLDS = 3


@dataclass(frozen=True, eq=False)
class TrainTest(FoldScheme):
    """One fold. `training` and `test` are among the panel's lines, and `source` names the first."""

    training: BoolArray
    test: BoolArray
    source: str = ""

    def of(self, cohort: Cohort) -> Splits:
        held_out, repeat = np.tile(self.tested(cohort), (self.repeats, 1)), np.arange(self.repeats)
        return Splits(repeat, np.zeros_like(repeat), held_out, self._inner_folds(cohort))

    def admit(self, cohort: Cohort) -> Cohort:
        cohort = cohort.without(cohort.among(self.test).left_out).among(self.training | self.test)
        trained = self.training[cohort.lines]
        reasons = why_left_out(cohort.responses[:, trained], cohort.patients[trained])
        pairs = zip(cohort.drugs, reasons, strict=True)
        return cohort.without({drug: f"{why}, in {self.source}" for drug, why in pairs if why})

    def tested(self, cohort: Cohort) -> BoolArray:
        return self.test[cohort.lines]

    def training_lines(self, lines: int) -> int:
        return round(lines * float(self.training[self.training | self.test].mean()))

    def count_training(self, cohort: Cohort) -> IntArray:
        return np.asarray(cohort.measured[:, ~self.tested(cohort)].sum(axis=1))

    def _inner_folds(self, cohort: Cohort) -> IntArray:
        """Those of a final model of the training lines."""
        keys = seeded_rng(self.seed, "final").random(cohort.lines.size)
        return deal(cohort.patients, self.training[None, cohort.lines], INNER_FOLDS, keys)


class SizeMatched(TrainTest):
    """Each repeat draws as many of the training lines as are tested, a patient at a time."""

    def admit(self, cohort: Cohort) -> Cohort:
        cohort = super().admit(cohort)
        is_scarce = super().count_training(cohort) < self.count_training(cohort)
        reason = f"No draws, as there are fewer lines in {self.source}"
        return cohort.without(dict.fromkeys(compress(cohort.drugs, is_scarce), reason))

    def training_lines(self, lines: int) -> int:
        return lines - super().training_lines(lines)

    def count_training(self, cohort: Cohort) -> IntArray:
        return np.asarray(cohort.measured[:, self.tested(cohort)].sum(axis=1))

    def _inner_folds(self, cohort: Cohort) -> IntArray:
        tested = self.tested(cohort)
        pool, size = np.flatnonzero(~tested), int(tested.sum())
        patients = pd.factorize(cohort.patients[pool])[0]
        # Named by a tested line, so that other test sets get other draws from a like pool.
        rng = seeded_rng(self.seed, "draws", cohort.line_names[tested][0])
        keys = rng.random((self.repeats, 2, pool.size))
        # Patients come in random order, and so do the lines of each.
        drawn = np.argsort(keys[:, 0, patients] + 1e-12 * keys[:, 1])[:, :size]
        turns = np.cumsum(np.diff(patients[drawn], prepend=-1) != 0, axis=1) - 1
        # So few patients cannot tune a model. Splitting them leaks nothing to the tested lines.
        turns[turns[:, -1] + 1 < _FEWEST_INNER_FOLDS] = np.arange(size)
        inner = np.full((self.repeats, tested.size), NO_FOLD)
        np.put_along_axis(inner, pool[drawn], turns % INNER_FOLDS, axis=1)
        return inner


def predicted_elsewhere(cohort: Cohort, predicted: pd.DataFrame, seed: int) -> HeldOut:
    """As one fold. `predicted` is lines by drugs, in the panel's own direction."""
    every = np.ones(len(cohort.panel.response), bool)
    held = HeldOut.blank(cohort, TrainTest(1, 1, seed, ~every, every))
    own = cohort.panel.sign * predicted.loc[cohort.line_names, cohort.drugs].to_numpy().T
    held.enter(cohort, held.scheme.of(cohort), [(0, own, np.zeros(own.shape, np.int64))])
    return held


@dataclass(frozen=True, eq=False)
class Transferred(Evaluation):
    """Of a `TrainTest`. Only the first `kept_repeats` get rows in `predictions`."""

    kept_repeats: int = 1

    def compute(self, task: Task, meter: Meter) -> Iterator[Rows]:
        assert self.test is not None
        held = cross_predict(self.model, self.cohort.of_drugs(task.drugs), self.scheme, meter)
        yield "predictions", {**self.key, **held.columns(self.kept_repeats)}
        yield self.score_rows(held, task)
        each = spearman(held.predicted, held.observed[:, None])
        low, high = np.quantile(each, [0.1, 0.9], axis=1)
        cap, enough = self.test.first_cap, self.test.enough_hits
        for row, tally in enumerate(unrefitted_tests(held, FREE, cap, enough, meter)):
            names = {"evaluation": task.evaluation, "drug": task.drugs[row], "cap": cap}
            spread = {"draws_low": low[row], "draws_high": high[row]}
            yield "transfers", {**names, **tally._asdict(), **spread}
            meter.advance(1)

    def scores(self, held: HeldOut) -> dict[str, Any]:
        return super().scores(held) | with_interval("r2", r2_apart_from_level(held), refitted=False)

    def _to_match(self, held: HeldOut, scores: Any) -> dict[str, Any]:
        return dict.fromkeys(["test_score", "free_test_score"], scores["spearman"])
