"""The sections that score the models: overall, by fold and by drug."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.compare.tables import TABLES
from theramark.figures.comparison import cost_figure, folds_figure, intervals_figure
from theramark.figures.marks import short
from theramark.figures.profiles import ranked_bars
from theramark.figures.style import link, plain
from theramark.methods.models.catalogue import MODELS
from theramark.pages.page import Chart, Listing, Section
from theramark.pages.sections import drug_links, side_by_side, versus_chart
from theramark.tables import Column, Tables, TableSpec
from theramark.wording import capitalised, counted, interval, joined, signed

# Each score's name, its title and what chance scores.
_SCORES = {"pve": ("Variance explained (PVE)", 0.0), "c_index": ("Concordance index", 0.5)}
_SECONDS = Column("number", "CPU seconds a fold", "The median over folds, tuning included.")
_MOST_BARS = 30
_MOST_JOINED = 6


def models_section(tables: Tables) -> Section:
    summary, by_fold, differences = map(tables.read, ("summary", "by_fold", "differences"))
    text = (
        "PVE is the proportion of variance explained: 0 for predicting each drug's average, 1 for "
        "perfect predictions. Concordance is how often the more sensitive of two lines is picked."
    )
    if len(differences):
        text = f"{_lead(differences.iloc[0], tables)}{_beaten(differences)} {text}"
    blocks: list[Chart | Listing] = [
        _folds(summary, by_fold, score) for score in _SCORES if summary[score].notna().any()
    ]
    times = tables.read("cpu_time").groupby("model")["seconds"].median()
    summary["seconds"] = summary["model"].map(times)
    if len(differences) > 1:
        blocks.append(_gains(differences))
        blocks += [_costs(summary)] if len(times) else []
    table = TABLES["summary"]
    if len(times):
        table = replace(table, columns={**table.columns, "seconds": _SECONDS})
    blocks.append(titled_listing("summary", table, summary))
    if len(differences) > 1:
        blocks.append(titled_listing("differences", TABLES["differences"], differences))
    return Section("models", "Models", text, blocks=blocks)


def _lead(closest: pd.Series, tables: Tables) -> str:
    folds = tables.read("by_fold")["fold"].nunique()
    drugs = tables.read("by_drug", columns=["drug"])["drug"].nunique()
    ends = interval(closest["low"], closest["high"], "z.3f") if folds > 1 else "no interval"
    return (
        f"{capitalised(MODELS[closest['model']].phrase)} scores {closest['difference']:.3f} more "
        f"PVE than {MODELS[closest['other']].phrase} ({ends}), "
        f"and is ahead in {closest['folds_ahead']} of {counted(folds, 'fold')} and for "
        f"{closest['drugs_ahead']:,} of {counted(drugs, 'drug')}."
    )


def _beaten(differences: pd.DataFrame) -> str:
    beaten = [MODELS[other].phrase for other in differences.loc[differences["low"] > 0, "other"]]
    some = 0 < len(beaten) < len(differences)
    return f" Its lead is beyond the noise over {joined(beaten)}." if some else ""


def titled_listing(name: str, table: TableSpec, rows: pd.DataFrame, title: str = "") -> Listing:
    """With models' titles in place of their names."""
    titles = {model: spec.title for model, spec in MODELS.items()}
    return Listing.of(name, table, rows.replace({"model": titles, "other": titles}), title=title)


def _gains(differences: pd.DataFrame) -> Chart:
    best = MODELS[differences["model"].iloc[0]]
    rows = differences.assign(
        label=[MODELS[other].title for other in differences["other"]],
        value=differences["difference"],
        link=[link("rivals", against=other) for other in differences["other"]],
    )
    caption = (
        "A bar that stays right of the dotted line is a lead beyond noise. The bars hold together "
        "at 95%, allowing for the best having been picked. Click a point to see that pair."
    )
    figure = intervals_figure(rows, "Gain in PVE")
    return Chart("gains", f"The lead of {best.phrase}", caption, figure, differences, True)


def _costs(summary: pd.DataFrame) -> Chart:
    rows = summary.assign(label=[MODELS[model].title for model in summary["model"]])
    caption = "The most accurate model is at the top. Times differ a little from run to run."
    data = summary[["model", "pve", "seconds"]]
    return Chart("cpu-time", "CPU time", caption, cost_figure(rows), data, half_width=True)


def _folds(summary: pd.DataFrame, by_fold: pd.DataFrame, score: str) -> Chart:
    title, chance = _SCORES[score]
    models = {model: MODELS[model].title for model in summary["model"]}
    folds, overall = (
        rows.assign(
            value=rows[score],
            hover=[
                f"{plain(at)}<br>{signed(v, '.3f')}"
                for at, v in zip(places, rows[score], strict=True)
            ],
        )
        for rows, places in ((by_fold, "Fold " + by_fold["fold"]), (summary, models.values()))
    )
    caption = "The dotted line is a model that knows nothing."
    if lined := 1 < len(models) <= _MOST_JOINED:
        caption += " A grey line joins one fold's scores: a real gain tilts most lines one way."
    figure = folds_figure(folds, models, overall, title, chance, lined=lined)
    return Chart(f"{score}-by-fold", title, caption, figure, by_fold, half_width=True)


def scores_by(
    scores: pd.DataFrame, key: str, models: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """A row for each fold or drug, with the scores of each model."""
    table, titles = TABLES[f"by_{key}"], {model: MODELS[model].title for model in models}
    values, columns = side_by_side(scores, [key], "model", titles, table.only(*_SCORES))
    rows = scores[[key, "n"]].drop_duplicates(key).join(values, on=key)
    return rows, table.only(key) | columns | table.only("n")


def drugs_section(by_drug: pd.DataFrame, shown: Sequence[str]) -> Section:
    rows, columns = scores_by(by_drug, "drug", shown)
    rows = rows.sort_values(f"pve_{shown[0]}", ascending=False, kind="stable")
    rows["link"] = drug_links("drug", rows["drug"])
    if len(shown) > 1:
        scores = [score for score in _SCORES if by_drug[score].notna().any()]
        charts = [_versus(rows, score, *shown) for score in scores]
    else:
        charts = [_bars(rows, shown[0])]
    text = "One drug's score rests on few responses, so small differences between drugs are noise."
    listing = Listing(
        "drugs", "Each drug", rows[list(columns)], columns, links=rows["link"].tolist()
    )
    return Section("drugs", "Drugs", text, blocks=[*charts, listing])


def _versus(rows: pd.DataFrame, score: str, model: str, other: str) -> Chart:
    labels = {f"{score}_{name}": MODELS[name].title for name in (model, other)}
    caption = (
        f"Drugs above the dotted line are better predicted by {MODELS[model].phrase}. Click one to "
        "see its cell lines."
    )
    return versus_chart(f"{score}-by-drug", f"{_SCORES[score][0]} by drug", caption, rows, labels)


def _bars(rows: pd.DataFrame, model: str) -> Chart:
    top = rows.head(_MOST_BARS).rename(columns={f"pve_{model}": "pve"})
    hover = [f"<b>{plain(d)}</b><br>PVE {signed(v)}" for d, v in top[["drug", "pve"]].to_numpy()]
    bars = top.assign(label=top["drug"].map(short), value=top["pve"], hover=hover)
    figure = ranked_bars(bars, _SCORES["pve"][0])
    caption = "Click a bar to see the drug's cell lines."
    return Chart("pve-by-drug", "Best predicted drugs", caption, figure, top[["drug", "pve"]])
