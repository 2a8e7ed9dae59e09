"""What a model's held-out errors leave out for a new line: what it lacks, and how far it lies."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.covariates import CovariateEffects
from theramark.methods.distances import distances
from theramark.methods.intervals import doubted_share, line_margins, widened
from theramark.stored_models.aligning import Aligned

# Beyond so many SDs from its centre, a covariate's effect is a guess.
_USUAL_COVARIATE_Z = 4.0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Its arrays are the aligned lines by the model's drugs, and its variances in their units."""

    aligned: Aligned

    @cached_property
    def distances(self) -> pd.DataFrame:
        """Lines by layers: the root mean square z-score, which is about 1 for a usual line."""
        model, values = self.aligned.model, self.aligned.values
        centre, scale = (model.features[name].to_numpy() for name in ("centre", "scale"))
        by_layer = {
            name: distances(values, centre, scale, columns)
            for name, columns in model.layer_columns.items()
        }
        return pd.DataFrame(by_layer, self.aligned.lines)

    @cached_property
    def lacking(self) -> dict[str, FloatArray]:
        return self.aligned.model.lacking_by_layer(np.isnan(self.aligned.values))

    @property
    def far_covariate(self) -> BoolArray:
        """By line."""
        far = np.zeros(len(self.aligned.lines), bool)
        for _, effects, values in self.aligned.model.covariate_values(self.aligned.covariates):
            far |= _beyond_usual(effects, values).any(axis=1)
        return far

    def half_widths(self, predicted: FloatArray) -> FloatArray:
        """Of the intervals around the predictions."""
        model, values = self.aligned.model, self.aligned.values
        overall = model.accuracy["margin"]
        margins = [
            line_margins(model.margins.get(drug, {}), overall[drug], values, own)
            for drug, own in zip(model.drugs, predicted.T, strict=True)
        ]
        return widened(np.column_stack(margins), self.variance)

    @cached_property
    def variance(self) -> FloatArray:
        """What adds to that of the held-out errors."""
        aligned, model = self.aligned, self.aligned.model
        variance = np.zeros((len(aligned.lines), len(model.drugs)))
        for layer, spreads in model.spreads.loc[list(model.drugs)].items():
            distance = self.distances[[layer]].to_numpy()
            variance += doubted_share(self.lacking[str(layer)], distance) * spreads.to_numpy() ** 2
        in_sds = np.zeros_like(variance)
        for place, effects, values in model.covariate_values(aligned.covariates):
            in_sds[:, place] += _of_covariates(effects, values)
        tissues = model.tissue_codes(aligned.tissues_as_trained)
        for place, fitted in enumerate(model.drugs.values()):
            if (by_tissue := fitted.tissue_effects) is not None and by_tissue.any():
                is_unseen = np.append(by_tissue, 0)[tissues] == 0
                in_sds[:, place] += is_unseen * np.mean(by_tissue[by_tissue != 0] ** 2)
        return variance + in_sds * [fitted.response_scale**2 for fitted in model.drugs.values()]


def _of_covariates(effects: CovariateEffects, values: FloatArray) -> FloatArray:
    """By line: the variance of the effects that are unknown, and the square of what is a guess."""
    places = defaultdict(list)
    for place, (name, _) in enumerate(effects.terms):
        places[name].append(place)
    variance = (_beyond_usual(effects, values) ** 2) @ effects.effect**2
    for own in places.values():
        effect, shares = effects.effect[own], effects.centre[own]
        if effects.terms[own[0]][1]:
            spread = shares @ (effect - shares @ effect) ** 2
        else:
            spread = ((effect * effects.sd[own]) ** 2).sum()
        variance += spread * np.isnan(values[:, own[0]])
    return np.asarray(variance)


def _beyond_usual(effects: CovariateEffects, values: FloatArray) -> FloatArray:
    """Lines by terms, in the covariates' units. A category is never far."""
    beyond = np.abs(values - effects.centre) - _USUAL_COVARIATE_Z * effects.sd
    return np.asarray(np.fmax(beyond, 0) * [not category for _, category in effects.terms])
