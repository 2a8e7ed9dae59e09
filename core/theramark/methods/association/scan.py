"""Drugs against features, raw and adjusted side by side, on pairwise-complete lines."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray, Positions
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.methods.association.statistics import (
    Method,
    Sums,
    Test,
    Untested,
    estimates,
    in_words,
)
from theramark.methods.significance import benjamini_hochberg
from theramark.panel import Layer, Panel

# Each adjustment includes tissue.
RAW, TISSUE, GENERAL, COVARIATES = "", "tissue", "general", "covariates"
Estimates = dict[str, FloatArray]
# Below these, a p is checked against shuffling. Student's t is close for ranks down to the second,
# given many lines and no value that holds more than a share of a drug's responses.
_CHECKED_BELOW, _RANKS_CHECKED_BELOW = 0.05, 0.01
_MANY_RANKS, _MANY_TIES = 50, 0.2

_SORTED_AT_ONCE = 128
# A page waits for a whole layer, so a wide one is shared among the cores.
_ROWS_FOR_A_CORE = 7000
_patient_numbers: WeakKeyDictionary[Panel, IntArray] = WeakKeyDictionary()


class Features:
    """Features by lines, with what is worth working out only once."""

    def __init__(self, values: pd.DataFrame) -> None:
        self.names, self.lines = values.columns, values.index
        self._given: FloatArray = values.to_numpy(np.float64).T
        # Which lines have any value. Most have their first, which spares a pass over the rest.
        self.measured: BoolArray = np.isfinite(self._given[0])
        for line in np.flatnonzero(~self.measured):
            self.measured[line] = np.isfinite(self._given[:, line]).any()

    def some(self, names: Sequence[str]) -> "Features":
        """It reads no others."""
        values = self._given[np.array([self.names.get_loc(name) for name in names])]
        return Features(pd.DataFrame(values.T, index=self.lines, columns=list(names)))

    @cached_property
    def values(self) -> FloatArray:
        return read_only(finite(self._given))

    @property
    def binary(self) -> BoolArray:
        return self._described[0]

    @property
    def complete(self) -> BoolArray:
        """Which features have a value for each `measured` line."""
        return self._described[1]

    @cached_property
    def _described(self) -> tuple[BoolArray, BoolArray]:
        from theramark.methods.association.kernel import describe

        binary, complete = np.empty((2, len(self.values)), np.bool_)
        describe(self.values, binary, complete, self.measured)
        return binary, complete

    @cached_property
    def orders(self) -> Positions:
        return _sorting_orders(self.values)

    @cached_property
    def rises(self) -> BoolArray:
        """Whether each value of a feature, in `orders`, differs from the next."""
        rises = np.ones(self.values.shape, np.bool_)
        for start in range(0, len(rises), _SORTED_AT_ONCE):
            block = slice(start, start + _SORTED_AT_ONCE)
            ordered = np.sort(self.values[block], axis=1)
            rises[block, :-1] = ordered[:, 1:] != ordered[:, :-1]
        return rises

    @cached_property
    def distinct(self) -> BoolArray:
        """Which features have no gap and no two equal values."""
        return np.asarray(self.complete & self.rises.all(axis=1))


@dataclass(frozen=True)
class Design:
    """`responses` is drugs by lines: higher is more sensitive, and NaN does not count."""

    responses: FloatArray
    tissues: IntArray

    @property
    def by_tissue(self) -> Positions:
        return np.argsort(self.tissues, kind="stable").astype(np.uint32)


def column(statistic: str, beyond: str) -> str:
    """The name of an adjusted statistic: `p_value` beyond tissue is `p_beyond_tissue`."""
    return f"{statistic.removesuffix('_value')}_beyond_{beyond}" if beyond else statistic


def _several_tissues(panel: Panel) -> bool:
    return panel.tissues.nunique() > 1


def scan(
    panel: Panel,
    layer: Layer,
    drugs: Sequence[str],
    features: Sequence[str] | None = None,
    *,
    method: Method = "pearson",
    general: bool = False,
    covariates: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """One row per drug and feature, by default of the whole layer. `add_q_values` completes it.

    Features of 0 and 1 take Welch's test. Each statistic of `estimates` is given raw, beyond tissue
    if there are several, and on request beyond `general` sensitivity and beyond `covariates`
    (cell lines by numbers). With one tissue, the columns beyond tissue are absent.
    """
    whole = features_of(layer)
    chosen = whole if features is None else whole.some(features)
    design = design_for(panel, drugs, whole.lines, whole.measured, layer.sign)
    levels = None
    if general:
        known = general_sensitivity(panel, drugs).levels.reindex(whole.lines)
        levels = known.to_numpy().T[:, None]
    stages = _test_all(chosen, design, method, levels)
    found = {RAW: stages[0]} | ({TISSUE: stages[1]} if _several_tissues(panel) else {})
    if levels is not None:
        lacking = np.isnan(levels).all(axis=2)
        found[GENERAL] = {k: np.where(lacking, np.nan, v) for k, v in stages[2].items()}
        found[GENERAL]["left_out"][lacking[:, 0]] = Untested.NO_GENERAL
    if covariates is not None:
        numbers = covariates.reindex(whole.lines).to_numpy(np.float64).T
        usable = whole.measured & ~np.isnan(numbers).any(axis=0)
        design = design_for(panel, drugs, whole.lines, usable, layer.sign)
        shared = np.broadcast_to(numbers, (len(drugs), *numbers.shape))
        found[COVARIATES] = _test_all(chosen, design, method, shared)[2]
    return _as_frame(found, drugs, chosen, method)


def add_q_values(table: pd.DataFrame) -> pd.DataFrame:
    """The table's rows are one family, for each adjustment."""
    q_values = {
        column("q_value", beyond): benjamini_hochberg(table[column("p_value", beyond)].to_numpy())
        for beyond in (RAW, TISSUE, GENERAL, COVARIATES)
        if column("p_value", beyond) in table
    }
    return table.assign(**q_values)


