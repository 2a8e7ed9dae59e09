"""Cuts a run into units of some drugs and some steps: the repeats, and last the final fit."""

from collections.abc import Iterator

import numpy as np

from theramark.analyses.predict.costs import Costs
from theramark.analyses.predict.pieces import even_spans, unit_key
from theramark.analyses.predict.planning import refusal
from theramark.analyses.predict.selection import Cohort, cohorts
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.errors import InputError
from theramark.methods.signatures import sizes_up_to
from theramark.panel import Panel
from theramark.runs.analysis import Unit
from theramark.wording import joined

_UNIT_SECONDS = 10.0
# A fold holds a few copies of the layer, and a factor for each subset and penalty.
_MOST_VALUES, _LAYER_COPIES, _FACTOR_ROWS = 200_000_000, 3, 18 * 50


def planned_units(panel: Panel, parameters: SignatureParameters) -> list[Unit]:
    everything = list(cohorts(panel, parameters.for_predict))
    if not any(cohort.drugs for cohort in everything):
        raise InputError(refusal(everything))
    return [unit for cohort in everything if cohort.drugs for unit in _units(cohort, parameters)]


def sizes_for(parameters: SignatureParameters, lines: int, features: int) -> list[int]:
    return sizes_up_to(min(parameters.most_markers, features, lines // 2))


def _units(cohort: Cohort, parameters: SignatureParameters) -> Iterator[Unit]:
    lines, features = cohort.shape.lines, cohort.shape.features
    if features * (_LAYER_COPIES * lines + _FACTOR_ROWS) > _MOST_VALUES:
        raise InputError(
            f'The layer "{cohort.layer}" is too large for a signature, with {features:,} features '
            f"of {lines:,} lines. Choose fewer lines or other layers, or keep fewer features."
        )
    longest = sizes_for(parameters, lines, features)[-1]
    select = 2e-3 + longest * (6e-5 + features * (2e-7 + 1.2e-9 * lines + 5e-9 * longest))
    full = Costs.of(cohort, lines, parameters.folds, 1)
    repeat = parameters.folds * (select + 1e-8 * lines * features) + full.set_up + full.fit
    # A drug that passes gets every shuffle.
    tests = len(cohort.nulls) * shuffles_for(len(cohort.drugs)) * lines * (5e-8 + 6e-11 * features)
    seconds = np.array([*[repeat] * parameters.repeats, select + tests / 2])
    # Drugs that were measured on the same lines sit together, and share their set-up.
    drugs = [d for _, d in sorted(zip(map(bytes, cohort.measured), cohort.drugs, strict=True))]
    for first, last in even_spans(0, len(drugs), _UNIT_SECONDS / seconds.sum()):
        for start, stop in even_spans(0, seconds.size, _UNIT_SECONDS / seconds.mean()):
            spec = {"layer": cohort.layer, "drugs": drugs[first:last], "steps": [start, stop]}
            label = f"{joined(drugs[first:last], 1)} from {cohort.layer}"
            label += f", from step {start + 1}" if start else ""
            yield Unit(
                unit_key(spec), label, (last - first) * float(seconds[start:stop].sum()), spec
            )


def shuffles_for(drugs: int) -> int:
    """Enough for a lone hit among the drugs to pass."""
    return max(999, 25 * drugs)
