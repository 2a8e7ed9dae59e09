"""Which cell lines and drugs are modelled, and why the other drugs are left out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.evaluation.adjustment import Adjustment
from theramark.methods.models.base import Shape
from theramark.methods.models.inputs import Inputs
from theramark.panel import Panel
from theramark.readout import Readout

Require = Literal["all", "any"]
FEWEST_PATIENTS = 10
TOO_FEW_LINES = (
    f"Too few lines: {FEWEST_PATIENTS} from different patients need a response and the layer"
)
NO_LAYER_TO_READ = "The panel has no layer to predict from. Add one, such as protein or RNA levels."
CONSTANT = "The response is the same in every line"
# Viability is 1 when untreated, and noise or growth takes it somewhat higher.
_HIGHEST_VIABILITY = 1.5
# Below this, a mean viability is noise around zero and must not inflate SD/mean.
LOWEST_VIABILITY = 0.01


@dataclass(frozen=True, eq=False)
class _Origin:
    """What a cohort shares with those that are cut from it, so that cutting is cheap."""

    lines: IntArray
    patients: IntArray
    tissues: IntArray
    adjustment: Adjustment | None
    inputs: dict[tuple[str, ...], Inputs] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Drugs that can be modelled, and the lines that have a response to any of them.

    `lines` are positions in the panel. `responses` is drugs by those lines, with NaN for gaps, and
    higher is more sensitive. `left_out` maps each other drug that was asked for to the reason.
    """

    panel: Panel
    layers: tuple[str, ...]
    lines: IntArray
    drugs: list[str]
    responses: FloatArray
    left_out: Mapping[str, str]
    _origin: _Origin

    @property
    def line_names(self) -> "pd.Index[str]":
        return self.panel.response.index[self.lines]

    @property
    def panel_patients(self) -> IntArray:
        """Each line's patient, numbered as in every other cohort of the panel."""
        return self._origin.patients[self.lines]

    @cached_property
    def patients(self) -> IntArray:
        """Numbered from 0 by their first line, so that lines outside change no fold."""
        return np.asarray(pd.factorize(self.panel_patients)[0], np.int64)

    @property
    def tissues(self) -> IntArray:
        return self._origin.tissues[self.lines]

    @cached_property
    def measured(self) -> BoolArray:
        return np.isfinite(self.responses)

    @cached_property
    def has_tissue_means(self) -> BoolArray:
        """By drug: its lines are of several tissues, and some share one."""
        return np.array([1 < len(set(self.tissues[own])) < own.sum() for own in self.measured])

    @cached_property
    def inputs(self) -> Inputs:
        """What a model may know of the lines."""
        return self.inputs_of(self.layers)

    def inputs_of(self, layers: Sequence[str]) -> Inputs:
        origin, key = self._origin, tuple(layers)
        if key not in origin.inputs:
            # Names are cut again for every drug, which is several times faster on objects.
            names = self.panel.response.index[origin.lines].astype(object)
            origin.inputs[key] = Inputs.of(self.panel, layers, names)
        own = origin.inputs[key].only(np.searchsorted(origin.lines, self.lines)).fit_for(self.drugs)
        adjustment = origin.adjustment
        covariates = adjustment.covariates(self.drugs, self.lines) if adjustment else None
        return replace(own, patients=self.patients, covariates=covariates)

    @cached_property
    def joint_inputs(self) -> Inputs:
        """As `inputs`, with the drugs' targets, for a model that learns all drugs together."""
        return Inputs.of(self.panel, self.layers, self.line_names, self.drugs)

    def shape(self, *, joint: bool = False) -> Shape:
        """Of a model of one drug, or of all. It reads no layer's values, so it is quick."""
        layers = [self.panel.layers[name] for name in self.layers]
        features = sum(layer.values.shape[1] for layer in layers)
        binary = sum(layer.values.shape[1] for layer in layers if layer.scale == "binary")
        shape = Shape(self.lines.size, features, 1, len(layers), len(set(self.tissues)), binary)
        if not joint:
            return shape
        linked = Shape.of(self.reading([]).joint_inputs, 0).linked_drugs
        return replace(shape, drugs=len(self.drugs), linked_drugs=linked)

    def reading(self, layers: Sequence[str]) -> "Cohort":
        """The same lines and drugs, for a model of other layers."""
        return replace(self, layers=tuple(layers))

    def reading_features(self, layer: str, features: list[str]) -> "Cohort":
        """The same lines and drugs, for a model of some of a layer's features."""
        whole = self.panel.layers[layer]
        panel = replace(self.panel, layers={layer: replace(whole, values=whole.values[features])})
        return replace(self, panel=panel, layers=(layer,), _origin=replace(self._origin, inputs={}))

    def among(self, members: BoolArray) -> "Cohort":
        """The cohort within some of the panel's lines, for the drugs that have enough there."""
        inside = members[self.lines]
        part = replace(self, lines=self.lines[inside], responses=self.responses[:, inside])
        reasons = why_left_out(part.responses, part.patients)
        return part.without(
            {drug: why for drug, why in zip(self.drugs, reasons, strict=True) if why}
        )

    def without(self, reasons: Mapping[str, str]) -> "Cohort":
        """Leaves out each drug of `reasons`."""
        rows = [row for row, drug in enumerate(self.drugs) if drug not in reasons]
        part = self._cut(rows, np.asarray(self.measured[rows].any(axis=0)))
        return replace(part, left_out={**self.left_out, **reasons})

    def keeping(self, drugs: Collection[str]) -> "Cohort":
        """As if only these drugs had been asked for."""
        wanted = set(drugs)
        part = self.without({drug: "" for drug in self.drugs if drug not in wanted})
        return replace(part, left_out={d: why for d, why in self.left_out.items() if d in wanted})

    def of_drugs(self, drugs: Sequence[str]) -> "Cohort":
        """The same lines, for some of the drugs."""
        return self._cut([self._row_of[drug] for drug in drugs], np.ones(self.lines.size, bool))

    def rows_by_lines(self) -> list[list[int]]:
        """As `rows_by_features`, of drugs that were also measured on the same lines."""
        return self._grouped(line.tobytes() for line in np.packbits(self.measured, axis=1))

    def rows_by_features(self) -> list[list[int]]:
        """The drugs' positions, in groups to which the same features are barred."""
        return self._grouped(b"" for _ in self.drugs)

    def _grouped(self, keys: Iterable[bytes]) -> list[list[int]]:
        groups, barring = defaultdict(list), [self.panel.layers[n].barred for n in self.layers]
        for row, (drug, key) in enumerate(zip(self.drugs, keys, strict=True)):
            groups[key, *(barred.get(drug) for barred in barring)].append(row)
        return list(groups.values())

    def by_features(self) -> list["Cohort"]:
        """The same lines, for each group of `rows_by_features`."""
        groups, every_line = self.rows_by_features(), np.ones(self.lines.size, bool)
        return [self._cut(rows, every_line) for rows in groups] if len(groups) > 1 else [self]

    def without_gaps(self) -> list["Cohort"]:
        """A cohort for each group of `rows_by_lines`."""
        return [self._cut(rows, self.measured[rows[0]]) for rows in self.rows_by_lines()]

    def positions_of(self, part: "Cohort") -> tuple[IntArray, IntArray]:
        """Where the drugs and the lines of `part` are in this cohort."""
        rows = np.array([self._row_of[drug] for drug in part.drugs])
        return rows, np.searchsorted(self.lines, part.lines)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {drug: row for row, drug in enumerate(self.drugs)}

    def _cut(self, rows: list[int], lines: BoolArray) -> "Cohort":
        drugs = [self.drugs[row] for row in rows]
        responses = self.responses[rows].compress(lines, axis=1)
        return replace(self, lines=self.lines[lines], drugs=drugs, responses=responses)


