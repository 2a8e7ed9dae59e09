"""The result page of a `compare` run."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.tables import TABLES
from theramark.analyses.compare.text import notes, verdict
from theramark.evaluation.tables import SKIPPED
from theramark.figures.comparison import cost_figure, folds_figure, intervals_figure, ranked_bars
from theramark.figures.marks import short
from theramark.figures.style import link, plain
from theramark.methods.models.catalogue import MODELS
from theramark.pages import sections as shared
from theramark.pages.basis import HELD_OUT, JACKKNIFE, NO_TEST, n_is
from theramark.pages.borrowing import borrowing_sections
from theramark.pages.measures import stored_response
from theramark.pages.page import Chart, Listing, Measured, Page, Section, View
from theramark.tables import Column, Tables, TableSpec
from theramark.wording import capitalised, counted, interval, joined, signed

# The scores that are drawn: each one's title, and what chance scores.
_SCORES = {"pve": ("Variance explained (PVE)", 0.0), "c_index": ("Concordance index", 0.5)}
_MOST_BARS, _MOST_JOINED = 30, 6


def compare_page(parameters: CompareParameters, tables: Tables, view: View) -> Page:
    summary, by_drug = view.once(tables.read, "summary"), view.once(tables.read, "by_drug")
    claim = view.once(verdict, summary, view.once(tables.read, "differences"))
    ranked, by_fold = summary["model"].tolist(), view.once(_named_folds, tables)
    if not ranked:
        return Page(claim, ["Run again without the model that failed."])
    shown = shared.chosen_pair(view, "model", ranked)
    borrower = next((m for m in (*shown, *ranked) if MODELS[m].reads_features), shown[0])
    sections = [
        view.once(_models_section, tables, by_fold),
        *borrowing_sections(tables, _titles(ranked), model=borrower),
        view.once(_rivals_section, tables, by_fold, ranked, shown),
    ]
    if by_drug["drug"].nunique() > 1:
        sections.append(view.once(_drugs_section, by_drug, shown))
    sections.append(_drug_section(tables, by_drug, shown, view))
    sections += view.once(_left_out_sections, tables)
    return Page(claim, list(notes(parameters, tables)), sections=sections)


def _named_folds(tables: Tables) -> pd.DataFrame:
    by_fold = tables.read("by_fold")
    if by_fold["repeat"].max() > 1:
        by_fold["fold"] += ", repeat " + by_fold["repeat"].astype("str")
    return by_fold


def _left_out_sections(tables: Tables) -> list[Section]:
    return shared.left_out_sections(
        _listing("skipped_models", TABLES["skipped_models"], tables.read("skipped_models")),
        _listing("skipped", SKIPPED, tables.read("skipped")[["drug", "reason"]]),
    )


def _titles(models: "Sequence[str] | pd.Series[str]") -> dict[str, str]:
    return {model: MODELS[model].title for model in models}


def _listing(name: str, table: TableSpec, rows: pd.DataFrame, title: str = "") -> Listing:
    """With models' titles in place of their names."""
    titles = _titles(list(MODELS))
    return Listing.of(name, table, rows.replace({"model": titles, "other": titles}), title=title)


def _models_section(tables: Tables, by_fold: pd.DataFrame) -> Section:
    summary, differences, times = map(tables.read, ("summary", "differences", "cpu_time"))
    more = stored_response(tables).words.high.more
    meanings = {
        "pve": "PVE is 0 for predicting each drug's average, and 1 for perfect predictions.",
        "c_index": f"Concordance is how often the {more} of two lines is picked. Like Spearman "
        "within folds, it compares only lines of one fold, which is fair to trees.",
    }
    text = ""
    if len(differences):
        drugs = tables.rows("by_drug") // len(summary)
        text = _lead(differences, by_fold["fold"].nunique(), drugs)
    summary["seconds"] = summary["model"].map(times.groupby("model")["seconds"].median())
    blocks: list[Chart | Listing] = [
        _folds_chart(summary, by_fold, score, meanings[score])
        for score in _SCORES
        if summary[score].notna().any()
    ]
    if len(differences) > 1:
        blocks.append(_gains_chart(differences, summary))
        blocks += [_costs_chart(summary)] if len(times) else []
    listed = ["model", "pve", "pve_low", "pve_high", "c_index", "spearman_within_folds", "n"]
    columns = TABLES["summary"].only(*listed) | TABLES["cpu_time"].only("seconds")
    rows = summary[list(columns)].dropna(axis="columns", how="all")
    blocks.append(_listing("summary", replace(TABLES["summary"], columns=columns), rows))
    if len(differences) > 1:
        blocks.append(_listing("differences", TABLES["differences"], differences))
    return Section("models", "Models", text, blocks=blocks)


