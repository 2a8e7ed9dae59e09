"""The sections on the chosen LC: its drugs and markers, and its activity in each cell line."""

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.findings import (
    GENERAL,
    LC,
    LEAST_INCLUSION,
    Findings,
    leading_features,
)
from theramark.analyses.lacrosse.page.loadings import drug_axis
from theramark.analyses.lacrosse.tables import TABLES
from theramark.figures.comparison import ranked_bars
from theramark.figures.heatmaps import signed_map
from theramark.figures.lacrosse import activity_figure
from theramark.figures.marks import short
from theramark.figures.style import explore, muted, plain
from theramark.methods.lacrosse.summary import CONFIDENT
from theramark.methods.significance import p_text
from theramark.pages.basis import NO_TEST, n_is, pair_tests
from theramark.pages.features import with_sign_note
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.sections import enrichment_link, line_links
from theramark.response_words import ResponseWords
from theramark.tables import Column
from theramark.wording import counted, joined, signed

_LOG_P_RANGE = (3, 10)
# A pair's page then opens on the same r as its cell.
_AS_MAPPED = {"method": "spearman", "beyond": "raw"}
# The groups on offer are the lines at least this many SDs from the mean.
_EXTREME = 1


def lc_section(findings: Findings, lc: LC) -> Section:
    pairs = findings.read("maps", lc)
    blocks: list[Chart | Listing] = [_map(findings, lc, pairs)] if len(pairs) else []
    if len(lc.weights):
        blocks.append(_features(lc))
    blocks.append(_drugs(findings, lc))
    links = {
        f"Gene sets of its {counted(len(own), 'marker')} in {layer}": enrichment_link(layer, own)
        for layer, own in lc.markers.groupby("layer")["feature"]
    }
    effects = _effects(lc, findings.words)
    text = " ".join([effects, _markers(lc), _sources(findings, lc), _support(findings, lc)])
    title = f"{lc.name}: {GENERAL}" if lc.general else lc.name
    return Section("lc", title, text, blocks=blocks, links=links)


def _effects(lc: LC, words: ResponseWords) -> str:
    if lc.drugs.empty:
        return f"No drug is confidently in {lc.name}; the nearest is {lc.leading_drugs[0]}."
    effects = [
        f"{words.end(sign).more} {words.to} {joined(drugs, most=4)}"
        for sign in (1, -1)
        if (drugs := lc.drugs.loc[sign * lc.drugs["loading"] > 0, "drug"].tolist())
    ]
    return f"Lines in which {lc.name} is active are {', and '.join(effects)}."


def _markers(lc: LC) -> str:
    if lc.markers.empty:
        return "No single feature is a confident marker of it; see what follows it under Stand-ins."
    moves = [
        f"{verb} with {joined(names, most=4)}"
        for verb, sign in (("rises", 1), ("falls", -1))
        if (names := lc.markers.loc[sign * lc.markers["weight"] > 0, "label"].tolist())
    ]
    return f"Its activity {', and '.join(moves)}."


def _sources(findings: Findings, lc: LC) -> str:
    shares = findings.read("shares", lc).groupby("source")["share"].sum()
    words = {"markers": "markers give", "background": "many weak features", "tissue": "tissue"}
    parts = [f"{words[source]} {shares[source]:.0%}" for source in words if source in shares]
    text = (
        f"Of its variance, {joined(parts)}; the other {shares['unexplained']:.0%} is unexplained."
    )
    if len(lc.drugs) <= 1 and lc.markers.empty:
        text += " An LC of one drug and no marker may be no more than that drug's noise."
    return text


def _support(findings: Findings, lc: LC) -> str:
    chains = f" and in {lc.chains} of {findings.chains} chains" if findings.chains > 1 else ""
    return f"It was found in {lc.recurrence:.0%} of the draws{chains}{': it is firm' * lc.firm}."


