"""The section that shows every tissue and layer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.tissues.tables import CHANCE, MATCHED, TABLES, WITHIN
from theramark.figures.marks import short
from theramark.figures.style import link, plain
from theramark.figures.tissues import tissues_figure
from theramark.pages.page import Chart, Listing, Section
from theramark.pages.sections import side_by_side
from theramark.wording import counted, joined, signed


def overview_section(
    summary: pd.DataFrame, contrasts: pd.DataFrame, layers: Sequence[str], ways: Mapping[str, str]
) -> Section:
    sizes = summary.groupby("tissue")["lines"].max().sort_values(ascending=False, kind="stable")
    tissues = {str(tissue): f"{short(tissue, 18)} ({lines})" for tissue, lines in sizes.items()}
    rows = summary.to_dict("records")
    hover = [
        f"<b>{plain(row['tissue'])}</b>, {plain(row['layer'])}<br>{plain(ways[row['trained_on']])}"
        f"<br>Mean Spearman {signed(row['spearman'])}"
        f"<br>{row['predicted']:,} of {counted(row['drugs'], 'drug')} predicted"
        for row in rows
    ]
    links = [link("drugs", tissue=row["tissue"], layer=row["layer"]) for row in rows]
    figure = tissues_figure(summary.assign(hover=hover, link=links), tissues, layers, ways)
    caption = (
        "A point is the mean over drugs, and its line spans the middle half of them. Beside each "
        "tissue is its number of cell lines. Click a point to see the drugs."
    )
    title = "Each tissue, by what the model was trained on"
    blocks: list[Chart | Listing] = [
        Chart("tissues", title, caption, figure, summary),
        _listing(summary, list(tissues), ways),
    ]
    if len(contrasts):
        names = {**ways, CHANCE: "Chance"}
        named = contrasts.replace({"trained_on": names, "against": names})
        blocks.append(Listing.of("contrasts", TABLES["contrasts"], named))
    chance = summary[summary["trained_on"] == WITHIN].groupby("layer")["chance"].mean()
    levels = joined([f"{signed(chance[layer], 'z.2f')} with {layer}" for layer in layers])
    text = (
        "Each way of training predicts the same cell lines. Chance scores zero when trained on "
        "other tissues. To match that, a tissue's own models are scored without their training "
        f"mean, and chance then scores {levels}."
    )
    if (summary["trained_on"] == MATCHED).sum() < len(summary.groupby(["tissue", "layer"])):
        text += " A tissue with more lines than all others together has no draws of as many."
    return Section("tissues", "Tissues", text, blocks=blocks)


def _listing(summary: pd.DataFrame, tissues: Sequence[str], ways: Mapping[str, str]) -> Listing:
    spec, keys = TABLES["summary"], ["tissue", "layer"]
    titles = {"spearman": "Spearman", "predicted": "Drugs predicted"}
    scores = {name: replace(spec.columns[name], title=title) for name, title in titles.items()}
    values, columns = side_by_side(summary, keys, "trained_on", ways, scores)
    columns = spec.only(*keys, "lines", "drugs") | columns
    rows = summary.groupby(keys)[["lines", "drugs"]].max().join(values)
    rows = rows.loc[list(tissues)].reset_index()
    links = [link("drugs", tissue=t, layer=layer) for t, layer in rows[["tissue", "layer"]].values]
    return Listing("summary", spec.title, rows, columns, links=links)
