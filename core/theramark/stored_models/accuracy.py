"""How well a model did on held-out lines, and so how wide its intervals are."""

import math

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.methods.covariates import GENERAL_SENSITIVITY, general_levels, term_values
from theramark.methods.intervals import Group, HeldOut, Margins, margin, prediction_groups
from theramark.methods.models.fitted import Fitted, curve
from theramark.methods.ranks import spearman
from theramark.panel import Panel
from theramark.stored_models.fits import Fits

WITHOUT_COVARIATES = "spearman_without_covariates"
ACCURACY = [
    *("spearman", "spearman_within_tissue", WITHOUT_COVARIATES),
    *("q_value", "gain", "margin", "coverage", "r2"),
]
_TOP_MARKERS = 10
# A line carries a measured marker if it lies this many SDs to one side.
_CARRIER_Z = 1.5


def held_out_accuracy(
    fits: Fits, training: pd.DataFrame, features: pd.DataFrame, panel: Panel
) -> tuple[pd.DataFrame, dict[str, Margins]]:
    """`ACCURACY` and the margins, by drug. `training` is the lines by the rows of `features`."""
    table = pd.DataFrame(np.nan, pd.Index(list(fits.drugs), name="drug"), ACCURACY)
    table["q_value"] = pd.Series(dict(fits.q_values), dtype=np.float64)
    table["gain"] = pd.Series(dict(fits.gains), dtype=np.float64)
    margins: dict[str, Margins] = {}
    if fits.held_out.empty:
        return table, margins
    values, tissues = training.to_numpy(), panel.tissues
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
    table[WITHOUT_COVARIATES] = pd.Series(_without_covariates(fits, panel), dtype=np.float64)
    return table, margins


def _without_covariates(fits: Fits, panel: Panel) -> dict[str, float]:
    """The held-out Spearman of each drug with covariates, had they been unknown."""
    scores: dict[str, float] = {}
    general = None
    for name, rows in fits.held_out.groupby("drug"):
        drug, lines = str(name), pd.Index(rows["cell_line"])
        if drug not in fits.drugs or not (effects := (model := fits.drugs[drug]).covariates):
            continue
        samples = panel.samples
        if (GENERAL_SENSITIVITY, "") in effects.terms and GENERAL_SENSITIVITY not in samples:
            general = general_levels(panel, list(fits.drugs)) if general is None else general
            samples = samples.assign(**{GENERAL_SENSITIVITY: general[drug]})
        signal = (rows["predicted"].to_numpy() - model.intercept) / model.response_scale
        signal = _straightened(signal, model.curvature)
        signal -= effects.signal(term_values(samples.reindex(lines), effects.terms))
        pairs = rows[["observed"]].assign(predicted=model.response_scale * signal)
        scores[drug] = float(np.mean([_spearman(p) for _, p in pairs.groupby(rows["repeat"])]))
    return scores


def _straightened(curved: FloatArray, curvature: float) -> FloatArray:
    """Undoes `curve`."""
    grid = np.linspace(-1, 1, 1001) * (1 + np.abs(curved).max())
    return np.asarray(np.interp(curved, curve(grid, curvature), grid))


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