def _map(findings: Findings, lc: LC, pairs: pd.DataFrame) -> Chart:
    """Features by drugs, each from the most positive to the most negative."""
    features = lc.weights.merge(pairs[["layer", "feature"]].drop_duplicates())
    features = features.sort_values("weight", ascending=False, kind="stable")
    drugs = lc.loadings[lc.loadings["drug"].isin(pairs["drug"])]
    drugs = drugs.sort_values("loading", ascending=False, kind="stable")
    grid = features[["layer", "feature"]].merge(drugs[["drug"]], how="cross")
    data = grid.merge(pairs, how="left")
    facts = data[["drug", "layer", "feature", "test", "effect", "p_value", "n"]].to_numpy(object)
    cells = pd.DataFrame(
        {
            "value": data["signed_log_p"],
            "hover": [_hover(*row) for row in facts],
            "link": [
                explore("pair", drug=d, layer=at, feature=f, **_AS_MAPPED) for d, at, f, *_ in facts
            ],
        }
    )
    named = features[["feature", "layer", "inclusion"]].to_numpy(object)
    labels = [
        _flagged(f"{short(feature)}  {muted(short(layer, 14))}", inclusion)
        for feature, layer, inclusion in named
    ]
    columns, below = drug_axis(findings, drugs["drug"].tolist())
    columns = list(map(_flagged, columns, drugs["inclusion"]))
    limit = float(np.clip(np.ceil(data["signed_log_p"].abs().fillna(0).max()), *_LOG_P_RANGE))
    caption = (
        "Signed −log10 p of each feature against each drug, one pair at a time (Spearman, or "
        "Welch's test for a mutation). Descriptive only: the model chose these pairs on the same "
        "lines, and tissue is not allowed for. Click a cell to see the cell lines."
    )
    if (features["inclusion"] < CONFIDENT).any() or (drugs["inclusion"] < CONFIDENT).any():
        caption += " † In this LC in under half the draws."
    if len(drugs) < len(lc.drugs):
        caption += f" The strongest {len(drugs)} of its {len(lc.drugs):,} drugs are drawn."
    caption = with_sign_note(caption, findings.layers.merge(features[["layer"]])["kind"])
    figure = signed_map(cells, (labels, columns), limit, below, findings.words, "Signed −log₁₀ p")
    basis = f"{n_is(pairs['n'], each='pair')} {pair_tests(pairs['test'].dropna())}"
    return Chart(
        "map", f"Drug-gene map of {lc.name} (descriptive)", caption, figure, data, basis=basis
    )


def _flagged(label: str, inclusion: float) -> str:
    return label if inclusion >= CONFIDENT else f"† {label}"


def _hover(drug: str, layer: str, feature: str, test: str, r: float, p: float, lines: float) -> str:
    which = f"{'Spearman' if test == 'spearman' else 'Pearson'}'s r over all tissues"
    found = (
        "Not tested"
        if np.isnan(p)
        else f"{which}: {signed(r)}<br>p = {p_text(p)}, {lines:,.0f} lines"
    )
    return f"<b>{plain(feature)}</b> {plain(layer)}<br>{plain(drug)}<br>{found}"


def _features(lc: LC) -> Listing:
    columns = TABLES["weights"].only("marker_set", "feature", "layer", "weight", "inclusion")
    columns |= TABLES["weights"].only("set_inclusion", "firm")
    caption = (
        "Correlated features that take turns form one set: the data say that one of them is a "
        f"marker, but not which. A set counts from a probability of {CONFIDENT}. Click a feature "
        "to see it against the LC's leading drug."
    )
    title = f"Features of {lc.name}"
    return Listing("weights", title, lc.weights, columns, caption, lc.pair_links(lc.weights))


def _drugs(findings: Findings, lc: LC) -> Listing:
    columns = TABLES["loadings"].only("drug", "loading", "inclusion", "firm")
    if any(findings.targets.values()):
        columns = {"drug": columns["drug"], "targets": Column("text", "Targets"), **columns}
    rows = lc.loadings[lc.loadings["inclusion"] >= LEAST_INCLUSION]
    links = [explore("drug", drug=drug) for drug in rows["drug"]]
    caption = f"Those with a probability of at least {LEAST_INCLUSION}."
    return Listing("drugs", f"Drugs of {lc.name}", rows, columns, caption, links)


def activity_section(findings: Findings, lc: LC) -> Section:
    data = findings.read("activities", lc).sort_values("activity", ascending=False, kind="stable")
    links = line_links(data["cell_line"])
    hover = [
        f"<b>{plain(line)}</b><br>{plain(tissue)}<br>Activity {signed(activity)}"
        for line, tissue, activity in data[["cell_line", "tissue", "activity"]].to_numpy(object)
    ]
    figure = activity_figure(data.assign(hover=hover, link=links))
    caption = (
        "One point for each cell line, and a bar at each tissue's median. Click one to open it."
    )
    chart = Chart(
        "activity",
        f"Activity of {lc.name} by tissue",
        caption,
        figure,
        data,
        lasso=True,
        basis=f"{lc.name}, {n_is(len(data))} {NO_TEST}",
    )
    title = "Cell lines, most active first"
    listing = Listing.of("lines", TABLES["activities"], data, title=title, links=links)
    groups = {
        f"{lc.name} {word}": lines
        for word, sign in (("high", 1), ("low", -1))
        if (lines := data.loc[sign * data["activity"] >= _EXTREME, "cell_line"].tolist())
    }
    text = (
        f"How strongly each line shows {lc.name}. Activity is inferred from the responses as well "
        "as the features, so lines picked by it are bound to differ in response."
    )
    return Section("activity", "Activity", text, blocks=[chart, listing], groups=groups)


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
    return Chart(
        "stand-ins",
        f"Features that could stand in for {name}",
        caption,
        figure,
        rows,
        basis=findings.basis,
    )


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
