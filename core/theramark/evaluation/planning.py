"""Cuts an evaluation into tasks. Quick and slow models differ only in how much a task holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from theramark.errors import InputError
from theramark.evaluation.costs import ShuffleTest
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.prediction import is_joint, parts_of
from theramark.evaluation.significance import ENOUGH_HITS
from theramark.evaluation.tasks import (
    SHORTEST_UNIT_SECONDS,
    WORK_PER_SET_UP,
    Span,
    Stretch,
    Task,
    Timed,
    even_spans,
)
from theramark.methods.models.base import Seconds

TASK_SECONDS = 20.0
# Above this for one shuffle, a drug's first few dozen would not fit in one task.
SLOW_SHUFFLE_SECONDS = 0.3
# A slow test with many shuffles advances in rounds, each this much longer, so that it can stop.
_FIRST_ROUND, _GROWTH = 64, 4
_MOST_TASKS = 50_000
# Of drawing a drug's folds, and of scoring and storing one prediction.
_DRUG_SECONDS, _ROW_SECONDS = 5e-4, 6e-7
# Of one line in a shuffle that needs no new fit.
UNREFITTED_SECONDS = 1.2e-8


def first_tasks(evaluation: Evaluation, number: int) -> Iterator[Timed]:
    groups = list(_groups(evaluation, number, evaluation.cohort.drugs))
    tasks = [timed for group in groups for timed in group.first()]
    # Drugs with the same work come together, to be merged.
    return iter(
        sorted(tasks, key=lambda t: (not t.task.real, t.task.repeats or (), t.task.folds or ()))
    )


def further_tasks(
    evaluation: Evaluation, number: int, drugs: Sequence[str], null: str, done: int, cap: int
) -> Iterator[Timed]:
    """Those that take the drugs' tests from `done` shuffles towards `cap`."""
    for group in _groups(evaluation, number, drugs):
        yield from group.shuffles(null, done, cap)


def _groups(evaluation: Evaluation, number: int, drugs: Sequence[str]) -> Iterator["_Group"]:
    for part in parts_of(evaluation.model, evaluation.cohort.of_drugs(drugs)):
        yield _Group(evaluation, Task(number, tuple(part.drugs)), part.lines.size)


