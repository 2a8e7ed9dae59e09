"""One unit: every layer's held-out predictions of some drugs, and their scores."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from theramark.analyses.layers.design import Cohort, Design
from theramark.analyses.layers.tables import LATE
from theramark.arrays import FloatArray
from theramark.methods.fold_scores import margin, spearman_within_folds, variance_explained
from theramark.methods.folds import Fold
from theramark.methods.held_out import inner_error, predict_fold, weighted_by_error
from theramark.methods.models.base import DrugModel
from theramark.methods.models.inputs import Inputs
from theramark.methods.scores import mean_spearman
from theramark.runs.analysis import Frames, Progress, Unit

ERROR_RATE = 0.05


def score_layers(design: Design, unit: Unit, progress: Progress) -> Frames:
    parameters, batches = design.parameters, unit.spec["batches"]
    cohorts, learners = design.cohorts(unit.spec["tissue"]), design.learners(unit.spec["tissue"])
    parts = defaultdict(list)
    for done, (number, start, stop) in enumerate(batches):
        cohort = cohorts[number].part(slice(start, stop))
        own = {
            name: (model, inputs.only(cohort.lines)) for name, (model, inputs) in learners.items()
        }
        repeats = [cohort.folds(parameters, repeat) for repeat in range(parameters.repeats)]
        predicted: dict[str, FloatArray] = {}
        for repeat, folds in enumerate(repeats):
            for step, fold in enumerate(folds):
                share = (done + (repeat + step / len(folds)) / len(repeats)) / len(batches)
                guesses = _predict(design, own, fold, cohort.responses, partial(progress, share))
                for source, guess in guesses.items():
                    if source not in predicted:
                        predicted[source] = np.empty((len(repeats), *cohort.responses.shape))
                    predicted[source][repeat][:, fold.held_out] = guess
        for table, rows in _rows(design, cohort, repeats, predicted):
            parts[table].append(pd.DataFrame({"tissue": cohort.tissue, **rows}))
    frames = {table: pd.concat(rows, ignore_index=True) for table, rows in parts.items()}
    shifts = frames["shifts"].groupby(["tissue", "layer", "patient"], as_index=False).sum()
    return {**frames, "shifts": shifts}


def _predict(
    design: Design,
    learners: Mapping[str, tuple[DrugModel, Inputs]],
    fold: Fold,
    responses: FloatArray,
    pulse: Callable[[], None],
) -> dict[str, FloatArray]:
    predicted = {}
    for source, (model, inputs) in learners.items():
        pulse()
        predicted[source] = predict_fold(model, inputs, fold, responses, pulse)
    if design.integrates:
        layers = design.panel.layers
        errors = [inner_error(*learners[layer], fold, responses, pulse) for layer in layers]
        predicted[LATE] = weighted_by_error([predicted[layer] for layer in layers], errors)
    return predicted


def _rows(
    design: Design,
    cohort: Cohort,
    repeats: Sequence[Sequence[Fold]],
    predicted: Mapping[str, FloatArray],
) -> Iterator[tuple[str, dict[str, object]]]:
    observed, sign = cohort.responses, design.panel.sign
    measured = np.isfinite(observed)
    distinct, patients = np.unique(cohort.patients, return_inverse=True)
    counts = pd.DataFrame(measured.T).groupby(patients).any().sum().to_numpy()
    drug, line = np.nonzero(measured)
    cells = {
        "drug": cohort.drugs[drug],
        "cell_line": design.panel.response.index[cohort.lines[line]],
    }
    ranks = {}
    for source, guesses in predicted.items():
        ranks[source] = rank = spearman_within_folds(observed, guesses, repeats, patients)
        pve = variance_explained(observed, guesses, repeats, patients)
        half = margin(rank.shifts, counts, ERROR_RATE)
        low, high = np.clip([rank.values - half, rank.values + half], -1, 1)
        scores = {"spearman": rank.values, "low": low, "high": high}
        others = {"pve": pve.values, "pooled_spearman": _pooled(observed, guesses)}
        names = {"drug": cohort.drugs, "layer": source, "n": measured.sum(axis=1)}
        yield "by_drug", {**names, **scores, **others}
        shifts = {"spearman": rank.shifts.sum(axis=0), "pve": pve.shifts.sum(axis=0)}
        yield "shifts", {"layer": source, "patient": distinct, **shifts}
        values = {"observed": observed[measured], "predicted": guesses.mean(axis=0)[measured]}
        yield "predictions", {"layer": source, **cells, **{k: sign * v for k, v in values.items()}}
    for pairs in design.families(cohort.tissue):
        for layer, other in pairs:
            gain = ranks[layer].values - ranks[other].values
            half = margin(
                ranks[layer].shifts - ranks[other].shifts, counts, ERROR_RATE / len(pairs)
            )
            names = {"drug": cohort.drugs, "layer": layer, "other": other}
            interval = {"difference": gain, "low": gain - half, "high": gain + half}
            yield "drug_differences", {**names, **interval}


def _pooled(observed: FloatArray, predicted: FloatArray) -> list[float]:
    """The score of `predict` and of Rydenfelt et al. (2019)."""
    return [
        mean_spearman(np.ascontiguousarray(predicted[:, drug, own]), observed[drug, own])
        for drug, own in enumerate(np.isfinite(observed))
    ]