def select(
    panel: Panel,
    drugs: Sequence[str],
    layers: Sequence[str],
    require: Require = "all",
    adjustment: Adjustment | None = None,
) -> Cohort:
    """The cohort of the lines that have all the `layers` or any of them, and every covariate."""
    index = panel.response.index
    members = has_layers(panel, layers, require)
    if adjustment:
        members &= adjustment.is_known
    values = panel.sign * panel.response[list(drugs)].to_numpy(np.float64).T
    responses = np.where(np.isfinite(values), values, np.nan)
    patients, tissues = (pd.factorize(column)[0] for column in (panel.patients, panel.tissues))
    origin = _Origin(np.flatnonzero(members), patients, tissues, adjustment)
    every_line = np.arange(len(index))
    whole = Cohort(panel, tuple(layers), every_line, list(drugs), responses, {}, origin)
    return (whole.without(adjustment.left_out) if adjustment else whole).among(members)


def has_layers(panel: Panel, layers: Sequence[str], require: Require) -> BoolArray:
    """By the panel's line. With no layers, every line has them."""
    has = [panel.has_layer(layer) for layer in layers] or [np.ones(len(panel.response), bool)]
    return np.asarray(np.all(has, axis=0) if require == "all" else np.any(has, axis=0))


def why_left_out(responses: FloatArray, patients: IntArray) -> list[str]:
    """The one rule of how many lines are enough: a reason for each drug (row), or ""."""
    measured = np.isfinite(responses)
    highest = responses.max(axis=1, where=measured, initial=-np.inf)
    lowest = responses.min(axis=1, where=measured, initial=np.inf)
    too_few = count_patients(measured, patients) < FEWEST_PATIENTS
    constant = highest - lowest <= 1e-12 * np.abs(highest)
    return list(np.select([too_few, constant], [TOO_FEW_LINES, CONSTANT], "").tolist())


