"""A run's own tables: each drug's scores, each tissue's means, and the tests across tissues."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from theramark.analyses.tissues import text
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.tables import (
    CHANCE,
    COMPARED,
    FEWEST_TISSUES,
    MATCHED,
    NAMED,
    OTHERS,
    TEST_KEY,
    WITHIN,
)
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.scores import REPORTED
from theramark.evaluation.tables import DRAWS
from theramark.evaluation.verdicts import PASSED, verdicts
from theramark.methods.significance import benjamini_hochberg
from theramark.runs.analysis import Frames

_CONTRASTS = [(OTHERS, CHANCE), (OTHERS, WITHIN), (WITHIN, MATCHED), (NAMED, CHANCE)]


def tissues_tables(parameters: TissuesParameters, outcome: Outcome) -> Frames:
    planned = pd.concat(
        pd.DataFrame(
            {**e.key, "drug": e.cohort.drugs, "training_lines": e.scheme.count_training(e.cohort)}
        )
        for e in outcome.evaluations
        if e.cohort.drugs
    )
    draws = outcome.computed.read("transfers", columns=["evaluation", "drug", *DRAWS])
    scores = outcome.scores.merge(planned).merge(draws, how="left").sort_values(TEST_KEY)
    scores.loc[scores["trained_on"] != MATCHED, list(DRAWS)] = np.nan
    scores["verdict"] = verdicts(scores, tissue_unknown=False)
    contrasts = _contrasts(scores, planned)
    return {
        "scores": scores,
        "summary": pd.DataFrame(_summaries(scores, outcome)),
        "contrasts": contrasts,
        "protocol": text.protocol(parameters, outcome, scores, compared=len(contrasts) > 0),
    }


def _summaries(scores: pd.DataFrame, outcome: Outcome) -> Iterator[dict[str, Any]]:
    for _, rows in scores.groupby(["tissue", "layer", "trained_on"]):
        evaluation = outcome.evaluations[rows["evaluation"].iloc[0]]
        drugs = rows["drug"].tolist()
        yield {
            **evaluation.key,
            **{n: outcome.score(evaluation, n, drugs).mean().values.item() for n in REPORTED},
            "lines": rows["n"].max(),
            "drugs": len(rows),
            "lower_quartile": rows[COMPARED].quantile(0.25),
            "upper_quartile": rows[COMPARED].quantile(0.75),
            "predicted": rows["verdict"].isin(PASSED).sum(),
        }


def _contrasts(scores: pd.DataFrame, planned: pd.DataFrame) -> pd.DataFrame:
    """A contrast that was planned and failed still counts towards q."""
    table = pd.DataFrame(names | _t_test(gains) for names, gains in _gains(scores))
    if table.empty:
        return table
    family = len(list(_gains(planned.assign(**{COMPARED: 0.0}))))
    return table.assign(q_value=benjamini_hochberg(table["p_value"].to_numpy(), family))


def _gains(scores: pd.DataFrame) -> Iterator[tuple[dict[str, Any], "pd.Series[float]"]]:
    """Drugs share their lines and rise and fall together, so each tissue counts only once."""
    wide = scores.pivot(index=["layer", "tissue", "drug"], columns="trained_on", values=COMPARED)
    wide = wide.reindex(columns=[WITHIN, OTHERS, MATCHED, NAMED]).assign(**{CHANCE: 0.0})
    for layer, ways in wide.groupby("layer"):
        for first, second in _CONTRASTS:
            gains = (ways[first] - ways[second]).dropna().groupby("tissue").mean()
            if len(gains) >= FEWEST_TISSUES:
                yield {"layer": layer, "trained_on": first, "against": second}, gains


def _t_test(gains: "pd.Series[float]") -> dict[str, Any]:
    mean, freedom = gains.mean(), len(gains) - 1
    error = max(gains.std() / np.sqrt(len(gains)), 1e-12)
    margin = error * special.stdtrit(freedom, 0.975)
    return {
        "difference": mean,
        "low": mean - margin,
        "high": mean + margin,
        "tissues": len(gains),
        "tissues_ahead": (gains > 0).sum(),
        "p_value": 2 * special.stdtr(freedom, -abs(mean) / error),
    }
