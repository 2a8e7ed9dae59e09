"""A model of each layer and one of all, with their rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from theramark.analyses.predict.final_models import PredictionRows, model_rows
from theramark.analyses.predict.mixed.borrowing import BorrowsForOthers
from theramark.analyses.predict.parameters import PredictParameters
from theramark.errors import InputError
from theramark.evaluation.adjustment import Adjustment
from theramark.evaluation.cohort import Cohort, select
from theramark.evaluation.rows import Rows
from theramark.evaluation.tables import ALL_LAYERS
from theramark.evaluation.unshuffled import LayerTested
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.mixed.explanation import Explained
from theramark.panel import Panel
from theramark.runs.parameters import MIXED
from theramark.screens.borrowed import Borrowed

# Repeats steady the scores of a small panel. A large one's hardly move.
_MOST_REPEATS, _LINES_OVER_REPEATS = 3, 200


@dataclass(frozen=True, eq=False, kw_only=True)
class _Mixed(PredictionRows, LayerTested, BorrowsForOthers):
    pass


def mixed_cohorts(
    panel: Panel, parameters: PredictParameters, layers: list[str]
) -> Mapping[str, Cohort]:
    """By the `layer` of their rows. That of all layers has each line that has any."""
    drugs, read = parameters.drugs_read(panel), {layer: [layer] for layer in layers}
    if len(layers) > 1:
        if ALL_LAYERS in layers:
            raise InputError(f'"{ALL_LAYERS}" stands for all layers together. Rename that layer.')
        read = {ALL_LAYERS: layers, **read}
    adjustment = Adjustment.of(panel, parameters.covariates, drugs)
    return {name: select(panel, drugs, own, "any", adjustment) for name, own in read.items()}


def mixed_evaluation(
    cohort: Cohort,
    key: Mapping[str, str],
    label: str,
    nulls: tuple[str, ...],
    parameters: PredictParameters,
    *,
    leads: bool,
    borrowed: Borrowed | None,
) -> LayerTested:
    repeats = min(max(_LINES_OVER_REPEATS // max(cohort.lines.size, 1), 1), _MOST_REPEATS)
    return _Mixed(
        {**key, "model": MIXED},
        label,
        cohort,
        MODELS[MIXED],
        parameters.fold_scheme(cohort.panel, repeats=repeats),
        family=label,
        beside_tissue=True,
        final_rows=partial(_final_rows, leads=leads),
        nulls=nulls,
        borrowed=borrowed,
        tissues=sorted(set(cohort.panel.tissues)) if parameters.tissues else (),
    )


def _final_rows(model: Fitted, cohort: Cohort, *, leads: bool) -> Iterator[Rows]:
    """Markers are those of the model that `leads`, which reads every layer."""
    yield from model_rows(MIXED, model, cohort)
    if leads and isinstance(model, Explained):
        yield "markers", dict(model.markers)
        parts, layers = np.array(list(model.shares), object).T
        shares = np.array(list(model.shares.values()))
        yield "variance_shares", {"part": parts, "layer": layers, "share": shares}
