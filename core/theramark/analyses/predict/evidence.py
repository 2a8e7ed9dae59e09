"""Scores and tallies of every model, including those that were computed in pieces."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.analyses.predict.lines import Lines
from theramark.analyses.predict.nulls import tally_rows
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.piecework import lines_of
from theramark.analyses.predict.rows import Rows, frames, keyed
from theramark.analyses.predict.selection import Cohort, cohorts
from theramark.analyses.predict.tables import FOLD_COLUMNS, MODEL_KEY
from theramark.arrays import FloatArray
from theramark.methods.permutation import ENOUGH_HITS, is_hit
from theramark.methods.scores import r2_without_refitting, spearman_without_refitting, tested_score
from theramark.panel import Panel
from theramark.tables import Tables

_SHUFFLES_FOR_CENTRE = 200
_SHUFFLE_COLUMNS = ["drug", "null", "shuffle", "repeat", "spearman", "r2", "cap"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """`null_parts` holds only what the table of that name lacks.

    `planned` counts the models of each layer and tissue, with those whose units failed.
    """

    fits: pd.DataFrame
    tallies: pd.DataFrame
    null_parts: pd.DataFrame | None
    planned: dict[tuple[str, str], int]

    @classmethod
    def of(cls, panel: Panel, parameters: PredictParameters, computed: Tables) -> "Evidence":
        fits, models = computed.read("fits"), computed.read("models", columns=MODEL_KEY)
        pieced = pd.concat([models, fits[MODEL_KEY]]).drop_duplicates(keep=False)
        rows: list[Rows] = []
        planned, skipped = {}, computed.read("skipped", columns=MODEL_KEY).drop_duplicates()
        left_out = Counter(zip(skipped["layer"], skipped["tissue"], strict=True))
        for cohort in cohorts(panel, parameters):
            place = cohort.layer, cohort.tissue
            planned[place] = len(cohort.drugs) - left_out[place]
            here = (pieced["layer"] == cohort.layer) & (pieced["tissue"] == cohort.tissue)
            if drugs := pieced.loc[here, "drug"].tolist():
                rows += _assembled(panel, parameters, cohort, drugs, computed)
        added = frames(rows)
        return cls(
            pd.concat([fits, added.get("fits")], ignore_index=True),
            pd.concat([computed.read("tallies"), added.get("tallies")], ignore_index=True),
            added.get("null_parts"),
            planned,
        )


def _assembled(
    panel: Panel, parameters: PredictParameters, cohort: Cohort, drugs: list[str], computed: Tables
) -> Iterator[Rows]:
    place, targets = {"layer": cohort.layer, "tissue": cohort.tissue}, panel.targets
    columns = ["drug", "cell_line", "repeat", "predicted"]
    predictions = computed.read("predictions", columns=columns, drug=drugs, **place)
    shuffles = computed.read("shuffle_scores", columns=_SHUFFLE_COLUMNS, **place)
    shuffles_of = shuffles.groupby("drug").indices
    folds = computed.read("shuffle_folds", layer=cohort.layer, tissue=cohort.tissue)
    folds_of = folds.groupby("drug").indices
    shared = lines_of(panel, parameters, cohort, drugs[0]) if cohort.joint else None
    for drug, held_out in predictions.groupby("drug"):
        lines = shared or lines_of(panel, parameters, cohort, str(drug))
        model = _Model(str(drug), lines, held_out)
        # A unit has failed, which the run reports.
        if not model.complete:
            continue
        scores = lines.scores(model.drug, model.response, model.predicted)
        rows: list[Rows] = [("fits", {"targets": ";".join(targets[model.drug]), **scores})]
        own = shuffles.take(np.array(shuffles_of.get(drug, []), np.int64))
        if drug in folds_of:
            own = pd.concat([own, *model.scored(folds.take(np.asarray(folds_of[drug])))])
        for null, part in own.groupby("null"):
            null_scores = _unbroken(part, lines.repeat_count)
            if cohort.shape.drugs > 1:
                null_scores = np.maximum(null_scores, model.borrowed(str(null), null_scores.size))
            observed = lines.score_to_match(str(null), scores, model.response, model.predicted)
            hits = np.flatnonzero(is_hit(null_scores, observed))
            if parameters.early_stop and hits.size >= ENOUGH_HITS:
                null_scores = null_scores[: hits[ENOUGH_HITS - 1] + 1]
            if null_scores.size:
                rows += tally_rows(str(null), null_scores, observed, part["cap"].max())
        yield from keyed({"drug": drug, **place, "model": cohort.model_name}, rows)


def _unbroken(rows: pd.DataFrame, repeats: int) -> FloatArray:
    """The scores of the shuffles before the first that lacks a repeat."""
    scores = np.full((rows["shuffle"].max() + 2, repeats, 2), np.nan)
    scores[rows["shuffle"], rows["repeat"]] = rows[["spearman", "r2"]]
    means = tested_score(*scores.mean(axis=1).T)
    return means[: np.isnan(means).argmax()]


class _Model:
    def __init__(self, drug: str, lines: Lines, held_out: pd.DataFrame) -> None:
        self.drug, self._lines = drug, lines
        self.response = lines.responses([drug])[0]
        self.predicted = np.full(lines.fold_of.shape, np.nan)
        at = lines.inputs.lines.get_indexer(pd.Index(held_out["cell_line"]))
        self.predicted[held_out["repeat"] - 1, at] = lines.panel.sign * held_out["predicted"]
        self._measured = np.isfinite(self.response)
        self.complete = bool(np.isfinite(self.predicted[:, self._measured]).all())

    def scored(self, folds: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """A row of `shuffle_scores` for each repeat of a shuffle that has all of its lines."""
        for _, rows in folds.groupby(["null", "shuffle", "repeat"]):
            if len(rows) == self._measured.sum():
                cells = (rows[name].to_numpy(copy=True) for name in FOLD_COLUMNS)
                yield rows.head(1).assign(**self._lines.shuffle_scores(*cells))

    def borrowed(self, null: str, count: int) -> FloatArray:
        """What chance scores with the markers that a joint model borrows from other drugs.

        A shuffle of all drugs leaves nothing to borrow, so its scores can spread too little. These
        come from the real predictions, and are widened because held-out scores have up to twice
        the variance of a plain correlation: each pair of lines enters them both ways.
        """
        shuffler = self._lines.shuffler(null, self._measured)
        rng = self._lines.rng("borrowed", self.drug, null)
        ranked = self._lines.ranked(self.response, self.predicted)
        response, predicted = self.response[self._measured], self.predicted[:, self._measured]
        blocks = [
            (
                spearman_without_refitting(ranked, response, orders),
                r2_without_refitting(predicted, response, orders),
            )
            for _ in range(0, max(count, 1), _SHUFFLES_FOR_CENTRE)
            for orders in [shuffler.draw(_SHUFFLES_FOR_CENTRE, rng)]
        ]
        centre = np.mean(blocks[0], axis=1, keepdims=True)
        widened = centre + np.sqrt(2) * (np.hstack(blocks)[:, :count] - centre)
        return tested_score(*widened.clip(-1, 1))
