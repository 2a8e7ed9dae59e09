"""What a run with a reference adds: predictions for other lines, and a model of omics alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from theramark.analyses.predict.final_models import model_rows
from theramark.analyses.predict.tables import OMICS_ALONE
from theramark.arrays import FloatArray
from theramark.evaluation.borrowing import UNSCREENED, WITH, Borrows
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.rows import Rows, frames, keyed
from theramark.evaluation.tables import POOLED
from theramark.methods import intervals
from theramark.methods.covariates import term_values
from theramark.methods.folds import Fold
from theramark.methods.models.base import Model
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.mixed.learner import MixedLearner
from theramark.methods.models.mixed.model import Mixed
from theramark.panel import UNKNOWN_TISSUE
from theramark.runs.analysis import Frames
from theramark.runs.parameters import MIXED
from theramark.screens.borrowed import STATED_TISSUE, STRESS_ON_OMICS, Borrowed
from theramark.screens.learned import Learned
from theramark.screens.screen import REFERENCE
from theramark.stored_models.model import feature_values


@dataclass(frozen=True)
class _Unscreened(Mixed):
    """Predicts each held-out line as if the reference had never screened it."""

    predicted: pd.DataFrame = field(kw_only=True)

    def prepare(self, inputs: Inputs, fold: Fold) -> MixedLearner:
        *own, profiles = inputs.features
        matrix = profiles.matrix.copy()
        guessed = self.predicted.reindex(inputs.lines[fold.held_out]).to_numpy()
        matrix[:, profiles.lines[fold.held_out]] = guessed.T
        features = [*own, replace(profiles, matrix=matrix)]
        return super().prepare(replace(inputs, features=features), fold)


@dataclass(frozen=True, eq=False, kw_only=True)
class BorrowsForOthers(Borrows):
    """An evaluation of the mixed model. It predicts the other lines of `tissues`, or of all."""

    tissues: Sequence[str] = ()

    def sides(self) -> dict[str, tuple[Model, Sequence[str]]]:
        assert self.borrowed
        if self.borrowed.predicted.empty:
            return super().sides()
        model = _Unscreened(**vars(self.model), predicted=self.borrowed.predicted)
        return {**super().sides(), UNSCREENED: (model, self.cohort.layers)}

    def rows_of_final(self, model: Fitted, cohort: Cohort) -> Iterator[Rows]:
        yield from super().rows_of_final(model, cohort)
        if not (self.borrows and self.borrowed):
            return
        yield "untested", self._other_lines(model, cohort, self.borrowed)
        if self.borrowed.own and len(cohort.layers) > 1:
            alone = _from_omics_alone(model, cohort.inputs, self.borrowed.own)
            yield from keyed({"layer": OMICS_ALONE}, model_rows(MIXED, alone, cohort))

    def _other_lines(self, model: Fitted, cohort: Cohort, borrowed: Borrowed) -> dict[str, object]:
        """A line that has none of the panel's layers is left to the model of the reference."""
        everyone, reads_own = borrowed.everyone, cohort.layers != (REFERENCE,)
        is_ours = (
            borrowed.has_own_layer
            if reads_own
            else ~borrowed.has_own_layer & everyone.has_layer(REFERENCE)
        )
        is_ours = is_ours & everyone.response[cohort.drugs[0]].isna().to_numpy()
        tissues = [self.key["tissue"]] if self.key["tissue"] != POOLED else self.tissues
        origins = everyone.tissues[is_ours]
        origins = origins[origins.isin(tissues)] if tissues else origins
        lines, inputs = origins.index, cohort.inputs
        layers, names = inputs.named(model.kept)
        features = pd.DataFrame({"layer": layers, "feature": names})
        effects, stated = model.covariates, everyone.samples.get(STATED_TISSUE, origins)
        predicted = model.predict(
            feature_values(everyone, features, lines.tolist()),
            pd.Index(inputs.tissue_names).get_indexer(pd.Index(origins)),
            term_values(everyone.samples.loc[lines], effects.terms) if effects else None,
        )
        return {
            "cell_line": lines,
            "line_tissue": stated[lines].fillna(UNKNOWN_TISSUE).to_numpy(object),
            "predicted": predicted,
            "low": np.nan,
            "high": np.nan,
            "in_reference": lines.isin(borrowed.measured),
            "tissue_tested": origins.isin(
                cohort.panel.tissues.take(cohort.lines[cohort.measured[0]])
            ).to_numpy(),
        }


