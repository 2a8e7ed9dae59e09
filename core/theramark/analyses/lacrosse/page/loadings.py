"""The heatmap of all drugs' loadings on all LCs."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.findings import GENERAL, LC, Findings
from theramark.analyses.lacrosse.page.overview import signed_markers
from theramark.figures.heatmaps import (
    MOST_NAMED_COLUMNS,
    label_with_targets,
    mark_cells,
    signed_map,
)
from theramark.figures.marks import short
from theramark.figures.style import muted, plain
from theramark.pages.page import Chart, Control, Section, View
from theramark.wording import counted, signed

_ASIDE_LETTERS = 46


def loadings_section(findings: Findings, view: View) -> Section:
    drugs, controls = list(findings.targets), []
    if len(drugs) > MOST_NAMED_COLUMNS:
        leading = _interleaved(
            [lc.leading_drugs for lc in findings.lcs.values()], MOST_NAMED_COLUMNS
        )
        options = {"leading": counted(len(leading), "drug"), "all": f"All {len(drugs):,} drugs"}
        shown = view.one("loadings", list(options))
        controls.append(Control("loadings", "Show", options, [shown]))
        drugs = drugs if shown == "all" else leading
    text = (
        "Each row is an LC: the drugs that it moves, and on the right the markers that predict it."
    )
    return Section(
        "loadings", "Loadings", text, controls, [_heatmap(findings, findings.lcs, drugs)]
    )


def _interleaved(lists: Sequence[Sequence[str]], most: int) -> list[str]:
    """The first name of each list, then the second of each, and so on, without repeats."""
    names = (name for turn in zip_longest(*lists) for name in turn if name is not None)
    return list(dict.fromkeys(names))[:most]


def drug_axis(findings: Findings, drugs: list[str]) -> tuple[list[str], int]:
    """Labels with targets, and the pixels that they need when upright."""
    targets = findings.targets
    letters = max(min(len(drug), 26) + min(len(targets[drug]), 22) for drug in drugs)
    return [label_with_targets(drug, [targets[drug]]) for drug in drugs], 24 + 6 * letters


def _grouped(findings: Findings, lcs: dict[int, LC], drugs: list[str]) -> list[str]:
    """Drugs by the LC that moves them most. General sensitivity, which moves all, counts less."""
    rows = pd.concat(lc.loadings for lc in lcs.values())
    rows = rows[rows["drug"].isin(drugs)]
    general = rows["lc"].isin([number for number, lc in lcs.items() if lc.general])
    rows = rows.assign(size=rows["loading"].abs() * np.where(general, 0.3, 1))
    strongest = rows.sort_values("size", ascending=False, kind="stable").drop_duplicates("drug")
    return strongest.sort_values("lc", kind="stable")["drug"].tolist()


def _heatmap(findings: Findings, lcs: dict[int, LC], drugs: list[str]) -> Chart:
    drugs = _grouped(findings, lcs, drugs)
    grid = pd.MultiIndex.from_product([list(lcs), drugs], names=["lc", "drug"])
    data = findings.loadings.set_index(["lc", "drug"]).reindex(grid).reset_index()
    names = {drug: f"<b>{plain(drug)}</b> {plain(findings.targets[drug])}" for drug in drugs}
    hover = [
        f"{names[drug]}<br>LC {lc}: loading {signed(loading)}<br>Probability {inclusion:.0%}"
        for lc, drug, loading, inclusion in data[["lc", "drug", "loading", "inclusion"]].to_numpy(
            object
        )
    ]
    links = data["lc"].map({number: lc.link for number, lc in lcs.items()})
    cells = pd.DataFrame({"value": data["loading"], "hover": hover, "link": links})
    columns, below = drug_axis(findings, drugs)
    rows = [f"General · {lc.name}" if lc.general else lc.name for lc in lcs.values()]
    asides = [_aside(lc) for lc in lcs.values()]
    figure = signed_map(cells, (rows, columns), 0.8, below, findings.words, "Loading (SDs)", asides)
    caption = (
        "SDs of response per SD of the LC's activity. A marker raises (+) or lowers (−) that "
        "activity. Click a cell to open its LC."
    )
    if any(lc.general for lc in lcs.values()):
        caption += f' "General" is {GENERAL}.'
    if len(findings.targets) <= MOST_NAMED_COLUMNS:
        mark_cells(figure, data["member"].to_numpy(bool).reshape(len(lcs), -1), small=True)
        caption += " Dots mark an LC's drugs: those with a probability of 50% or more."
    if len(drugs) > MOST_NAMED_COLUMNS:
        caption += " Hover for a drug's name and targets."
    if len(drugs) < len(findings.targets):
        caption += f" Of {len(findings.targets):,} drugs, each LC's strongest are drawn."
    return Chart(
        "loadings", "Loadings of the drugs on each LC", caption, figure, data, basis=findings.basis
    )


def _aside(lc: LC) -> str:
    names = [short(name, 20) for name in signed_markers(lc)]
    if not names:
        return muted("no confident marker")
    count = max(1, int((np.cumsum([len(name) + 1 for name in names]) <= _ASIDE_LETTERS).sum()))
    rest = [muted(f"and {len(names) - count} more")] if count < len(names) else []
    return "  ".join([*names[:count], *rest])
