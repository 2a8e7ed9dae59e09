"""What the result page needs to know of the panel, which it may not read."""

import numpy as np
import pandas as pd

from theramark.analyses.predict.costs import Effort
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.selection import chosen_layers, cohorts, layers_read, subsets
from theramark.analyses.predict.tables import MODEL_KEY, NO_LAYER
from theramark.panel import Panel
from theramark.runs.analysis import Frames

MOST_MARKER_VALUES = 1_000_000


def context_tables(
    panel: Panel, parameters: PredictParameters, scores: pd.DataFrame, top_markers: pd.DataFrame
) -> Frames:
    tables = panel_tables(panel, parameters)
    efforts = [
        {
            "layer": cohort.layer,
            "tissue": cohort.tissue,
            "folds": effort.folds,
            "repeats": effort.repeats,
            "reduced": effort.reduced,
            "shuffle_seconds": effort.costs.shuffle
            * len(cohort.nulls)
            * len(cohort.drugs)
            / cohort.shape.drugs,
        }
        for cohort in cohorts(panel, parameters)
        if cohort.drugs
        for effort in [Effort.of(cohort, parameters)]
    ]
    lines = pd.Index(tables["lines"]["cell_line"])
    return {
        **tables,
        "efforts": pd.DataFrame(efforts),
        "marker_values": _marker_values(panel, lines, scores, top_markers),
    }


def panel_tables(panel: Panel, parameters: PredictParameters) -> Frames:
    in_run = np.flatnonzero(np.any(list(subsets(panel, parameters).values()), axis=0))
    tissues = panel.tissues.take(in_run)
    read = [
        x for name in chosen_layers(panel, parameters) for x in layers_read(parameters.model, name)
    ]
    facts = [
        {"layer": name, "kind": layer.kind, "scale": layer.scale, "transform": layer.transform}
        for name in read
        for layer in [panel.layers[name]]
    ] or [{"layer": NO_LAYER, "kind": "tissue", "scale": "", "transform": "none"}]
    return {
        "facts": pd.DataFrame(facts).assign(simulated=panel.simulated),
        "lines": pd.DataFrame({"cell_line": tissues.index, "tissue": tissues.to_numpy()}),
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
