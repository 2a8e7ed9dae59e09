"""Tasks, and the units that they are packed into. How they are cut never changes a result."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from theramark.runs.analysis import Progress, Unit
from theramark.wording import joined

# Enough units for several workers, but none so short that starting it costs more than it does.
_UNITS_WANTED = 24
SHORTEST_UNIT_SECONDS, LONGEST_UNIT_SECONDS = 1.0, 10.0
# A task may run longer where it would otherwise spend over a third of its time on set-up.
WORK_PER_SET_UP = 2
_MOST_ROWS = 2_000_000
_REPORT_SECONDS = 0.2

Span = tuple[int, int]


class Stretch(NamedTuple):
    """Shuffles `start` up to `stop` of one null, of the `cap` that its test has been granted."""

    null: str
    start: int
    stop: int
    cap: int


@dataclass(frozen=True)
class Task:
    """Work on some drugs of one evaluation, in some of its `repeats` and `folds`, or in all.

    It predicts the `real` responses, fits the `final` models, or scores `shuffles`.
    """

    evaluation: int
    drugs: tuple[str, ...]
    real: bool = False
    final: bool = False
    shuffles: tuple[Stretch, ...] = ()
    repeats: Span | None = None
    folds: Span | None = None


@dataclass(frozen=True)
class Timed:
    """A task with its expected seconds on one core, and the `rows` that it makes for each drug.

    It is not cut into pieces of under `least_seconds`.
    """

    task: Task
    set_up: float
    per_drug: float = 0.0
    rows: int = 0
    least_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return self.set_up + len(self.task.drugs) * self.per_drug

    def cut(self, seconds: float) -> Iterator["Timed"]:
        """Into tasks of fewer drugs. A joint model's cost nothing each, and stay together."""
        drugs = self.task.drugs
        if not self.per_drug or len(drugs) == 1:
            yield self
            return
        room = max(seconds - self.set_up, WORK_PER_SET_UP * self.set_up, self.least_seconds)
        most = min(room / self.per_drug, _MOST_ROWS / max(self.rows, 1))
        for start, stop in even_spans(0, len(drugs), most):
            yield replace(self, task=replace(self.task, drugs=drugs[start:stop]))


_AS_JSON = TypeAdapter(list[Task])


def pack(tasks: Sequence[Timed], label_of: Callable[[int], str]) -> list[Unit]:
    """A unit holds tasks of one evaluation, so that it fails alone. `label_of` names that."""
    total = sum(timed.seconds for timed in tasks)
    target = min(max(total / _UNITS_WANTED, SHORTEST_UNIT_SECONDS), LONGEST_UNIT_SECONDS)
    units = []
    for evaluation, own in groupby(tasks, lambda timed: timed.task.evaluation):
        pieces = (piece for timed in own for piece in timed.cut(target))
        units += [_unit(batch, label_of(evaluation)) for batch in _batches(pieces, target)]
    return units


def tasks_of(unit: Unit) -> list[Task]:
    return _AS_JSON.validate_python(unit.spec["tasks"])


def even_spans(start: int, stop: int, longest: float) -> list[Span]:
    count = -(-(stop - start) // max(int(longest), 1))
    edges = [start + (stop - start) * i // count for i in range(count + 1)]
    return list(pairwise(edges))


class Meter:
    """A unit's progress: by the drugs that are done, and within one by time, as it may stop early.

    Call it with any share, often: it raises when the run is cancelled.
    """

    def __init__(self, unit: Unit, progress: Progress) -> None:
        self._progress, self._steps = progress, sum(len(task.drugs) for task in tasks_of(unit))
        self._seconds, self._done, self._share = unit.seconds, 0, 0.0
        self._began, self._reported = time.monotonic(), -np.inf

    def __call__(self, share: float = 0.0) -> None:
        if (now := time.monotonic()) - self._reported >= _REPORT_SECONDS:
            self._reported = now
            by_time = 1 - np.exp(-1.5 * (now - self._began) / self._seconds)
            self._share = max(self._share, self._done / self._steps, float(by_time))
            self._progress(self._share)

    def advance(self, drugs: int) -> None:
        self._done += drugs
        self()


def _batches(pieces: Iterable[Timed], target: float) -> Iterator[list[Timed]]:
    batch: list[Timed] = []
    seconds, rows = 0.0, 0
    for piece in pieces:
        size = piece.rows * len(piece.task.drugs)
        if batch and (seconds + piece.seconds > target or rows + size > _MOST_ROWS):
            yield batch
            batch, seconds, rows = [], 0.0, 0
        batch.append(piece)
        seconds, rows = seconds + piece.seconds, rows + size
    yield batch


def _unit(batch: Sequence[Timed], label: str) -> Unit:
    """Tasks that differ only in their drugs become one."""
    tasks = [
        replace(work, drugs=tuple(drug for timed in alike for drug in timed.task.drugs))
        for work, alike in groupby(batch, lambda timed: replace(timed.task, drugs=()))
    ]
    first, spec = tasks[0], {"tasks": _AS_JSON.dump_python(tasks, mode="json")}
    drugs = list(dict.fromkeys(drug for task in tasks for drug in task.drugs))
    parts = [f"{joined(drugs, 1)} {label}"]
    parts += [
        f"shuffles after {s.start:,} ({s.null.replace('_', ' ')})"
        for s in first.shuffles[:1]
        if not first.real
    ]
    parts += [
        f"{noun} {span[0] + 1}"
        for noun, span in (("repeat", first.repeats), ("fold", first.folds))
        if span
    ]
    if first.final and not first.real:
        parts.append("final model")
    key = sha256(repr(spec).encode()).hexdigest()[:24]
    return Unit(key, ", ".join(parts), sum(timed.seconds for timed in batch), spec)
