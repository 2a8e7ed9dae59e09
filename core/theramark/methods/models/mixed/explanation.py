"""What a fitted mixed model says of a drug: its markers, and where its variance goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.mixed.features import FoldFeatures
from theramark.methods.models.mixed.lending import Loan
from theramark.methods.models.mixed.solution import Solution

BORROWED, TISSUE, COVARIATES, MARKERS, DENSE, UNEXPLAINED = PARTS = (
    "reference",
    "tissue",
    "covariates",
    "markers",
    "many features",
    "unexplained",
)
# Besides the credible sets, the features with this chance are listed, and at least the best few.
_LEAST_INCLUSION, _ALWAYS_LISTED = 0.1, 5


@dataclass(frozen=True, eq=False)
class Explained(Fitted):
    """`markers` has layer, feature, effect, inclusion and credible_set, the clearest first.

    `shares` maps one of `PARTS` and a layer's name, or "", to a share of the response's variance.
    """

    markers: Mapping[str, np.ndarray] = field(default_factory=dict)
    shares: Mapping[tuple[str, str], float] = field(default_factory=dict)


def marker_columns(solution: Solution, features: FoldFeatures) -> dict[str, np.ndarray]:
    """An effect is in SDs of the response: for one SD of a feature, or for carrying a mutation."""
    markers, places = solution.named_markers(), solution.shortlist.places
    sets, inclusion = np.full(places.size, np.nan), markers.inclusion
    for number, members in enumerate(markers.credible_sets(), start=1):
        sets[members] = number
    layers, names = features.inputs.named(features.kept[places])
    order = np.lexsort((names, layers, -inclusion.round(9), sets))
    is_listed = (sets[order] > 0) | (inclusion[order] >= _LEAST_INCLUSION)
    order = order[is_listed | (np.arange(order.size) < _ALWAYS_LISTED)]
    per_unit = np.where(features.binary[places], features.scale[places], 1)
    per_unit = per_unit * features.inputs.signs(features.kept[places])
    return {
        "layer": layers[order],
        "feature": names[order],
        "effect": (markers.effects / per_unit)[order],
        "inclusion": inclusion[order],
        "credible_set": sets[order],
    }


def variance_shares(
    solution: Solution, covariances: Mapping[tuple[str, str], FloatArray], loan: Loan | None
) -> dict[tuple[str, str], float]:
    """What each part predicts of patients that are left out in turn, and so near 0 for noise.

    `covariances` are those of the parts other than markers, among the drug's lines.
    """
    own, response = solution.own, solution.response - solution.response.mean()
    inverse, errors = solution.precision.solve(np.eye(own.size))[0], solution.left_out_errors
    (related, same), predicted = solution.related, {}
    for part, covariance in covariances.items():
        from_patient = np.vecdot(covariance, inverse) * errors
        from_patient[related] = (same * (covariance[related] @ inverse[:, related])) @ errors[
            related
        ]
        predicted[part] = covariance @ solution.duals - from_patient
    markers = solution.shortlist.values[own] @ solution.markers.coefficients
    markers -= markers.mean()
    # They were chosen on these lines, so they are set against what the model expects of new ones.
    shares = np.array(
        [
            *(values @ response for values in predicted.values()),
            markers @ (markers + sum(predicted.values())),
        ]
    ).clip(0)
    shares /= max(response @ response, shares.sum())
    lent = {(BORROWED, ""): _lent_share(solution, loan)} if loan else {}
    shares *= 1 - sum(lent.values())
    named = lent | dict(zip([*predicted, (MARKERS, "")], shares.tolist(), strict=True))
    return named | {(UNEXPLAINED, ""): 1 - sum(named.values())}


def _lent_share(solution: Solution, loan: Loan) -> float:
    """Its likeliest drugs were chosen on these lines, so it gets no more than the model expects."""
    whole, lent = solution.response + loan.signal[solution.own], loan.left_out[solution.own]
    explained = min(np.var(whole) - np.var(whole - lent), np.var(lent))
    return max(float(explained / np.var(whole)), 0.0)
