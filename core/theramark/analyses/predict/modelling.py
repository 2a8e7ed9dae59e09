"""A unit of a quick model: cross-validate each drug, fit its final model and draw its shuffles."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from theramark.analyses.predict.final_models import model_rows
from theramark.analyses.predict.lines import NO_FEATURE, NOT_FACTORISED, Lines
from theramark.analyses.predict.nulls import tally_rows
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.planning import Stretch
from theramark.analyses.predict.rows import Rows, frames, keyed
from theramark.analyses.predict.selection import eligible_lines, layers_read
from theramark.arrays import FloatArray, IntArray
from theramark.methods.cross_validation import CrossValidation
from theramark.methods.models.base import DrugModel, Learner
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.methods.permutation import ENOUGH_HITS, draw_null
from theramark.methods.scores import shuffled_r2, tested_score
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit

_PULSE_SECONDS = 0.2


def compute_unit(
    panel: Panel, parameters: PredictParameters, unit: Unit, progress: Progress
) -> Frames:
    spec = unit.spec
    layer, tissue, model = spec["layer"], spec["tissue"], spec["model"]
    work = [(drug, part["stretches"]) for part in spec["work"] for drug in part["drugs"]]
    eligible = eligible_lines(panel, parameters, layer, tissue)
    inputs = Inputs.of(panel, layers_read(model, layer), panel.response.index[eligible])
    targets = panel.targets
    meter = _Meter(progress, len(work), unit.seconds)
    rows: list[Rows] = []
    members = np.empty(0, bool)
    for drug, stretches in work:
        measured = np.isfinite(panel.response[drug].to_numpy(np.float64)[eligible])
        if not np.array_equal(measured, members):
            members = measured
            lines = Lines(panel, model, inputs.only(members), parameters.seed, *spec["folds"])
            prepared = _Prepared(lines, meter.pulse, early_stop=parameters.early_stop)
        key = {"drug": drug, "layer": layer, "tissue": tissue, "model": model}
        try:
            rows += keyed(key, prepared.rows(drug, targets[drug], [Stretch(*s) for s in stretches]))
        except np.linalg.LinAlgError:
            rows += keyed(key, [("skipped", {"reason": NOT_FACTORISED})])
        meter.advance()
    return frames(rows)


class _Meter:
    """Progress by drugs done, and within a drug by time, since it may stop early."""

    def __init__(self, progress: Progress, steps: int, seconds: float) -> None:
        self._progress, self._steps, self._step_seconds = progress, steps, seconds / steps
        self._done = 0
        self._began = self._reported = time.monotonic()

    def pulse(self) -> None:
        if (now := time.monotonic()) - self._reported >= _PULSE_SECONDS:
            self._reported = now
            within = 1 - np.exp(-1.5 * (now - self._began) / self._step_seconds)
            self._progress(float(self._done + within) / self._steps)

    def advance(self) -> None:
        self._done += 1
        self._began = time.monotonic()
        self._progress(self._done / self._steps)


class _Prepared:
    """A model with all done for some lines that needs no response."""

    def __init__(self, lines: Lines, pulse: Callable[[], None], *, early_stop: bool) -> None:
        model = MODELS[lines.model]
        assert isinstance(model, DrugModel)
        self._lines, self._early_stop = lines, early_stop
        self._prepare = partial(model.prepare, lines.inputs)
        self._validation = CrossValidation(lines.repeats, self._prepare, pulse)

    @cached_property
    def _final(self) -> Learner:
        return self._prepare(self._lines.everything)

    def rows(
        self, drug: str, targets: Sequence[str], stretches: Sequence[Stretch]
    ) -> Iterator[Rows]:
        lines, first = self._lines, stretches[0].start == 0
        if lines.lack_features:
            if first:
                yield "skipped", {"reason": NO_FEATURE}
            return
        responses = lines.responses([drug])
        predicted, sizes = map(
            np.concatenate, zip(*self._validation.predict(responses), strict=True)
        )
        response = responses[0]
        scores = lines.scores(drug, response, predicted)
        if first:
            model = self._final.fit(response).times(lines.panel.sign)
            yield "fits", {"targets": ";".join(targets), **scores}
            repeat, line = np.indices(predicted.shape).reshape(2, -1)
            held_out = (repeat, line), response, predicted.ravel(), sizes.ravel()
            yield "predictions", lines.prediction_columns(*held_out)
            yield from model_rows(lines.model, model, lines.inputs, np.arange(response.size))
        for stretch in stretches:
            observed = lines.score_to_match(stretch.null, scores, response, predicted)
            null = self._null(drug, response, observed, stretch)
            yield from tally_rows(stretch.null, null, observed, stretch.cap)

    def _null(
        self, drug: str, response: FloatArray, observed: float, stretch: Stretch
    ) -> FloatArray:
        shuffler = self._lines.shuffler(stretch.null)
        rng = self._lines.rng("shuffles", drug, stretch.null)
        shuffler.skip(stretch.start, rng)
        return draw_null(
            lambda count: self._score(response, shuffler.draw(count, rng)),
            observed,
            most=stretch.stop - stretch.start,
            hits_wanted=ENOUGH_HITS - stretch.hits if self._early_stop else None,
        )

    def _score(self, response: FloatArray, orders: IntArray) -> FloatArray:
        shuffled = response[orders]
        repeats = zip(self._validation.predict(shuffled), self._lines.fold_of, strict=True)
        scores = [
            (
                self._lines.spearman(predicted, response, orders, fold_of),
                shuffled_r2(predicted, shuffled),
            )
            for (predicted, _), fold_of in repeats
        ]
        return tested_score(*np.mean(scores, axis=0))
