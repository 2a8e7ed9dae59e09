"""The sections that map all drugs, LCs and genes: as heatmaps, and as a network."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.findings import GENERAL, LC, LEAST_LOADING, Findings
from theramark.analyses.lacrosse.tables import TABLES
from theramark.figures.heatmaps import (
    MOST_NAMED_COLUMNS,
    label_with_targets,
    mark_cells,
    signed_map,
)
from theramark.figures.lacrosse import network_figure
from theramark.figures.marks import short
from theramark.figures.style import explore, muted, plain
from theramark.methods.network import column_layout
from theramark.pages.features import with_sign_note
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.tables import Column
from theramark.wording import counted, joined, signed

_NAMED_MARKERS, _ASIDE_LETTERS = 3, 46
_MEMBERS = f"that it has in half the draws or more, with a loading beyond ±{LEAST_LOADING}"


def loadings_section(findings: Findings, view: View) -> Section:
    lcs, drugs = findings.recurring or list(findings.lcs.values()), list(findings.targets)
    if len(drugs) > MOST_NAMED_COLUMNS:
        drugs = _interleaved([lc.leading_drugs for lc in lcs], MOST_NAMED_COLUMNS)
    options = {
        "leading": _extent(len(lcs), len(drugs)),
        "all": f"All: {_extent(len(findings.lcs), len(findings.targets))}",
    }
    shown = view.one("loadings", list(options))
    cut = len(lcs) < len(findings.lcs) or len(drugs) < len(findings.targets)
    controls = [Control("loadings", "Show", options, [shown])] if cut else []
    if shown == "all":
        lcs, drugs = list(findings.lcs.values()), list(findings.targets)
    text = (
        "Each row is an LC: the drugs that it moves, and on the right the markers that predict it."
    )
    heatmap = _heatmap(findings, {lc.number: lc for lc in lcs}, drugs)
    return Section("loadings", "All LCs", text, controls, [heatmap, _listing(findings)])


def _interleaved(lists: Sequence[Sequence[str]], most: int) -> list[str]:
    """The first name of each list, then the second of each, and so on, without repeats."""
    names = (name for turn in zip_longest(*lists) for name in turn if name is not None)
    return list(dict.fromkeys(names))[:most]


def _extent(lcs: int, drugs: int) -> str:
    return f"{counted(lcs, 'LC')}, {counted(drugs, 'drug')}"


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
        f"{names[drug]}<br>LC {lc}: loading {signed(loading)}<br>Inclusion {inclusion:.2f}"
        for lc, drug, loading, inclusion in data[list(TABLES["loadings"].columns)].to_numpy(object)
    ]
    links = data["lc"].map({number: lc.link for number, lc in lcs.items()})
    cells = pd.DataFrame({"value": data["loading"], "hover": hover, "link": links})
    columns, below = drug_axis(findings, drugs)
    rows = [_row_label(lc) for lc in lcs.values()]
    asides = [_aside(lc) for lc in lcs.values()]
    figure = signed_map(cells, (rows, columns), 0.8, below, findings.words, asides)
    caption = (
        "SDs of response per SD of the LC's activity. A marker raises (+) or lowers (−) that "
        "activity. Click a cell to open its LC."
    )
    if any(lc.general for lc in lcs.values()):
        caption += f' "General" is {GENERAL}.'
    if len(findings.targets) <= MOST_NAMED_COLUMNS:
        mark_cells(figure, data["member"].to_numpy(bool).reshape(len(lcs), -1))
        figure.data[-1].marker.update(size=4, line_width=0.5)
        caption += f" Dots mark an LC's drugs: those {_MEMBERS}."
    if len(drugs) > MOST_NAMED_COLUMNS:
        caption += " Hover for a drug's name and targets."
    if len(drugs) < len(findings.targets):
        caption += f" Of {len(findings.targets):,} drugs, each LC's strongest are drawn."
    return Chart("loadings", "Loadings of the drugs on each LC", caption, figure, data)


def _row_label(lc: LC) -> str:
    label = f"General · {lc.name}" if lc.general else lc.name
    return label if lc.recurs else f"† {label}"


def _signed_markers(lc: LC) -> list[str]:
    markers = lc.markers[["name", "weight"]].to_numpy(object)
    return [f"{'+' if weight > 0 else '−'}{name}" for name, weight in markers]


def _signed_drugs(lc: LC) -> list[str]:
    drugs = lc.drugs[["drug", "loading"]].to_numpy(object)
    return [drug if loading > 0 else f"{drug} (−)" for drug, loading in drugs]


def _aside(lc: LC) -> str:
    names = [short(name, 20) for name in _signed_markers(lc)]
    if not names:
        return muted("no confident marker")
    count = max(1, int((np.cumsum([len(name) + 1 for name in names]) <= _ASIDE_LETTERS).sum()))
    rest = [muted(f"and {len(names) - count} more")] if count < len(names) else []
    return "  ".join([*names[:count], *rest])


def _listing(findings: Findings) -> Listing:
    lcs, declared = findings.lcs.values(), TABLES["lcs"].columns
    rows = findings.summary.assign(
        leading=[
            GENERAL if lc.general else joined(_signed_drugs(lc), 3) or "none is confident"
            for lc in lcs
        ],
        named=[joined(_signed_markers(lc), _NAMED_MARKERS) for lc in lcs],
    )
    columns = {
        "lc": declared["lc"],
        "leading": Column("text", "Drugs", f"Those {_MEMBERS}. (−) means more resistant."),
        "named": Column("text", "Markers", declared["markers"].help),
        **TABLES["lcs"].only("variance_explained", "recurrence", "chains"),
    }
    caption = "Numbers follow the variance explained, and may differ from one run to another."
    return Listing("lcs", TABLES["lcs"].title, rows, columns, caption, [lc.link for lc in lcs])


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
    words = findings.words
    caption = (
        f"Each LC with up to {_EDGES_EACH_SIDE} of its confident drugs and markers; thicker lines "
        f"are stronger. A gene goes with {words.high.noun} {words.to} a drug if their two lines "
        f"have the same colour, and with {words.low.noun} if not. Click a node to open it."
    )
    if len(shown) < len(drawable):
        caption += f" {len(shown)} of {len(drawable)} LCs are drawn."
    options = {number: lc.label for number, lc in drawable.items()}
    controls = [Control("network", "LCs", options, list(shown), multiple=True)]
    chart = _chart(list(shown.values()), with_sign_note(caption, findings.layers["kind"]))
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
