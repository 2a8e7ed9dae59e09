"""Predictions with their intervals, and what speaks for or against them."""

import numpy as np
import pandas as pd

from theramark.analyses.apply.parameters import ApplyParameters
from theramark.analyses.apply.plate import next_plate
from theramark.analyses.apply.untested import Untested
from theramark.analyses.base import Frames
from theramark.analyses.stored.aligning import Aligned
from theramark.analyses.stored.model import StoredModel, tissue_spelling
from theramark.arrays import BoolArray
from theramark.methods.intervals import distances
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.panel import UNKNOWN_TISSUE, Panel

# Beyond this, too much of a model or of a line is filled in with training means.
MOST_MISSING = 0.5
# Where no shuffles were run, a held-out Spearman must be this many standard errors above zero,
# also within tissues, since a plate compares lines of one tissue.
_LEAST_Z = 3
_FEW_TISSUES = 3


def apply_model(found: Untested, panel: Panel, parameters: ApplyParameters) -> Frames:
    aligned, untested, measured = found.aligned, found.wanted, found.measured
    model, predicted, lines = aligned.model, aligned.predictions(), _lines(aligned)
    drugs = model.accuracy.loc[list(model.drugs)].assign(
        untested=untested.sum(), missing_weight=aligned.missing_weight()
    )
    by_chance = _LEAST_Z / np.sqrt(model.trained.sum() - 1)
    refuted = (drugs["q_value"] > FALSE_DISCOVERY_RATE) | (drugs["missing_weight"] > MOST_MISSING)
    weak = (
        drugs[["spearman", "spearman_within_tissue"]].min(axis="columns") < by_chance[drugs.index]
    )
    refuted |= drugs["q_value"].isna() & weak
    drugs["predictive"] = ~refuted
    new = ~aligned.known["seen"] & (panel.higher_is == model.about.higher_is)
    errors = (measured - predicted)[new].abs()
    drugs["checked"] = errors.count().where(drugs["margin"].notna(), 0)
    covered = errors.le(drugs["margin"]).sum()
    drugs["checked_coverage"] = covered / drugs["checked"].replace(0, np.nan)

    drug, line = np.nonzero(untested.to_numpy().T)
    value, margin = predicted.to_numpy()[line, drug], drugs["margin"].to_numpy()[drug]
    rows = lines.take(line).assign(
        drug=drugs.index.take(drug), predicted=value, low=value - margin, high=value + margin
    )
    trusted = rows[drugs["predictive"].to_numpy()[drug] & (rows["unusual"] == "")]
    sign = 1 if model.about.higher_is == "sensitive" else -1
    facts = {
        **model.about.model_dump(include={"model", "higher_is"}),
        "simulated": model.about.simulated or panel.simulated,
        "training_lines": model.trained.any(axis="columns").sum(),
    }
    return {
        "predictions": rows,
        "plate": next_plate(trusted, sign, parameters.pairs),
        "drugs": drugs.rename_axis("drug").reset_index(),
        "lines": lines[untested.any(axis="columns").to_numpy()],
        "layers": aligned.layers,
        "facts": pd.DataFrame([facts]),
    }


def _lines(aligned: Aligned) -> pd.DataFrame:
    model, values = aligned.model, aligned.values
    centre, scale = (model.features[name].to_numpy() for name in ("centre", "scale"))
    distance = distances(values, centre, scale) / (model.about.usual_distance or np.inf)
    lacking = np.isnan(values).sum(axis=1) - (~aligned.found).sum()
    tissues = pd.Series(aligned.tissues, dtype="str")
    shared = (aligned.known["match"] != "").to_numpy()
    reasons = {
        "Most of its features are missing": lacking > MOST_MISSING * aligned.found.sum(),
        "Its values lie far from theirs": distance > 1,
        "None has its tissue": _of_new_tissue(model, tissues.map(tissue_spelling), shared),
    }
    unusual = np.select(list(reasons.values()), list(reasons), "")
    return pd.DataFrame(
        {"cell_line": aligned.lines, "tissue": tissues, "distance": distance, "unusual": unusual}
    )


def _of_new_tissue(model: StoredModel, tissues: "pd.Series[str]", shared: BoolArray) -> BoolArray:
    """One catalogue's "bowel" is another's "large intestine", as the `shared` lines may show."""
    trained_on = set(model.lines["tissue"].map(tissue_spelling)) - {UNKNOWN_TISSUE}
    new = ~tissues.isin({*trained_on, *tissues[shared], UNKNOWN_TISSUE}).to_numpy()
    named_otherwise = len(trained_on) > _FEW_TISSUES and new.mean() > 0.5 and not shared.any()
    return new & bool(trained_on and not named_otherwise)