@dataclass(frozen=True, eq=False)
class _Group:
    """Drugs that are fitted on the same `lines`. `task` names them, and has no work yet."""

    evaluation: Evaluation
    task: Task
    lines: int

    @property
    def test(self) -> ShuffleTest:
        assert self.evaluation.test is not None
        return self.evaluation.test

    @cached_property
    def fits(self) -> int:
        return self.folds * self.evaluation.scheme.repeats

    @cached_property
    def folds(self) -> int:
        return self.evaluation.scheme.folds_for(self.lines)

    @cached_property
    def reused(self) -> Seconds:
        """The times of one fit that serves shuffles."""
        drugs = self.evaluation.shape.drugs
        return self.evaluation.seconds(self.lines, drugs, reused=True)

    @property
    def is_quick(self) -> bool:
        """Whether a task can hold a drug's real responses and enough shuffles to stop early."""
        is_slow = self.fits * self.reused.shuffle > SLOW_SHUFFLE_SECONDS
        return not (is_slow or is_joint(self.evaluation.model))

    def first(self) -> Iterator[Timed]:
        test = self.evaluation.test
        if test and not test.refitted:
            yield self._unrefitted()
            return
        if test and test.first_cap and self.is_quick:
            yield from self._quick(test.nulls, 0, test.first_cap)
            return
        yield from self._real()
        for null in test.nulls if test and test.first_cap else ():
            yield from self._slow(null, 0, self.test.first_cap)

    def shuffles(self, null: str, done: int, cap: int) -> Iterator[Timed]:
        return self._quick((null,), done, cap) if self.is_quick else self._slow(null, done, cap)

    def _real(self) -> Iterator[Timed]:
        evaluation, repeats = self.evaluation, self.evaluation.scheme.repeats
        once = evaluation.seconds(self.lines, len(self.task.drugs), reused=False)
        per_drug = 0 if is_joint(evaluation.model) else once.shuffle
        set_up, seconds = once.set_up, TASK_SECONDS
        if evaluation.model.takes_gaps and per_drug:
            # All drugs share each fold's set-up, so the work is cut by folds and not by drugs.
            set_up, per_drug = set_up + len(self.task.drugs) * per_drug, 0
            seconds = SHORTEST_UNIT_SECONDS
        at_once = 1 if evaluation.fold_by_fold else seconds / (set_up + per_drug)
        has_final = evaluation.final_rows is not None
        # A joint model's test reads its predictions again, and only those in pieces are kept.
        if at_once >= self.fits and not evaluation.model.takes_gaps:
            task = replace(self.task, real=True, final=has_final)
            yield self._timed(task, self.fits, set_up, self.fits * per_drug)
            return
        for of_repeats, of_folds in product(
            even_spans(0, repeats, at_once / self.folds), even_spans(0, self.folds, at_once)
        ):
            fits = _length(of_repeats) * _length(of_folds)
            task = replace(self.task, real=True, repeats=of_repeats, folds=of_folds)
            yield self._timed(task, fits, set_up, fits * per_drug)
        if has_final:
            yield self._timed(replace(self.task, final=True), 0, 0, 0)

    def _unrefitted(self) -> Timed:
        """A drug's test reads all of its predictions, so they stay in one task."""
        once = self.evaluation.seconds(self.lines, len(self.task.drugs), reused=False)
        tested = int(self.evaluation.scheme.tested(self.evaluation.cohort).sum())
        shuffles = self.test.expected_shuffles(self.test.first_cap, tested)
        per_drug = self.fits * once.shuffle + shuffles * tested * UNREFITTED_SECONDS
        return self._timed(replace(self.task, real=True), self.fits, once.set_up, per_drug)

    def _quick(self, nulls: Sequence[str], done: int, cap: int) -> Iterator[Timed]:
        """With early stopping only the next stretch is planned, as its hits decide on the rest."""
        test, each = self.test, self.fits * self.reused.shuffle * len(nulls)
        room = max(TASK_SECONDS, 2 * WORK_PER_SET_UP * self.fits * self.reused.set_up)
        length = max(int(room / each), 2 * ENOUGH_HITS)
        for start in range(done, cap, length)[: 1 if test.early_stop else None]:
            count, is_first = min(length, cap - start), start == 0
            stretches = tuple(Stretch(null, start, start + count, cap) for null in nulls)
            has_final = is_first and self.evaluation.final_rows is not None
            task = replace(self.task, real=is_first, final=has_final, shuffles=stretches)
            expected = test.expected_shuffles(count, self.lines) if is_first else count
            yield self._timed(task, self.fits, self.reused.set_up, (1 + expected) * each)

    def _slow(self, null: str, done: int, cap: int) -> Iterator[Timed]:
        """The least task is one repeat of one shuffle."""
        test, repeats, until = self.test, self.evaluation.scheme.repeats, cap
        if test.early_stop and test.first_cap == test.last_cap:
            until = min(cap, max(_FIRST_ROUND, _GROWTH * done))
        each, joint = self.fits * self.reused.shuffle, is_joint(self.evaluation.model)
        seconds = (until - done) * each * (1 if joint else len(self.evaluation.cohort.drugs))
        if seconds > _MOST_TASKS * TASK_SECONDS and not test.early_stop:
            raise InputError(
                f"{cap:,} shuffles of {self.evaluation.model.phrase} would take "
                f"{seconds / 86_400:,.0f} days or more on one core. Choose fewer shuffles, "
                "repeats or drugs, or stop early."
            )
        set_up = 0 if joint else self.reused.set_up
        room = max(TASK_SECONDS - self.fits * set_up, self.fits * set_up)
        spans: Sequence[Span | None] = even_spans(0, repeats, 1) if each > room else [None]
        for (start, stop), span in product(even_spans(done, until, room / each), spans):
            task = replace(self.task, shuffles=(Stretch(null, start, stop, cap),), repeats=span)
            work = (stop - start) * each / len(spans)
            yield (
                Timed(task, work) if joint else Timed(task, self.fits // len(spans) * set_up, work)
            )

    def _timed(self, task: Task, fits: int, set_up: float, per_drug: float) -> Timed:
        """`set_up` is that of each of the `fits`. Adds the final model and the bookkeeping."""
        rows = self.lines * fits // self.folds if task.real else 0
        shared, own = _DRUG_SECONDS + fits * set_up, per_drug + rows * _ROW_SECONDS
        if task.final:
            shared += self.reused.set_up
            own += self.evaluation.final_seconds(self.lines)
            rows += self.evaluation.shape.features
        if is_joint(self.evaluation.model) or (task.folds and self.evaluation.model.takes_gaps):
            return Timed(task, shared + len(task.drugs) * own, rows=rows)
        # Each piece would repeat a set-up that serves all drugs.
        return Timed(task, shared, own, rows, TASK_SECONDS * self.evaluation.model.takes_gaps)


def _length(span: Span) -> int:
    return span[1] - span[0]
