"""One unit of an `associate` run: some drugs against one layer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.analyses.base import Frames, Progress
from theramark.arrays import FloatArray, IntArray
from theramark.methods.association.design import Design, Features, design_for, features_of
from theramark.methods.association.scan import pair_names, run_test, several_tissues
from theramark.methods.association.statistics import (
    FALSE_DISCOVERY_RATE,
    Method,
    detectable_correlation,
    q_values,
)
from theramark.methods.association.table import layer_statistics
from theramark.panel import Panel

LEADING = 25


def layer_tables(
    panel: Panel, layer: str, drugs: Sequence[str], method: Method, progress: Progress
) -> Frames:
    features = features_of(panel.layers[layer])
    design = design_for(panel, drugs, features.lines, features.measured)
    found = layer_statistics(features, design, method, progress)
    adjusted = several_tissues(panel)
    if not adjusted:
        found["effect_beyond_tissue"][:] = found["p_beyond_tissue"][:] = np.nan
    for p, q in (("p_value", "q_value"), ("p_beyond_tissue", "q_beyond_tissue")):
        found[q] = np.stack([q_values(family) for family in found[p]])
    columns = {name: values.ravel() for name, values in found.items()}
    names = pair_names(drugs, features, method)
    names["layer"] = pd.Index([layer]).take(np.zeros(len(columns["n"]), np.int8))
    table = pd.DataFrame({**names, **columns, "n": columns["n"].astype(np.int64)}, copy=False)

    deciding = "beyond_tissue" if adjusted else "value"
    passed = found[f"q_{deciding}"] <= FALSE_DISCOVERY_RATE
    rows, strengths = _leading(features, design, found[f"p_{deciding}"], adjusted)
    counts = _counts(design, found[f"p_{deciding}"]).assign(
        drug=drugs,
        layer=layer,
        found_raw=(found["q_value"] <= FALSE_DISCOVERY_RATE).sum(axis=1),
        found=passed.sum(axis=1),
    )
    top = table.iloc[rows].assign(
        kind=panel.layers[layer].kind, strength=strengths, found=passed.ravel()[rows]
    )
    return {"associations": table, "top": top, "counts": counts}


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
