"""The sections that score the models: overall, by fold and by drug."""

from collections.abc import Mapping, Sequence

import pandas as pd

from theramark.analyses.compare.tables import TABLES
from theramark.figures.comparison import cost_figure, folds_figure, intervals_figure, versus_figure
from theramark.figures.marks import short, signed
from theramark.figures.profiles import ranked_bars
from theramark.figures.style import link, plain
from theramark.methods.models.catalogue import MODELS
from theramark.pages.page import Chart, Listing, Section
from theramark.tables import Column, Tables
from theramark.wording import capitalised, counted, joined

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
    columns = {**TABLES["summary"].columns, **({"seconds": _SECONDS} if len(times) else {})}
    blocks.append(titled_listing("summary", TABLES["summary"].title, summary, columns))
    if len(differences) > 1:
        spec = TABLES["differences"]
        blocks.append(titled_listing("differences", spec.title, differences, spec.columns))
    return Section("models", "Models", text, blocks=blocks)


def _lead(closest: pd.Series, tables: Tables) -> str:
    folds = tables.read("by_fold")["fold"].nunique()
    drugs = tables.read("by_drug", columns=["drug"])["drug"].nunique()
    interval = f"95% interval {signed(closest['low'], 'z.3f')} to {signed(closest['high'], '.3f')}"
    return (
        f"{capitalised(MODELS[closest['model']].phrase)} scores {closest['difference']:.3f} more "
        f"PVE than {MODELS[closest['other']].phrase} ({interval if folds > 1 else 'no interval'}), "
        f"and is ahead in {closest['folds_ahead']} of {counted(folds, 'fold')} and for "
        f"{closest['drugs_ahead']:,} of {counted(drugs, 'drug')}."
    )


def _beaten(differences: pd.DataFrame) -> str:
    beaten = [MODELS[other].phrase for other in differences.loc[differences["low"] > 0, "other"]]
    some = 0 < len(beaten) < len(differences)
    return f" Its lead is beyond the noise over {joined(beaten)}." if some else ""


def titled_listing(
    name: str, title: str, rows: pd.DataFrame, columns: Mapping[str, Column]
) -> Listing:
    """With models' titles in place of their names."""
    titles = {model: spec.title for model, spec in MODELS.items()}
    named = rows[list(columns)].replace({"model": titles, "other": titles})
    return Listing(name, title, named, columns)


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


def side_by_side(
    scores: pd.DataFrame, key: str, models: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """A row for each fold or drug, with the scores of each model."""
    declared = TABLES[f"by_{key}"].columns
    rows, columns = scores[[key, "n"]].drop_duplicates(key), {key: declared[key]}
    for score in _SCORES:
        for model in models:
            values = scores[scores["model"] == model].set_index(key)[score]
            rows[f"{score}_{model}"] = rows[key].map(values)
            title = f"{declared[score].title}: {MODELS[model].title}"
            columns[f"{score}_{model}"] = Column("number", title, declared[score].help)
    return rows, {**columns, "n": declared["n"]}


def drugs_section(by_drug: pd.DataFrame, shown: Sequence[str]) -> Section:
    rows, columns = side_by_side(by_drug, "drug", shown)
    rows = rows.sort_values(f"pve_{shown[0]}", ascending=False, kind="stable")
    rows["link"] = [link("drug", drug=drug) for drug in rows["drug"]]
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
    x, y = f"{score}_{other}", f"{score}_{model}"
    rows = rows.dropna(subset=[x, y])
    ours, theirs = MODELS[model].title, MODELS[other].title
    hover = [
        f"<b>{plain(drug)}</b><br>{ours}: {signed(mine)}<br>{theirs}: {signed(rival)}"
        for drug, mine, rival in rows[["drug", y, x]].to_numpy(object)
    ]
    figure = versus_figure(rows.assign(x=rows[x], y=rows[y], hover=hover), theirs, ours)
    caption = (
        f"Drugs above the dotted line are better predicted by {MODELS[model].phrase}. Click one to "
        "see its cell lines."
    )
    title = f"{_SCORES[score][0]} by drug"
    return Chart(f"{score}-by-drug", title, caption, figure, rows[["drug", y, x]], half_width=True)


def _bars(rows: pd.DataFrame, model: str) -> Chart:
    top = rows.head(_MOST_BARS).rename(columns={f"pve_{model}": "pve"})
    hover = [f"<b>{plain(d)}</b><br>PVE {signed(v)}" for d, v in top[["drug", "pve"]].to_numpy()]
    bars = top.assign(label=top["drug"].map(short), value=top["pve"], hover=hover)
    figure = ranked_bars(bars, _SCORES["pve"][0])
    caption = "Click a bar to see the drug's cell lines."
    return Chart("pve-by-drug", "Best predicted drugs", caption, figure, top[["drug", "pve"]])
