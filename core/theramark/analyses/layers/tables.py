"""The tables of a `layers` run, and their making from the outcome."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from theramark.evaluation import tables as shared
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.rows import Rows, frames, keyed
from theramark.evaluation.scores import ERROR_RATE, REPORTED, Score, with_interval
from theramark.evaluation.tables import COMPARABLE, TISSUE_ONLY, predictions_table, score_columns
from theramark.evaluation.variants import LATE
from theramark.runs.analysis import Frames
from theramark.tables import Column, TableSpec

# Values of the column `tissue`, besides the tissues themselves.
ALL_LINES, WITHIN = "all lines", "within tissues"
# Values of the column `layer`, besides the layers themselves and `LATE`.
EARLY = "early integration"
# The score that layers are ranked by.
SCORE = "spearman_within_folds"

_TISSUE = Column("text", "Tissue", "The lines that the models were trained and tested on.")
_LAYER, _OTHER = Column("text", "Data"), Column("text", "Against")
_KEY = {"tissue": _TISSUE, "drug": shared.DRUG, "layer": _LAYER}
_ENDS = {
    "low": Column("number", "Gain, low", shared.INTERVAL),
    "high": Column("number", "Gain, high", shared.INTERVAL),
}
_GAIN = {"difference": Column("number", "Gain"), **_ENDS}
_SET_SIZE = {"layer": shared.LAYER, "features": Column("integer", "Features")}

TABLES = {
    "summary": TableSpec(
        "Accuracy of each layer",
        {
            "tissue": _TISSUE,
            "layer": _LAYER,
            "model": shared.MODEL,
            **score_columns(*REPORTED, intervals=True),
            "drugs": Column("integer", "Drugs"),
            "lines": Column("integer", "Lines"),
        },
    ),
    "differences": TableSpec(
        "Paired differences",
        {
            "tissue": _TISSUE,
            "layer": _LAYER,
            "other": _OTHER,
            "score": Column("text", "Score"),
            **_GAIN,
            "drugs_ahead": Column("integer", "Ahead for"),
            "drugs_behind": Column("integer", "Behind for"),
        },
    ),
    "by_drug": TableSpec(
        "Accuracy for each drug",
        {
            **_KEY,
            "n": shared.LINES_SCORED,
            **score_columns("spearman", SCORE),
            **_ENDS,
            **score_columns("pve"),
        },
    ),
    "drug_differences": TableSpec(
        "Paired differences in Spearman within folds for each drug",
        {**_KEY, "other": _OTHER, **_GAIN},
    ),
    "predictions": predictions_table(_KEY),
    "gene_sets": TableSpec(
        "Gene sets against random sets",
        {
            "gene_set": Column("text", "Gene set"),
            **_SET_SIZE,
            **score_columns("spearman", SCORE),
            "random_spearman": Column("number", "Random sets", "Their mean Spearman."),
            f"random_{SCORE}": Column("number", "Random sets, within folds", "Their mean."),
            "random_sets": Column("integer", "Sets drawn"),
            "p_value": Column("number", "p", "How often a random set does as well within folds."),
            "q_value": Column("number", "q", "Over all gene sets and layers of the run."),
        },
    ),
    "lines": TableSpec("Cell lines", shared.SHARED["lines"].columns),
    "subset_scores": TableSpec(
        "Scores of the gene sets of each size, and after them of the random sets",
        {**_SET_SIZE, "position": Column("integer", "Set"), **score_columns("spearman", SCORE)},
        public=False,
    ),
}

# By the name of a score and by `layer`. The rows are drugs, or one mean.
_Scores = Mapping[tuple[str, str], Score]


def is_layer(source: str) -> bool:
    """Of a value of the column `layer`."""
    return source not in (TISSUE_ONLY, EARLY, LATE)


def score_tables(outcome: Outcome, models: Mapping[str, str]) -> Frames:
    """`models` names the model of each `layer`."""
    by_drug = outcome.scores.rename(columns={f"{SCORE}_low": "low", f"{SCORE}_high": "high"})
    by_drug = by_drug.assign(layer=by_drug["variant"]).sort_values(
        ["evaluation", "drug"], kind="stable"
    )
    rows: list[Rows] = []
    tissue_means, tissue_lines = [], 0
    for number in by_drug["evaluation"].unique():
        evaluation, scored = outcome.evaluations[number], by_drug[by_drug["evaluation"] == number]
        drugs = scored["drug"].unique().tolist()
        scores = {
            (name, source): outcome.score(evaluation, name, drugs, source)
            for name in REPORTED
            for source in scored["layer"].unique()
        }
        tissue, lines = evaluation.key["tissue"], evaluation.cohort.lines.size
        means = {key: score.mean() for key, score in scores.items()}
        names = {"tissue": tissue, "drug": drugs}
        rows += [("drug_differences", names | row) for row in _differences(scores, SCORE)]
        rows += keyed({"tissue": tissue, "lines": lines}, _summary(means, scored, models))
        if tissue != ALL_LINES:
            # A small tissue's score is noisy, so each counts by its lines.
            weights = np.array([lines], np.float64)
            tissue_means.append({key: replace(m, weights=weights) for key, m in means.items()})
            tissue_lines += lines
    if len(tissue_means) > 1:
        means = {key: Score.stack([m[key] for m in tissue_means]).mean() for key in tissue_means[0]}
        scored = by_drug[by_drug["tissue"] != ALL_LINES]
        rows += keyed({"tissue": WITHIN, "lines": tissue_lines}, _summary(means, scored, models))
    return {"by_drug": by_drug, **frames(rows)}


def _summary(means: _Scores, scored: pd.DataFrame, models: Mapping[str, str]) -> Iterator[Rows]:
    """The layers' intervals share one error rate, since the best is picked from them."""
    sources = list(dict.fromkeys(source for _, source in means))
    error_rate = ERROR_RATE / sum(map(is_layer, sources))
    for source in sorted(sources, key=lambda source: -means[SCORE, source].values[0]):
        row = {"layer": source, "model": models.get(source, ""), "drugs": scored["drug"].nunique()}
        for name in REPORTED:
            row |= with_interval(name, means[name, source], error_rate)
        yield "summary", row
    by_drug = scored.groupby(["layer", "drug"])[list(COMPARABLE)].mean()
    for name in COMPARABLE:
        of_drugs = by_drug[name].unstack("layer")
        for row in _differences(means, name):
            gains = of_drugs[row["layer"]].to_numpy() - of_drugs[row["other"]].to_numpy()
            counts = {"drugs_ahead": np.sum(gains > 0), "drugs_behind": np.sum(gains < 0)}
            yield "differences", {**row, "score": name, **counts}


def _differences(scores: _Scores, name: str) -> Iterator[dict[str, Any]]:
    """The pairs of a question share one error rate: which data are best, and if combining helps."""
    sources = list(dict.fromkeys(source for _, source in scores))
    singles = [source for source in sources if source not in (EARLY, LATE)]
    combined = [source for source in sources if source in (EARLY, LATE)]
    for pairs in list(combinations(singles, 2)), list(product(combined, filter(is_layer, singles))):
        for layer, other in pairs:
            gain = scores[name, layer] - scores[name, other]
            low, high = gain.interval(ERROR_RATE / len(pairs))
            yield {
                "layer": layer,
                "other": other,
                "difference": gain.values,
                "low": low,
                "high": high,
            }
