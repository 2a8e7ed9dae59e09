"""Evaluations that borrow from a reference screen, and the measure of what that added."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.evaluation.analysis import Evaluating, layers_table
from theramark.evaluation.cohort import panel_obstacle
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.rows import Rows, frames
from theramark.evaluation.scores import Score, pve, spearman, with_interval
from theramark.evaluation.tasks import Meter, Task
from theramark.methods.models.base import Model, Seconds
from theramark.methods.models.catalogue import MODELS
from theramark.pages.borrowing import EVERY_LINE, FROM_OMICS, INSIDE, OUTSIDE
from theramark.pages.measures import Measures, measures_of
from theramark.panel import Panel
from theramark.runs.analysis import Frames, P
from theramark.screens.borrowed import Borrowed
from theramark.screens.screen import REFERENCE
from theramark.wording import counted, joined

WITH, WITHOUT, UNSCREENED = "with", "without", "unscreened"
_FEWEST_SCORED = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Borrows(Evaluation):
    """If it reads the reference, it also predicts its folds without that, as a side variant."""

    borrowed: Borrowed | None = None
    side_variants: ClassVar[tuple[str, ...]] = (WITH, WITHOUT, UNSCREENED)

    @property
    def borrows(self) -> bool:
        return bool(self.borrowed and self.cohort.drugs and REFERENCE in self.cohort.layers)

    def sides(self) -> dict[str, tuple[Model, Sequence[str]]]:
        """Each further variant's model and layers."""
        own = [name for name in self.cohort.layers if name != REFERENCE]
        runs_alone = own and not self.model.obstacle(self.cohort.reading(own).shape())
        model = self.model if runs_alone or self.model is MODELS["mixed"] else MODELS["tissue"]
        return {WITHOUT: (model, own if model is self.model else [])}

    def seconds(self, lines: int, drugs: int, *, reused: bool) -> Seconds:
        times = 1 + len(self.sides()) if self.borrows else 1
        return Seconds(
            *(times * part for part in astuple(super().seconds(lines, drugs, reused=reused)))
        )

    def beside(self, held: HeldOut, task: Task, meter: Meter) -> Iterator[Rows]:
        if not self.borrows:
            return
        yield self.piece_rows(held, task, WITH)
        for variant, (model, layers) in self.sides().items():
            side = replace(self, model=model).held_out(held.cohort.reading(layers), task, meter)
            yield self.piece_rows(side, task, variant)


class Borrowing(Evaluating[P]):
    """A kind whose evaluations may be of the panel that `borrowed` gives."""

    takes = ("reference",)
    _borrowed: tuple[Panel, tuple[list[str], list[str]], Borrowed] | None = None

    def borrowed(self, panel: Panel, parameters: P) -> Borrowed | None:
        """Learning on the reference is slow, so the steps that one process takes share it."""
        if self.attached.reference is None:
            return None
        read, known = (parameters.drugs_read(panel), parameters.layers_read(panel)), self._borrowed
        if known is None or known[:2] != (panel, read):
            made = Borrowed.of(panel, self.attached.reference, *read, in_outline=self.in_outline)
            known = self._borrowed = panel, read, made
        return known[2]

    def for_estimates(self) -> Self:
        quick = self.given(self.attached)
        quick.in_outline = self.attached.reference is not None
        return quick

    def reference_obstacle(self, panel: Panel) -> str | None:
        """With a reference, the panel needs no layer."""
        return panel_obstacle(replace(panel, layers={}), needs_layer=False)

    def measures(self, panel: Panel, parameters: P) -> Measures:
        if borrowed := self.borrowed(panel, parameters):
            return measures_of(borrowed.panel, borrowed.panel.layers)
        return super().measures(panel, parameters)


def borrowing_frames(
    borrowed: Borrowed | None, outcome: Outcome, reported: Iterable[Evaluation]
) -> Frames:
    """The `borrowing_tables`, with scores for those of `reported` that borrow."""
    if borrowed is None:
        return {}
    borrowing = [e for e in reported if isinstance(e, Borrows) and e.borrows]
    return {
        **frames(row for each in borrowing for row in _added(outcome, each, borrowed)),
        "same_compounds": borrowed.left_out,
        "reference": pd.DataFrame({"learned_from_layers": [borrowed.own is not None]}),
        "layers": layers_table(borrowed.panel, borrowed.panel.layers),
    }


def borrowing_notes(borrowed: Borrowed | None) -> Iterator[str]:
    if borrowed and borrowed.wild_values:
        values = counted(borrowed.wild_values, "value")
        yield f"Clipped or left out: {values} of the reference, far from all others of their drug."


def borrowing_methods(borrowed: Borrowed | None) -> Iterator[str]:
    if borrowed is None:
        return
    treatments = counted(borrowed.screen.values.shape[1], borrowed.screen.treatment)
    yield (
        f"A reference screen of {treatments} in {counted(len(borrowed.measured), 'cell line')} "
        "was one more layer, with each standardised. A drug's own compound, and every combination "
        "that held it, was left out of its model."
    )
    if len(borrowed.predicted):
        layers = joined(list(borrowed.own.read)) if borrowed.own else "its own omics"
        yield (
            f"Responses that it lacked were predicted from {layers} by ridge regression on its "
            "other lines."
        )


def _added(outcome: Outcome, evaluation: Borrows, borrowed: Borrowed) -> Iterator[Rows]:
    number, lines = outcome.evaluations.index(evaluation), evaluation.cohort.line_names
    held = {v: outcome.held_out(number, v).completed() for v in (WITH, *evaluation.sides())}
    inside = lines.isin(borrowed.measured)
    parts = {EVERY_LINE: (WITH, inside | True), INSIDE: (WITH, inside), OUTSIDE: (WITH, ~inside)}
    if UNSCREENED in held and inside.any():
        parts[FROM_OMICS] = UNSCREENED, lines.isin(borrowed.predicted.index)
    for name, (variant, members) in parts.items():
        ours, without = held[variant].among(members), held[WITHOUT].among(members)
        counts = np.isfinite(ours.observed).sum(axis=1)
        if not (scored := counts >= _FEWEST_SCORED).any():
            continue
        key, scores = {**evaluation.key, "lines": name}, (pve(ours), pve(without), spearman(ours))
        by_drug = {"drug": np.array(ours.cohort.drugs, object), "n": counts, **_columns(*scores)}
        yield "borrowing_by_drug", key | {column: own[scored] for column, own in by_drug.items()}
        overall = _columns(*(score.mean() for score in scores))
        yield "borrowing", {**key, "n": int(ours.tested.sum()), **overall}


def _columns(ours: Score, without: Score, ranks: Score) -> dict[str, FloatArray]:
    added = with_interval("added", ours - without)
    return {"pve": ours.values, "pve_without": without.values, **added, "spearman": ranks.values}
