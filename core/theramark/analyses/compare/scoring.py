"""Scores of every model, on the responses that all of them predicted."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from theramark.analyses.compare.trial import Trial
from theramark.methods.accuracy import concordant_pairs, share_interval, squared_errors
from theramark.methods.paired import holm, paired_p_values
from theramark.runs.analysis import Frames
from theramark.tables import Tables

_ERROR_RATE = 0.05
_SUMS = ["sse", "sst", "concordant", "pairs", "n"]


def score_tables(trial: Trial, computed: Tables, planned: int) -> Frames:
    """A model that predicted fewer responses than another is left out, so as to cost it none.

    All pairs of the `planned` models share one error rate, since any could have come out best.
    """
    pairs = math.comb(planned, 2)
    counts = computed.read("predictions", columns=["model"])["model"].value_counts()
    models = sorted(counts.index[counts == counts.max()])
    parts = [part for fold in trial.fold_names for part in _sums(trial, computed, models, fold)]
    if not parts:
        return {}
    sums = pd.concat(parts, ignore_index=True)
    by_drug, by_fold = _pooled(sums, "model", "drug"), _pooled(sums, "model", "fold")
    by_drug["variance_share"] = by_drug["sst"] / by_drug.groupby("model")["sst"].transform("sum")
    summary = _pooled(sums, "model").sort_values("pve", ascending=False, kind="stable")
    folds = dict(list(by_fold.groupby("model")))
    intervals = [
        share_interval((rows["sst"] - rows["sse"]).to_numpy(), rows["sst"].to_numpy())[1:]
        for rows in (folds[model] for model in summary["model"])
    ]
    summary[["pve_low", "pve_high"]] = np.minimum(intervals, 1)
    return {
        "summary": summary,
        "differences": _differences(summary["model"].tolist(), by_fold, by_drug, pairs),
        "tests": _tests(summary["model"].tolist(), by_fold, pairs),
        "by_fold": by_fold,
        "by_drug": by_drug.sort_values(["model", "drug"]),
    }


def _sums(
    trial: Trial, computed: Tables, models: Sequence[str], fold: str
) -> Iterator[pd.DataFrame]:
    """For each model, a row for each drug of the fold."""
    rows = computed.read("predictions", fold=fold, model=models)
    if rows.empty or rows["model"].nunique() < len(models):
        return
    known, lines = trial.known(fold), trial.folds.index[trial.folds == fold]
    centre, scale = known.mean(), known.std()

    def standardised(values: pd.DataFrame) -> np.ndarray:
        held_out = values.reindex(index=lines, columns=known.columns)
        return ((held_out - centre) / scale).to_numpy(np.float64)

    predictions = {
        model: standardised(part.pivot(index="cell_line", columns="drug", values="predicted"))
        for model, part in rows.groupby("model")
    }
    shared = np.isfinite(list(predictions.values())).all(axis=0)
    if not shared.any():
        return
    observed = np.where(shared, standardised(trial.panel.response), np.nan)
    for model, predicted in predictions.items():
        sums = [*squared_errors(observed, predicted), *concordant_pairs(observed, predicted)]
        columns = dict(zip(_SUMS, [*sums, shared.sum(axis=0)], strict=True))
        table = pd.DataFrame({"model": model, "fold": fold, "drug": known.columns, **columns})
        yield table[table["n"] > 0]


def _pooled(sums: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """PVE pools the responses, while concordance is the mean of the drugs' own."""
    drugs = sums.groupby(list(dict.fromkeys([*keys, "drug"])), sort=False)[_SUMS].sum()
    groups = drugs.assign(c_index=drugs["concordant"] / drugs["pairs"]).groupby(
        list(keys), sort=False
    )
    pooled = groups.agg({"sse": "sum", "sst": "sum", "n": "sum", "c_index": "mean"})
    pve = 1 - pooled["sse"] / pooled["sst"].where(pooled["sst"] > 0)
    return pooled.assign(pve=pve).reset_index()


def _tests(ranked: list[str], by_fold: pd.DataFrame, pairs: int) -> pd.DataFrame:
    parts = []
    for score in ("pve", "c_index"):
        folds = by_fold.pivot(index="fold", columns="model", values=score).dropna()
        rows = [
            (model, other, score, gains.mean(), gains.size, *paired_p_values(gains))
            for model, other in combinations(ranked if len(folds) > 1 else [], 2)
            for gains in [(folds[model] - folds[other]).to_numpy()]
        ]
        names = ["model", "other", "score", "difference", "folds", "p_t", "p_wilcoxon"]
        tests = pd.DataFrame(rows, columns=names)
        for p in ("p_t", "p_wilcoxon"):
            tests[f"{p}_holm"] = holm(tests[p].to_numpy(), pairs)
        parts.append(tests.assign(p_widened=tests["p_t"], p_holm=tests["p_t_holm"]))
    return pd.concat(parts, ignore_index=True)


def _differences(
    ranked: list[str], by_fold: pd.DataFrame, by_drug: pd.DataFrame, pairs: int
) -> pd.DataFrame:
    best, *others = ranked
    folds = by_fold.pivot(index="fold", columns="model", values=["sse", "sst"])
    drugs = by_drug.pivot(index="drug", columns="model", values="sse")
    rows = []
    for other in others:
        gains = (folds["sse"][other] - folds["sse"][best]).to_numpy()
        interval = share_interval(gains, folds["sst"][best].to_numpy(), _ERROR_RATE / pairs)
        ahead = (gains > 0).sum(), (drugs[other] > drugs[best]).sum()
        rows.append((best, other, *interval, *ahead))
    names = ["model", "other", "difference", "low", "high", "folds_ahead", "drugs_ahead"]
    return pd.DataFrame(rows, columns=names)
