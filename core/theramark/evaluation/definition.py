"""An evaluation: one model of a cohort, with its folds and its test, and what its tasks compute."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from theramark.arrays import FloatArray
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.costs import ShuffleTest, fit_seconds
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.prediction import (
    CrossValidation,
    cross_predict,
    fit_final,
    is_joint,
    parts_of,
)
from theramark.evaluation.rows import Rows, keyed
from theramark.evaluation.scores import REPORTED, SCORES, tested_score, with_interval
from theramark.evaluation.shuffles import (
    FREE,
    Shuffler,
    across_tissues,
    jointly_refitted_scores,
    refitted_null,
)
from theramark.evaluation.splits import FoldScheme, Splits, final_fold
from theramark.evaluation.tables import ALL_REPEATS
from theramark.evaluation.tasks import Meter, Stretch, Task
from theramark.methods.models.base import Model, Seconds, Shape
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.fitted import Fitted
from theramark.runs.analysis import seeded_rng

NO_FEATURE = "No feature is measured and varies enough in these lines"
_OUTLYING_SDS, _OUTLYING_SHARE = 6, 0.25


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`key` has the columns that name its rows, and `label` follows a drug, as in "from rppa".

    Tests of one `family` share a false discovery rate, and a headline picks the best of the
    families that answer one `question`. With `beside_tissue`, tissue alone is scored on
    the same folds. `final_rows` makes rows of a drug's model on all lines of its cohort.
    """

    key: Mapping[str, str]
    label: str
    cohort: Cohort
    model: Model
    scheme: FoldScheme
    test: ShuffleTest | None = None
    family: str = ""
    question: str = ""
    beside_tissue: bool = False
    final_rows: Callable[[Fitted, Cohort], Iterator[Rows]] | None = None
    # Each task is then one fold, as where each is timed.
    fold_by_fold: bool = False
    # Those of `beside`, whose predictions are kept for the kind and get no row of scores.
    side_variants: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def shape(self) -> Shape:
        return self.cohort.shape(joint=is_joint(self.model))

    def admitted(self) -> "Evaluation":
        """Without the lines and drugs that its folds or its model cannot take."""
        admitted = replace(self, cohort=self.scheme.admit(self.cohort))
        if obstacle := admitted.obstacle():
            cohort = admitted.cohort
            return replace(self, cohort=cohort.without(dict.fromkeys(cohort.drugs, obstacle)))
        return admitted

    def obstacle(self) -> str | None:
        return self.model.obstacle(self.shape) if self.cohort.drugs else None

    def seconds(self, lines: int, drugs: int, *, reused: bool) -> Seconds:
        """Of one fit, for drugs that share so many lines."""
        shape = replace(self.shape, lines=self.scheme.training_lines(lines), drugs=drugs)
        return fit_seconds(self.model, shape, reused=reused)

    def final_seconds(self, lines: int) -> float:
        """Of one drug's final model and its rows, apart from what drugs share."""
        fit = self.seconds(lines, self.shape.drugs, reused=True).fit
        return fit + 5e-3 + 1e-6 * self.shape.features

    def compute(self, task: Task, meter: Meter) -> Iterator[Rows]:
        cohort = self.cohort if is_joint(self.model) else self.cohort.of_drugs(task.drugs)
        if self.final_rows and (barren := _without_features(self.model, cohort)):
            yield "skipped", {**self.key, "drug": barren, "reason": NO_FEATURE}
            cohort = cohort.of_drugs([drug for drug in cohort.drugs if drug not in barren])
        if not cohort.drugs:
            return
        if task.shuffles:
            for part in parts_of(self.model, cohort):
                yield from self._test(part, task, meter)
        elif task.real:
            yield from self.predict(cohort, task, meter)
        if task.final:
            yield from self.fit_final(cohort, meter)

    def predict(self, cohort: Cohort, task: Task, meter: Meter) -> Iterator[Rows]:
        """The real responses of some drugs. An evaluation of several variants overrides it."""
        return self.rows_of_held(self.held_out(cohort, task, meter, advances=True), task, meter)

    def rows_of_held(self, held: HeldOut, task: Task, meter: Meter) -> Iterator[Rows]:
        yield self.prediction_rows(held)
        yield self.score_rows(held, task)
        yield from self.beside(held, task, meter)

    def held_out(
        self, cohort: Cohort, task: Task, meter: Meter, *, advances: bool = False
    ) -> HeldOut:
        held = HeldOut.blank(cohort, self.scheme)
        for part in parts_of(self.model, cohort):
            CrossValidation(self.model, part, self.splits(part, task), meter).fill(held)
            meter.advance(advances * len(part.drugs))
        return held

    def beside(self, held: HeldOut, task: Task, meter: Meter) -> Iterator[Rows]:
        """The `piece_rows` of other ways to predict the same folds."""
        return iter(())

    def fit_final(self, cohort: Cohort, meter: Meter) -> Iterator[Rows]:
        for part in parts_of(self.model, cohort):
            models = fit_final(self.model, part, self.scheme.seed, meter)
            for drug, model in zip(part.drugs, models, strict=True):
                rows = self.rows_of_final(model, part.of_drugs([drug]))
                yield from keyed({**self.key, "drug": drug}, rows)

    def rows_of_final(self, model: Fitted, cohort: Cohort) -> Iterator[Rows]:
        assert self.final_rows is not None
        return self.final_rows(model, cohort)

    def splits(self, part: Cohort, task: Task) -> Splits:
        """The task's own."""
        splits = self.scheme.of(part)
        if task.repeats is None:
            return splits
        return splits.only(range(*task.repeats), range(*task.folds or (0, self.scheme.folds)))

    def prediction_rows(self, held: HeldOut) -> Rows:
        return "predictions", {**self.key, **held.columns()}

    def score_rows(self, held: HeldOut, task: Task, variant: str = "") -> Rows:
        """The scores or, if the task has only some of the folds, a piece to be scored later."""
        if task.repeats is not None:
            return self.piece_rows(held, task, variant)
        return "fits", _names(held, task, variant) | self.scores(held)

    def piece_rows(self, held: HeldOut, task: Task, variant: str) -> Rows:
        predicted = held.predicted.reshape(len(held.predicted), -1)
        cells = [np.flatnonzero(np.isfinite(row)) for row in predicted]
        values = [row[own] for row, own in zip(predicted, cells, strict=True)]
        return "pieces", _names(held, task, variant) | {"cells": cells, "predicted": values}

    def scores(self, held: HeldOut) -> dict[str, Any]:
        """The columns of the table `fits`, for drugs that have all of their predictions."""
        scores = {name: score(held) for name, score in SCORES.items()}
        columns = {"n": np.isfinite(held.observed).sum(axis=1), "outlier": _outliers(held)}
        for name, score in scores.items():
            columns |= with_interval(name, score, refitted=self.scheme.folds > 1)
        for name in REPORTED:
            columns[f"{name}_weight"] = scores[name].weights
            columns[f"{name}_shifts"] = list(scores[name].shifts)
        return columns | self._tissue_alone(held) | self._to_match(held, columns)

    def _tissue_alone(self, held: HeldOut) -> dict[str, FloatArray]:
        """Empty where all of a drug's lines, or no two of them, share a tissue."""
        cohort = held.cohort
        columns = {f"tissue_{name}": np.full(len(cohort.drugs), np.nan) for name in SCORES}
        if self.beside_tissue and np.ptp(cohort.tissues):
            scheme = self.scheme.shared_by(self.cohort) if self.model.takes_gaps else self.scheme
            means = cross_predict(MODELS["tissue"], cohort.reading([]), scheme)
            telling = cohort.has_tissue_means
            for name, score in SCORES.items():
                columns[f"tissue_{name}"][telling] = score(means).values[telling]
        return columns

    def _to_match(self, held: HeldOut, scores: Mapping[str, Any]) -> dict[str, FloatArray]:
        """What shuffles within tissue must score to count against the real data, and free ones."""
        spearman, r2 = scores["spearman"], scores["r2"]
        # Training means differ between folds, and with a skewed response can rank lines by luck.
        ceiling = np.where(scores["spearman_within_folds"] == 0, 0, np.inf)
        within = free = np.minimum(tested_score(spearman, r2), ceiling)
        if self.test and np.ptp(held.cohort.tissues):
            scaled = [across_tissues(held, row, spearman[row], r2[row]) for row in range(r2.size)]
            free = np.minimum(scaled, ceiling)
        return {"test_score": within, "free_test_score": free}

    def _test(self, part: Cohort, task: Task, meter: Meter) -> Iterator[Rows]:
        """Real and shuffled responses share all that is prepared."""
        validation = CrossValidation(self.model, part, self.splits(part, task), meter, reused=True)
        real: dict[str, Any] = {}
        if task.repeats is None and not is_joint(self.model):
            held = HeldOut.blank(self.cohort.of_drugs(part.drugs), self.scheme)
            validation.fill(held)
            _, real = fits = self.score_rows(held, task)
            yield from [self.prediction_rows(held), fits] if task.real else []
        repeat = ALL_REPEATS if task.repeats is None else task.repeats[0]
        for stretch in task.shuffles:
            observed = real.get("free_test_score" if stretch.null == FREE else "test_score")
            shuffles = {"evaluation": task.evaluation, "repeat": repeat, **stretch._asdict()}
            for drug, (spearman, r2) in self._shuffled(validation, stretch, observed):
                if drug in task.drugs:
                    yield "shuffles", {**shuffles, "drug": drug, "spearman": [spearman], "r2": [r2]}
        meter.advance(len(set(part.drugs).intersection(task.drugs)))

    def _shuffled(
        self, validation: CrossValidation, stretch: Stretch, observed: FloatArray | None
    ) -> Iterator[tuple[str, FloatArray]]:
        """Each drug's Spearman and R² by shuffles. It stops early only with `observed` scores."""
        assert self.test is not None
        part, count = validation.part, stretch.stop - stretch.start
        shuffler = Shuffler(part.patients, part.tissues, stretch.null)

        def stream(drug: str) -> np.random.Generator:
            rng = seeded_rng(self.scheme.seed, "shuffles", drug, stretch.null)
            shuffler.skip(stretch.start, rng)
            return rng

        if is_joint(self.model):
            scores = jointly_refitted_scores(validation, shuffler.draw(count, stream("")))
            yield from zip(part.drugs, scores, strict=True)
            return
        for row, drug in enumerate(part.drugs):
            draw = partial(shuffler.draw, rng=stream(drug))
            to_match = np.inf if observed is None else observed[row]
            yield drug, refitted_null(validation, row, draw, to_match, count, self.test.enough_hits)