def _lead(differences: pd.DataFrame, folds: int, drugs: int) -> str:
    closest = differences.iloc[0]
    text = (
        f"{capitalised(MODELS[closest['model']].phrase)} scores {closest['difference']:.3f} more "
        f"PVE than {MODELS[closest['other']].phrase} "
        f"({interval(closest['low'], closest['high'], 'z.3f')}), and is ahead in "
        f"{closest['folds_ahead']} of {counted(folds, 'fold')} and for "
        f"{closest['drugs_ahead']:,} of {counted(drugs, 'drug')}. A model counts as better only "
        "if the interval of its gain in PVE lies above 0."
    )
    beaten = [MODELS[other].phrase for other in differences.loc[differences["low"] > 0, "other"]]
    if 0 < len(beaten) < len(differences):
        text += f" That holds against {joined(beaten)}."
    return text


def _folds_chart(summary: pd.DataFrame, by_fold: pd.DataFrame, score: str, meaning: str) -> Chart:
    (title, chance), models = _SCORES[score], _titles(summary["model"])

    def points(rows: pd.DataFrame, names: "pd.Series[str]") -> pd.DataFrame:
        pairs = zip(names, rows[score], strict=True)
        hover = [f"{plain(name)}<br>{signed(value, '.3f')}" for name, value in pairs]
        return rows.assign(value=rows[score], hover=hover)

    folds = points(by_fold, "Fold " + by_fold["fold"])
    overall = points(summary, summary["model"].map(models))
    caption = f"{meaning} The dotted line is a model that knows nothing."
    if lined := 1 < len(models) <= _MOST_JOINED:
        caption += " A grey line joins one fold's scores: a real gain tilts most lines one way."
    figure = folds_figure(folds, models, overall, title, chance, lined=lined)
    basis = (
        f"{n_is(summary['n'], 'response')} {counted(by_fold['fold'].nunique(), 'fold')}. {HELD_OUT}"
    )
    return Chart(f"{score}-by-fold", title, caption, figure, by_fold, half_width=True, basis=basis)


def _gains_chart(differences: pd.DataFrame, summary: pd.DataFrame) -> Chart:
    rows = differences.assign(
        label=[MODELS[other].title for other in differences["other"]],
        value=differences["difference"],
        link=[link("rivals", against=other) for other in differences["other"]],
    )
    caption = (
        "A bar that stays right of the dotted line is a lead beyond noise. The bars hold together "
        "at 95%, allowing for the best having been picked. Click a point to see that pair."
    )
    title = f"The lead of {MODELS[differences['model'].iloc[0]].phrase}"
    basis = f"{n_is(summary['n'], 'response')} {JACKKNIFE}"
    return Chart(
        "gains",
        title,
        caption,
        intervals_figure(rows, "Gain in PVE"),
        differences,
        True,
        basis=basis,
    )


def _costs_chart(summary: pd.DataFrame) -> Chart:
    figure = cost_figure(summary.assign(label=[MODELS[model].title for model in summary["model"]]))
    caption = "The most accurate model is on top. Times are medians, and vary between runs."
    data = summary[["model", "pve", "seconds"]]
    basis = f"{n_is(summary['n'], 'response')} {NO_TEST}"
    return Chart("cpu-time", "CPU time", caption, figure, data, half_width=True, basis=basis)


def _rivals_section(
    tables: Tables, by_fold: pd.DataFrame, ranked: Sequence[str], shown: Sequence[str]
) -> Section:
    tests, blocks = tables.read("tests"), []
    turned = tests.rename(columns={"model": "other", "other": "model"})
    both_ways = pd.concat([tests, turned.assign(difference=-tests["difference"])])
    for score, rows in both_ways[both_ways["model"] == shown[0]].groupby("score", sort=False):
        listed = rows[["other", "difference", "p_wilcoxon", "p_widened", "p_holm"]]
        listed = listed.sort_values("difference", kind="stable")
        title = f"{_SCORES[str(score)][0]}: {MODELS[shown[0]].title} against the others"
        blocks.append(_listing(f"tests-{score}", TABLES["tests"], listed, title))
    text = (
        "Paired tests over folds, for setting beside published ones. They can differ from the "
        "verdict: to choose a model, go by the interval of its gain in PVE, above."
    )
    return Section(
        "rivals",
        "Head to head" if len(ranked) > 1 else "Folds",
        text if blocks else "",
        shared.pair_pickers("model", "Model", _titles(ranked), shown),
        [*blocks, Listing("folds", "Each fold", *_scores_by("fold", by_fold, shown))],
    )