def _from_omics_alone(model: Fitted, inputs: Inputs, learned: Learned) -> Fitted:
    """The same predictions for a line outside the reference, from weights on its own layers."""
    start = int(np.searchsorted(inputs.layer_of, inputs.own_layers))
    slopes, is_own = model.weights / model.scale, model.kept < start
    weights = np.zeros(inputs.shape[1] - start)
    weights[model.kept[~is_own] - start] = slopes[~is_own]
    level, terms = learned.as_slopes(STRESS_ON_OMICS * weights)
    places = inputs.positions(terms["layer"], terms["feature"])
    total, centre, scale = np.zeros((3, start))
    total[places], centre[places], scale[places] = terms[["slope", "centre", "scale"]].to_numpy().T
    level -= float(total @ centre + slopes @ model.centre)
    total[model.kept[is_own]] += slopes[is_own]
    centre[model.kept[is_own]], scale[model.kept[is_own]] = (
        model.centre[is_own],
        model.scale[is_own],
    )
    # The intercept lies outside the curve, so the centres move along the slopes to take the level.
    centre -= (level + total @ centre) * total / (total @ total or 1)
    kept = np.flatnonzero(scale)
    return replace(
        model, kept=kept, centre=centre[kept], scale=scale[kept], weights=(total * scale)[kept]
    )


def other_lines_frames(outcome: Outcome) -> Frames:
    """`untested` with its intervals, and the held-out predictions of the model of omics alone."""
    untested, parts, alone = outcome.computed.read("untested"), [], []
    for number, evaluation in enumerate(outcome.evaluations):
        if not (isinstance(evaluation, Borrows) and evaluation.borrows and evaluation.borrowed):
            continue
        key, lines = evaluation.key, evaluation.cohort.line_names
        inside = outcome.held_out(number, WITH).completed()
        outside = inside
        if UNSCREENED in evaluation.sides():
            outside = outcome.held_out(number, UNSCREENED).completed()
            outside = outside.among(lines.isin(evaluation.borrowed.predicted.index))
            if evaluation.borrowed.own and key["layer"] != REFERENCE:
                alone.append(("omics_predictions", {**key, **outside.columns()}))
        own = untested[(untested["layer"] == key["layer"]) & (untested["tissue"] == key["tissue"])]
        for (drug, is_inside), rows in own.groupby(["drug", "in_reference"]):
            held = inside if is_inside or not outside.tested.any() else outside
            margins = _margins(held, str(drug), rows["predicted"].to_numpy())
            parts.append(
                rows.assign(low=rows["predicted"] - margins, high=rows["predicted"] + margins)
            )
    if not parts:
        return frames(alone)
    table = pd.concat(parts)
    table["rank"] = -outcome.evaluations[0].cohort.panel.sign * table["predicted"].round(9)
    return {**frames(alone), "untested": table.sort_values(["drug", "tissue", "rank", "cell_line"])}


def _margins(held: HeldOut, drug: str, predicted: FloatArray) -> FloatArray:
    row = held.cohort.drugs.index(drug)
    guessed = held.cohort.panel.sign * held.predicted[row]
    errors = np.abs(held.predicted[row] - held.observed[row])
    known = np.isfinite(errors)
    if not known.any():
        return np.full(predicted.size, np.nan)
    groups, no_features = intervals.prediction_groups(guessed[known]), np.empty((0, 0))
    members = np.array([group.members(no_features, guessed[known]) for group in groups])
    margins = intervals.HeldOut(errors[known], groups, members, len(errors)).margins()
    return intervals.line_margins(margins, np.nan, no_features, predicted)
