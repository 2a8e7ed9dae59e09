"""One unit of an `associate` run: some drugs against one layer."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.methods.association.design import Design, Features, design_for, features_of
from theramark.methods.association.scan import pair_names, run_test, tiled
from theramark.methods.association.statistics import Method, detectable_correlation
from theramark.methods.association.table import layer_statistics
from theramark.methods.association.untested import in_words
from theramark.methods.significance import benjamini_hochberg, passes
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress

LEADING = 25
# Lines needed beyond the tissues' means: one for the feature, and two degrees of freedom.
_SPARE_LINES = 3


def _tissue_can_be_removed(panel: Panel) -> bool:
    """There are several tissues, and a test is left after fitting their means."""
    return 1 < panel.tissues.nunique() <= panel.patients.nunique() - _SPARE_LINES


def layer_tables(
    panel: Panel, layer: str, drugs: Sequence[str], method: Method, progress: Progress
) -> Frames:
    features = _features_of_run(panel, layer)
    design = design_for(panel, drugs, features.lines, features.measured)
    found = layer_statistics(features, design, method, progress)
    adjusted = _tissue_can_be_removed(panel)
    raw, beyond = (found.pop(name).ravel() for name in ("left_out", "left_out_beyond_tissue"))
    left_out = _left_out(in_words(raw, beyond if adjusted else None), drugs, layer, features)
    if not adjusted:
        found["effect_beyond_tissue"][:] = found["p_beyond_tissue"][:] = np.nan
    for p, q in (("p_value", "q_value"), ("p_beyond_tissue", "q_beyond_tissue")):
        found[q] = np.empty_like(found[p])
        for drug, family in enumerate(found[p]):
            found[q][drug] = benjamini_hochberg(family)
    columns = {name: values.ravel() for name, values in found.items()}
    names = pair_names(drugs, features, method)
    names["layer"] = tiled(pd.Index([layer]).repeat(len(features.names)), len(drugs))
    table = pd.DataFrame({**names, **columns, "n": columns["n"].astype(np.int64)}, copy=False)

    deciding = "beyond_tissue" if adjusted else "value"
    passed = passes(found[f"q_{deciding}"])
    rows, strengths = _leading(features, design, found[f"p_{deciding}"], adjusted)
    counts = _counts(design, found[f"p_{deciding}"]).assign(
        drug=drugs,
        layer=layer,
        found_raw=passes(found["q_value"]).sum(axis=1),
        found=passed.sum(axis=1),
    )
    # Named afresh, since taking rows of tiled names would first copy them all.
    of_drug, of_feature = np.divmod(rows, len(features.names))
    top = table.drop(columns=list(names)).iloc[rows]
    top = top.assign(
        drug=pd.Index(drugs).take(of_drug),
        layer=layer,
        feature=features.names.take(of_feature),
        test=np.where(features.binary[of_feature], "welch", method),
        kind=panel.layers[layer].kind,
        found=passed.ravel()[rows],
        strength=strengths,
    )
    return {"associations": table, "top": top, "counts": counts, **left_out}


# The units of one run share a panel, and so the work of sorting its features.
_features_by_panel: WeakKeyDictionary[Panel, dict[str, Features]] = WeakKeyDictionary()


def _features_of_run(panel: Panel, layer: str) -> Features:
    """Without the layer's other lines, which would reach the last digits and which bundles lack."""
    values = panel.layers[layer].values
    in_run = values.index.isin(panel.response.index)
    if in_run.all():
        return features_of(panel.layers[layer])
    # One layer at a time, as this is a copy in memory.
    if (features := _features_by_panel.get(panel, {}).get(layer)) is None:
        features = Features(values[in_run])
        _features_by_panel[panel] = {layer: features}
    return features


def _left_out(
    reasons: "pd.Categorical[str]", drugs: Sequence[str], layer: str, features: Features
) -> Frames:
    """Each pair that has no test, and their counts for a page that cannot read them all."""
    rows = np.flatnonzero(reasons.notna())
    of_drug, of_feature = np.divmod(rows, len(features.names))
    pairs = pd.DataFrame(
        {
            "drug": pd.Index(drugs).take(of_drug),
            "layer": layer,
            "feature": features.names.take(of_feature),
            "reason": reasons[rows],
        }
    )
    counts = pairs.groupby(["drug", "layer", "reason"], observed=True).size()
    return {"left_out": pairs, "reasons": counts.reset_index(name="features")}


def _leading(
    features: Features, design: Design, p_values: FloatArray, adjusted: bool
) -> tuple[IntArray, FloatArray]:
    """The table's rows with each drug's smallest p-values, and their Pearson correlations."""
    rows, strengths = [], []
    for drug, family in enumerate(p_values):
        best = np.argpartition(family, min(LEADING, family.size) - 1)[:LEADING]
        best = np.sort(best[~np.isnan(family[best])])
        alone = Design(design.responses[drug : drug + 1], design.tissues)
        strengths.append(run_test(features, best, alone, "pearson")[adjusted]["effect"][0])
        rows.append(drug * family.size + best)
    return np.concatenate(rows), np.concatenate(strengths)


def _counts(design: Design, p_values: FloatArray) -> pd.DataFrame:
    seen = ~np.isnan(design.responses)
    lines, tested = seen.sum(axis=1), np.count_nonzero(~np.isnan(p_values), axis=1)
    tissues = [np.unique(design.tissues[counted]).size for counted in seen]
    detectable = list(map(detectable_correlation, lines, tested, tissues))
    return pd.DataFrame({"lines": lines, "tested": tested, "detectable": detectable})
