"""The lines, drugs and folds on which every model of a run is tried."""

from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from theramark.analyses.compare.parameters import MOST_FOLDS, CompareParameters
from theramark.errors import InputError
from theramark.methods.folds import assign_folds
from theramark.panel import Panel
from theramark.runs.analysis import seeded_rng
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.wording import counted, listed, quoted

FEWEST_PATIENTS = 12
FEWEST_TRAINING_LINES = 10


@dataclass(frozen=True, eq=False)
class Trial:
    """`panel` is cut to the run's lines, drugs and layers. `folds` is each line's, a category."""

    panel: Panel
    folds: pd.Series
    without_layer: int
    without_fold: int
    scarce_layers: list[str]

    @classmethod
    def of(cls, panel: Panel, parameters: CompareParameters) -> "Trial":
        response = panel.response[chosen_drugs(parameters.drugs, panel)]
        response = response.where(np.isfinite(response)).dropna(how="all")
        names = chosen_names(parameters.layers, panel.layers, "layer")
        scarce = _scarce_layers(panel, names, response.index)
        if scarce and parameters.layers:
            raise InputError(
                f"Under half of the cell lines have the layer {quoted(scarce[0])}, so no model "
                "could use it. Choose it alone, choose only its lines, or leave it out."
            )
        layers = {name: panel.layers[name] for name in names if name not in scarce}
        described = np.full(len(response), not layers)
        for layer in layers:
            described |= response.index.isin(panel.lines_in(layer))
        panel = replace(panel, response=response[described], layers=layers, doses=None)
        _require_patients(panel)
        if parameters.fold_column:
            folds = _given_folds(panel, parameters.fold_column)
        else:
            folds = _drawn_folds(panel, parameters)
        without_fold = len(panel.response) - len(folds)
        return cls(panel.only(folds.index), folds, int((~described).sum()), without_fold, scarce)

    @property
    def fold_names(self) -> list[str]:
        return list(self.folds.cat.categories)

    @property
    def split_patients(self) -> int:
        return int((self.folds.groupby(self.panel.patients).nunique() > 1).sum())

    def known(self, fold: str) -> pd.DataFrame:
        """The responses that a model gets: none of the fold's own, and only drugs that vary."""
        response = self.panel.response
        training = response[(self.folds != fold).to_numpy()]
        highest = training.max()
        varies = highest - training.min() > 1e-12 * highest.abs()
        usable = varies & (training.count() >= FEWEST_TRAINING_LINES)
        return training.loc[:, usable].reindex(response.index)


def _scarce_layers(panel: Panel, names: list[str], lines: "pd.Index[str]") -> list[str]:
    """Those to drop, smallest first, until each of the rest has half of their lines."""
    has = {name: lines.isin(panel.lines_in(name)) for name in names}
    scarce = []
    for name in sorted(names, key=lambda name: has[name].sum()):
        if 2 * has[name].sum() < np.logical_or.reduce(list(has.values())).sum():
            scarce.append(name)
            del has[name]
    return scarce


def _require_patients(panel: Panel) -> None:
    if (patients := panel.patients.nunique()) < FEWEST_PATIENTS:
        raise InputError(
            f"A comparison needs {FEWEST_PATIENTS} cell lines of different patients with both a "
            f"response and a layer, and this choice has {patients}. Choose more lines, drugs or "
            "layers, or check that the files name the lines alike."
        )


def _drawn_folds(panel: Panel, parameters: CompareParameters) -> pd.Series:
    # Concordance needs pairs of lines within a fold.
    count = min(parameters.folds, panel.patients.nunique() // 2)
    rng = seeded_rng(parameters.seed, "folds")
    numbers = 1 + assign_folds(np.asarray(panel.patients, np.int64), count, rng)
    return _named(pd.Series(numbers, panel.response.index))


def _given_folds(panel: Panel, column: str) -> pd.Series:
    columns = [str(name) for name in panel.samples.columns]
    if column not in columns:
        near = get_close_matches(column.casefold(), columns)
        offer = f"Use one of {listed(near or columns)}" if columns else "Add a table that has it"
        raise InputError(
            f"The cell-line table has no column {quoted(column)}. {offer}, or leave the fold "
            "column empty to have folds drawn."
        )
    values = panel.samples[column].astype("str").str.strip()
    values = values[values.notna() & (values != "")]
    if column == "patient":
        # Fold names go out with the result, and patient ids must not.
        values = (1 + panel.patients[values.index]).astype("str")
    folds = _named(values)
    if not 2 <= (count := folds.nunique()) <= MOST_FOLDS:
        raise InputError(
            f"The column {quoted(column)} has {counted(count, 'distinct value')} among these cell "
            f"lines, and folds need 2 to {MOST_FOLDS}. Choose another column, or none to have "
            "folds drawn."
        )
    return folds


def _named(values: pd.Series) -> pd.Series:
    """Folds as ordered names. Numbers sort as numbers, and 1.0 is the fold 1."""
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.isna().any():
        return values.astype("category")
    return numbers.astype("category").cat.rename_categories(lambda number: f"{number:.15g}")
