"""What the page opens with: the LCs in plain words, and one map of all drugs, LCs and genes."""

from collections.abc import Iterator, Sequence

import pandas as pd

from theramark.analyses.lacrosse.findings import GENERAL, LC, Findings
from theramark.analyses.lacrosse.tables import FIRM, TABLES
from theramark.figures.heatmaps import MOST_NAMED_COLUMNS
from theramark.figures.lacrosse import network_figure
from theramark.figures.marks import short
from theramark.figures.style import explore, plain
from theramark.methods.network import column_layout
from theramark.pages.features import with_sign_note
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.tables import Column
from theramark.wording import capitalised, joined

_NAMED = 3
# Of a large screen, the map starts with so many LCs, and has so many edges on each side of one.
_DEFAULT_LCS, _EDGES_EACH_SIDE = 12, 5
_Edge = tuple[str, str, str, float, float, str, str]
_EDGE = ["hub", "kind", "node", "strength", "probability", "detail", "link"]
_SURE = Column(
    "text",
    "How sure",
    f"Firm is a probability of {FIRM:.0%} or more, from chains that have settled.",
)


def overview_section(findings: Findings, chosen: LC, view: View) -> Section:
    drawable = {str(number): lc for number, lc in findings.lcs.items() if len(lc.drugs)}
    controls, blocks = [], list[Chart | Listing]([_listing(findings)])
    is_large = len(findings.targets) > MOST_NAMED_COLUMNS
    if is_large and drawable:
        ranked = sorted(drawable.values(), key=lambda lc: (lc is not chosen, lc.markers.empty))
        first = [str(lc.number) for lc in ranked[:_DEFAULT_LCS]]
        asked = view.many("network", list(drawable)) or first
        options = {number: lc.label for number, lc in drawable.items()}
        drawable = {number: lc for number, lc in drawable.items() if number in asked}
        controls.append(
            Control("network", "LCs in the map", options, list(drawable), multiple=True)
        )
    if drawable:
        blocks.insert(0, _map(findings, list(drawable.values()), is_large))
    return Section("summary", "Which drugs act alike, and what marks them?", "", controls, blocks)


def _sureness(findings: Findings, probability: float, firm: bool) -> str:
    return (
        f"{'firm' if firm else 'provisional' if findings.doubts else 'likely'}, {probability:.0%}"
    )


def signed_markers(lc: LC) -> list[str]:
    markers = lc.markers[["label", "weight"]].to_numpy(object)
    return [f"{'+' if weight > 0 else '−'}{name}" for name, weight in markers]


def _drugs_in_words(findings: Findings, lc: LC) -> str:
    if lc.general:
        return f"{capitalised(GENERAL)} ({len(lc.drugs):,} drugs)"
    words = findings.words
    sides = [
        f"{words.end(sign).noun} {words.to} {joined(drugs, _NAMED)}"
        for sign in (1, -1)
        if (drugs := lc.drugs["drug"][sign * lc.drugs["loading"] > 0].tolist())
    ]
    return capitalised("; ".join(sides) or "no drug is certain")


def _markers_in_words(lc: LC) -> str:
    each = zip(signed_markers(lc), lc.markers["set_inclusion"], strict=True)
    return joined([f"{name} {probability:.0%}" for name, probability in each], _NAMED)


def _listing(findings: Findings) -> Listing:
    lcs, declared = findings.lcs.values(), TABLES["lcs"].columns
    rows = findings.summary.assign(
        leading=[_drugs_in_words(findings, lc) for lc in lcs],
        target=[joined(lc.shared_targets, _NAMED) for lc in lcs],
        named=[_markers_in_words(lc) for lc in lcs],
        sure=[_sureness(findings, lc.recurrence, lc.firm) for lc in lcs],
    )
    columns = {
        "lc": declared["lc"],
        "leading": Column("text", "Gives", "In lines where it is active. The strongest is first."),
        "target": Column("text", "Shared target", "Of two or more of its leading drugs."),
        "named": Column(
            "text", "Markers", "Each raises (+) or lowers (−) its activity, with this probability."
        ),
        "sure": _SURE,
        "variance_explained": declared["variance_explained"],
    }
    caption = "Numbers follow the variance explained, and may differ from one run to another."
    links = [lc.link for lc in lcs]
    return Listing("lcs", TABLES["lcs"].title, rows, columns, caption, links, wraps=True)


def drug_markers_section(findings: Findings) -> Section:
    rows, declared = findings.drug_markers, TABLES["drug_markers"].columns
    sure = [_sureness(findings, *each) for each in rows[["set_inclusion", "firm"]].to_numpy(object)]
    rows = rows.assign(sure=sure, through=list(map(joined, findings.routes)))
    columns = {
        "drug": declared["drug"],
        "label": Column("text", "Marker", "Of correlated features, the data cannot say which."),
        **TABLES["drug_markers"].only("layer", "weight"),
        "sure": _SURE,
        "through": Column("text", "Through", "Empty if it acts directly, or by no one clear way."),
    }
    pairs = rows[["drug", "layer", "feature"]].to_numpy(object)
    links = [explore("pair", drug=d, layer=layer, feature=feature) for d, layer, feature in pairs]
    listing = Listing("drug-markers", "Markers of each drug", rows, columns, links=links)
    text = (
        "A marker may act through an LC or on one drug alone. It can be sure when the way is not."
    )
    return Section("drug-markers", "What marks each drug?", text, blocks=[listing])


