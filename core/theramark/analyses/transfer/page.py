"""The result page of a `transfer` run. It leads with the lines that the model never saw."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.transfer import text
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.tables import ALL, TABLES, UNSEEN
from theramark.evaluation.cohort import FEWEST_PATIENTS
from theramark.evaluation.verdicts import PASSED, deciding_test
from theramark.figures.comparison import transfer_figure
from theramark.figures.lines import largest_tissues, screens_figure
from theramark.figures.style import plain
from theramark.pages.basis import NO_TEST, ONE_SIDED_SHUFFLES, n_is
from theramark.pages.measures import stored_measures
from theramark.pages.page import Chart, Control, Listing, Measured, Page, Section, View
from theramark.pages.sections import drug_links, left_out_sections, picker, prediction_chart
from theramark.pages.verdicts import p_and_q
from theramark.stored_models.aligning import MEASURES
from theramark.tables import Column, Tables
from theramark.wording import counted, signed

_TEST = f"95% intervals from a jackknife over patients. {ONE_SIDED_SHUFFLES}"
_MOST_ROWS = 40
_TITLES = {UNSEEN: "Unseen lines", ALL: "All lines"}
_LISTED = [
    "drug",
    "verdict",
    "n",
    "spearman",
    "tissue_spearman",
    "concordance",
    "p_value",
    "q_value",
    "q_beyond_tissue",
    "q_corrected",
    "screen_agreement",
    "missing_weight",
]


def transfer_page(parameters: TransferParameters, tables: Tables, view: View) -> Page:
    scores, page = view.once(_layer_page, parameters, tables, view.only("layer"))
    drugs, *others = page.sections
    return replace(page, sections=[drugs, _drug_section(tables, scores, view), *others])


def _layer_page(
    parameters: TransferParameters, tables: Tables, view: View
) -> tuple[pd.DataFrame, Page]:
    """The chosen layer's scores, and all of its page that does not depend on the drug."""
    every = deciding_test(tables.read("scores"))
    every["holds"] = every["verdict"].isin(PASSED)
    unseen = text.scored(every, UNSEEN).groupby("layer").agg({"holds": "sum", "spearman": "mean"})
    ranked = unseen.reindex(every["layer"].unique())
    layers = ranked.sort_values(["holds", "spearman"], ascending=False).index.tolist()
    layer = view.one("layer", layers)
    scores, model = every[every["layer"] == layer], tables.read("models", layer=layer).iloc[0]
    sections = [
        _drugs_section(scores),
        _matching_section(tables),
        *left_out_sections(Listing.of("skipped", TABLES["skipped"], tables.read("skipped"))),
    ]
    controls = [Control.of("layer", "Layer", layers, [layer])] if len(layers) > 1 else []
    notes = list(text.notes(parameters, tables, scores, model))
    return scores, Page(text.verdict(scores, model), notes, controls, sections)


