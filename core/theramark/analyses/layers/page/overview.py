"""The sections on layers as a whole: in one set of lines, tissue by tissue, and by gene set."""

import pandas as pd

from theramark.analyses.layers.page.findings import Findings
from theramark.analyses.layers.page.verdict import claim, integration, ranks_only
from theramark.analyses.layers.subsets import FEWEST_FEATURES, most_draws
from theramark.analyses.layers.tables import EARLY, LATE, POOLED, TABLES, TISSUE_ONLY, WITHIN
from theramark.figures.comparison import intervals_figure
from theramark.figures.layers import tissues_figure
from theramark.figures.marks import short
from theramark.figures.profiles import paired_dots
from theramark.figures.style import link, plain
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import p_text, passes, too_few_shuffles
from theramark.pages.page import Chart, Listing, Section
from theramark.pages.verdicts import too_few, too_few_note
from theramark.tables import Column
from theramark.wording import capitalised, counted, joined, signed

_MOST_GENE_SETS = 20
_DRAW = "random set"


def layers_section(findings: Findings, tissue: str) -> Section:
    scores, gains = findings.scores(tissue).reset_index(), findings.gains(tissue)
    title = f"Spearman, mean over {findings.noun}s"
    ends = {
        "value": scores["spearman"],
        "low": scores["spearman_low"],
        "high": scores["spearman_high"],
    }
    figure = intervals_figure(
        scores.assign(label=scores["layer"].map(findings.titles), **ends), title
    )
    caption = (
        "Held-out lines are ranked within their own fold, so a model that knows nothing scores 0, "
        "be it a tree or PLS. Bars are 95% intervals."
    )
    blocks: list[Chart | Listing] = [Chart("scores", "Accuracy", caption, figure, scores, True)]
    combined = [EARLY, LATE]
    singles = gains[~gains["layer"].isin(combined) & ~gains["other"].isin(combined)]
    ahead = scores["layer"].tolist().index
    singles = singles[singles["layer"].map(ahead) < singles["other"].map(ahead)]
    best = gains["layer"].isin(combined) & (gains["other"] == findings.layers(tissue)[0])
    ordered = singles.sort_values(["layer", "other"], key=lambda names: names.map(ahead))
    pairs = pd.concat([ordered, gains[best]])
    models = scores["model"].map({name: model.title for name, model in MODELS.items()}).fillna("")
    columns = TABLES["summary"].without("tissue", "pve_low", "pve_high")
    listings = [
        findings.listing("summary", TABLES["summary"].title, scores.assign(model=models), columns)
    ]
    if len(pairs):
        blocks.append(gains_chart(findings, "differences", pairs))
        columns = TABLES["differences"].without("tissue", "score")
        listings.append(findings.listing("pairs", "Differences in Spearman", pairs, columns))
    lead = "" if tissue == POOLED else f"{capitalised(claim(findings, tissue))}."
    text = " ".join(
        filter(None, [lead, ranks_only(findings, tissue), integration(findings, tissue)])
    )
    heading = "Layers" if tissue == POOLED else f"Layers: {tissue}"
    return Section("layers", heading, text, blocks=blocks + listings)


def gains_chart(findings: Findings, name: str, pairs: pd.DataFrame) -> Chart:
    labels = pairs["layer"].map(findings.titles) + " − " + pairs["other"].map(findings.phrases)
    rows = pairs.assign(label=labels, value=pairs["difference"])
    caption = (
        "A bar that misses the dotted line is a difference beyond noise. The 95% intervals come "
        "from resampling patients, and allow for the number of pairs."
    )
    figure = intervals_figure(rows, "Difference in Spearman")
    return Chart(name, "Paired differences", caption, figure, pairs, half_width=True)


