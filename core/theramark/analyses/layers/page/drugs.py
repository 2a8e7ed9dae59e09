"""The sections on single drugs, or on single features of the layer that is predicted."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.layers.page.findings import Findings, both_ways, columns_of
from theramark.analyses.layers.page.overview import gains_chart
from theramark.analyses.layers.tables import TABLES
from theramark.figures.comparison import intervals_figure, versus_figure
from theramark.figures.lines import prediction_figure
from theramark.figures.marks import signed
from theramark.figures.style import explore, link, plain
from theramark.pages.measures import stored_response
from theramark.pages.page import PREDICTIONS, Chart, Control, Listing, Section, View
from theramark.tables import Column
from theramark.wording import capitalised


def drug_sections(findings: Findings, tissue: str, view: View) -> list[Section]:
    layers = findings.layers(tissue)
    sources = list(dict.fromkeys([*layers, *findings.scores(tissue).index]))
    first = view.one("layer", sources)
    others = [source for source in sources if source != first]
    shown = [first, view.one("against", others)] if others else [first]
    by_drug = findings.tables.read("by_drug", tissue=tissue)
    wide = by_drug.pivot(index=["drug", "n"], columns="layer", values="spearman")
    # Prefixed, since a layer may have the name of a column.
    wide = wide[sources].add_prefix("by_").reset_index()
    wide = wide.sort_values(f"by_{first}", ascending=False, kind="stable")
    drugs = wide["drug"].tolist()
    drug = view.one("drug", drugs)
    pickers = [
        Control("layer", "Data", {s: findings.titles[s] for s in sources}, shown[:1]),
        Control("against", "Against", {s: findings.titles[s] for s in others}, shown[1:]),
    ]
    controls = pickers if len(sources) > 2 else []
    blocks = _one_drug(findings, by_drug[by_drug["drug"] == drug], shown)
    text = "Each line as predicted by models that never saw it, averaged over repeats."
    links = (
        {}
        if findings.parameters.predicted_layer
        else {f"Explore {drug}": explore("drug", drug=drug)}
    )
    if len(drugs) == 1:
        return [Section("drug", drug, text, controls, blocks, links)]
    noun, options = capitalised(findings.noun), {d: d for d in sorted(drugs, key=str.casefold)}
    noise = f"One {findings.noun}'s score is noisy, and the highest of many is flattered by luck."
    return [
        Section("drugs", f"{noun}s", noise, controls, _all_drugs(findings, wide, sources, shown)),
        Section("drug", drug, text, [Control("drug", noun, options, [drug])], blocks, links),
    ]


def _all_drugs(
    findings: Findings, rows: pd.DataFrame, sources: Sequence[str], shown: Sequence[str]
) -> list[Chart | Listing]:
    links = [link("drug", drug=drug) for drug in rows["drug"]]
    columns = {name: TABLES["by_drug"].columns[name] for name in ("drug", "n")}
    columns |= {f"by_{s}": Column("number", findings.titles[s], "Spearman.") for s in sources}
    listing = findings.listing("drugs", f"Spearman of each {findings.noun}", rows, columns, links)
    if len(shown) == 1:
        return [listing]
    (y, x), (ours, theirs) = (f"by_{s}" for s in shown), (plain(findings.titles[s]) for s in shown)
    hover = [
        f"<b>{plain(drug)}</b><br>{ours}: {signed(mine)}<br>{theirs}: {signed(rival)}"
        for drug, mine, rival in rows[["drug", y, x]].to_numpy(object)
    ]
    figure = versus_figure(rows.assign(x=rows[x], y=rows[y], hover=hover, link=links), theirs, ours)
    caption = (
        f"{capitalised(findings.noun)}s above the dotted line are better predicted by "
        f"{findings.phrases[shown[0]]}. Click one to see its cell lines."
    )
    title = f"Spearman by {findings.noun}"
    return [Chart("versus", title, caption, figure, rows[["drug", y, x]]), listing]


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
    lines["link"] = [explore("line", cell_line=line) for line in lines["cell_line"]]
    for number, source in enumerate(shown, 1):
        own = lines[lines["layer"] == source]
        figure = prediction_figure(own, stored_response(findings.tables))
        caption = (
            "Perfect predictions would lie on the dotted line. Click a cell line to explore it."
        )
        title, data = findings.titles[source], own.drop(columns="link")
        name, half = f"predictions-{number}", len(shown) > 1
        blocks.append(Chart(name, title, caption, figure, data, half, holds=PREDICTIONS))
    columns = columns_of("by_drug", "tissue", "drug")
    return [
        *blocks,
        findings.listing("drug-layers", f"Scores for {where['drug']}", scores, columns),
    ]
