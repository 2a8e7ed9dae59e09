"""Means over drugs, and paired differences between layers, with their intervals."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.layers.computing import ERROR_RATE
from theramark.analyses.layers.design import FEWEST_PATIENTS, Design
from theramark.analyses.layers.tables import POOLED, WITHIN
from theramark.methods.fold_scores import margin
from theramark.runs.analysis import Frames
from theramark.tables import Tables

_SCORES = ["spearman", "pve"]


def summary_tables(design: Design, computed: Tables) -> Frames:
    by_drug, shifts = computed.read("by_drug"), computed.read("shifts")
    drugs = by_drug.groupby("tissue")["drug"].nunique()
    shifts[_SCORES] = shifts[_SCORES].div(shifts["tissue"].map(drugs), axis="index")
    scored = [tissue for tissue in design.scopes if tissue in drugs]
    scopes = {tissue: [tissue] for tissue in scored}
    if len(tissues := [tissue for tissue in scored if tissue != POOLED]) > 1:
        scopes[WITHIN] = tissues
    summary: list[pd.DataFrame] = []
    differences: list[dict[str, object]] = []
    for name, tissues in scopes.items():
        scores = by_drug[by_drug["tissue"].isin(tissues)]
        means = scores.groupby(["layer", "tissue"])[_SCORES].mean().groupby("layer").mean()
        moved = shifts[shifts["tissue"].isin(tissues)].groupby(["patient", "layer"])[_SCORES].sum()
        wide = pd.DataFrame(moved.unstack()) / len(tissues)
        size = {
            "drugs": scores["drug"].nunique(),
            "lines": sum(design.scopes[t].sum() for t in tissues),
        }
        summary.append(_summary(design, name, means, wide).assign(tissue=name, **size))
        differences += _differences(design, name, scores, means, wide)
    return {
        "summary": pd.concat(summary) if summary else pd.DataFrame(),
        "differences": pd.DataFrame(differences),
        "skipped": _skipped(design, by_drug),
    }


def _summary(
    design: Design, tissue: str, means: pd.DataFrame, shifts: pd.DataFrame
) -> pd.DataFrame:
    """The layers' intervals share one error rate, since the best is picked from them."""
    rows = means.copy()
    for score in _SCORES:
        moved = shifts[score][list(means.index)].to_numpy().T
        half = margin(moved, len(shifts), ERROR_RATE / len(design.panel.layers))
        rows[f"{score}_low"] = (rows[score] - half).clip(-1 if score == "spearman" else None)
        rows[f"{score}_high"] = (rows[score] + half).clip(upper=1)
    models = {source: model for source, (model, _) in design.sources(tissue).items()}
    rows["model"] = [models.get(source, "") for source in rows.index]
    return rows.sort_values("spearman", ascending=False, kind="stable").reset_index()


def _differences(
    design: Design, tissue: str, scores: pd.DataFrame, means: pd.DataFrame, shifts: pd.DataFrame
) -> Iterator[dict[str, object]]:
    for score in _SCORES:
        drugs = scores.pivot_table(score, index="drug", columns="layer")
        for pairs in design.families(tissue):
            for layer, other in pairs:
                gain = means[score][layer] - means[score][other]
                moved = (shifts[score][layer] - shifts[score][other]).to_numpy()
                half = float(margin(moved, len(shifts), ERROR_RATE / len(pairs)))
                yield {
                    "tissue": tissue,
                    "layer": layer,
                    "other": other,
                    "score": score,
                    "difference": gain,
                    "low": gain - half,
                    "high": gain + half,
                    "drugs_ahead": (drugs[layer] > drugs[other]).sum(),
                    "drugs_behind": (drugs[layer] < drugs[other]).sum(),
                }


def _skipped(design: Design, by_drug: pd.DataFrame) -> pd.DataFrame:
    too_few = f"It needs values that differ, in {FEWEST_PATIENTS} lines of different patients"
    rows = []
    for tissue in design.scopes:
        usable = {drug for cohort in design.cohorts(tissue) for drug in cohort.drugs}
        scored = by_drug.loc[by_drug["tissue"] == tissue, "drug"].tolist()
        for drug in design.panel.response.columns.difference(scored):
            rows.append((tissue, drug, "Its models failed" if drug in usable else too_few))
    return pd.DataFrame(rows, columns=["tissue", "drug", "reason"])
