"""A run's own tables: its scores with their verdicts, and what the page draws."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.analyses.predict.final_models import components
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import MODEL_KEY, QUANTILES
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.rows import Rows, frames
from theramark.evaluation.verdicts import verdicts, where_tissue_is_unknown
from theramark.panel import Panel
from theramark.runs.analysis import Frames

MOST_MARKER_VALUES = 1_000_000
_BINS_PER_UNIT = 50


def predict_tables(panel: Panel, parameters: PredictParameters, outcome: Outcome) -> Frames:
    models = outcome.computed.read("models", columns=[*MODEL_KEY, "size", "features"])
    scores = outcome.scores.merge(models, on=MODEL_KEY).sort_values(MODEL_KEY)
    targets = {drug: ";".join(targets) for drug, targets in panel.targets.items()}
    unknown = where_tissue_is_unknown(
        scores, set(panel.tissues), by_tissue=parameters.by_tissue, model=parameters.model
    )
    scores = scores.assign(
        targets=scores["drug"].map(targets),
        components=[components(*row) for row in scores[["model", "size"]].to_numpy(object)],
        verdict=verdicts(scores, unknown),
    )
    return {
        "scores": scores,
        **frames(_null_rows(outcome)),
        "marker_values": _marker_values(panel, scores, outcome.computed.read("top_markers")),
    }


def _null_rows(outcome: Outcome) -> Iterator[Rows]:
    key = [*MODEL_KEY, "null"]
    tests = outcome.with_keys(outcome.tests).sort_values(key)
    for *names, scores in tests[[*key, "scores"]].to_numpy(object):
        test = dict(zip(key, names, strict=True))
        # Rounded first, as rank correlations often fall exactly on an edge.
        below = np.floor(np.round(scores * _BINS_PER_UNIT, 8)).clip(max=_BINS_PER_UNIT - 1)
        bins, counts = np.unique(below.astype(np.int64), return_counts=True)
        edges = {"low": bins / _BINS_PER_UNIT, "high": (bins + 1) / _BINS_PER_UNIT}
        yield "nulls", {**test, **edges, "count": counts}
        quantiles = np.quantile(scores, list(QUANTILES.values()))
        yield "null_quantiles", test | dict(zip(QUANTILES, quantiles, strict=True))


def _marker_values(panel: Panel, scores: pd.DataFrame, top_markers: pd.DataFrame) -> pd.DataFrame:
    """The page may not read the panel. Where not all fit, the most significant models' are kept."""
    lines = panel.response.index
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
