"""What the result page needs to know of the panel, which it may not read."""

import numpy as np
import pandas as pd

from theramark.analyses.base import Frames
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.selection import chosen_layers, subsets
from theramark.analyses.predict.tables import MODEL_KEY
from theramark.panel import Panel

MOST_MARKER_VALUES = 1_000_000


def context_tables(
    panel: Panel, parameters: PredictParameters, scores: pd.DataFrame, top_markers: pd.DataFrame
) -> Frames:
    in_run = np.flatnonzero(np.any(list(subsets(panel, parameters).values()), axis=0))
    tissues = panel.tissues.take(in_run)
    facts = [
        {"layer": name, "kind": layer.kind, "scale": layer.scale, "transform": layer.transform}
        for name in chosen_layers(panel, parameters)
        for layer in [panel.layers[name]]
    ]
    return {
        "facts": pd.DataFrame(facts).assign(higher_is=panel.higher_is, simulated=panel.simulated),
        "lines": pd.DataFrame({"cell_line": tissues.index, "tissue": tissues.to_numpy()}),
        "marker_values": _marker_values(panel, tissues.index, scores, top_markers),
    }


def _marker_values(
    panel: Panel, lines: "pd.Index[str]", scores: pd.DataFrame, top_markers: pd.DataFrame
) -> pd.DataFrame:
    """Where not all fit, the markers of the most significant models are kept."""
    ranked = top_markers.merge(scores[[*MODEL_KEY, "p_value"]], on=MODEL_KEY)
    ranked = ranked.sort_values(["p_value", "rank", *MODEL_KEY])
    markers = ranked.drop_duplicates(["layer", "feature"]).head(MOST_MARKER_VALUES // len(lines))
    parts = []
    for layer, features in markers.groupby("layer")["feature"]:
        values = panel.layers[str(layer)].values[sorted(features)].reindex(lines).to_numpy(float).T
        feature, line = np.nonzero(np.isfinite(values))
        names = {"feature": pd.Index(sorted(features))[feature], "cell_line": lines[line]}
        parts.append(pd.DataFrame({"layer": layer, **names, "value": values[feature, line]}))
    return pd.concat(parts) if parts else pd.DataFrame()
