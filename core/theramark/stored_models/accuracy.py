"""How well a model did on held-out lines, and so how wide its intervals are."""

import math

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.methods.intervals import Group, HeldOut, Margins, margin, prediction_groups
from theramark.methods.models.fitted import Fitted
from theramark.methods.ranks import spearman
from theramark.stored_models.fits import Fits

ACCURACY = ["spearman", "spearman_within_tissue", "q_value", "margin", "coverage", "r2"]
_TOP_MARKERS = 10
# A line carries a measured marker if it lies this many SDs to one side.
_CARRIER_Z = 1.5


def held_out_accuracy(
    fits: Fits, training: pd.DataFrame, features: pd.DataFrame, tissues: "pd.Series[str]"
) -> tuple[pd.DataFrame, dict[str, Margins]]:
    """`ACCURACY` and the margins, by drug. `training` is the lines by the rows of `features`."""
    table = pd.DataFrame(np.nan, pd.Index(list(fits.drugs), name="drug"), ACCURACY)
    table["q_value"] = pd.Series(dict(fits.q_values), dtype=np.float64)
    margins: dict[str, Margins] = {}
    if fits.held_out.empty:
        return table, margins
    values = training.to_numpy()
    centre, scale = (features[name].to_numpy() for name in ("centre", "scale"))
    for name, rows in fits.held_out[fits.held_out["drug"].isin(table.index)].groupby("drug"):
        drug, first = str(name), (rows["repeat"] == rows["repeat"].min()).to_numpy()
        observed, predicted = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
        pairs = rows[first].set_index("cell_line")[["observed", "predicted"]]
        within = pairs - pairs.groupby(tissues).transform("mean")
        errors = np.abs(observed - predicted)
        overall, coverage = margin(errors, len(pairs)), math.nan
        if not math.isnan(overall):
            carriers = _carriers(fits.drugs[drug], values, centre, scale)
            tails = prediction_groups(predicted)
            lines = training.index.get_indexer(pd.Index(rows["cell_line"]))
            members = np.array(
                [group.members(values, predicted)[lines] for group in carriers]
                + [group.members(values, predicted) for group in tails]
            )
            groups = carriers + tails
            margins[drug] = HeldOut(errors, groups, members, len(rows) / len(pairs)).margins()
            folds = pd.factorize(rows["fold"][first])[0]
            coverage = HeldOut(errors[first], groups, members[:, first]).coverage(folds)
        table.loc[drug, ["spearman", "spearman_within_tissue", "margin", "coverage", "r2"]] = [
            *map(_spearman, (pairs, within)),
            overall,
            coverage,
            1 - np.mean(errors**2) / observed.var(),
        ]
    table.update(pd.Series(dict(fits.spearman), dtype=np.float64, name="spearman"))
    return table, margins


def _spearman(pairs: pd.DataFrame) -> float:
    """Of two columns. A model file gives none where either is constant."""
    return float(spearman(*pairs.to_numpy().T)) if pairs.nunique().min() > 1 else math.nan


def _carriers(
    model: Fitted, values: FloatArray, centre: FloatArray, scale: FloatArray
) -> list[Group]:
    """The lines on either side of each of the model's strongest markers."""
    strongest = np.argsort(-np.abs(model.weights), kind="stable")[:_TOP_MARKERS]
    groups = []
    for feature in model.kept[strongest[model.weights[strongest] != 0]].tolist():
        own = values[:, feature]
        if np.isin(own[np.isfinite(own)], (0, 1)).all():
            groups.append(
                Group(feature, low=0.5) if centre[feature] <= 0.5 else Group(feature, high=0.5)
            )
        else:
            reach = _CARRIER_Z * scale[feature]
            groups.append(Group(feature, low=centre[feature] + reach))
            groups.append(Group(feature, high=centre[feature] - reach))
    return groups
