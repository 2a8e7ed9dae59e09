"""The result page of a `layers` run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.layers import text
from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import ALL_LINES, EARLY, SCORE, TABLES, WITHIN
from theramark.analyses.layers.text import Findings
from theramark.evaluation.tables import SKIPPED
from theramark.evaluation.variants import LATE
from theramark.figures.comparison import intervals_figure, layers_figure, paired_dots
from theramark.figures.marks import short
from theramark.figures.style import link, plain
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import p_text
from theramark.pages import sections as shared
from theramark.pages.basis import JACKKNIFE, n_is
from theramark.pages.measures import stored_response
from theramark.pages.page import Chart, Control, Listing, Measured, Page, Section, View
from theramark.pages.paragraph import paragraph
from theramark.tables import Column, Tables
from theramark.wording import capitalised, joined, signed, span

_MOST_GENE_SETS = 20
_SCORE_TITLE = "Spearman within folds"
_AS_DRAWN = {SCORE: "value", f"{SCORE}_low": "low", f"{SCORE}_high": "high"}
_Blocks = list[Chart | Listing]


def layers_page(parameters: LayersParameters, tables: Tables, view: View) -> Page:
    findings = view.once(Findings, parameters, tables)
    scopes = findings.summary["tissue"].unique().tolist()
    verdict = view.once(text.claim, findings, ALL_LINES)
    if ALL_LINES not in scopes:
        return Page(verdict, ["Run again with another model."])
    scopes.sort(key=lambda scope: (scope != ALL_LINES, scope != WITHIN))
    tissue = view.one("tissue", scopes)
    sections, controls = [view.once(_layers_section, findings, tissue)], []
    if len(scopes) > 1:
        sections.append(view.once(_tissues_section, findings))
        controls.append(Control.of("tissue", "Lines", scopes, [tissue]))
    if len(tests := view.once(tables.read, "gene_sets")):
        sections.append(view.once(_gene_sets_section, findings, tests))
    if tissue != WITHIN:
        sections += _drug_sections(findings, tissue, view)
    skipped, columns = tables.read("skipped"), SKIPPED.only("drug", "tissue", "reason")
    skipped = skipped if tissue == ALL_LINES else skipped[skipped["tissue"] == tissue]
    sections += shared.left_out_sections(
        _listing(findings, "skipped", "Not scored", skipped, columns)
    )
    return Page(verdict, view.once(_notes, findings), controls, sections)


def _notes(findings: Findings) -> list[str]:
    return list(text.notes(findings))


def _listing(
    findings: Findings, name: str, title: str, rows: pd.DataFrame, columns: Mapping[str, Column]
) -> Listing:
    """In the page's own words for the sources and for what is predicted. Rows may have a `link`."""
    nouns = {"drug": capitalised(findings.noun), "drugs": f"{capitalised(findings.noun)}s"}
    worded = {key: replace(c, title=nouns.get(key, c.title)) for key, c in columns.items()}
    named = {key: rows[key].map(findings.titles) for key in ("layer", "other") if key in columns}
    links = rows["link"].tolist() if "link" in rows else None
    return Listing(name, title, rows[list(columns)].assign(**named), worded, links=links)


