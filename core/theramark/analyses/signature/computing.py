"""One unit's work: signatures of every size on held-out lines, and on all lines."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from theramark.analyses.predict.lines import NO_FEATURE, Lines
from theramark.analyses.predict.selection import cohorts
from theramark.analyses.signature.final import final_rows
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.planning import sizes_for
from theramark.analyses.signature.tables import FIXED_SIZE, FULL_MODEL, TISSUE_ONLY, TUNED_SIZE
from theramark.arrays import FloatArray
from theramark.evaluation.rows import Rows, frames, keyed
from theramark.methods.cross_validation import predict_by_tissue
from theramark.methods.models.base import DrugModel, predict_lines
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.methods.scores import held_out_spearman, with_steps_joined
from theramark.methods.signatures import fit_signatures, r2_with_error, smallest_near_best
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit


def compute_unit(
    panel: Panel, parameters: SignatureParameters, unit: Unit, progress: Progress
) -> Frames:
    layer, steps = unit.spec["layer"], range(*unit.spec["steps"])
    cohort = next(c for c in cohorts(panel, parameters.for_predict) if c.layer == layer)
    alike = defaultdict(list)
    for drug in unit.spec["drugs"]:
        alike[cohort.measured[cohort.drugs.index(drug)].tobytes()].append(drug)
    rows: list[Rows] = []
    done, total = 0, len(unit.spec["drugs"]) * len(steps)

    def report(start: int, drugs: int, share: float) -> None:
        progress((start + drugs * share) / total)

    for measured, drugs in alike.items():
        inputs = Inputs.of(panel, [layer], panel.response.index[np.frombuffer(measured, bool)])
        splits = parameters.seed, parameters.folds, parameters.repeats
        lines = Lines(panel, cohort.model_name, inputs, *splits)
        sizes = sizes_for(parameters, *inputs.shape)
        for step in steps:
            advance = partial(report, done, len(drugs))
            if lines.lack_features:
                rows += [("skipped", {"drug": drug, "reason": NO_FEATURE}) for drug in drugs]
            elif step == parameters.repeats:
                rows += final_rows(cohort, lines, drugs, sizes, advance)
            else:
                rows += _repeat_rows(lines, drugs, step, sizes, parameters.near_best, advance)
            done += len(drugs)
    progress(1)
    return frames(keyed({"layer": layer}, rows))


def _repeat_rows(
    lines: Lines,
    drugs: Sequence[str],
    repeat: int,
    sizes: Sequence[int],
    near_best: float,
    progress: Callable[[float], None],
) -> Iterator[Rows]:
    inputs, folds, responses = lines.inputs, lines.repeats[repeat], lines.responses(drugs)
    model, names = MODELS[lines.model], inputs.names["feature"].to_numpy()
    assert isinstance(model, DrugModel)
    fixed = np.empty((len(drugs), len(sizes), inputs.lines.size))
    full, chosen = np.empty(responses.shape), np.empty(responses.shape, np.int64)
    for number, fold in enumerate(folds):
        full[:, fold.held_out] = model.prepare(inputs, fold).predict(responses)[0]
        features = inputs.standardised(fold)
        for row, (drug, response) in enumerate(zip(drugs, responses, strict=True)):
            pulse = partial(progress, (number + row / len(drugs)) / len(folds))
            found = fit_signatures(features, inputs.binary, fold, response, sizes, pulse)
            for column, signature in enumerate(found.models):
                fixed[row, column, fold.held_out] = predict_lines(signature, inputs, fold.held_out)
            chosen[row, fold.held_out] = smallest_near_best(found.inner_r2, near_best)
            picks = {
                "markers": np.repeat(sizes, [signature.size for signature in found.models]),
                "feature": names[np.concatenate([signature.kept for signature in found.models])],
            }
            yield "picks", {"drug": drug, "training_set": repeat * len(folds) + number, **picks}
    every_line = np.arange(inputs.lines.size)
    for row, (drug, response) in enumerate(zip(drugs, responses, strict=True)):
        tuned, markers = fixed[row, chosen[row], every_line], np.array(sizes)[chosen[row]]
        cells = np.full(every_line.size, repeat), every_line
        columns = lines.prediction_columns(cells, response, tuned, markers)
        yield "predictions", {"drug": drug, **columns, "markers": markers}
        predictors = {(FIXED_SIZE, size): x for size, x in zip(sizes, fixed[row], strict=True)}
        predictors |= {(TUNED_SIZE, 0): tuned, (FULL_MODEL, 0): full[row]}
        if 1 < len(inputs.tissue_names) < every_line.size:
            predictors[TISSUE_ONLY, 0] = predict_by_tissue(response, inputs.tissues, folds)
        for (predictor, size), predicted in predictors.items():
            point = {"drug": drug, "predictor": predictor, "markers": size, "repeat": repeat + 1}
            yield "repeats", point | _scores(lines, repeat, predicted, response)


def _scores(
    lines: Lines, repeat: int, predicted: FloatArray, response: FloatArray
) -> dict[str, float]:
    fold_of, unshuffled = lines.fold_of[repeat], np.arange(response.size)[None]
    joined = with_steps_joined(predicted[None], response, fold_of)
    r2, error = r2_with_error(predicted, response, lines.inputs.patients)
    spearman = held_out_spearman(joined, response, unshuffled, fold_of).item()
    return {"r2": r2, "error": error, "spearman": spearman}
