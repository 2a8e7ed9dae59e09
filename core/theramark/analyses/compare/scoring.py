"""Scores of every model, on the responses that all of them predicted."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from theramark.analyses.base import Frames
from theramark.analyses.compare.trial import Trial
from theramark.analyses.tables import Tables
from theramark.methods.accuracy import concordant_pairs, share_interval, squared_errors

_ERROR_RATE = 0.05
_SUMS = ["sse", "sst", "concordant", "pairs", "n"]


def score_tables(trial: Trial, computed: Tables) -> Frames:
    """A model that failed in every fold is left out, so that it takes no other with it."""
    models = computed.read("predictions", columns=["model"])["model"].unique().tolist()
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
    summary[["pve_low", "pve_high"]] = intervals
    return {
        "summary": summary,
        "differences": _differences(summary["model"].tolist(), by_fold, by_drug),
        "by_fold": by_fold,
        "by_drug": by_drug.sort_values(["model", "drug"]),
    }


def _sums(
    trial: Trial, computed: Tables, models: Sequence[str], fold: str
) -> Iterator[pd.DataFrame]:
    """For each model, a row for each drug of the fold."""
    rows = computed.read("predictions", fold=fold)
    if rows.empty or rows["model"].nunique() < len(models):
        return
    split = trial.split(fold)
    known = split.panel.response
    centre, scale = known.mean(), known.std()

    def standardised(values: pd.DataFrame) -> np.ndarray:
        held_out = values.reindex(index=split.held_out, columns=known.columns)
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


def _differences(ranked: list[str], by_fold: pd.DataFrame, by_drug: pd.DataFrame) -> pd.DataFrame:
    """The intervals share one error rate, since the best model is picked from them all."""
    best, *others = ranked
    folds = by_fold.pivot(index="fold", columns="model", values=["sse", "sst"])
    drugs = by_drug.pivot(index="drug", columns="model", values="sse")
    rows = []
    for other in others:
        gains = (folds["sse"][other] - folds["sse"][best]).to_numpy()
        interval = share_interval(gains, folds["sst"][best].to_numpy(), _ERROR_RATE / len(others))
        ahead = (gains > 0).sum(), (drugs[other] > drugs[best]).sum()
        rows.append((best, other, *interval, *ahead))
    names = ["model", "other", "difference", "low", "high", "folds_ahead", "drugs_ahead"]
    return pd.DataFrame(rows, columns=names)