def _names(held: HeldOut, task: Task, variant: str) -> dict[str, Any]:
    return {"evaluation": task.evaluation, "variant": variant, "drug": held.cohort.drugs}


def _without_features(model: Model, cohort: Cohort) -> list[str]:
    """The drugs in whose lines no feature of the layers passes the filter."""
    return [
        drug
        for part in (parts_of(model, cohort) if cohort.layers else [])
        if not model.has_features(part.inputs, final_fold(part, 0))
        for drug in part.drugs
    ]


def _outliers(held: HeldOut) -> list[str]:
    """Each drug's line, if any, that lies far from all others and holds much of the variance."""
    observed = held.observed
    count = np.isfinite(observed).sum(axis=1)
    squares = np.nan_to_num(observed - np.nanmean(observed, axis=1, keepdims=True)) ** 2
    # What the sum of squares loses with the furthest line, and what it keeps.
    own = squares.max(axis=1) * count / (count - 1)
    rest = squares.sum(axis=1) - own
    far = own * count / (count - 1) > _OUTLYING_SDS**2 * rest / (count - 2)
    names = held.cohort.line_names[held.tested].to_numpy()[squares.argmax(axis=1)]
    return list(np.where(far & (own > _OUTLYING_SHARE * (own + rest)), names, ""))
