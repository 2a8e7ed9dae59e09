"""The sections on single drugs, or on single features of the layer that is predicted."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.layers.page.findings import Findings, both_ways
from theramark.analyses.layers.page.overview import gains_chart
from theramark.analyses.layers.tables import TABLES
from theramark.figures.comparison import intervals_figure
from theramark.pages.measures import stored_response
from theramark.pages.page import Chart, Listing, Section, View
from theramark.pages.sections import (
    PERFECT_PREDICTIONS,
    chosen_pair,
    drug_links,
    explore_drug,
    pair_pickers,
    picker,
    prediction_chart,
    versus_chart,
)
from theramark.tables import Column
from theramark.wording import capitalised


def drug_sections(findings: Findings, tissue: str, view: View) -> list[Section]:
    layers = findings.layers(tissue)
    sources = list(dict.fromkeys([*layers, *findings.scores(tissue).index]))
    shown = chosen_pair(view, "layer", sources)
    by_drug = findings.tables.read("by_drug", tissue=tissue)
    wide = by_drug.pivot(index=["drug", "n"], columns="layer", values="spearman")
    # Prefixed, since a layer may have the name of a column.
    wide = wide[sources].add_prefix("by_").reset_index()
    wide = wide.sort_values(f"by_{shown[0]}", ascending=False, kind="stable")
    drugs = wide["drug"].tolist()
    drug = view.one("drug", drugs)
    controls = pair_pickers("layer", "Data", {s: findings.titles[s] for s in sources}, shown)
    blocks = _one_drug(findings, by_drug[by_drug["drug"] == drug], shown)
    text = "Each line as predicted by models that never saw it, averaged over repeats."
    links = {} if findings.parameters.predicted_layer else explore_drug(drug)
    if len(drugs) == 1:
        return [Section("drug", drug, text, controls, blocks, links)]
    noun = capitalised(findings.noun)
    noise = f"One {findings.noun}'s score is noisy, and the highest of many is flattered by luck."
    return [
        Section("drugs", f"{noun}s", noise, controls, _all_drugs(findings, wide, sources, shown)),
        Section("drug", drug, text, picker("drug", drugs, drug, noun), blocks, links),
    ]


def _all_drugs(
    findings: Findings, rows: pd.DataFrame, sources: Sequence[str], shown: Sequence[str]
) -> list[Chart | Listing]:
    links = drug_links("drug", rows["drug"])
    columns = TABLES["by_drug"].only("drug", "n")
    columns |= {f"by_{s}": Column("number", findings.titles[s], "Spearman.") for s in sources}
    listing = findings.listing("drugs", f"Spearman of each {findings.noun}", rows, columns, links)
    if len(shown) == 1:
        return [listing]
    labels = {f"by_{source}": findings.titles[source] for source in shown}
    caption = (
        f"{capitalised(findings.noun)}s above the dotted line are better predicted by "
        f"{findings.phrases[shown[0]]}. Click one to see its cell lines."
    )
    title, points = f"Spearman by {findings.noun}", rows.assign(link=links)
    return [versus_chart("versus", title, caption, points, labels, half_width=False), listing]


def _one_drug(
    findings: Findings, scores: pd.DataFrame, shown: Sequence[str]
) -> list[Chart | Listing]:
    where = {name: scores[name].iloc[0] for name in ("tissue", "drug")}
    scores = scores.sort_values("spearman", ascending=False, kind="stable")
    rows = scores.assign(label=scores["layer"].map(findings.titles), value=scores["spearman"])
    figure = intervals_figure(rows, "Spearman")
    caption = f"Bars are 95% intervals, not corrected for the number of {findings.noun}s."
    blocks: list[Chart | Listing] = [
        Chart("drug-scores", "Accuracy", caption, figure, scores, True)
    ]
    gains = both_ways(findings.tables.read("drug_differences", **where))
    if len(pairs := gains[gains["layer"] == shown[0]].sort_values("difference", kind="stable")):
        blocks.append(gains_chart(findings, "drug-differences", pairs))
    predictions = findings.tables.read("predictions", layer=shown, **where).drop(columns="tissue")
    lines = findings.tables.read("lines").merge(predictions)
    caption = f"{PERFECT_PREDICTIONS} Click a cell line to explore it."
    response, half = stored_response(findings.tables), len(shown) > 1
    for number, source in enumerate(shown, 1):
        name, title = f"predictions-{number}", findings.titles[source]
        own = lines[lines["layer"] == source]
        blocks.append(
            prediction_chart(name, title, caption, own, response, half_width=half, linked=True)
        )
    columns = TABLES["by_drug"].without("tissue", "drug")
    return [
        *blocks,
        findings.listing("drug-layers", f"Scores for {where['drug']}", scores, columns),
    ]
