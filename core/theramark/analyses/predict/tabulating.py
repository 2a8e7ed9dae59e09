"""A run's own tables: its scores with their verdicts, and what the page draws."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theramark.analyses.predict.final_models import components
from theramark.analyses.predict.mixed.borrowing import other_lines_frames
from theramark.analyses.predict.mixed.protocol import mixed_protocol
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import MODEL_KEY, QUANTILES
from theramark.evaluation.adjustment import covariate_names
from theramark.evaluation.borrowing import borrowing_frames
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.rows import Rows, frames
from theramark.evaluation.tables import GAIN
from theramark.evaluation.unshuffled import gains, tested_scores
from theramark.evaluation.verdicts import gain_verdicts, verdicts, where_tissue_is_unknown
from theramark.panel import Panel
from theramark.runs.analysis import Frames
from theramark.runs.parameters import MIXED
from theramark.screens.borrowed import Borrowed

MOST_MARKER_VALUES = 1_000_000
_BINS_PER_UNIT = 50


def predict_tables(
    panel: Panel, parameters: PredictParameters, outcome: Outcome, borrowed: Borrowed | None
) -> Frames:
    lent_to = borrowed.panel if borrowed else panel
    is_mixed = parameters.model == MIXED
    models = outcome.computed.read("models", columns=[*MODEL_KEY, "size", "features"])
    scores = tested_scores(outcome) if is_mixed else outcome.scores
    scores = scores.merge(models, on=MODEL_KEY).sort_values(MODEL_KEY)
    targets = {drug: ";".join(targets) for drug, targets in panel.targets.items()}
    unknown = where_tissue_is_unknown(
        scores, set(lent_to.tissues), by_tissue=parameters.by_tissue, model=parameters.model
    )
    scores = scores.assign(
        targets=scores["drug"].map(targets),
        components=[components(*row) for row in scores[["model", "size"]].to_numpy(object)],
    )
    if is_mixed:
        leading = [e for e in outcome.evaluations if len(e.cohort.layers) == len(lent_to.layers)]
        return {
            **_mixed_tables(lent_to, parameters, outcome, scores, unknown),
            **borrowing_frames(borrowed, outcome, leading),
            **other_lines_frames(outcome),
            "protocol": mixed_protocol(lent_to, parameters, borrowed),
        }
    ranked = outcome.computed.read("top_markers").merge(scores[[*MODEL_KEY, "p_value"]])
    return {
        "scores": scores.assign(verdict=verdicts(scores, unknown), **dict.fromkeys(GAIN, np.nan)),
        **frames(_null_rows(outcome)),
        "marker_values": _marker_values(panel, ranked.sort_values(["p_value", "rank", *MODEL_KEY])),
    }


def _mixed_tables(
    panel: Panel,
    parameters: PredictParameters,
    outcome: Outcome,
    scores: pd.DataFrame,
    tissue_unknown: ArrayLike,
) -> Frames:
    by_drug, overall = gains(outcome, scores)
    scores, markers = scores.join(by_drug), outcome.computed.read("markers")
    markers = markers.sort_values(["drug", "tissue"], kind="stable")
    clearest = markers.sort_values("inclusion", ascending=False, kind="stable")
    return {
        "scores": scores.assign(verdict=gain_verdicts(scores, tissue_unknown)),
        "markers": markers,
        "overall": overall,
        "marker_values": _marker_values(panel, clearest),
        "covariates": pd.DataFrame({"covariate": covariate_names(panel, parameters.covariates)}),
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


def _marker_values(panel: Panel, ranked: pd.DataFrame) -> pd.DataFrame:
    """The page may not read the panel. Where not all markers fit, the first are kept."""
    lines = panel.response.index
    markers = ranked.drop_duplicates(["layer", "feature"]).head(MOST_MARKER_VALUES // len(lines))
    parts = []
    for layer, features in markers.groupby("layer")["feature"]:
        values = panel.layers[str(layer)].values[sorted(features)].reindex(lines).to_numpy(float).T
        feature, line = np.nonzero(np.isfinite(values))
        names = {"feature": pd.Index(sorted(features))[feature], "cell_line": lines[line]}
        parts.append(pd.DataFrame({"layer": layer, **names, "value": values[feature, line]}))
    return pd.concat(parts) if parts else pd.DataFrame()
