"""The section that compares all drugs."""

import pandas as pd

from theramark.analyses.predict.findings import Findings, Focus
from theramark.analyses.predict.tables import MODEL_KEY, QUANTILES, TABLES
from theramark.evaluation.scores import tested_score
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE
from theramark.evaluation.verdicts import ranking_column
from theramark.figures.scores import TEST_SCORE, nulls_figure, volcano_figure
from theramark.figures.style import link, plain
from theramark.methods.significance import p_text
from theramark.pages.basis import BENJAMINI, HELD_OUT, ONE_SIDED_SHUFFLES, n_is
from theramark.pages.page import Chart, Listing, Section, View
from theramark.tables import Column
from theramark.wording import signed

NULL_NAMES = {FREE: "Shuffled", WITHIN_TISSUE: "Within tissue"}
MOST_POINTS, MOST_ROWS = 3000, 30


def overview_section(focus: Focus, chosen: str, view: View) -> Section:
    findings = focus.findings
    blocks: list[Chart | Listing] = []
    drugs = focus.models.index[:MOST_ROWS].tolist()
    if chosen not in drugs:
        drugs[-1] = chosen
    height = max(440, 130 + 21 * len(drugs))
    if len(findings.models) > 1 and len(_tested(focus)):
        blocks.append(view.once(_volcano, focus, height))
    if len(drugs) > 1:
        blocks.append(view.once(_nulls, focus, drugs, height))
    if findings.families["tissue"].nunique() > 1:
        blocks.append(view.once(_families, findings))
    text = (
        "Scores are Spearman's correlation in lines that the model never saw: 1 is perfect, 0 is "
        "useless. The figures show R² where that is higher, as when a mutation sets a few apart."
    )
    return Section("scores", "Scores", text, blocks=[*blocks, view.once(_scores, findings)])


def _pointed(findings: Findings, models: pd.DataFrame) -> pd.DataFrame:
    ranks = ranking_column(models)
    columns = ["drug", "layer", "verdict", ranks, f"tissue_{ranks}", "p", "q"]
    title = TABLES["scores"].columns[ranks].title
    hover = [
        f"<b>{plain(drug)}</b> · {plain(layer)}<br>{verdict}<br>{title} {signed(score)}"
        + ("" if pd.isna(tissue) else f", tissue alone {signed(tissue)}")
        + ("" if pd.isna(p) else f"<br>p {p_text(p)}, q {p_text(q)}")
        for drug, layer, verdict, score, tissue, p, q in models[columns].to_numpy(object)
    ]
    return models.assign(hover=hover, link=findings.links(models))


def with_tissue_scores(models: pd.DataFrame) -> pd.DataFrame:
    """Adds `tissue_test_score`, which can be drawn beside `test_score` and the shuffles."""
    scores = tested_score(models["tissue_spearman"], models["tissue_r2"])
    return models.assign(tissue_test_score=scores)


def _tested(focus: Focus) -> pd.DataFrame:
    models = focus.findings.models
    return models[(models["tissue"] == focus.tissue) & (models["shuffles"] > 0)]


def _volcano(focus: Focus, height: int) -> Chart:
    findings, models = focus.findings, _tested(focus)
    shown = models.head(MOST_POINTS)
    p_title, p_column = ("p", "p_value")
    if findings.beyond_tissue:
        p_title, p_column = ("p beyond tissue", "p_beyond_tissue")
    layers = sorted(set(findings.models["layer"]))
    caption = (
        f"One point for each drug and layer. Filled points are {focus.predictable}; open ones are "
        "not. Points level at the top beat every shuffle. Click a point to see its cell lines."
    )
    if len(shown) < len(models):
        caption += f" The best {len(shown):,} of {len(models):,} are drawn."
    basis = f"{n_is(shown['n'], each='drug')} {ONE_SIDED_SHUFFLES} {BENJAMINI}"
    return Chart(
        "volcano",
        "Score and significance" + (f" in {focus.tissue}" if findings.by_tissue else ""),
        caption,
        volcano_figure(_pointed(findings, shown), layers, p_title, height),
        shown[[*MODEL_KEY, "spearman", "test_score", p_column, "verdict"]],
        half_width=True,
        basis=basis,
    )


def _nulls(focus: Focus, drugs: list[str], height: int) -> Chart:
    rows = focus.models.loc[drugs]
    quantiles = focus.read("null_quantiles", ["drug", "null", *QUANTILES], drug=drugs)
    nulls = {
        NULL_NAMES[str(null)]: part.set_index("drug").reindex(drugs)
        for null, part in quantiles.groupby("null")
    }
    caption = (
        "Bars hold the middle half and 95% of the scores of shuffled responses. "
        "A real signal lies to their right."
    )
    if focus.findings.beyond_tissue:
        caption += (
            ' Shuffles within tissue keep what tissue explains. "Tissue alone" predicts each line '
            "by the mean of its tissue."
        )
    if not nulls:
        caption = "No responses were shuffled, so what chance would score is not known."
    if len(rows) < len(focus.models):
        caption += (
            f" {len(rows)} of {len(focus.models):,} drugs are drawn: the best, and the chosen."
        )
    scores = rows[[*MODEL_KEY, "spearman", "tissue_spearman", "test_score"]].reset_index(drop=True)
    drawn = with_tissue_scores(_pointed(focus.findings, rows))
    basis = f"{n_is(rows['n'], each='drug')} {ONE_SIDED_SHUFFLES if nulls else HELD_OUT}"
    return Chart(
        "nulls",
        f"Scores{' against chance,' if nulls else ''} from {focus.scope}",
        caption,
        nulls_figure(drawn, nulls, height, TEST_SCORE),
        scores.merge(quantiles, on="drug", how="left"),
        half_width=True,
        basis=basis,
    )


def _families(findings: Findings) -> Listing:
    columns = {
        "tissue": Column("text", "Tissue"),
        "layer": Column("text", "Layer"),
        "n": Column("integer", "Lines", "The most that any drug has."),
        "drugs": Column("integer", "Drugs"),
        "hits": Column("integer", "Predictable"),
        "best": Column("text", "Best drug"),
    }
    rows = findings.families[list(columns)]
    links = [
        link("scores", tissue=tissue, layer=layer, drug="", feature="")
        for tissue, layer in zip(rows["tissue"], rows["layer"], strict=True)
    ]
    caption = "More lines make a signal easier to find, so counts do not rank the tissues' biology."
    return Listing("tissues", "Predictable drugs in each tissue", rows, columns, caption, links)


def _scores(findings: Findings) -> Listing:
    models, tests = findings.models, ["r2", "p_value", "q_corrected"]
    if findings.beyond_tissue:
        ranks = ranking_column(models)
        against_tissue = [ranks, f"tissue_{ranks}", "r2", "tissue_r2"]
        tests = [*against_tissue, "p_value", "p_beyond_tissue", "q_corrected"]
    names = dict.fromkeys([*MODEL_KEY, "model", "verdict", "n", "spearman", *tests, "targets"])
    rows = findings.without_pooled_tissue(models[list(names)])
    if models["model"].nunique() == 1:
        del rows["model"]
    if (models["targets"] == "").all():
        del rows["targets"]
    caption = "Click a heading to sort, or a drug to see its cell lines and markers."
    table, links = TABLES["scores"], findings.links(models)
    return Listing.of("models", table, rows, title="Every drug", caption=caption, links=links)