def _marker_edges(hub: str, markers: pd.DataFrame, drug: str) -> Iterator[_Edge]:
    for marker in markers.to_dict("records"):
        # A feature of no gene, such as a metabolite, is a node of its own.
        genes, layer, feature = marker["genes"].split(";"), marker["layer"], marker["feature"]
        pair = explore("pair", drug=drug, layer=layer, feature=feature)
        link = explore("gene", gene=genes[0]) if genes[0] else pair
        node, detail = "/".join(genes) or marker["name"], f"{marker['label']} ({layer})"
        yield hub, "gene", node, marker["weight"], marker["set_inclusion"], detail, link


def _edges(findings: Findings, lcs: Sequence[LC], is_large: bool) -> Iterator[_Edge]:
    """A drug's markers that pass no LC meet at a hub that is not drawn."""
    most, drawn = _EDGES_EACH_SIDE if is_large else None, set()
    for lc in lcs:
        drugs = lc.drugs[["drug", "loading", "inclusion", "targets"]].to_numpy(object)[:most]
        for drug, loading, inclusion, targets in drugs:
            drawn.add(drug)
            yield lc.name, "drug", drug, loading, inclusion, targets, explore("drug", drug=drug)
        markers = lc.markers.sort_values("size", ascending=False, kind="stable")[:most]
        yield from _marker_edges(lc.name, markers, lc.leading_drugs[0])
    direct = findings.drug_markers.loc[[not lcs for lcs in findings.routes]]
    for drug, targets in findings.targets.items():
        own = direct[direct["drug"] == drug]
        if not is_large and (len(own) or drug not in drawn):
            hub, sure = f"Direct: {drug}", max(own["set_inclusion"], default=0.0)
            yield (
                hub,
                "drug",
                drug,
                max(own["size"], default=1e-9),
                sure,
                targets,
                explore("drug", drug=drug),
            )
            yield from _marker_edges(hub, own, drug)


def _map(findings: Findings, lcs: Sequence[LC], is_large: bool) -> Chart:
    edges, words = pd.DataFrame(_edges(findings, lcs, is_large), columns=_EDGE), findings.words
    names = edges["hub"].unique()
    sides = {
        kind: rows.pivot_table("strength", "hub", "node", "first").reindex(names).fillna(0)
        for kind, rows in edges.groupby("kind")
    }
    hubs, heights = column_layout([side.to_numpy() for side in sides.values()])
    places = {
        (kind, node): y
        for (kind, side), column in zip(sides.items(), heights, strict=True)
        for node, y in zip(side.columns, column, strict=True)
    }
    hub_y = dict(zip(names, hubs, strict=True))
    edges["y"] = [places[key] for key in zip(edges["kind"], edges["node"], strict=True)]
    edges["hub_y"] = edges["hub"].map(hub_y)
    nodes = [("lc", hub_y[lc.name], str(lc.number), plain(lc.label), lc.link) for lc in lcs]
    for (kind, node), rows in edges.groupby(["kind", "node"]):
        hover = "<br>".join([f"<b>{plain(node)}</b>", *map(plain, rows["detail"].unique())])
        nodes.append((str(kind), rows["y"].iloc[0], short(node), hover, rows["link"].iloc[0]))
    table = pd.DataFrame(nodes, columns=["kind", "y", "label", "hover", "link"])
    edges = edges[edges["probability"] > 0]
    general = [lc.name for lc in lcs if lc.general]
    extent = (
        f"{len(lcs)} of {len(findings.lcs)} LCs, with up to {_EDGES_EACH_SIDE} links a side."
        if is_large
        else "A line that passes no LC joins a drug to a marker directly."
    )
    extent += f" Faint lines are {GENERAL}." if general else ""
    caption = (
        f"{extent} Thicker lines are stronger, and dotted ones less likely than {FIRM:.0%}. "
        f"A gene goes with {words.high.noun} {words.to} a drug if their two lines have the same "
        f"colour, and with {words.low.noun} if not. Click a node to open it."
    )
    figure = network_figure(
        table,
        edges.assign(
            is_sure=edges["probability"] >= FIRM,
            is_faint=edges["hub"].isin(general) & (edges["kind"] == "drug"),
        ),
    )
    caption = with_sign_note(caption, findings.layers["kind"])
    return Chart(
        "network", "Drugs, LCs and genes", caption, figure, edges[_EDGE[:-1]], basis=findings.basis
    )