def _side_by_side(
    findings: Findings, scores: pd.DataFrame, keys: list[str], sources: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """The column `by_SOURCE` has each source's score, as a layer may have the name of a column."""
    wide = scores.pivot(index=keys, columns="layer", values=SCORE)[list(sources)]
    columns = {f"by_{s}": Column("number", findings.titles[s], f"{_SCORE_TITLE}.") for s in sources}
    return wide.add_prefix("by_").reset_index(), columns


def _sizes(findings: Findings, summary: pd.DataFrame) -> str:
    return f"{span(summary['drugs'], findings.noun)}, {n_is(summary['lines'])}"


def _scores_chart(
    findings: Findings, name: str, caption: str, scores: pd.DataFrame, basis: str
) -> Chart:
    rows = scores.rename(columns=_AS_DRAWN).assign(label=scores["layer"].map(findings.titles))
    figure = intervals_figure(rows, _SCORE_TITLE)
    return Chart(name, "Accuracy", caption, figure, scores, half_width=True, basis=basis)


def _gains_chart(findings: Findings, name: str, pairs: pd.DataFrame, basis: str) -> Chart:
    labels = pairs["layer"].map(findings.titles) + " − " + pairs["other"].map(findings.phrases)
    rows = pairs.assign(label=labels, value=pairs["difference"])
    caption = (
        "A bar that misses the dotted line is a difference beyond noise. The 95% intervals allow "
        "for the number of pairs."
    )
    figure = intervals_figure(rows, f"Difference in {_SCORE_TITLE}")
    return Chart(name, "Paired differences", caption, figure, pairs, half_width=True, basis=basis)


def _layers_section(findings: Findings, tissue: str) -> Section:
    scores, gains = findings.scores(tissue).reset_index(), findings.gains(tissue)
    caption = (
        f"The mean over {findings.noun}s. Held-out lines are ranked within their own fold, so a "
        "model that knows nothing scores 0, be it a tree or PLS. Bars are 95% intervals, which "
        "allow for the number of layers."
    )
    basis = f"{_sizes(findings, scores)} {JACKKNIFE}"
    charts: _Blocks = [_scores_chart(findings, "scores", caption, scores, basis)]
    combined, rank = [EARLY, LATE], scores["layer"].tolist().index
    singles = gains[~gains["layer"].isin(combined) & ~gains["other"].isin(combined)]
    singles = singles[singles["layer"].map(rank) < singles["other"].map(rank)]
    best = gains["layer"].isin(combined) & (gains["other"] == findings.layers(tissue)[0])
    ordered = singles.sort_values(["layer", "other"], key=lambda names: names.map(rank))
    models = scores["model"].map({name: model.title for name, model in MODELS.items()}).fillna("")
    summary = TABLES["summary"]
    columns = summary.only("layer", "model", *_AS_DRAWN, "spearman", "pve", "drugs", "lines")
    listings = [_listing(findings, "summary", summary.title, scores.assign(model=models), columns)]
    if len(pairs := pd.concat([ordered, gains[best]])):
        charts.append(_gains_chart(findings, "differences", pairs, basis))
        columns = TABLES["differences"].without("tissue", "score")
        listings.append(
            _listing(findings, "pairs", f"Differences in {_SCORE_TITLE}", pairs, columns)
        )
    lead = "" if tissue == ALL_LINES else f"{capitalised(text.claim(findings, tissue))}."
    words = paragraph(lead, text.ranks_only(findings, tissue), text.integration(findings, tissue))
    heading = "Layers" if tissue == ALL_LINES else f"Layers: {tissue}"
    return Section("layers", heading, words, blocks=[*charts, *listings])


def _tissues_section(findings: Findings) -> Section:
    summary, layers = findings.summary, findings.layers(ALL_LINES)
    scores = summary[(summary["tissue"] != ALL_LINES) & summary["layer"].isin(layers)]
    scores = scores.sort_values("lines", ascending=False, kind="stable")
    links = [link("layers", tissue=tissue) for tissue in scores["tissue"]]
    rows = scores.assign(link=links, mean=scores["tissue"] == WITHIN)
    drawn, titles = rows.rename(columns=_AS_DRAWN), {name: findings.titles[name] for name in layers}
    figure = layers_figure(drawn, titles, f"{_SCORE_TITLE}, mean over {findings.noun}s")
    caption = "Bars are 95% intervals. Click a point to see that tissue's comparison."
    basis = f"{_sizes(findings, scores[~rows['mean']])} {JACKKNIFE}"
    chart = Chart("by-tissue", "Accuracy within each tissue", caption, figure, scores, basis=basis)
    wide, columns = _side_by_side(findings, rows, ["tissue"], layers)
    columns = TABLES["summary"].only("tissue", "lines", "drugs") | columns
    table = rows.drop_duplicates("tissue").merge(wide, on="tissue")
    listing = _listing(findings, "tissues", "Each tissue", table, columns)
    words = (
        "Each model is trained and tested in one tissue, so it gains nothing from telling tissues "
        "apart. With so few lines, scores are lower and less certain."
    )
    idle = drawn[(drawn["high"] - drawn["low"] < 1e-6) & (drawn["value"] == 0) & ~drawn["mean"]]
    for source, tissues in idle.groupby("layer")["tissue"]:
        words += (
            f" In {joined(tissues.tolist())}, the model of {findings.phrases[str(source)]} never "
            "told two lines apart, so it scores 0: it may need more lines."
        )
    return Section("tissues", "Within tissues", words, blocks=[chart, listing])


def _gene_sets_section(findings: Findings, tests: pd.DataFrame) -> Section:
    top, labels, hover = tests.head(_MOST_GENE_SETS), [], []
    for name, layer, size, score, q in top[
        ["gene_set", "layer", "features", SCORE, "q_value"]
    ].to_numpy():
        labels.append(f"{short(name, 40)} · {short(layer, 12)}")
        hover.append(
            f"<b>{plain(name)}</b><br>{size} features: {signed(score, '.3f')}, q = {p_text(q)}"
        )
    series = {SCORE: "Gene set", f"random_{SCORE}": "Mean of random sets"}
    title = f"{_SCORE_TITLE}, mean over {findings.noun}s"
    figure = paired_dots(top.assign(label=labels, hover=hover), series, title)
    caption, table = "The most significant come first.", TABLES["gene_sets"]
    basis = (
        f"{_sizes(findings, findings.scores(ALL_LINES))} Tested against random sets of features."
    )
    blocks: _Blocks = [
        Chart("gene-set-scores", "Accuracy from one gene set", caption, figure, top, basis=basis),
        _listing(
            findings, "gene-sets", table.title, tests, table.without("spearman", "random_spearman")
        ),
    ]
    return Section("gene-sets", "Gene sets", text.gene_sets_found(findings, tests), blocks=blocks)


def _drug_sections(findings: Findings, tissue: str, view: View) -> list[Section]:
    sources = list(dict.fromkeys([*findings.layers(tissue), *findings.scores(tissue).index]))
    shown, noun = shared.chosen_pair(view, "layer", sources), capitalised(findings.noun)
    drugs, overview = view.once(_every_drug, findings, tissue, sources, shown)
    drug = view.one("drug", drugs)
    controls = shared.pair_pickers("layer", "Data", {s: findings.titles[s] for s in sources}, shown)
    blocks = _one_drug(findings, findings.tables.read("by_drug", tissue=tissue, drug=drug), shown)
    words = "Each line as predicted by models that never saw it, averaged over repeats."
    links = {} if findings.parameters.predicted_layer else shared.explore_drug(drug)
    if len(drugs) == 1:
        return [Section("drug", drug, words, controls, blocks, links)]
    noise = f"One {findings.noun}'s score is noisy, and the highest of many is flattered by luck."
    return [
        Section("drugs", f"{noun}s", noise, controls, overview),
        Section("drug", drug, words, shared.picker("drug", drugs, drug, noun), blocks, links),
    ]


def _every_drug(
    findings: Findings, tissue: str, sources: list[str], shown: Sequence[str]
) -> tuple[list[str], _Blocks]:
    """The drugs, best first, and the blocks that compare them if there are several."""
    by_drug, noun = findings.tables.read("by_drug", tissue=tissue), capitalised(findings.noun)
    rows, columns = _side_by_side(findings, by_drug, ["drug", "n"], sources)
    rows = rows.sort_values(f"by_{shown[0]}", ascending=False, kind="stable")
    drugs = rows["drug"].tolist()
    if len(drugs) == 1:
        return drugs, []
    rows = rows.assign(link=shared.drug_links("drug", drugs))
    title, columns = (
        f"{_SCORE_TITLE} by {findings.noun}",
        TABLES["by_drug"].only("drug", "n") | columns,
    )
    overview: _Blocks = [_listing(findings, "drugs", title, rows, columns)]
    if len(shown) > 1:
        labels = {f"by_{source}": findings.titles[source] for source in shown}
        caption = (
            f"{noun}s above the dotted line are better predicted by {findings.phrases[shown[0]]}. "
            "Click one to see its cell lines."
        )
        overview.insert(
            0,
            shared.versus_chart(
                "versus", title, caption, rows, labels, score=_SCORE_TITLE, half_width=False
            ),
        )
    return drugs, overview


def _one_drug(findings: Findings, scores: pd.DataFrame, shown: Sequence[str]) -> _Blocks:
    tables, where = findings.tables, {name: scores[name].iloc[0] for name in ("tissue", "drug")}
    scores = scores.sort_values(SCORE, ascending=False, kind="stable")
    caption = f"Bars are 95% intervals, not corrected for the number of {findings.noun}s."
    basis = f"{where['drug']}, {n_is(scores['n'])} {JACKKNIFE}"
    blocks: _Blocks = [_scores_chart(findings, "drug-scores", caption, scores, basis)]
    gains = text.both_ways(tables.read("drug_differences", **where))
    if len(pairs := gains[gains["layer"] == shown[0]].sort_values("difference", kind="stable")):
        blocks.append(_gains_chart(findings, "drug-differences", pairs, basis))
    predictions = tables.read("predictions", layer=shown, **where)
    caption = f"{shared.PERFECT_PREDICTIONS} Click a cell line to explore it."
    response = stored_response(tables)
    measured = None if findings.parameters.predicted_layer else Measured(where["drug"])
    for number, source in enumerate(shown, 1):
        means = shared.mean_over_repeats(predictions[predictions["layer"] == source])
        lines = tables.read("lines").merge(means).assign(drug=where["drug"], layer=source)
        name, title = f"predictions-{number}", findings.titles[source]
        chart = shared.prediction_chart(
            name, title, caption, lines, response, measured, linked=True
        )
        blocks.append(replace(chart, half_width=len(shown) > 1))
    title, columns = f"Scores for {where['drug']}", TABLES["by_drug"].without("tissue", "drug")
    return [*blocks, _listing(findings, "drug-layers", title, scores, columns)]
