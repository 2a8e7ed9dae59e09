"""A matrix of responses to drugs or knockouts, wherever it is held, seen from a panel's lines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.methods.screening import without_wild_values
from theramark.panel import Layer, Panel, Treatment
from theramark.readout import Readout
from theramark.screens.lines import reference_rows

REFERENCE = "reference"


@dataclass(frozen=True, eq=False)
class Screen:
    """`values` is all of its own lines by treatments, in the units of `readout`.

    `described` is indexed by treatment, and may have targets, mechanism and synonyms. `rows` leads
    from each of the panel's lines that it has to its row.
    """

    name: str
    treatment: Treatment
    values: pd.DataFrame
    readout: Readout
    described: pd.DataFrame
    rows: "pd.Series[str]"

    @classmethod
    def of_response(cls, reference: Panel, rows: "pd.Series[str]") -> "Screen":
        values, readout = reference.response, Readout.of_response(reference)
        rows = rows[rows.isin(values.index)]
        return cls(REFERENCE, reference.treatment, values, readout, reference.drugs, rows)

    @classmethod
    def of_layer(cls, name: str, layer: Layer, rows: "pd.Series[str]") -> "Screen":
        treatment: Treatment = "knockout" if layer.kind == "dependency" else "drug"
        readout, values = Readout.of_layer(layer), layer.values
        described = pd.DataFrame(index=values.columns) if layer.drugs is None else layer.drugs
        if treatment == "knockout" and layer.genes:
            genes = [";".join(layer.genes.get(name, ())) for name in values.columns.tolist()]
            described = described.assign(targets=genes)
        return cls(name, treatment, values, readout, described, rows[rows.isin(values.index)])

    def only(self, treatments: Iterable[str]) -> "Screen":
        return replace(self, values=self.values[list(treatments)])

    def without_wild(self) -> tuple["Screen", int]:
        """Checked as a layer is, and the number of values that were clipped or became gaps."""
        layer = Layer(self.values, "drug-screen", higher_is=self.readout.higher_is)
        checked, count = without_wild_values(layer)
        return replace(self, values=checked.values), count

    def sensitivity(self, lines: "pd.Index[str]") -> FloatArray:
        """Treatments by some of the panel's lines. Higher is more sensitive, and NaN is a gap."""
        places = self.values.index.get_indexer(pd.Index(self.rows.reindex(lines)))
        values = self.values.to_numpy(np.float64).T.take(places, axis=1)
        values *= np.where(places < 0, np.nan, self.readout.sign)
        return np.asarray(values)


def own_screens(panel: Panel) -> Iterator[Screen]:
    """The panel's layers that are screens."""
    return _layer_screens(panel, panel.response.index.to_series())


def reference_screens(panel: Panel, reference: Panel) -> Iterator[Screen]:
    """The reference's response, if it has one, and then its layers that are screens."""
    if reference.measure.is_synergy:
        raise InputError(
            f"The reference holds {reference.measure.label()}, and not how sensitive its lines "
            "are. Choose a screen of drugs or knockouts."
        )
    rows = reference_rows(panel, reference)
    if reference.response.columns.size:
        yield Screen.of_response(reference, rows)
    yield from _layer_screens(reference, rows)


def _layer_screens(owner: Panel, rows: "pd.Series[str]") -> Iterator[Screen]:
    for name, layer in owner.layers.items():
        if layer.is_screen:
            yield Screen.of_layer(name, layer, rows)
