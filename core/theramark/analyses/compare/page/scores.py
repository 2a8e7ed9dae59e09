"""The sections that score the models: overall, by fold and by drug."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.compare.models import MODELS
from theramark.analyses.compare.tables import TABLES
from theramark.analyses.page import Chart, Control, Listing, Section
from theramark.analyses.tables import Column, Tables
from theramark.figures.comparison import folds_figure, versus_figure
from theramark.figures.marks import short, signed
from theramark.figures.profiles import ranked_bars
from theramark.figures.style import link, plain
from theramark.wording import capitalised, counted

# Each score's name, its title and what chance scores.
_SCORES = {"pve": ("Variance explained (PVE)", 0.0), "c_index": ("Concordance index", 0.5)}
_MOST_BARS = 30


def models_section(tables: Tables) -> Section:
    summary, by_fold, differences = map(tables.read, ("summary", "by_fold", "differences"))
    text = (
        "PVE is the proportion of variance explained: 0 for predicting each drug's average, 1 for "
        "perfect predictions. Concordance is how often the more sensitive of two lines is picked."
    )
    if len(differences):
        text = f"{_lead(differences.iloc[0], tables)} {text}"
    blocks: list[Chart | Listing] = [
        _folds(summary, by_fold, score) for score in _SCORES if summary[score].notna().any()
    ]
    blocks.append(_listing("summary", summary))
    if len(differences) > 1:
        blocks.append(_listing("differences", differences))
    folds = _side_by_side(by_fold, "fold", summary["model"].tolist())
    blocks.append(Listing("folds", "Each fold", *folds))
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


def _listing(name: str, rows: pd.DataFrame) -> Listing:
    titles = {model: spec.title for model, spec in MODELS.items()}
    named = rows.replace({"model": titles, "other": titles})
    return Listing(name, TABLES[name].title, named, TABLES[name].columns)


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
    if len(models) > 1:
        caption += " A grey line joins one fold's scores: a real gain tilts most lines one way."
    figure = folds_figure(folds, models, overall, title, chance)
    return Chart(f"{score}-by-fold", title, caption, figure, by_fold, half_width=True)


def _side_by_side(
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


def drugs_section(by_drug: pd.DataFrame, ranked: Sequence[str], shown: Sequence[str]) -> Section:
    rows, columns = _side_by_side(by_drug, "drug", shown)
    rows = rows.sort_values(f"pve_{shown[0]}", ascending=False, kind="stable")
    rows["link"] = [link("drug", drug=drug) for drug in rows["drug"]]
    if len(shown) > 1:
        scores = [score for score in _SCORES if by_drug[score].notna().any()]
        charts = [_versus(rows, score, *shown) for score in scores]
    else:
        charts = [_bars(rows, shown[0])]
    titles = {model: MODELS[model].title for model in ranked}
    rivals = {model: title for model, title in titles.items() if model != shown[0]}
    controls = [
        Control("model", "Model", titles, shown[:1]),
        Control("against", "Against", rivals, shown[1:]),
    ]
    text = "One drug's score rests on few responses, so small differences between drugs are noise."
    listing = Listing(
        "drugs", "Each drug", rows[list(columns)], columns, links=rows["link"].tolist()
    )
    return Section("drugs", "Drugs", text, controls if len(ranked) > 2 else [], [*charts, listing])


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
