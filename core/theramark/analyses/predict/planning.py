"""Cuts a run into units. How it is cut never changes a result.

A unit of a quick model holds whole drugs. Slow and joint models are cut finer, in `pieces`.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.analyses.predict.costs import Costs, Effort
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.pieces import first_pieces, further_pieces, unit_key
from theramark.analyses.predict.selection import Cohort, cohorts
from theramark.errors import InputError
from theramark.methods.permutation import ENOUGH_HITS
from theramark.panel import Panel
from theramark.runs.analysis import Unit

_SHORTEST_UNIT, _LONGEST_UNIT = 1.0, 10.0
_UNITS_WANTED = 24
# A unit may run longer where it would otherwise spend over a third of its time on set-up.
_WORK_PER_SET_UP = 2


class Stretch(NamedTuple):
    """Shuffles `start` up to `stop` of one null, of the `cap` granted, after `hits` so far."""

    null: str
    start: int
    stop: int
    cap: int
    hits: int = 0


class _Job(NamedTuple):
    """Work on one drug. Jobs with equal `lines` share their set-up."""

    cohort: Cohort
    effort: Effort
    drug: str
    lines: bytes
    stretches: Sequence[Stretch]
    set_up: float
    seconds: float


def first_units(panel: Panel, parameters: PredictParameters) -> list[Unit]:
    if parameters.model == "tissue" and (parameters.by_tissue or panel.tissues.nunique() < 2):
        raise InputError(
            "Tissue means need cell lines of several tissues, modelled together. Choose more "
            'tissues, turn off "Each tissue in turn", or choose another model.'
        )
    everything = list(cohorts(panel, parameters))
    if not any(cohort.drugs for cohort in everything):
        raise InputError(refusal(everything))
    jobs: list[_Job] = []
    pieces: list[Unit] = []
    for cohort in filter(lambda cohort: cohort.drugs, everything):
        if (effort := Effort.of(cohort, parameters)).in_pieces:
            pieces += first_pieces(cohort, effort, parameters)
        else:
            jobs += _first_jobs(cohort, effort, parameters)
    return _pack(jobs, parameters) + pieces


def refusal(everything: Sequence[Cohort]) -> str:
    for cohort in everything:
        if cohort.obstacle:
            return f'The model cannot run on the layer "{cohort.layer}". {cohort.obstacle}'
    drug, reason = next(iter(everything[0].reasons.items()))
    return (
        f'No drug can be modelled. For "{drug}" with the layer "{everything[0].layer}": '
        f"{reason}. Choose more tissues or other drugs, or pool the tissues."
    )


def further_units(panel: Panel, parameters: PredictParameters, tests: pd.DataFrame) -> list[Unit]:
    """Units that take each of `tests` from its `shuffles` towards its `cap`."""
    cohort_of = {(cohort.layer, cohort.tissue): cohort for cohort in cohorts(panel, parameters)}
    jobs: list[_Job] = []
    pieces: list[Unit] = []
    for (layer, tissue), of_cohort in tests.groupby(["layer", "tissue"]):
        cohort = cohort_of[str(layer), str(tissue)]
        effort = Effort.of(cohort, parameters)
        capped = of_cohort.assign(cap=of_cohort["cap"].clip(upper=effort.last_cap))
        wanted = capped[capped["shuffles"] < capped["cap"]]
        if effort.in_pieces:
            pieces += further_pieces(cohort, effort, parameters, wanted)
        else:
            jobs += _further_jobs(cohort, effort, parameters, wanted)
    return _pack(jobs, parameters) + pieces


def _further_jobs(
    cohort: Cohort, effort: Effort, parameters: PredictParameters, tests: pd.DataFrame
) -> Iterator[_Job]:
    for test in tests.to_dict("records"):
        measured = cohort.measured[cohort.drugs.index(test["drug"])]
        costs = Costs.of(cohort, int(measured.sum()), effort.folds, effort.repeats)
        for start, stop in _spans(test["shuffles"], test["cap"], costs, parameters, nulls=1):
            stretch = Stretch(test["null"], start, stop, test["cap"], test["hits"])
            count = stop - start
            if parameters.early_stop and test["hits"]:
                count = min(count, ENOUGH_HITS * start // test["hits"])
            lines, seconds = measured.tobytes(), count * costs.shuffle
            yield _Job(cohort, effort, test["drug"], lines, [stretch], costs.set_up, seconds)


def _first_jobs(cohort: Cohort, effort: Effort, parameters: PredictParameters) -> Iterator[_Job]:
    cap, nulls = effort.first_cap, cohort.nulls

    @cache
    def parts(lines: int) -> list[tuple[list[Stretch], float, float]]:
        costs = Costs.of(cohort, lines, effort.folds, effort.repeats)
        return [
            (
                [Stretch(null, start, stop, cap) for null in nulls],
                costs.set_up,
                costs.fit
                + len(nulls) * costs.first_shuffles(stop - start, early_stop=parameters.early_stop),
            )
            for start, stop in _spans(0, cap, costs, parameters, len(nulls))
        ]

    counts = cohort.measured.sum(axis=1).tolist()
    patterns = map(bytes, np.packbits(cohort.measured, axis=1))
    for drug, pattern, count in zip(cohort.drugs, patterns, counts, strict=True):
        for part in parts(count):
            yield _Job(cohort, effort, drug, pattern, *part)


def _spans(
    done: int, cap: int, costs: Costs, parameters: PredictParameters, nulls: int
) -> list[tuple[int, int]]:
    """With early stopping only the next span is planned, as its hits decide on the rest."""
    seconds = max(2 * _LONGEST_UNIT, 2 * _WORK_PER_SET_UP * costs.set_up)
    length = max(int(seconds / (nulls * costs.shuffle)), 2 * ENOUGH_HITS)
    starts = range(done, cap, length)
    return [(s, min(s + length, cap)) for s in (starts[:1] if parameters.early_stop else starts)]


def _pack(jobs: Sequence[_Job], parameters: PredictParameters) -> list[Unit]:
    total = sum(job.seconds for job in jobs)
    target = min(max(total / _UNITS_WANTED, _SHORTEST_UNIT), _LONGEST_UNIT)
    ordered = sorted(jobs, key=lambda job: (job.cohort.layer, job.cohort.tissue, job.lines))
    return [
        _unit(batch, seconds, parameters)
        for _, of_cohort in groupby(ordered, key=lambda job: job.cohort)
        for batch, seconds in _batches(of_cohort, target)
    ]


def _batches(jobs: Iterable[_Job], target: float) -> Iterator[tuple[list[_Job], float]]:
    batch: list[_Job] = []
    seconds = 0.0
    for job in jobs:
        shares = bool(batch) and batch[-1].lines == job.lines
        limit = max(target, (1 + _WORK_PER_SET_UP) * job.set_up) if shares else target
        if batch and seconds >= limit:
            yield batch, seconds
            batch, seconds, shares = [], 0.0, False
        batch.append(job)
        seconds += job.seconds + (0 if shares else job.set_up)
    yield batch, seconds


def _unit(jobs: Sequence[_Job], seconds: float, parameters: PredictParameters) -> Unit:
    cohort, first = jobs[0].cohort, jobs[0]
    work = [
        {"stretches": list(map(list, stretches)), "drugs": [job.drug for job in alike]}
        for stretches, alike in groupby(jobs, key=lambda job: job.stretches)
    ]
    spec = {
        "layer": cohort.layer,
        "tissue": cohort.tissue,
        "model": cohort.model_name,
        "folds": [first.effort.folds, first.effort.repeats],
        "work": work,
    }
    others = len({job.drug for job in jobs}) - 1
    label = first.drug + (f" and {others} more" if others else "") + f" from {cohort.layer}"
    if parameters.by_tissue:
        label += f" in {cohort.tissue}"
    if start := first.stretches[0].start:
        label += f", shuffles after {start:,}"
    return Unit(unit_key(spec), label, seconds, spec)
