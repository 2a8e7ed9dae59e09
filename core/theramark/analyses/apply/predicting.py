"""Which lines an `apply` run predicts, their predictions and intervals, and the next plate."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.analyses.apply.parameters import ApplyParameters
from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.methods.intervals import widened
from theramark.methods.significance import passes
from theramark.pages.verdicts import is_far_off
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readers.names.lines import tissue_key
from theramark.readout import Readout
from theramark.runs.analysis import Frames, Scope
from theramark.stored_models.accuracy import WITHOUT_COVARIATES
from theramark.stored_models.aligning import Aligned, Scaling, align
from theramark.stored_models.alignment_text import features_found, unknown_notes
from theramark.stored_models.kinship import Kinship, already_tested, measured_responses
from theramark.stored_models.model import StoredModel
from theramark.stored_models.pathways import scored_for_model
from theramark.stored_models.uncertainty import Uncertainty

RANKS_ONLY = (
    "Only ranks are given, as these values seem to be on another scale than the model's. For "
    "predicted responses, include 10 lines of the training screen, or give the lines' tissues."
)
# Beyond this, too much of a model or of a line is filled in with training means.
MOST_MISSING = 0.5
# Where no shuffles were run, a held-out Spearman must be this many standard errors above zero,
# also within tissues, since a plate compares lines of one tissue.
_LEAST_Z = 3
_FEW_TISSUES = 3


@dataclass(frozen=True, eq=False)
class Untested:
    """Both tables are the aligned lines by the chosen drugs, named as the model names them.

    `wanted` is true where the run gives a prediction. `measured` has the panel's own responses.
    """

    aligned: Aligned
    wanted: pd.DataFrame
    measured: pd.DataFrame

    @property
    def lines(self) -> list[str]:
        return self.wanted.index[self.wanted.any(axis="columns")].tolist()

    @property
    def drugs(self) -> list[str]:
        return self.wanted.columns[self.wanted.any()].tolist()

    def scope(self) -> Scope:
        new = int((~self.aligned.known["seen"][self.lines]).sum())
        notes = [f"{new:,} {'is' if new == 1 else 'are'} new to the model."]
        layers = self.aligned.layers[["layer", "target_layer", "shared", "features"]]
        notes += [features_found(*row) for row in layers.itertuples(index=False)]
        notes += unknown_notes(self.aligned.unknown(self.wanted.any(axis="columns").to_numpy()))
        if not self.aligned.absolute:
            notes.append(RANKS_ONLY)
        return Scope(len(self.lines), self.drugs, notes=notes, line_noun="untested line")


def find_untested(model: StoredModel, panel: Panel, scaling: Scaling) -> Untested:
    """Raises `InputError` if every line was tested with every drug of the model."""
    kinship = Kinship.of(model.screen(), panel)
    aligned = align(model, scored_for_model(model, panel), scaling, kinship)
    wanted = ~already_tested(model, panel, kinship).loc[aligned.lines]
    if not wanted.any(axis=None):
        raise InputError(
            "There are no untested lines: every cell line with the model's layer was tested with "
            "these drugs, so there is nothing to predict. Give a layer that has other lines, or "
            "choose other drugs."
        )
    return Untested(aligned, wanted, measured_responses(model, panel).loc[aligned.lines])


def with_responses_of(screen: Panel, lines: Panel) -> Panel:
    """`lines`, with what `screen` measured for any of them, so that those are not untested.

    A model knows only its training lines, and not those that its run left out.
    """
    maybe = Kinship.of(screen, lines).maybe
    found = screen.response.loc[maybe.tolist()].set_axis(maybe.index).groupby(level=0).mean()
    response = found.reindex(lines.response.index)
    return replace(
        lines,
        response=response,
        higher_is=screen.higher_is,
        measure=screen.measure,
        drugs=screen.drugs,
    )


def apply_model(found: Untested, panel: Panel, parameters: ApplyParameters) -> Frames:
    aligned, untested, measured = found.aligned, found.wanted, found.measured
    model, predicted, uncertainty = aligned.model, aligned.predictions(), Uncertainty(aligned)
    lines, is_wanted = _lines(uncertainty), untested.any(axis="columns").to_numpy()
    drugs = model.accuracy.loc[list(model.drugs)].assign(
        untested=untested.sum(), missing_weight=aligned.missing_weight()
    )
    unknown = aligned.unknown(is_wanted)
    if lacks_covariate := bool(unknown["lacking"][unknown["part"] == "covariate"].any()):
        drugs["spearman"] = np.fmin(drugs["spearman"], drugs[WITHOUT_COVARIATES])
    drugs["predictive"] = _predictive(drugs, model.trained.sum(), lacks_covariate)
    margins = uncertainty.half_widths(predicted.to_numpy())
    typical = np.median(uncertainty.variance[is_wanted], axis=0)
    drugs["margin"] = widened(drugs["margin"].to_numpy(), typical)
    response, theirs = model.about.response, Readout.of_response(panel)
    measured = measured.mask(aligned.known["seen"] | (not aligned.absolute), axis=0)
    is_comparable = _comparable(theirs, response)
    errors = ((theirs.convert(measured, response) if is_comparable else np.nan) - predicted).abs()
    drugs["checked"] = errors.count().where(drugs["margin"].notna(), 0)
    drugs["checked_coverage"] = (errors <= margins).sum() / drugs["checked"].replace(0, np.nan)

    sign = response.sign
    ranks = (sign * predicted).where(untested).rank(method="min", ascending=False).to_numpy()
    drug, line = np.nonzero(untested.to_numpy().T)
    value, margin = predicted.to_numpy()[line, drug], margins[line, drug]
    rows = lines.take(line).assign(
        drug=drugs.index.take(drug),
        rank=ranks[line, drug],
        predicted=value,
        low=value - margin,
        high=value + margin,
    )
    lacks_most = model.lacking(np.isnan(aligned.values) & aligned.found)[line, drug] > MOST_MISSING
    rows.loc[lacks_most & (rows["unusual"] == ""), "unusual"] = "It lacks what matters most"
    trusted = rows[drugs["predictive"].to_numpy()[drug] & (rows["unusual"] == "")]
    plate = next_plate(trusted, sign, parameters.pairs)
    if not aligned.absolute:
        rows, plate = (t.assign(predicted=np.nan, low=np.nan, high=np.nan) for t in (rows, plate))
        drugs[["margin", "coverage"]] = np.nan
    facts = {
        "model": model.about.model,
        "unchecked": not is_comparable and measured.notna().any(axis=None),
        "training_lines": model.trained.any(axis="columns").sum(),
        "widened": not model.spreads.empty or "tissue" in set(unknown["part"]),
        "one_width": not model.margins and model.accuracy["margin"].notna().any(),
    }
    return {
        "predictions": rows,
        "plate": plate,
        "drugs": drugs.rename_axis("drug").reset_index(),
        "lines": lines[is_wanted],
        "unknown": unknown,
        "layers": aligned.layers,
        "facts": pd.DataFrame([facts]),
    }


def next_plate(predictions: pd.DataFrame, sign: int, pairs: int) -> pd.DataFrame:
    """For each drug, the pairs of lines from one tissue that are predicted to differ most.

    A tissue's most sensitive line goes with its most resistant, the second with the second, and so
    on, so that tissue cannot explain what the plate shows.
    """
    known = predictions["tissue"] != UNKNOWN_TISSUE
    rows = predictions[known] if known.any() else predictions
    rows = rows.assign(signal=sign * rows["predicted"])
    rows = rows.sort_values(["drug", "tissue", "signal", "cell_line"], ignore_index=True)
    tissues = rows.groupby(["drug", "tissue"])
    below, above = tissues.cumcount().to_numpy(), tissues.cumcount(ascending=False).to_numpy()
    resistant = np.flatnonzero(below < above)
    sensitive = resistant + (above - below)[resistant]
    signal = rows["signal"].to_numpy()
    found = pd.DataFrame({"sensitive": sensitive, "resistant": resistant})
    found["drug"] = rows["drug"].to_numpy()[resistant]
    found["gap"] = signal[sensitive] - signal[resistant]
    found = found[found["gap"] > 1e-9 * np.abs(signal[sensitive])]
    found = found.sort_values("gap", ascending=False, kind="stable").groupby("drug").head(pairs)
    pair = 1 + found.groupby("drug").cumcount().to_numpy()
    sides = [
        rows.take(found[s].to_numpy()).assign(expected=s, pair=pair)
        for s in ("sensitive", "resistant")
    ]
    return pd.concat(sides).sort_values(["drug", "pair"], kind="stable")


def _predictive(
    drugs: pd.DataFrame, training_lines: "pd.Series[int]", lacks_covariate: bool
) -> BoolArray:
    """The test and the gain were had with the covariates, so without one the score must do too."""
    score = drugs[["spearman", "spearman_within_tissue"]].min(axis="columns")
    weak = score < _LEAST_Z / np.sqrt(training_lines - 1)
    holds = np.where(drugs["q_value"].isna(), ~weak, passes(drugs["q_value"]))
    holds &= ~((drugs["gain"] <= 0) | (weak & lacks_covariate)).to_numpy()
    return np.asarray(holds & ~is_far_off(drugs["r2"]) & (drugs["missing_weight"] <= MOST_MISSING))


def _lines(uncertainty: Uncertainty) -> pd.DataFrame:
    aligned = uncertainty.aligned
    model, tissues = aligned.model, pd.Series(aligned.tissues, dtype="str")
    usual = pd.Series({name: f.usual_distance for name, f in model.about.layers.items()})
    by_layer = uncertainty.distances / usual.astype(np.float64)
    distance = by_layer.max(axis="columns").fillna(0).to_numpy(np.float64)
    gaps = np.isnan(aligned.values)
    found = [own[aligned.found[own]] for own in model.layer_columns.values()]
    lacking = [gaps[:, own].mean(axis=1) > MOST_MISSING for own in found if own.size]
    shared = (aligned.known["match"] != "").to_numpy()
    reasons = {
        "Most of its features are missing": np.all(lacking or [np.zeros(len(gaps), bool)], axis=0),
        "Its values lie far from theirs": distance > 1,
        "A covariate lies far from theirs": uncertainty.far_covariate,
        "None has its tissue": _of_new_tissue(model, tissues.map(tissue_key), shared),
    }
    unusual = np.select(list(reasons.values()), list(reasons), "")
    return pd.DataFrame(
        {"cell_line": aligned.lines, "tissue": tissues, "distance": distance, "unusual": unusual}
    )


def _of_new_tissue(model: StoredModel, tissues: "pd.Series[str]", shared: BoolArray) -> BoolArray:
    """One catalogue's "bowel" is another's "large intestine", as the `shared` lines may show."""
    trained_on = set(model.lines["tissue"].map(tissue_key)) - {UNKNOWN_TISSUE}
    new = ~tissues.isin({*trained_on, *tissues[shared], UNKNOWN_TISSUE}).to_numpy()
    named_otherwise = len(trained_on) > _FEW_TISSUES and new.mean() > 0.5 and not shared.any()
    return new & bool(trained_on and not named_otherwise)


def _comparable(measured: Readout, predicted: Readout) -> bool:
    """Whether a measured response can be set against a prediction's interval, once converted."""
    is_one_measure = measured.is_like(predicted) or measured.converts_to(predicted)
    return is_one_measure and measured.higher_is == predicted.higher_is
