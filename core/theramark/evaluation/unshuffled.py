"""Evaluations of the mixed model: layers tested with no new fit, and the gain over tissue."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.evaluation.cohort import Cohort
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import TEST_COLUMNS, Outcome
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.rows import Rows
from theramark.evaluation.scores import Score, pve, with_interval
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE
from theramark.evaluation.significance import Families
from theramark.evaluation.tables import GAIN
from theramark.evaluation.tasks import Meter
from theramark.methods.association.scan import counted_responses
from theramark.methods.covariates import Covariates
from theramark.methods.layer_test import LayerTest
from theramark.methods.significance import benjamini_hochberg

_KEY = ["drug", "layer", "tissue"]


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerTested(Evaluation):
    """One that reads a single layer tests it under each of `nulls`, as it fits the final models."""

    nulls: tuple[str, ...]

    def final_seconds(self, lines: int) -> float:
        is_dense = self.shape.binary < self.shape.features
        tail = 1e-8 * lines**2 + 1.5e-11 * lines**3 if is_dense else 7e-6 * lines
        each = 1e-3 + 1e-10 * lines * self.shape.features + tail
        return super().final_seconds(lines) + len(self.nulls) * each * (self.shape.layers == 1)

    def fit_final(self, cohort: Cohort, meter: Meter) -> Iterator[Rows]:
        yield from super().fit_final(cohort, meter)
        for part in cohort.by_features() if len(cohort.layers) == 1 else ():
            yield from self._layer_tests(part, meter)

    def _layer_tests(self, cohort: Cohort, meter: Meter) -> Iterator[Rows]:
        inputs, panel = cohort.inputs, cohort.panel
        responses = counted_responses(panel, cohort.drugs, cohort.line_names).to_numpy().T
        covariates = inputs.covariates or Covariates.none(cohort.lines.size)
        for null in self.nulls:
            tissues = inputs.tissues * (null == WITHIN_TISSUE)
            origins, binary = inputs.tissues if null == FREE else None, bool(inputs.binary.all())
            test = LayerTest(inputs.features[0], tissues, binary=binary, origins=origins)
            p_values = test.p_values(responses, covariates, meter)
            yield "layer_tests", {**self.key, "drug": cohort.drugs, "null": null, "p": p_values}


def tested_scores(outcome: Outcome) -> pd.DataFrame:
    """`Outcome.scores` with the tests. All layers together get Simes's p of the single layers'.

    They answer their own question, so only the choice among single layers is corrected for.
    """
    scores, planned = outcome.scores.set_index(_KEY), _planned(outcome)
    for null, tests in outcome.computed.read("layer_tests").groupby("null", sort=True):
        single = planned[~planned["together"]].merge(tests[[*_KEY, "p"]], "left")
        simes = single.groupby(["drug", "tissue"])["p"].agg(_simes)
        together = planned[planned["together"]].join(simes, on=["drug", "tissue"])
        rows = pd.concat([_with_q_values(single), _with_q_values(together)]).set_index(_KEY)
        names = TEST_COLUMNS[str(null)]
        scores[names["p_value"]], scores[names["q_value"]] = rows["p"], rows["q"]
        # The test within tissue comes last, and decides where there is one.
        scores["q_corrected"] = rows["corrected"]
        if null == FREE:
            scores["q_corrected_free"] = rows["corrected"]
    return scores.reset_index()


def _planned(outcome: Outcome) -> pd.DataFrame:
    """A row for each drug that was to be tested, also where that failed."""
    rows = [
        (drug, e.key["layer"], e.key["tissue"], e.family, len(e.cohort.layers) > 1)
        for e in outcome.evaluations
        for drug in e.cohort.drugs
    ]
    planned = pd.DataFrame(rows, columns=[*_KEY, "family", "together"])
    skipped = planned.merge(outcome.computed.read("skipped").drop_duplicates(_KEY), "left")
    return planned[skipped["reason"].isna()]


def _simes(p_values: "pd.Series[float]") -> float:
    """A layer without a p counts as having found nothing."""
    return float(np.fmin.reduce(benjamini_hochberg(np.asarray(p_values, float), len(p_values))))


def _with_q_values(rows: pd.DataFrame) -> pd.DataFrame:
    tested = rows.dropna(subset="p")
    families = Families(tested["family"], rows["family"].value_counts().to_dict())
    q_values = families.q_values(tested["p"].to_numpy())
    return tested.assign(q=q_values, corrected=families.corrected(q_values))


def gains(outcome: Outcome, scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How much more variance the layers explain than the same model without them.

    There is a row for each of `scores`, and one for each evaluation over all of its drugs.
    """
    by_drug, overall = [pd.DataFrame(columns=list(GAIN), dtype=np.float64)], [pd.DataFrame()]
    without_layers: dict[tuple[bytes, tuple[str, ...]], Score] = {}
    for number, drugs in scores.groupby("evaluation")["drug"]:
        evaluation = outcome.evaluations[int(str(number))]
        cohort = evaluation.cohort.of_drugs(drugs.tolist()).reading([])
        key = cohort.lines.tobytes(), tuple(cohort.drugs)
        if key not in without_layers:
            without_layers[key] = pve(cross_predict(evaluation.model, cohort, evaluation.scheme))
        score, baseline = outcome.score(evaluation, "pve", cohort.drugs), without_layers[key]
        columns = {"baseline_pve": baseline.values, **with_interval("gain", score - baseline)}
        by_drug.append(pd.DataFrame(columns, drugs.index))
        means = {
            **with_interval("pve", score.mean()),
            "baseline_pve": baseline.mean().values,
            **with_interval("gain", (score - baseline).mean()),
        }
        overall.append(pd.DataFrame({**evaluation.key, "drugs": len(drugs), **means}))
    return pd.concat(by_drug), pd.concat(overall)
