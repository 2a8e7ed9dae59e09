"""A unit of a slow or joint model. Its rows are put together in `evidence`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from theramark.analyses.predict.costs import Effort
from theramark.analyses.predict.final_models import model_rows
from theramark.analyses.predict.lines import NO_FEATURE, NOT_FACTORISED, Lines
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.rows import Rows, frames, keyed
from theramark.analyses.predict.selection import Cohort, cohorts, layers_read
from theramark.analyses.predict.tables import FOLD_COLUMNS
from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.methods.folds import Fold
from theramark.methods.models.base import predict_lines
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit


def lines_of(panel: Panel, parameters: PredictParameters, cohort: Cohort, drug: str) -> Lines:
    """The lines of a drug's model. Those of a joint model have a response to any drug."""
    own = cohort.measured[cohort.drugs.index(drug)]
    names = panel.response.index[
        np.flatnonzero(cohort.measured.any(axis=0) if cohort.joint else own)
    ]
    layers = layers_read(cohort.model_name, cohort.layer)
    inputs = Inputs.of(panel, layers, names, cohort.drugs if cohort.joint else ())
    effort = Effort.of(cohort, parameters)
    return Lines(panel, cohort.model_name, inputs, parameters.seed, effort.folds, effort.repeats)


def compute_piece(
    panel: Panel, parameters: PredictParameters, unit: Unit, progress: Progress
) -> Frames:
    spec = unit.spec
    place = spec["layer"], spec["tissue"]
    cohort = next(c for c in cohorts(panel, parameters) if (c.layer, c.tissue) == place)
    lines = lines_of(panel, parameters, cohort, spec["drugs"][0])
    piece = _Piece(cohort, lines, cohort.drugs if cohort.joint else spec["drugs"], progress)
    if lines.lack_features:
        skipped = [("skipped", {"reason": NO_FEATURE})]
        return frames(row for drug in spec["drugs"] for row in piece.keyed(drug, skipped))
    try:
        return frames(piece.real(*spec["steps"]) if "steps" in spec else piece.shuffled(spec))
    except np.linalg.LinAlgError as error:
        raise InputError(f"{NOT_FACTORISED}. Choose another model.") from error


@dataclass(frozen=True, eq=False)
class _Piece:
    cohort: Cohort
    lines: Lines
    drugs: Sequence[str]
    progress: Progress

    def keyed(self, drug: str, rows: Sequence[Rows]) -> list[Rows]:
        place = {"layer": self.cohort.layer, "tissue": self.cohort.tissue}
        return keyed({"drug": drug, **place, "model": self.cohort.model_name}, rows)

    def _step(self, number: int, steps: int) -> Progress:
        self.progress(number / steps)
        return lambda share: self.progress((number + share) / steps)

    def real(self, start: int, stop: int) -> Iterator[Rows]:
        lines, name = self.lines, self.cohort.model_name
        responses = lines.responses(self.drugs)
        for step in range(start, stop):
            repeat, number = divmod(step, lines.fold_count)
            final = repeat == lines.repeat_count
            # With fewer patients than folds, some steps are empty.
            if not final and number >= len(lines.repeats[repeat]):
                continue
            fold = lines.everything if final else lines.repeats[repeat][number]
            models = self._fit(fold, responses, self._step(step - start, stop - start))
            for drug, response, model in zip(self.drugs, responses, models, strict=True):
                if final:
                    trained = np.flatnonzero(np.isfinite(response))
                    rows = list(
                        model_rows(name, model.times(lines.panel.sign), lines.inputs, trained)
                    )
                else:
                    at = fold.held_out[np.isfinite(response[fold.held_out])]
                    predicted = predict_lines(model, lines.inputs, at)
                    cells, sizes = (np.full(at.size, repeat), at), np.full(at.size, model.size)
                    columns = lines.prediction_columns(cells, response, predicted, sizes)
                    rows = [("predictions", columns)]
                yield from self.keyed(drug, rows)

    def shuffled(self, spec: Mapping[str, Any]) -> Iterator[Rows]:
        """A shuffle moves each line's whole row of responses, gaps included."""
        lines, null, (start, stop) = self.lines, spec["null"], spec["shuffles"]
        shuffler = lines.shuffler(null)
        rng = lines.rng("shuffles", "" if self.cohort.joint else self.drugs[0], null)
        shuffler.skip(start, rng)
        orders, responses = shuffler.draw(stop - start, rng), lines.responses(self.drugs)
        # A model of one drug takes all of its shuffles at once, as if they were drugs.
        batches = orders[:, None] if self.cohort.joint else orders[None]
        scored = np.flatnonzero(np.isin(self.drugs, spec["drugs"])).tolist()
        steps = list(product(range(*spec["repeats"]), range(len(batches))))
        for step, (repeat, batch) in enumerate(steps):
            shuffled = responses[:, batches[batch]]
            folds = lines.repeats[repeat][slice(*spec["folds"])]
            predicted = self._predict(folds, shuffled, self._step(step, len(steps)))
            for row, column in product(scored, range(batches.shape[1])):
                values, guesses = shuffled[row, column], predicted[row, column]
                at = np.flatnonzero(np.isfinite(values) & np.isfinite(guesses))
                cells = values[at], guesses[at], lines.fold_of[repeat, at]
                test = {
                    "null": null,
                    "cap": spec["cap"],
                    "repeat": repeat,
                    "shuffle": start + batch + column,
                }
                if len(folds) == len(lines.repeats[repeat]):
                    rows = "shuffle_scores", test | lines.shuffle_scores(*cells)
                else:
                    rows = "shuffle_folds", test | dict(zip(FOLD_COLUMNS, cells, strict=True))
                yield from self.keyed(self.drugs[row], [rows])

    def _fit(self, fold: Fold, responses: FloatArray, progress: Progress) -> list[Fitted]:
        levels, varied, inputs = self._learnable(fold, responses)
        models = [Fitted(level, 1.0) for level in levels]
        if varied.size:
            fitted = self.cohort.model.fit(inputs, fold, responses[varied], progress)
            for row, model in zip(varied, fitted, strict=True):
                models[row] = model
        return models

    def _predict(
        self, folds: Sequence[Fold], responses: FloatArray, progress: Progress
    ) -> FloatArray:
        """Held-out predictions of `responses`, whose last axis is the lines. Others are NaN."""
        rows = responses.reshape(-1, responses.shape[-1])
        predicted = np.full(rows.shape, np.nan)
        for number, fold in enumerate(folds):

            def report(share: float, done: int = number) -> None:
                progress((done + share) / len(folds))

            report(0)
            levels, varied, inputs = self._learnable(fold, rows)
            predicted[:, fold.held_out] = levels[:, None]
            if varied.size:
                held_out = self.cohort.model.predict(inputs, fold, rows[varied], report)
                predicted[np.ix_(varied, fold.held_out)] = held_out
        return predicted.reshape(responses.shape)

    def _learnable(self, fold: Fold, responses: FloatArray) -> tuple[FloatArray, IntArray, Inputs]:
        """Each row's level in case it is constant in training, the rows that vary, their inputs."""
        trained, inputs = responses[:, fold.training], self.lines.inputs
        highest = np.fmax.reduce(trained, axis=1)
        varied = np.flatnonzero(highest > np.fmin.reduce(trained, axis=1))
        if inputs.targets and varied.size < len(responses):
            inputs = replace(inputs, targets=[inputs.targets[row] for row in varied.tolist()])
        return np.nan_to_num(highest), varied, inputs