def count_patients(measured: BoolArray, patients: IntArray) -> IntArray:
    """For each row of `measured`, which is drugs by lines."""
    return np.asarray((sum_by_group(measured, patients) > 0).sum(axis=1))


def sum_by_group(values: FloatArray | BoolArray, groups: IntArray) -> FloatArray:
    """Sums over the last axis, which is the lines, for each of their groups in ascending order."""
    order = np.argsort(groups, kind="stable")
    firsts = np.unique(groups[order], return_index=True)[1]
    return np.add.reduceat(values[..., order], firsts, axis=-1, dtype=np.float64)


def panel_obstacle(panel: Panel, *, needs_layer: bool = True) -> str | None:
    """Why no cohort can be had from the panel, whatever is chosen."""
    if needs_layer and not panel.layers:
        return NO_LAYER_TO_READ
    if panel.response.empty:
        return "The panel has no response to predict. Add one for at least one drug."
    shared = max(map(len, map(panel.lines_in, panel.layers)), default=len(panel.response))
    if shared < FEWEST_PATIENTS:
        return (
            f"Prediction needs {FEWEST_PATIENTS} cell lines with both a response and a layer, "
            f"and the panel has {shared}. Add lines, or check that the files name them alike."
        )
    return None


def as_viability(panel: Panel) -> FloatArray | None:
    """Drugs by lines: the responses as viability, if they are that or one minus it."""
    if not Readout.of_response(panel).may_be_viability:
        return None
    responses = panel.response.to_numpy(np.float64).T
    viability = responses if panel.higher_is == "resistant" else 1 - responses
    measured = viability[np.isfinite(viability)]
    if measured.size == 0:
        return None
    low, high = np.quantile(measured, [0.01, 0.99]).round(9)
    return viability if low >= 0 and high <= _HIGHEST_VIABILITY else None


def most_variable(values: FloatArray, count: int, *, relative: bool = False) -> BoolArray:
    """The rows with the largest SD, or SD/mean. Those too sparse to be modelled come last."""
    measured = np.isfinite(values)
    enough = measured.sum(axis=1) >= FEWEST_PATIENTS
    spread = np.full(len(values), -1, np.float32)
    if enough.any():
        values = np.where(measured, values, np.nan)[enough]
        level = np.maximum(np.nanmean(values, axis=1), LOWEST_VIABILITY) if relative else 1
        # In single precision, drugs that differ only by rounding tie, and their order decides.
        spread[enough] = np.nanstd(values, axis=1, ddof=1) / level
    return np.isin(np.arange(len(values)), np.argsort(-spread, kind="stable")[:count])