def tissues_section(findings: Findings) -> Section:
    summary, layers = findings.summary, findings.layers(POOLED)
    rows = summary[(summary["tissue"] != POOLED) & summary["layer"].isin(layers)]
    rows = rows.sort_values("lines", ascending=False, kind="stable")
    rows = rows.assign(link=[link("layers", tissue=tissue) for tissue in rows["tissue"]])
    figure = tissues_figure(
        rows.assign(mean=rows["tissue"] == WITHIN),
        {layer: findings.titles[layer] for layer in layers},
        f"Spearman, mean over {findings.noun}s",
    )
    caption = "Bars are 95% intervals. Click a point to see that tissue's comparison."
    chart = Chart(
        "by-tissue", "Accuracy within each tissue", caption, figure, rows.drop(columns="link")
    )
    table = rows.drop_duplicates("tissue")
    columns = TABLES["summary"].only("tissue", "lines", "drugs")
    for number, layer in enumerate(layers):
        own = rows[rows["layer"] == layer].set_index("tissue")["spearman"]
        table[f"spearman_{number}"] = table["tissue"].map(own)
        columns[f"spearman_{number}"] = Column("number", findings.titles[layer], "Mean Spearman.")
    listing = findings.listing("tissues", "Each tissue", table, columns, table["link"].tolist())
    text = (
        "Each model is trained and tested in one tissue, so it gains nothing from telling tissues "
        "apart. With so few lines, scores are lower and less certain."
    )
    idle = rows[(rows["spearman_high"] - rows["spearman_low"] < 1e-6) & (rows["spearman"] == 0)]
    for source, tissues in idle[idle["tissue"] != WITHIN].groupby("layer")["tissue"]:
        text += (
            f" In {joined(tissues.tolist())}, the model of {findings.phrases[str(source)]} never "
            "told two lines apart, so it scores 0: it may need more lines."
        )
    return Section("tissues", "Within tissues", text, blocks=[chart, listing])


def _undecided_sets(findings: Findings, tests: pd.DataFrame) -> tuple[int, int]:
    """How many tests failed for want of random sets, and how many each was allowed."""
    most = most_draws(findings.parameters, len(tests))
    outcomes = tests["spearman"], tests["p_value"], tests["q_value"]
    return int(too_few_shuffles(*outcomes, most).sum()), most


def gene_sets_section(findings: Findings, tests: pd.DataFrame) -> Section:
    passed = tests[passes(tests["q_value"])]
    names = [f"{name} ({layer})" for name, layer in passed[["gene_set", "layer"]].to_numpy()]
    undecided, drawn = _undecided_sets(findings, tests)
    found = "No gene set was shown to beat random sets"
    if names:
        found = f"Better than random sets: {joined(names, 3)}"
    elif undecided:
        found = capitalised(too_few("any gene set beats chance", _DRAW))
    text = (
        f"{found}, at 5% false discoveries over {counted(len(tests), 'test')} on all lines. A "
        "random set has as many features, from the same layer."
    )
    if undecided:
        text += f" {too_few_note(undecided, drawn, len(tests), _DRAW)}"
    if names and TISSUE_ONLY in findings.scores(POOLED).index:
        text += " A set can win just by telling tissues apart: run one tissue to check."
    if untried := findings.facts["gene_sets"] - tests["gene_set"].nunique():
        text += (
            f" Not tried: {counted(untried, 'gene set')} with under {FEWEST_FEATURES} features, or "
            "all of them, in each layer."
        )
    top = tests.head(_MOST_GENE_SETS)
    rows = top.assign(
        label=[
            f"{short(name, 40)} · {short(layer, 12)}"
            for name, layer in top[["gene_set", "layer"]].to_numpy()
        ],
        hover=[
            f"<b>{plain(name)}</b><br>{size} features: {signed(score, '.3f')}, q = {p_text(q)}"
            for name, size, score, q in top[
                ["gene_set", "features", "spearman", "q_value"]
            ].to_numpy()
        ],
    )
    series = {"spearman": "Gene set", "random_spearman": "Mean of random sets"}
    figure = paired_dots(rows, series, f"Spearman, mean over {findings.noun}s")
    caption = "The most significant come first."
    listing = findings.listing(
        "gene-sets", TABLES["gene_sets"].title, tests, TABLES["gene_sets"].columns
    )
    chart = Chart("gene-set-scores", "Accuracy from one gene set", caption, figure, top)
    return Section("gene-sets", "Gene sets", text, blocks=[chart, listing])
