"""The lines of a model, with their folds. Drugs that were measured on the same lines share them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from theramark.analyses.predict.final_models import has_components
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.evaluation.shuffles import WITHIN_TISSUE
from theramark.methods.cross_validation import tissue_only_scores
from theramark.methods.folds import Fold, hold_out, nested_folds
from theramark.methods.models.inputs import Inputs
from theramark.methods.permutation import Shuffler
from theramark.methods.rank_test import unit_ranks
from theramark.methods.scores import (
    creditable,
    held_out_spearman,
    mean_r2,
    mean_spearman,
    outlier,
    spearman_interval,
    tested_score,
    with_steps_joined,
)
from theramark.methods.spread import spread_factors
from theramark.panel import Panel
from theramark.runs.analysis import seeded_rng

NO_FEATURE = "No feature is measured and varies enough in these lines"
NOT_FACTORISED = "The layer's values could not be factorised"


@dataclass(frozen=True, eq=False)
class Lines:
    panel: Panel
    model: str
    inputs: Inputs
    seed: int
    fold_count: int
    repeat_count: int

    def rng(self, *names: str) -> np.random.Generator:
        return seeded_rng(self.seed, *names)

    def responses(self, drugs: Sequence[str]) -> FloatArray:
        """Drugs by lines, with NaN for missing. Higher is more sensitive."""
        rows = self.panel.response.index.get_indexer(self.inputs.lines)
        values = np.array([self.panel.response[drug].to_numpy(np.float64)[rows] for drug in drugs])
        return np.where(np.isfinite(values), self.panel.sign * values, np.nan)

    @cached_property
    def repeats(self) -> list[list[Fold]]:
        return [
            nested_folds(self.inputs.patients, self.fold_count, self.rng("folds", str(repeat)))
            for repeat in range(self.repeat_count)
        ]

    @cached_property
    def everything(self) -> Fold:
        return hold_out(self.inputs.patients, np.empty(0, np.int64), self.rng("final"))

    @cached_property
    def fold_of(self) -> IntArray:
        """Repeats by lines, counted from 0."""
        numbers = np.empty((self.repeat_count, self.inputs.lines.size), np.int64)
        for repeat, folds in enumerate(self.repeats):
            for number, fold in enumerate(folds):
                numbers[repeat, fold.held_out] = number
        return numbers

    @cached_property
    def lack_features(self) -> bool:
        blocks = self.inputs.standardise(self.everything)
        return bool(self.inputs.layers) and not any(block.kept.size for block in blocks)

    def shuffler(self, null: str, among: BoolArray | slice = slice(None)) -> Shuffler:
        strata = self.inputs.tissues * (null == WITHIN_TISSUE)
        return Shuffler(self.inputs.patients[among], strata[among])

    def prediction_columns(
        self,
        cells: tuple[IntArray, IntArray],
        response: FloatArray,
        predicted: FloatArray,
        sizes: IntArray,
    ) -> dict[str, Any]:
        """`cells` has the repeat and the line of each prediction."""
        (repeats, lines), sign = cells, self.panel.sign
        return {
            "cell_line": self.inputs.lines.to_numpy()[lines],
            "repeat": 1 + repeats,
            "fold": 1 + self.fold_of[repeats, lines],
            "observed": sign * response[lines],
            "predicted": sign * predicted,
            "components": sizes if has_components(self.model) else np.nan,
            "size": sizes,
        }

    def _joined(self, predicted: FloatArray, response: FloatArray, fold_of: IntArray) -> FloatArray:
        """PLS and tissue means are the references, and are ranked as they come."""
        if self.model in ("pls", "tissue"):
            return predicted
        return with_steps_joined(predicted, response, fold_of)

    def spearman(
        self, predicted: FloatArray, response: FloatArray, orders: IntArray, fold_of: IntArray
    ) -> FloatArray:
        """One repeat's score for each row of `orders`."""
        joined = self._joined(predicted, response, fold_of)
        return held_out_spearman(joined, response, orders, fold_of)

    def shuffle_scores(
        self, response: FloatArray, predicted: FloatArray, fold_of: IntArray
    ) -> dict[str, float]:
        """Of one repeat of one shuffle, whose `response` is in its shuffled order."""
        as_they_are = np.arange(response.size)[None]
        spearman = self.spearman(predicted[None], response, as_they_are, fold_of).item()
        return {"spearman": spearman, "r2": mean_r2(predicted, response)}

    def score_to_match(
        self, null: str, scores: Mapping[str, Any], response: FloatArray, predicted: FloatArray
    ) -> float:
        """The test score among the real `scores`, less what unequal spread adds under `null`."""
        measured = np.isfinite(response)
        tissues = self.inputs.tissues[measured]
        if null == WITHIN_TISSUE or not np.ptp(tissues):
            return float(scores["test_score"])
        ranks = unit_ranks(self.ranked(response, predicted)), unit_ranks(response[measured])
        by_ranks = spread_factors(*ranks, tissues).mean()
        by_values = spread_factors(predicted[:, measured], response[measured], tissues).mean()
        spearman = min(scores["spearman"], scores["spearman"] / by_ranks)
        return float(tested_score(spearman, scores["r2"] / by_values**2))

    def ranked(self, response: FloatArray, predicted: FloatArray) -> FloatArray:
        """Repeats by the lines that have a response: the predictions as `spearman` ranks them."""
        measured = np.isfinite(response)
        response, fold_of = response[measured], self.fold_of[:, measured]
        joined = [
            self._joined(repeat[None], response, folds)[0]
            for repeat, folds in zip(predicted[:, measured], fold_of, strict=True)
        ]
        return creditable(np.array(joined), response, fold_of)

    def scores(self, drug: str, response: FloatArray, predicted: FloatArray) -> dict[str, Any]:
        """`predicted` is repeats by lines. Only the lines that have a response count."""
        measured, ranked = np.isfinite(response), self.ranked(response, predicted)
        response, predicted = response[measured], predicted[:, measured]
        patients = self.inputs.patients[measured]
        low, high = spearman_interval(ranked, response, patients, self.rng("interval", drug))
        far_out = outlier(response)
        spearman, r2 = mean_spearman(ranked, response), mean_r2(predicted, response)
        return {
            "n": response.size,
            "spearman": spearman,
            "spearman_low": low,
            "spearman_high": high,
            "plain_spearman": mean_spearman(predicted, response),
            "r2": r2,
            "test_score": float(tested_score(spearman, r2)),
            **self._tissue_only(response, measured),
            "outlier": "" if far_out is None else self.inputs.lines[measured][far_out],
        }

    def _tissue_only(self, response: FloatArray, measured: BoolArray) -> dict[str, float]:
        repeats = [list(_among(folds, measured)) for folds in self.repeats]
        spearman, r2 = tissue_only_scores(response, self.inputs.tissues[measured], repeats)
        return {"tissue_spearman": spearman, "tissue_r2": r2}


def _among(folds: Sequence[Fold], measured: BoolArray) -> Iterator[Fold]:
    """The outer folds, as positions among the measured lines."""
    position = np.cumsum(measured) - 1
    for fold in folds:
        training, held_out = (position[x[measured[x]]] for x in (fold.training, fold.held_out))
        yield Fold(training, np.empty(0, np.int64), held_out)
