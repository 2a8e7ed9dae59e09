"""The section on features that the model did not pick, but that follow a marker or the LC."""

import pandas as pd

from theramark.analyses.lacrosse.findings import LC, Findings, leading_features
from theramark.analyses.lacrosse.tables import TABLES
from theramark.figures.comparison import ranked_bars
from theramark.figures.marks import short
from theramark.figures.style import plain
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.sections import enrichment_link
from theramark.wording import counted, signed

_MOST_ENRICHED = 50
# A feature follows an LC if r is at least this, and this many standard errors from zero.
_LEAST_R, _LEAST_ERRORS = 0.2, 3.5


def stand_ins_section(findings: Findings, lc: LC, view: View) -> Section:
    offered = leading_features(lc.weights)
    text = "The model keeps one of a set of correlated features, so another may be the real cause."
    controls, blocks = [], list[Chart | Listing]()
    if len(offered):
        names = offered["name"].tolist()
        name = view.one("feature", names)
        controls.append(Control.of("feature", "Feature", names, [name]))
        rows = _stand_ins(findings, offered[offered["name"] == name].iloc[0])
        if rows.empty:
            text += f" No other feature is close enough to {name} to stand in for it."
        else:
            blocks.append(_bars(findings, lc, name, rows))
    else:
        text = f"{lc.name} has no likely feature, but some may follow its activity."
    correlates = findings.read("correlates", lc)
    listing = Listing(
        "correlates",
        f"Features that follow the activity of {lc.name}",
        correlates,
        TABLES["correlates"].only("feature", "layer", "genes", "correlation"),
        "Descriptive: activity is inferred in part from these features; both may follow tissue.",
        lc.pair_links(correlates),
    )
    links = _enrichment_links(findings, correlates)
    return Section("stand-ins", "Stand-ins", text, controls, [*blocks, listing], links)


def _stand_ins(findings: Findings, marker: pd.Series) -> pd.DataFrame:
    rows = findings.tables.read(
        "stand_ins",
        columns=["stand_in_layer", "stand_in", "correlation"],
        layer=marker["layer"],
        feature=marker["feature"],
    )
    return rows.rename(columns={"stand_in_layer": "layer", "stand_in": "feature"})


def _bars(findings: Findings, lc: LC, name: str, rows: pd.DataFrame) -> Chart:
    hover = [
        f"<b>{plain(feature)}</b> {plain(layer)}<br>r = {signed(r)}"
        for layer, feature, r in rows.to_numpy(object)
    ]
    bars = rows.assign(
        label=findings.names(rows).map(short),
        value=rows["correlation"],
        hover=hover,
        link=lc.pair_links(rows),
    )
    figure = ranked_bars(bars, f"Pearson's r with {short(name)}")
    caption = "Click a bar to see that feature against the LC's leading drug."
    return Chart("stand-ins", f"Features that could stand in for {name}", caption, figure, rows)


def _enrichment_links(findings: Findings, correlates: pd.DataFrame) -> dict[str, str]:
    """A few markers seldom fill a gene set, while the features that follow the LC can."""
    errors = correlates["layer"].map(findings.layers.set_index("layer")["lines"]) ** -0.5
    close = correlates[correlates["correlation"].abs() >= (_LEAST_ERRORS * errors).clip(_LEAST_R)]
    links = {}
    for layer, features in close.groupby("layer")["feature"]:
        closest = features.head(_MOST_ENRICHED)
        label = f"Gene sets of the {counted(len(closest), 'closest feature')} in {layer}"
        links[label] = enrichment_link(layer, closest)
    return links