def _side_by_side(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each drug, best first."""
    unseen, everything = (scores[scores["lines"] == name].set_index("drug") for name in _TITLES)
    names = {"spearman": UNSEEN, "spearman_low": "low", "spearman_high": "high"}
    drugs = unseen[["n", *names, "holds"]].rename(columns=names)
    drugs = drugs.assign(all=everything["spearman"], agreement=everything["screen_agreement"])
    return drugs.sort_values([UNSEEN, ALL], ascending=False).reset_index()


def _drugs_section(scores: pd.DataFrame) -> Section:
    drugs = _side_by_side(scores)
    top = drugs.head(_MOST_ROWS)
    hover = [
        f"<b>{plain(row['drug'])}</b><br>{counted(row['n'], 'unseen line')}: {signed(row[UNSEEN])}"
        f"<br>All lines: {signed(row[ALL])}<br>The screens' agreement: {signed(row['agreement'])}"
        for row in top.to_dict("records")
    ]
    links = drug_links("drug", top["drug"])
    caption = (
        "A line is the 95% interval on unseen lines. Where the screens themselves disagree, a low "
        "score says little of the model. Click a point to see the cell lines."
    )
    title = "Each drug in the target" if len(top) == len(drugs) else f"The best {len(top)} drugs"
    figure = transfer_figure(top.assign(hover=hover, link=links))
    basis = f"{n_is(top['n'], 'unseen line', each='drug')} {_TEST}"
    blocks: list[Chart | Listing] = [Chart("transfer", title, caption, figure, drugs, basis=basis)]
    for name, title in _TITLES.items():
        rows = scores[scores["lines"] == name].sort_values("spearman", ascending=False)
        if rows["spearman"].notna().any():
            filled = rows[_LISTED].dropna(axis="columns", how="all")
            links = drug_links("drug", rows["drug"])
            blocks.append(Listing.of(name, TABLES["scores"], filled, title=title, links=links))
    about = (
        "A line is unseen if neither it, a near-copy of it, nor another line of its patient was "
        f"trained on. A score needs lines from {FEWEST_PATIENTS} patients."
    )
    return Section("drugs", "Drugs", about, blocks=blocks)


def _drug_section(tables: Tables, scores: pd.DataFrame, view: View) -> Section:
    drugs = view.once(_side_by_side, scores)["drug"].tolist()
    drug, measures = view.one("drug", drugs), stored_measures(tables)
    by_lines = {row["lines"]: row for _, row in scores[scores["drug"] == drug].iterrows()}
    whole, target = by_lines[ALL], measures["target"]
    lines = tables.read("predictions", drug=drug, layer=whole["layer"])
    shown = {UNSEEN: lines[~lines["seen"]], ALL: lines if lines["seen"].any() else lines[:0]}
    blocks: list[Chart | Listing] = []
    coloured, measured = largest_tissues(lines), Measured(whole["target_drug"], screen="target")
    for name, rows in shown.items():
        if len(rows):
            words = f"lines-{name}", _TITLES[name], _caption(by_lines[name])
            holds = TABLES["predictions"].holds
            is_tested = pd.notna(by_lines[name]["p"])
            chart = prediction_chart(
                *words, rows, target, measured, coloured=coloured, holds=holds, is_tested=is_tested
            )
            blocks.append(chart)
    if pd.notna(whole["screen_agreement"]):
        shared = tables.read("shared_responses", drug=drug)
        caption = (
            f"The two screens' measurements of {counted(len(shared), 'shared line')} agree at "
            f"Spearman {signed(whole['screen_agreement'])}, with their directions allowed for."
        )
        figure = screens_figure(shared, measures["training"], target, coloured)
        title, holds = "The screens themselves", TABLES["shared_responses"].holds
        basis = f"{drug}, {n_is(len(shared))} {NO_TEST}"
        chart = Chart("screens", title, caption, figure, shared, True, holds=holds, basis=basis)
        blocks.append(replace(chart, measured=measured))
    columns = TABLES["predictions"].without("drug", "layer")
    rows = lines.sort_values(["seen", "observed"], ascending=[True, target.sign < 0])
    title = f"Cell lines, unseen and {target.words.high.most} first"
    blocks.append(Listing("lines", title, rows[list(columns)], columns, measured=measured))
    renamed = whole["target_drug"].casefold() != drug.casefold()
    return Section(
        "drug",
        f"{drug} ({whole['target_drug']} in the target)" if renamed else drug,
        "Predictions are moved to the direction, mean and scale of the target's response, so they "
        "show the order of the lines and not how well their level is predicted.",
        picker("drug", drugs, drug),
        blocks,
    )


def _caption(score: pd.Series) -> str:
    lines = counted(score["n"], "cell line")
    if pd.isna(score["spearman"]):
        return f"{lines}: too few, or too alike in response, for a score."
    return (
        f"Spearman {signed(score['spearman'])} and concordance {score['concordance']:.2f} over "
        f"{lines}; {p_and_q(score['p'], score['q'])}. {score['verdict']}."
    )


def _matching_section(tables: Tables) -> Section:
    matches = tables.read("drug_matches")
    columns = TABLES["drug_matches"].without("used")
    blocks = []
    if len(waiting := matches[~matches["used"]]):
        rows = waiting[list(columns)].assign(confirm=waiting["drug"] + "=" + waiting["target_drug"])
        caption = 'Each was unticked, or has a rival. To use one, choose "Run again" and tick it.'
        script = {"confirm": Column("text", "In a script", "A value of drug_matches.")}
        with_text = columns | script
        blocks.append(Listing("proposals", "Proposed, but not used", rows, with_text, caption))
    used = matches.loc[matches["used"], list(columns)]
    blocks.append(Listing("matches", "Drugs that were matched", used, columns))
    if len(features := tables.read("features")):
        known = features["measure"] + features["target_measure"] != ""
        shown = features if known.any() else features.drop(columns=[*MEASURES])
        blocks.append(Listing.of("features", TABLES["features"], shown))
    return Section("matching", "Matching", blocks=blocks)
