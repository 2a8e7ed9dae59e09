"""Lays a panel and a layer out for the kernels: which lines count, in the layer's own order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray, Positions
from theramark.panel import Layer, Panel

_SORTED_AT_ONCE = 2048


class Features:
    """Features by lines, with what is worth working out only once."""

    def __init__(self, values: pd.DataFrame) -> None:
        from theramark.methods.association.kernel import describe

        self.names, self.lines = values.columns, values.index
        self.values = read_only(finite(values.to_numpy(np.float64).T))
        # Which lines have any value. Most have their first, which spares a pass over the rest.
        self.measured: BoolArray = ~np.isnan(self.values[0])
        for line in np.flatnonzero(~self.measured):
            self.measured[line] = not np.isnan(self.values[:, line]).all()
        self.binary, self.complete = np.empty((2, len(self.values)), np.bool_)
        describe(self.values, self.binary, self.complete, self.measured)

    @cached_property
    def orders(self) -> Positions:
        return sorting_orders(self.values)

    @cached_property
    def distinct(self) -> BoolArray:
        """Which features have no gap and no two equal values."""
        distinct = self.complete.copy()
        for start in range(0, len(distinct), _SORTED_AT_ONCE):
            block = slice(start, start + _SORTED_AT_ONCE)
            ordered = np.sort(self.values[block], axis=1)
            distinct[block] &= ~(ordered[:, 1:] == ordered[:, :-1]).any(axis=1)
        return distinct


# An entry goes with its layer, and is at most half the layer's size.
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


def sorting_orders(values: FloatArray) -> Positions:
    orders = np.empty(values.shape, np.uint32)
    for start in range(0, len(values), _SORTED_AT_ONCE):
        block = slice(start, start + _SORTED_AT_ONCE)
        orders[block] = np.argsort(values[block], axis=1)
    return orders


@dataclass(frozen=True)
class Design:
    """`responses` is drugs by lines: higher is more sensitive, and NaN does not count."""

    responses: FloatArray
    tissues: IntArray

    @property
    def by_tissue(self) -> Positions:
        return np.argsort(self.tissues, kind="stable").astype(np.uint32)


def design_for(
    panel: Panel, drugs: Sequence[str], lines: "pd.Index[str]", usable: BoolArray
) -> Design:
    """The responses of the `usable` ones among a layer's `lines`."""
    response = counted_responses(panel, drugs, lines[usable]).reindex(lines)
    tissues = pd.Series(pd.factorize(panel.tissues)[0], index=panel.response.index)
    return Design(
        read_only(panel.sign * response.to_numpy(np.float64).T),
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


_patient_numbers: WeakKeyDictionary[Panel, IntArray] = WeakKeyDictionary()


def _patients(panel: Panel) -> IntArray:
    if panel not in _patient_numbers:
        _patient_numbers[panel] = np.asarray(panel.patients, np.int64)
    return _patient_numbers[panel]
