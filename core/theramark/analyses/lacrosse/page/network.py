"""The section that draws drugs, LCs and genes as one network."""

from collections.abc import Iterator, Sequence

import pandas as pd

from theramark.analyses.lacrosse.findings import LC, Findings
from theramark.figures.lacrosse import network_figure
from theramark.figures.marks import short
from theramark.figures.style import explore, plain
from theramark.methods.network import column_layout
from theramark.pages.page import Chart, Control, Section, View

_DEFAULT_LCS, _EDGES_EACH_SIDE = 12, 5
_EDGE = ["lc", "kind", "node", "strength", "detail", "link"]


def network_section(findings: Findings, chosen: LC, view: View) -> list[Section]:
    """Empty if no LC has a confident drug."""
    drawable = {str(number): lc for number, lc in findings.lcs.items() if len(lc.drugs)}
    if not drawable:
        return []
    ranked = sorted(
        drawable.values(), key=lambda lc: (lc is not chosen, not lc.recurs, lc.markers.empty)
    )
    asked = view.many("network", list(drawable)) or [str(lc.number) for lc in ranked[:_DEFAULT_LCS]]
    shown = {number: lc for number, lc in drawable.items() if number in asked}
    caption = (
        f"Each LC with up to {_EDGES_EACH_SIDE} of its confident drugs and markers; thicker lines "
        "are stronger. A gene goes with sensitivity to a drug if their two lines have the same "
        "colour, and with resistance if not. Click a node to open it."
    )
    if len(shown) < len(drawable):
        caption += f" {len(shown)} of {len(drawable)} LCs are drawn."
    options = {number: lc.label for number, lc in drawable.items()}
    controls = [Control("network", "LCs", options, list(shown), multiple=True)]
    chart = _chart(list(shown.values()), caption)
    text = "Which drugs and genes meet in the same LCs."
    return [Section("network", "Network", text, controls if len(options) > 1 else [], [chart])]


def _edges(lc: LC) -> Iterator[tuple[int, str, str, float, str, str]]:
    for drug in lc.drugs.head(_EDGES_EACH_SIDE).to_dict("records"):
        link = explore("drug", drug=drug["drug"])
        yield lc.number, "drug", drug["drug"], drug["loading"], drug["targets"], link
    markers = lc.markers.sort_values("weight", key=abs, ascending=False, kind="stable")
    markers = markers.head(_EDGES_EACH_SIDE)
    for marker, pair in zip(markers.to_dict("records"), lc.pair_links(markers), strict=True):
        # A feature of no gene, such as a metabolite, is a node of its own.
        genes = marker["genes"].split(";")
        link = explore("gene", gene=genes[0]) if genes[0] else pair
        node = "/".join(genes) or marker["name"]
        detail = f"{marker['feature']} ({marker['layer']})"
        yield lc.number, "gene", node, marker["weight"], detail, link


def _chart(lcs: Sequence[LC], caption: str) -> Chart:
    edges = pd.DataFrame([edge for lc in lcs for edge in _edges(lc)], columns=_EDGE)
    numbers = [lc.number for lc in lcs]
    sides = {
        kind: rows.pivot_table("strength", "lc", "node", "first").reindex(numbers).fillna(0)
        for kind, rows in edges.groupby("kind")
    }
    hubs, heights = column_layout([side.to_numpy() for side in sides.values()])
    places = {
        (kind, node): y
        for (kind, side), column in zip(sides.items(), heights, strict=True)
        for node, y in zip(side.columns, column, strict=True)
    }
    edges["y"] = [places[key] for key in zip(edges["kind"], edges["node"], strict=True)]
    edges["hub_y"] = edges["lc"].map(dict(zip(numbers, hubs, strict=True)))
    nodes = [
        ("lc", y, str(lc.number), plain(lc.label), lc.link) for lc, y in zip(lcs, hubs, strict=True)
    ]
    for (kind, node), rows in edges.groupby(["kind", "node"]):
        hover = "<br>".join([f"<b>{plain(node)}</b>", *map(plain, rows["detail"].unique())])
        nodes.append((str(kind), rows["y"].iloc[0], short(node), hover, rows["link"].iloc[0]))
    table = pd.DataFrame(nodes, columns=["kind", "y", "label", "hover", "link"])
    data = edges[["lc", "kind", "node", "strength", "detail"]]
    return Chart("network", "Drugs, LCs and genes", caption, network_figure(table, edges), data)
