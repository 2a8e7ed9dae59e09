"""Units of slow and joint models: some folds, of the real responses or of some shuffles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise, product
from typing import Any

import pandas as pd

from theramark.analyses.predict.costs import Costs, Effort
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.selection import Cohort
from theramark.errors import InputError
from theramark.runs.analysis import Unit
from theramark.wording import joined

_UNIT_SECONDS = 20.0
_FIRST_SHUFFLES, _GROWTH = 64, 4
_MOST_UNITS = 50_000


def unit_key(spec: Mapping[str, Any]) -> str:
    return sha256(repr(spec).encode()).hexdigest()[:24]


def first_pieces(cohort: Cohort, effort: Effort, parameters: PredictParameters) -> list[Unit]:
    units: list[Unit] = []
    for drugs in _groups(cohort, cohort.drugs):
        cutter = _Cutter(cohort, effort, parameters, drugs)
        units += cutter.real()
        for null in cohort.nulls if effort.first_cap else ():
            units += cutter.shuffled(null, 0, effort.first_cap)
    return units


def further_pieces(
    cohort: Cohort, effort: Effort, parameters: PredictParameters, tests: pd.DataFrame
) -> Iterator[Unit]:
    for _, alike in tests.groupby(["null", "shuffles", "cap"]):
        test = alike.to_dict("records")[0]
        for drugs in _groups(cohort, alike["drug"].tolist()):
            cutter = _Cutter(cohort, effort, parameters, drugs)
            yield from cutter.shuffled(test["null"], test["shuffles"], test["cap"])


def _groups(cohort: Cohort, drugs: list[str]) -> list[list[str]]:
    return [drugs] if cohort.joint else [[drug] for drug in drugs]


@dataclass(frozen=True)
class _Cutter:
    """`drugs` are those to score. A joint model is always fitted to all of the cohort's."""

    cohort: Cohort
    effort: Effort
    parameters: PredictParameters
    drugs: Sequence[str]

    @property
    def _one_repeat(self) -> Costs:
        measured = self.cohort.measured[self.cohort.drugs.index(self.drugs[0])]
        lines = self.cohort.shape.lines if self.cohort.joint else int(measured.sum())
        return Costs.of(self.cohort, lines, self.effort.folds, 1)

    def real(self) -> Iterator[Unit]:
        """The steps are each repeat's folds in turn, and last the final model."""
        costs, steps = self._one_repeat, self.effort.folds * self.effort.repeats + 1
        each = (costs.set_up + costs.fit) / (self.effort.folds + 1)
        for start, stop in even_spans(0, steps, _UNIT_SECONDS / each):
            label = f"fits {start + 1} to {stop} of {steps}"
            yield self._unit(label, (stop - start) * each, steps=[start, stop])

    def shuffled(self, null: str, done: int, cap: int) -> Iterator[Unit]:
        costs, repeats, until = self._one_repeat, self.effort.repeats, cap
        if self.parameters.early_stop and self.parameters.permutations:
            until = min(cap, max(_FIRST_SHUFFLES, _GROWTH * done))
        drugs = len(self.cohort.drugs) / self.cohort.shape.drugs
        seconds = drugs * (until - done) * repeats * costs.shuffle
        if not self.parameters.early_stop and seconds > _MOST_UNITS * _UNIT_SECONDS:
            raise InputError(
                f"{cap:,} shuffles of {self.cohort.model.phrase} would take "
                f"{seconds / 86_400:,.0f} days or more on one core. Choose fewer shuffles, "
                "repeats or drugs, or stop early."
            )
        room = max(_UNIT_SECONDS - costs.set_up, costs.set_up)
        # Where one repeat of one shuffle is too long, it is cut into folds.
        folds = self.effort.folds
        fold_spans = even_spans(0, folds, folds * _UNIT_SECONDS / costs.shuffle)
        for start, stop in even_spans(done, until, room / costs.shuffle):
            each = costs.set_up + (stop - start) * costs.shuffle
            for (first, last), (low, high) in product(
                even_spans(0, repeats, _UNIT_SECONDS / each), fold_spans
            ):
                label = f"shuffles {start + 1:,} to {stop:,} ({null.replace('_', ' ')})"
                label += f", from fold {low + 1} of repeat {first + 1}" if first or low else ""
                spans = {"shuffles": [start, stop], "repeats": [first, last], "folds": [low, high]}
                seconds = (last - first) * each * (high - low) / folds
                yield self._unit(label, seconds, null=null, cap=cap, **spans)

    def _unit(self, label: str, seconds: float, **work: object) -> Unit:
        cohort = self.cohort
        spec = {"layer": cohort.layer, "tissue": cohort.tissue, "drugs": list(self.drugs), **work}
        place = f" in {cohort.tissue}" if self.parameters.by_tissue else ""
        subject = f"{joined(self.drugs, 1)} from {cohort.layer}{place}"
        return Unit(unit_key(spec), f"{subject}, {label}", seconds, spec)


def even_spans(start: int, stop: int, longest: float) -> list[tuple[int, int]]:
    count = -(-(stop - start) // max(int(longest), 1))
    edges = [start + (stop - start) * i // count for i in range(count + 1)]
    return list(pairwise(edges))
