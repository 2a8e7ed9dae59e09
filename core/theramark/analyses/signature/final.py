"""What is learned from all lines: the signature of each size, its tests and its stand-ins."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from theramark.analyses.predict.lines import Lines
from theramark.analyses.predict.selection import Cohort
from theramark.analyses.signature.planning import shuffles_for
from theramark.arrays import FloatArray, IntArray
from theramark.evaluation.rows import Rows, keyed
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE
from theramark.methods.models.fitted import Fitted
from theramark.methods.permutation import ENOUGH_HITS, draw_null, is_hit
from theramark.methods.scores import outlier
from theramark.methods.signatures import fit_signatures, strongest_correlations, within_groups
from theramark.methods.significance import permutation_p_values
from theramark.methods.spread import spread_factors

LEAST_CORRELATION, MOST_STAND_INS = 0.7, 5


def final_rows(
    cohort: Cohort,
    lines: Lines,
    drugs: Sequence[str],
    sizes: Sequence[int],
    progress: Callable[[float], None],
) -> Iterator[Rows]:
    inputs, fold = lines.inputs, lines.everything
    features = inputs.standardised(fold)
    names = inputs.names["feature"].to_numpy()[features.kept]
    position = np.empty(inputs.shape[1], np.int64)
    position[features.kept] = np.arange(features.kept.size)
    for number, (drug, response) in enumerate(zip(drugs, lines.responses(drugs), strict=True)):
        pulse = partial(progress, number / len(drugs))
        models = fit_signatures(features, inputs.binary, fold, response, sizes, pulse).models
        markers = np.unique(position[np.concatenate([model.kept for model in models])])
        p_values = {null: np.full(names.size, np.nan) for null in (FREE, WITHIN_TISSUE)}
        for null in cohort.nulls:
            test = _Test(lines, drug, null, features.values, response, pulse)
            p_values[null][markers] = test.p_values(markers, shuffles_for(len(cohort.drugs)))
        far_out = outlier(response)
        facts = {"n": response.size, "outlier": "" if far_out is None else inputs.lines[far_out]}
        rows: list[Rows] = [("models", {"full_model": lines.model, **facts})]
        for size, model in zip(sizes, models, strict=True):
            at = position[model.kept]
            tests = {"p_value": p_values[FREE][at], "p_beyond_tissue": p_values[WITHIN_TISSUE][at]}
            about = {"markers": size, "transform": inputs.layers[cohort.layer].transform}
            terms = _terms(model.times(lines.panel.sign))
            rows.append(("candidates", {"feature": names[at], **terms, **tests, **about}))
        rows += _stand_ins(features.values, markers, names)
        yield from keyed({"drug": drug}, rows)


def _terms(model: Fitted) -> dict[str, Any]:
    return {
        "rank": 1 + np.arange(model.size),
        "coefficient": model.weights,
        "slope": model.response_scale * model.weights / model.scale,
        "centre": model.centre,
        "scale": model.scale,
        "intercept": model.intercept,
        "response_scale": model.response_scale,
    }


def _stand_ins(values: FloatArray, markers: IntArray, names: np.ndarray) -> Iterator[Rows]:
    correlations = values[markers] @ values.T / (values.shape[1] - 1)
    lengths = np.sqrt(np.vecdot(values, values) / (values.shape[1] - 1))
    for marker, products in zip(markers, correlations, strict=True):
        row = (products / (lengths * lengths[marker])).round(12)
        row[marker] = 0
        close = np.flatnonzero(np.abs(row) >= LEAST_CORRELATION)
        close = close[np.argsort(-np.abs(row[close]), kind="stable")[:MOST_STAND_INS]]
        yield (
            "neighbours",
            {"feature": names[marker], "stand_in": names[close], "correlation": row[close]},
        )


class _Test:
    """A marker against the best of all features on shuffled responses (Westfall and Young, 1993).

    That allows for its having been picked from them all.
    """

    def __init__(
        self,
        lines: Lines,
        drug: str,
        null: str,
        values: FloatArray,
        response: FloatArray,
        pulse: Callable[[], None],
    ) -> None:
        # `values` has the lines in the order of the final fold.
        self._order, self._pulse = lines.everything.training, pulse
        strata = lines.inputs.tissues * (null == WITHIN_TISSUE)
        self._features = within_groups(values, strata[self._order])
        self._response = within_groups(response[None], strata)[0]
        self._tissues = None if null == WITHIN_TISSUE else lines.inputs.tissues[self._order]
        self._draw = partial(lines.shuffler(null).draw, rng=lines.rng("markers", drug, null))

    def p_values(self, markers: IntArray, most: int) -> FloatArray:
        features, response = self._features[markers], self._response[self._order]
        observed = np.abs(features @ response)
        if self._tissues is not None:
            observed /= spread_factors(features, response, self._tissues)
        null = draw_null(self._shuffled, observed.max(), most, ENOUGH_HITS)
        hits = np.array([is_hit(null, one).sum() for one in observed])
        stopped = np.full(hits.size, hits.min() >= ENOUGH_HITS)
        return permutation_p_values(observed, hits, np.full(hits.size, null.size), stopped)

    def _shuffled(self, count: int) -> FloatArray:
        self._pulse()
        return strongest_correlations(
            self._features, self._response[self._draw(count)[:, self._order]]
        )
