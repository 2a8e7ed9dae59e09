"""The tables that need every unit: q-values, each tissue's means, and tests across tissues."""

import numpy as np
import pandas as pd
from scipy import special

from theramark.analyses.tissues.tables import (
    CHANCE,
    MATCHED,
    NAMED,
    OTHERS,
    TEST_KEY,
    TRAININGS,
    WITHIN,
)
from theramark.arrays import FloatArray
from theramark.methods.scores import hopeless
from theramark.methods.significance import benjamini_hochberg, passes
from theramark.pages.verdicts import q_values
from theramark.tables import Tables

FEWEST_TISSUES = 4
FAMILY = ["layer", "trained_on"]
_CONTRASTS = [(OTHERS, CHANCE), (OTHERS, WITHIN), (WITHIN, MATCHED), (NAMED, CHANCE)]


def latest_tests(computed: Tables) -> pd.DataFrame:
    tests = computed.read("tests").sort_values([*TEST_KEY, "cap"])
    return tests.drop_duplicates(TEST_KEY, keep="last")


def scores_table(computed: Tables, planned: pd.DataFrame) -> pd.DataFrame:
    """`planned` has a row for each test, with those whose units failed."""
    scores = computed.read("fits").merge(latest_tests(computed), on=TEST_KEY)
    sizes = planned.groupby(FAMILY).size().to_dict()
    scores["q_value"] = q_values(scores, "p_value", FAMILY, lambda *family: sizes[family])
    return scores.sort_values(TEST_KEY)


def summary_table(scores: pd.DataFrame) -> pd.DataFrame:
    passed = scores.assign(passed=passes(scores["q_value"]) & ~hopeless(scores["r2"]))
    groups = passed.groupby(["tissue", "layer", "trained_on"])
    summary = groups.agg(
        lines=("n", "max"),
        drugs=("drug", "size"),
        spearman=("spearman", "mean"),
        chance=("chance", "mean"),
        predicted=("passed", "sum"),
    )
    low, high = (groups["spearman"].quantile(share) for share in (0.25, 0.75))
    return summary.assign(lower_quartile=low, upper_quartile=high).reset_index()


def contrasts_table(scores: pd.DataFrame, planned: pd.DataFrame) -> pd.DataFrame:
    """Drugs share their lines and rise and fall together, so each tissue counts only once.

    Some models keep a little of cross-validation's bias. So a difference must also hold with the
    tissue's own models given the benefit of the doubt: chance subtracted, and no mean below zero.
    """
    key = ["layer", "tissue", "drug"]
    wide = scores.pivot(index=key, columns="trained_on", values="spearman")
    wide = wide.reindex(columns=list(TRAININGS)).assign(**{CHANCE: 0.0})
    wide["bias"] = scores[scores["trained_on"] == WITHIN].set_index(key)["chance"]
    rows = []
    for layer, of_layer in wide.groupby("layer"):
        for first, second in _CONTRASTS:
            means = of_layer.dropna(subset=[first, second]).groupby("tissue").mean()
            lenient = means.assign(**{WITHIN: (means[WITHIN] - means["bias"]).clip(lower=0)})
            gains = np.column_stack([each[first] - each[second] for each in (means, lenient)])
            if len(gains) >= FEWEST_TISSUES:
                names = {"layer": layer, "trained_on": first, "against": second}
                rows.append(names | _t_test(gains))
    table = pd.DataFrame(rows)
    if not rows:
        return table
    p_values = table["p_value"].to_numpy()
    return table.assign(q_value=benjamini_hochberg(p_values, _planned_contrasts(planned)))


def _planned_contrasts(planned: pd.DataFrame) -> int:
    """A drug with any test in a tissue has those within it and from all others."""
    tissues = planned.groupby(FAMILY)["tissue"].nunique()
    return sum(
        min(tissues.get((layer, way), 0) for way in pair if way != CHANCE) >= FEWEST_TISSUES
        for layer in planned["layer"].unique()
        for pair in _CONTRASTS
    )


def _t_test(gains: FloatArray) -> dict[str, float]:
    """Of the first column. The interval spans those of both, and p is the more cautious."""
    means, freedom = gains.mean(axis=0), len(gains) - 1
    errors = np.maximum(gains.std(axis=0, ddof=1) / np.sqrt(len(gains)), 1e-12)
    margins = errors * special.stdtrit(freedom, 0.975)
    weakest = max((np.sign(means[0]) * means / errors).min(), 0)
    return {
        "difference": means[0],
        "low": (means - margins).min(),
        "high": (means + margins).max(),
        "tissues": len(gains),
        "tissues_ahead": (gains[:, 0] > 0).sum(),
        "p_value": float(2 * special.stdtr(freedom, -weakest)),
    }
