"""What the page needs from the panel, which it cannot read."""

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.selection import Selection
from theramark.arrays import FloatArray
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.methods.association.scan import scan
from theramark.methods.lacrosse.design import Design, Screen
from theramark.runs.analysis import Frames

_MAP_FEATURES, _MAP_DRUGS, _LEAST_INCLUSION = 15, 40, 0.1
_STAND_INS, _LEAST_CORRELATION = 10, 0.4
_CORRELATES_PER_LAYER = 100
_SMALLEST_P = 1e-300


def leading_features(weights: pd.DataFrame) -> pd.DataFrame:
    """Each LC's likeliest rows of `weights`, which is sorted by inclusion."""
    return weights[weights["inclusion"] >= _LEAST_INCLUSION].groupby("lc").head(_MAP_FEATURES)


def maps(selection: Selection, loadings: pd.DataFrame, leading: pd.DataFrame) -> pd.DataFrame:
    likely = loadings[loadings["inclusion"] >= 2 * _LEAST_INCLUSION]
    ranked = likely.sort_values("loading", key=np.abs, ascending=False, kind="stable")
    drugs = ranked.groupby("lc").head(_MAP_DRUGS)[["lc", "drug"]]
    pairs = leading[["lc", "layer", "feature"]].merge(drugs)
    if pairs.empty:
        return pairs
    panel = selection.panel.only(selection.lines)
    tested = pd.concat(
        scan(
            panel,
            panel.layers[str(layer)],
            rows["drug"].unique().tolist(),
            rows["feature"].unique().tolist(),
            method="spearman",
        ).assign(layer=str(layer))
        for layer, rows in pairs.groupby("layer")
    )
    size = -np.log10(tested["p_value"].clip(lower=_SMALLEST_P))
    return pairs.merge(tested.assign(signed_log_p=np.sign(tested["effect"]) * size), how="left")


def correlation_tables(
    screen: Screen,
    design: Design,
    features: pd.DataFrame,
    leading: pd.DataFrame,
    activity: FloatArray,
) -> Frames:
    """`features` names the design's, and `leading` is indexed by their positions."""
    stand_ins, markers = [], leading.index.unique().to_numpy()
    values = screen.features[:, design.kept[markers]].T
    values = np.where(np.isfinite(values), values, design.centre[markers, None])
    for marker, r in zip(markers, design.blocks.correlations(values), strict=True):
        r[marker] = 0
        close = np.flatnonzero(np.abs(r) >= _LEAST_CORRELATION)
        for other in close[np.argsort(-np.abs(r[close]), kind="stable")[:_STAND_INS]]:
            stand_ins.append((marker, other, r[other]))
    found = pd.DataFrame(stand_ins, columns=["marker", "other", "correlation"])
    names = features[["layer", "feature"]].to_numpy()
    found[["layer", "feature"]] = names[found["marker"].to_numpy(int)]
    found[["stand_in_layer", "stand_in"]] = names[found["other"].to_numpy(int)]
    correlates = [
        features.assign(lc=lc, correlation=r)
        .sort_values("correlation", key=np.abs, ascending=False, kind="stable")
        .groupby("layer")
        .head(_CORRELATES_PER_LAYER)
        for lc, r in enumerate(design.blocks.correlations(activity), 1)
    ]
    return {"stand_ins": found, "correlates": pd.concat(correlates or [pd.DataFrame()])}


def general_correlations(selection: Selection, activity: FloatArray) -> FloatArray:
    """Each LC's correlation with general sensitivity, as all of the panel's drugs show it."""
    levels = general_sensitivity(selection.panel).levels.loc[selection.lines].mean(axis="columns")
    if levels.isna().all():
        return np.full(len(activity), np.nan)
    return np.array([np.corrcoef(row, levels)[0, 1] for row in activity])


def drugs(selection: Selection) -> pd.DataFrame:
    responses = selection.panel.response.loc[selection.lines, selection.drugs]
    targets = selection.panel.targets
    return pd.DataFrame(
        {
            "drug": selection.drugs,
            "targets": [";".join(targets[drug]) for drug in selection.drugs],
            "n": np.isfinite(responses.to_numpy(np.float64)).sum(axis=0),
        }
    )


def facts(selection: Selection, features: pd.DataFrame) -> pd.DataFrame:
    panel = selection.panel
    rows = [
        {
            "layer": name,
            **{fact: getattr(panel.layers[name], fact) for fact in ("kind", "scale", "transform")},
            "lines": panel.lines_in(name).isin(selection.lines).sum(),
            "features": (features["layer"] == name).sum(),
        }
        for name in selection.layers
    ]
    return pd.DataFrame(rows).assign(simulated=panel.simulated)