def _scores_by(
    key: str, scores: pd.DataFrame, models: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """A row for each fold or drug, with the scores of each model."""
    table, titles = TABLES[f"by_{key}"], _titles(models)
    values, columns = shared.side_by_side(scores, [key], "model", titles, table.only(*_SCORES))
    rows = scores[[key, "n"]].drop_duplicates(key).join(values, on=key)
    return rows, table.only(key) | columns | table.only("n")


def _drugs_section(by_drug: pd.DataFrame, shown: Sequence[str]) -> Section:
    rows, columns = _scores_by("drug", by_drug, shown)
    rows = rows.sort_values(f"pve_{shown[0]}", ascending=False, kind="stable")
    rows["link"] = links = shared.drug_links("drug", rows["drug"])
    if len(shown) > 1:
        charts = [_versus(rows, score, shown) for score in _SCORES if by_drug[score].notna().any()]
    else:
        charts = [_bars(rows, shown[0])]
    text = "One drug's score rests on few responses, so small differences between drugs are noise."
    listing = Listing("drugs", "Each drug", rows[list(columns)], columns, links=links)
    return Section("drugs", "Drugs", text, blocks=[*charts, listing])


def _versus(rows: pd.DataFrame, score: str, pair: Sequence[str]) -> Chart:
    labels = {f"{score}_{model}": MODELS[model].title for model in pair}
    caption = (
        f"Drugs above the dotted line are better predicted by {MODELS[pair[0]].phrase}. Click one "
        "to see its cell lines."
    )
    title = f"{_SCORES[score][0]} by drug"
    return shared.versus_chart(
        f"{score}-by-drug", title, caption, rows, labels, score=_SCORES[score][0]
    )


def _bars(rows: pd.DataFrame, model: str) -> Chart:
    top = rows.head(_MOST_BARS).rename(columns={f"pve_{model}": "pve"})
    hover = [f"<b>{plain(d)}</b><br>PVE {signed(v)}" for d, v in top[["drug", "pve"]].to_numpy()]
    bars = top.assign(label=top["drug"].map(short), value=top["pve"], hover=hover)
    figure = ranked_bars(bars, _SCORES["pve"][0])
    caption = "Click a bar to see the drug's cell lines."
    basis = f"{n_is(top['n'], each='drug')} {HELD_OUT}"
    return Chart(
        "pve-by-drug", "Best predicted drugs", caption, figure, top[["drug", "pve"]], basis=basis
    )


def _drug_section(
    tables: Tables, by_drug: pd.DataFrame, shown: Sequence[str], view: View
) -> Section:
    best_first = by_drug.sort_values("pve", ascending=False, kind="stable")
    drugs = best_first.loc[best_first["model"] == shown[0], "drug"].tolist()
    drug, response = view.one("drug", drugs), stored_response(tables)
    scores = by_drug[by_drug["drug"] == drug].set_index("model").to_dict("index")
    declared, lines, charts = TABLES["predictions"].columns, tables.read("lines"), []
    columns = {**TABLES["lines"].columns, "observed": declared["observed"]}
    for model, title in _titles(shown).items():
        own = shared.mean_over_repeats(tables.read("predictions", drug=drug, model=model))
        caption = (
            f"PVE {signed(scores[model]['pve'])} and concordance {signed(scores[model]['c_index'])}"
            f" over {scores[model]['n']:,} cell lines. {shared.PERFECT_PREDICTIONS}"
        )
        name, data = f"predictions-{model}", tables.read("lines").merge(own)
        chart = shared.prediction_chart(name, title, caption, data, response, Measured(drug))
        charts.append(replace(chart, half_width=len(shown) > 1))
        # Prefixed, since "tissue" names both a model and a column.
        lines = lines.merge(own.rename(columns={"predicted": f"by_{model}"}))
        columns[f"by_{model}"] = replace(declared["predicted"], title=f"Predicted: {title}")
    text = "Each cell line as predicted by a model that never saw its responses to any drug."
    blocks: list[Chart | Listing] = [*charts, shared.lines_listing(drug, lines, columns, response)]
    controls = shared.picker("drug", drugs, drug)
    return Section("drug", drug, text, controls, blocks, shared.explore_drug(drug))
