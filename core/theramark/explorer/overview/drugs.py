"""The drugs: how much the lines differ in each, and which act on the same lines."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.explorer.context import Origin
from theramark.explorer.overview.clusters import (
    heatmap_section,
    lines_chart,
    most_variable,
    response_clusters,
    tissue_colours,
)
from theramark.explorer.summaries import drug_variability, per_panel, with_targets
from theramark.figures.axes import padded, response_axis
from theramark.figures.comparison import ranked_bars
from theramark.figures.heatmaps import CORRELATIONS, clustered_map, label_with_targets, mark_cells
from theramark.figures.style import explore, link, plain
from theramark.methods.association.scan import counted_responses
from theramark.methods.association.statistics import FEWEST_LINES
from theramark.methods.clustering import cluster_rows
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.tables import Column, name_columns
from theramark.wording import counted, joined, signed, significant

_MOST_BARS = 20

_MOST_DRUGS = 40


def drug_sections(panel: Panel, view: View) -> list[Section]:
    clusters = response_clusters(panel)
    sections = [
        _variability_section(panel),
        clusters and heatmap_section(panel, None, clusters, view),
        _correlation_section(panel, view),
        _all_drugs_section(panel),
    ]
    return [section for section in sections if section]


def _ranked(panel: Panel) -> pd.DataFrame:
    drugs = with_targets(panel, drug_variability(panel).drugs.reset_index())
    return drugs.assign(missing=100 * (1 - drugs["lines"] / len(panel.response)))


@per_panel
def _variability_section(panel: Panel) -> Section | None:
    drugs, measure, targets = _ranked(panel), drug_variability(panel).measure, panel.targets
    top = drugs[drugs["variability"] > 0].head(_MOST_BARS)
    if len(top) < 2:
        return None
    facts = zip(top["drug"], top["variability"], top["lines"], strict=True)
    rows = top.assign(
        label=[label_with_targets(drug, targets[drug]) for drug in top["drug"]],
        value=top["variability"],
        hover=[
            f"<b>{plain(d)}</b><br>{plain(measure)}: {significant(v)}<br>{n:,} lines"
            for d, v, n in facts
        ],
        link=[explore("drug", drug=drug) for drug in top["drug"]],
    )
    text = (
        f"The lines differ most in their response to {joined(top['drug'].head(3).tolist())}. "
        "A drug that acts alike on every line leaves nothing for a marker to explain."
    )
    caption = (
        f"The top {len(top)} of {len(drugs):,} drugs, with their targets. SD / mean is used only "
        "where the response is a viability, since it depends on where zero lies."
    )
    of = f" of {panel.measure.label()}" if panel.measure.is_known else ""
    figure = ranked_bars(rows, plain(f"{measure}{of} across cell lines"))
    basis = f"{n_is(top['lines'], each='drug')} {NO_TEST}"
    chart = Chart(
        "most-variable",
        "Most variable drugs",
        caption,
        figure,
        top,
        holds={"mean": "response"},
        basis=basis,
    )
    return Section("variability", "Variability", text, blocks=[chart])


@per_panel
def _all_drugs_section(panel: Panel) -> Section:
    drugs, measure = _ranked(panel), drug_variability(panel).measure
    columns = {
        **name_columns("drug", "targets"),
        "lines": Column("integer", "Cell lines"),
        "missing": Column("number", "Missing, %"),
        "mean": Column("number", "Mean response", holds="response"),
        "variability": Column("number", measure, "Not given for a drug with very few lines"),
    }
    links = [explore("drug", drug=drug) for drug in drugs["drug"]]
    listing = Listing("drugs", "Drugs, most variable first", drugs, columns, links=links)
    return Section("all-drugs", "All drugs", blocks=[listing])


def _correlation_section(panel: Panel, view: View) -> Section | None:
    chart = _correlation_chart(panel)
    if chart is None:
        return None
    pairs, drugs = chart.data, panel.response.columns.tolist()
    closest = pairs.iloc[0]
    first = view.one("first", [closest["drug"], *drugs])
    second = view.one("second", [closest["other_drug"], *drugs])
    controls = [
        Control.of("first", "Compare", drugs, [first]),
        Control.of("second", "With", drugs, [second]),
    ]
    text = f"Of the drugs drawn, {closest['drug']} and {closest['other_drug']} are most alike."
    medians = pairs.groupby("share_a_target")["pearson"].median()
    if len(medians) == 2:
        text += (
            f" The median correlation is {signed(medians[True])} between drugs that share a "
            f"target, and {signed(medians[False])} between others."
        )
    blocks = [chart, _two_drugs(panel, first, second)]
    return Section("correlation", "Drug–drug correlation", text, controls, blocks)


def _correlations(panel: Panel, drugs: list[str]) -> pd.DataFrame:
    return counted_responses(panel, drugs, panel.response.index).corr(min_periods=FEWEST_LINES)


@per_panel
def _correlation_chart(panel: Panel) -> Chart | None:
    matrix = _correlations(
        panel, most_variable(drug_variability(panel).drugs, _MOST_DRUGS).tolist()
    )
    if matrix.count().sum() <= len(matrix):
        return None
    tree = cluster_rows(np.nan_to_num(matrix.to_numpy()))
    matrix = matrix.iloc[tree.order, tree.order]
    drugs, targets = matrix.columns, panel.targets
    folded = [set(map(str.casefold, targets[drug])) for drug in drugs]
    shared = np.array([[a is not b and bool(a & b) for b in folded] for a in folded])
    labels = [label_with_targets(drug, targets[drug]) for drug in drugs]
    links = [[link("block-two-drugs", first=a, second=b) for a in drugs] for b in drugs]
    figure = mark_cells(clustered_map(matrix, labels, links, (tree, tree), CORRELATIONS), shared)
    one, other = np.triu_indices(len(drugs), 1)
    pairs = {
        "drug": drugs[one],
        "other_drug": drugs[other],
        "pearson": matrix.to_numpy()[one, other],
        "share_a_target": shared[one, other],
    }
    caption = (
        "Pearson correlation over the lines that have both drugs, one line per patient. A dot "
        "marks two drugs that share a target. Click a cell to see its cell lines below."
    )
    if len(drugs) < (total := panel.response.shape[1]):
        caption += f" The {len(drugs)} most variable of {total:,} drugs are drawn."
    data = pd.DataFrame(pairs).dropna().sort_values("pearson", ascending=False, ignore_index=True)
    basis = f"{n_is(panel.response[drugs].count(), each='drug')} {NO_TEST}"
    return Chart("correlations", "Correlation between drugs", caption, figure, data, basis=basis)


def _two_drugs(panel: Panel, first: str, second: str) -> Chart:
    lines = pd.DataFrame({"x": panel.response[first], "y": panel.response[second]}).dropna()
    r = _correlations(panel, list(dict.fromkeys([first, second]))).to_numpy()[0, -1]
    strength = "" if np.isnan(r) else f", r = {signed(r)}"
    response = Readout.of_response(panel)
    x_span, y_span = (padded(lines[side].to_numpy()) if len(lines) else (0, 1) for side in "xy")
    x_axis = response_axis(response, x_span, f"{first}:")
    y_axis = response_axis(response, y_span, f"{second}:")
    chart = lines_chart(
        "two-drugs",
        f"{first} and {second}",
        f"{counted(len(lines), 'line')}{strength}.",
        lines.assign(tissue=panel.tissues, colour=tissue_colours(panel)),
        (x_axis, y_axis),
        Origin(drugs=tuple(dict.fromkeys([first, second]))),
        (first, second),
    )
    return replace(chart, holds={"x": "response", "y": "response"})
