"""Cuts a run into units, and grants more shuffles to the drugs that need them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from theramark.analyses.predict.pieces import unit_key
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.selection import Split, choose_drugs, planned_tests, splits
from theramark.analyses.tissues.tables import WITHIN
from theramark.errors import InputError
from theramark.methods.models.base import DrugModel, Shape
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.methods.models.pls.model import PLS
from theramark.methods.significance import FALSE_DISCOVERY_RATE, raised_caps
from theramark.panel import Panel
from theramark.runs.analysis import Unit

_FIRST_CAP = 199
# What early stopping leaves of a larger cap, on average over drugs.
_USUAL_SHUFFLES = 150
_UNIT_SECONDS = 10.0
# Scoring, testing and tabulating one drug.
_BOOKKEEPING = 6e-3


def layer_model(panel: Panel, parameters: TissuesParameters, layer: str) -> tuple[str, DrugModel]:
    name = model_name(parameters.model, [panel.layers[layer]])
    model = MODELS[name]
    assert isinstance(model, DrugModel)
    return name, model


@dataclass(frozen=True)
class _Costs:
    """Seconds for one drug. Drugs that were measured on the same lines share the set-ups."""

    within_set_up: float
    shuffle: float
    transfers_set_up: float
    transfers: float

    @classmethod
    def of(cls, panel: Panel, parameters: TissuesParameters, split: Split, lines: int) -> "_Costs":
        model, layer = layer_model(panel, parameters, split.layer)[1], panel.layers[split.layer]
        features = layer.values.shape[1]
        shape = Shape(lines, features, binary=features * (layer.scale == "binary"))
        large = replace(shape, lines=int(split.others.sum()))
        if obstacle := model.obstacle(shape) or model.obstacle(large):
            raise InputError(f'With the layer "{split.layer}": {obstacle}')
        fits = min(parameters.folds, lines) * parameters.repeats
        fold = model.seconds(replace(shape, lines=lines - lines // parameters.folds))
        sets = [(parameters.draws, lines), (1, large.lines), (1, int(split.named.sum()))]
        set_up = work = 0.0
        for count, size in sets:
            if size:
                seconds = model.seconds(replace(shape, lines=size))
                direct = 5e-5 + size * features * (2.5e-9 + 4e-11 * size)
                set_up += count * (direct if model is PLS else seconds.set_up)
                work += count * seconds.shuffle
        return cls(fits * fold.set_up, fits * fold.shuffle, set_up, work + _BOOKKEEPING)


def first_units(panel: Panel, parameters: TissuesParameters) -> list[Unit]:
    chosen = list(choose_drugs(panel, parameters))
    cap = parameters.permutations or _FIRST_CAP
    units = [
        unit
        for split, drugs, _ in chosen
        for unit in _units(panel, parameters, split, drugs, cap, first=True)
    ]
    if not units:
        split, _, reasons = max(chosen, key=lambda choice: int(choice[0].tested.sum()))
        raise InputError(
            f'No tissue can be predicted. For "{split.tissue}" with the layer "{split.layer}": '
            f"{next(iter(reasons.values()))}. Name the tissues to predict, choose other drugs or "
            "add cell lines."
        )
    return units


def further_units(panel: Panel, parameters: TissuesParameters, tests: pd.DataFrame) -> list[Unit]:
    """Shuffles within a tissue need new fits, so only tests held back by the cap get more."""
    units: list[Unit] = []
    planned = planned_tests(panel, parameters).groupby(["layer", "trained_on"]).size()
    for layer, family in tests[tests["trained_on"] == WITHIN].groupby("layer"):
        p_values, hits, caps = (family[name].to_numpy() for name in ("p_value", "hits", "cap"))
        raised = raised_caps(p_values, hits, caps, FALSE_DISCOVERY_RATE, planned[layer, WITHIN])
        held_back = family.assign(cap=raised)[raised > caps]
        for split in splits(panel, parameters, str(layer)):
            for cap, rows in held_back[held_back["tissue"] == split.tissue].groupby("cap"):
                drugs = rows["drug"].tolist()
                units += _units(panel, parameters, split, drugs, int(str(cap)), first=False)
    return units


def _units(
    panel: Panel,
    parameters: TissuesParameters,
    split: Split,
    drugs: Sequence[str],
    cap: int,
    *,
    first: bool,
) -> Iterator[Unit]:
    costs_for = cache(lambda lines: _Costs.of(panel, parameters, split, lines))
    shuffles = min(cap, _USUAL_SHUFFLES) if first and parameters.early_stop else cap
    columns = panel.response.columns.get_indexer(pd.Index(drugs))
    measured = np.isfinite(panel.response.to_numpy(np.float64).T[columns])
    start, seconds = 0, 0.0
    for i, lines in enumerate(measured):
        costs = costs_for(int(lines[split.tested].sum()))
        differs = (lines != measured[i - 1]) | (i == start)
        seconds += shuffles * costs.shuffle + costs.within_set_up * differs[split.tested].any()
        if first:
            seconds += costs.transfers + costs.transfers_set_up * differs.any()
        if seconds >= _UNIT_SECONDS or i + 1 == len(drugs):
            batch = list(drugs[start : i + 1])
            place = {"layer": split.layer, "tissue": split.tissue}
            spec = {**place, "drugs": batch, "cap": cap, "first": first}
            label = batch[0] + (f" and {i - start} more" if i > start else "")
            label += f" from {split.layer} in {split.tissue}" + ("" if first else ", more shuffles")
            yield Unit(unit_key(spec), label, float(seconds), spec)
            start, seconds = i + 1, 0.0