def compare_groups(
    panel: Panel, group: Collection[str], others: Collection[str] | None = None
) -> pd.DataFrame:
    """Welch's test of a group of lines against the `others` (by default the rest), for every drug.

    `difference` is in the response's units, positive if the group is more sensitive; `in_group`
    counts its lines among the `n`. q is over the drugs. The other columns are those of `scan`.
    """
    lines = panel.response.index
    inside = lines.isin(list(group))
    compared = inside | (True if others is None else lines.isin(list(others)))
    member = Layer(pd.DataFrame({"group": inside.astype(np.float64)}, index=lines)[compared])
    table = scan(panel, member, list(panel.response.columns), general=True)
    return add_q_values(table).drop(columns=["feature", "test"])


def run_test(
    features: Features,
    rows: IntArray,
    design: Design,
    test: Test,
    covariates: FloatArray | None = None,
) -> list[Estimates]:
    """Estimates (drugs by rows): raw, beyond tissue and, if there are any, beyond covariates."""
    below = checked_below(design.responses, test)[:, None]
    stages = sums_of(features, rows, design, test, covariates)
    return [estimates(sums, test, below) for sums in stages]


def sums_of(
    features: Features, rows: IntArray, design: Design, test: Test, covariates: FloatArray | None
) -> list[Sums]:
    from theramark.methods.association.kernel import Model, pair_sums

    responses, ranked = read_only(design.responses), test == "spearman"
    drugs, lines = responses.shape
    sums = np.empty((2 if covariates is None else 3, len(Sums._fields), drugs, len(rows)))
    extra = read_only(np.empty((drugs, 0, lines)) if covariates is None else covariates)
    orders = features.orders if ranked else np.empty((0, 0), np.uint32)
    distinct = features.distinct if ranked else np.empty(0, bool)
    response_orders = _sorting_orders(responses if ranked else responses[:, :0])

    def fill(positions: IntArray) -> None:
        pair_sums(
            features.values,
            orders,
            distinct,
            rows,
            positions,
            responses,
            response_orders,
            extra,
            design.by_tissue,
            design.tissues,
            test == "welch",
            Model.empty(design.tissues, extra.shape[1]),
            Model.empty(design.tissues, extra.shape[1]),
            sums,
        )

    if (pieces := len(rows) // _ROWS_FOR_A_CORE) < 2:
        fill(np.arange(len(rows)))
    else:
        with ThreadPoolExecutor(os.cpu_count()) as cores:
            list(cores.map(fill, np.array_split(np.arange(len(rows)), pieces)))
    return [Sums(*stage) for stage in sums]


def checked_below(responses: FloatArray, test: Test) -> FloatArray:
    """For each drug, the p under which its pairs are checked against shuffling."""
    if test != "spearman":
        return np.full(len(responses), _CHECKED_BELOW)
    ordered = np.sort(responses, axis=1)
    lines = np.count_nonzero(~np.isnan(ordered), axis=1)
    span = np.maximum(_MANY_TIES * lines, 1).astype(np.int64)
    tied = np.zeros(len(ordered), np.bool_)
    for step in np.unique(span):
        rows = ordered[span == step]
        tied[span == step] = (rows[:, step:] == rows[:, :-step]).any(axis=1)
    return np.where(tied | (lines < _MANY_RANKS), _CHECKED_BELOW, _RANKS_CHECKED_BELOW)


def _test_all(
    features: Features, design: Design, method: Method, covariates: FloatArray | None
) -> list[Estimates]:
    shape = (len(design.responses), len(features.names))
    merged: list[Estimates] = [{}, {}, {}]
    tests: dict[Test, BoolArray] = {method: ~features.binary, "welch": features.binary}
    for test, taken in tests.items():
        if not taken.any():
            continue
        stages = run_test(features, np.flatnonzero(taken), design, test, covariates)
        if taken.all():
            return stages
        for whole, part in zip(merged, stages, strict=False):
            for name, values in part.items():
                whole.setdefault(name, np.empty(shape))[:, taken] = values
    return merged


def _as_frame(
    found: dict[str, Estimates], drugs: Sequence[str], features: Features, method: Method
) -> pd.DataFrame:
    numbers = {
        column(name, beyond): values.ravel()
        for beyond, stage in found.items()
        for name, values in stage.items()
    }
    numbers["n"] = numbers["n"].astype(np.int64)
    names = {beyond: column("left_out", beyond) for beyond in found}
    reasons = {
        name: in_words(numbers["left_out"], numbers[name] if beyond else None)
        for beyond, name in names.items()
    }
    return pd.DataFrame({**pair_names(drugs, features, method), **numbers, **reasons}, copy=False)


def pair_names(
    drugs: Sequence[str], features: Features, method: Method
) -> dict[str, "pd.Index[str]"]:
    """The drug, feature and test of each row, drug by drug."""
    tests = pd.Index([method, "welch"]).take(features.binary.astype(np.int64))
    return {
        "drug": pd.Index(drugs).repeat(len(features.names)),
        "feature": tiled(features.names, len(drugs)),
        "test": tiled(tests, len(drugs)),
    }


def tiled(names: "pd.Index[str]", times: int) -> "pd.Index[str]":
    """Appending shares the text, where taking would copy each name."""
    return names.append([names] * (times - 1))


# An entry goes with its layer, and is at most two thirds of the layer's size.
_prepared: WeakKeyDictionary[Layer, Features] = WeakKeyDictionary()


def features_of(layer: Layer) -> Features:
    if layer not in _prepared:
        _prepared[layer] = Features(layer.values)
    return _prepared[layer]


def finite(values: FloatArray) -> FloatArray:
    """An infinite value, such as the log of zero, counts as missing."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def read_only(values: FloatArray) -> FloatArray:
    """One array type, whatever the source, so that each kernel is compiled once."""
    view = np.ascontiguousarray(values).view(np.ndarray)
    view.flags.writeable = False
    return view


def _sorting_orders(values: FloatArray) -> Positions:
    orders = np.empty(values.shape, np.uint32)
    for start in range(0, len(values), _SORTED_AT_ONCE):
        block = slice(start, start + _SORTED_AT_ONCE)
        orders[block] = np.argsort(values[block], axis=1)
    return orders


def design_for(
    panel: Panel, drugs: Sequence[str], lines: "pd.Index[str]", usable: BoolArray, sign: int = 1
) -> Design:
    """The responses of the `usable` ones among a layer's `lines`.

    Turning them by the layer's `sign` signs each statistic as turning the layer would, uncopied.
    """
    response = counted_responses(panel, drugs, lines[usable]).reindex(lines)
    tissues = pd.Series(pd.factorize(panel.tissues)[0], index=panel.response.index)
    return Design(
        read_only(sign * panel.sign * response.to_numpy(np.float64).T),
        tissues.reindex(lines, fill_value=0).to_numpy(np.int64, copy=True),
    )


def counted_responses(panel: Panel, drugs: Sequence[str], lines: "pd.Index[str]") -> pd.DataFrame:
    """The responses of these lines, keeping for each drug one line of each patient.

    It is the first by name that has the response, so the choice never depends on the values.
    """
    kept = lines.get_indexer(panel.response.index) >= 0
    response = panel.response.loc[kept, list(drugs)]
    patients = _patients(panel)[kept]
    related = np.flatnonzero(np.bincount(patients)[patients] > 1)
    values = finite(response.to_numpy(np.float64, copy=True))
    if related.size:
        so_far = pd.DataFrame(~np.isnan(values[related])).groupby(patients[related]).cumsum()
        values[related] = np.where(so_far == 1, values[related], np.nan)
    return pd.DataFrame(values, index=response.index, columns=response.columns)


def _patients(panel: Panel) -> IntArray:
    if panel not in _patient_numbers:
        _patient_numbers[panel] = np.asarray(panel.patients, np.int64)
    return _patient_numbers[panel]
