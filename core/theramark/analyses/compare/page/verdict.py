"""The sentence that opens the page, and the notes that qualify it."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.compare.parameters import CompareParameters
from theramark.methods.models.catalogue import MODELS
from theramark.tables import Tables
from theramark.wording import counted, joined, quoted, signed

# A drug weighs too much in the PVE if it has this many times an even share.
_OUTSIZE = 3
_ENOUGH_FOLDS = 5
_MOST_NAMED = 4
_MANY_MODELS = 6


def verdict(summary: pd.DataFrame, differences: pd.DataFrame) -> str:
    if summary.empty:
        return "no response was predicted by every model, so they cannot be compared"
    best, pve = summary.iloc[0], summary.set_index("model")["pve"]
    name = MODELS[best["model"]].phrase
    if not (summary["pve_low"] > 0).any():
        subject = "no model was" if len(summary) > 1 else f"{name} was not"
        claim = f"{subject} shown to predict new cell lines better than each drug's average"
        noise = f": {_percent(best['pve'])} of variance explained is within the noise between folds"
        return claim + (noise if best["pve"] >= 0.01 else "")
    if differences.empty:
        return f"{name} explains {_percent(best['pve'])} of the variance in new cell lines"
    level = differences.loc[~(differences["low"] > 0), "other"].tolist()
    rivals = level or differences["other"].tolist()
    names = [MODELS[rival].phrase for rival in rivals]
    others = joined(names) if len(names) <= _MOST_NAMED else f"{len(names)} other models"
    figures = f"{_percent(best['pve'])} of variance explained, against "
    figures += ("at most " if len(rivals) > 1 else "") + _percent(pve[rivals[0]])
    if level:
        return f"{name} leads {others}, but not clearly: {figures}"
    return f"{name} predicts new cell lines better than {others}: {figures}"


def _percent(share: float) -> str:
    return signed(share, "z.1%")


def notes(parameters: CompareParameters, tables: Tables) -> list[str]:
    lines, by_drug = tables.read("lines"), tables.read("by_drug")
    layers = tables.read("layers")["layer"].tolist()
    column = parameters.fold_column
    source = f"from the column {quoted(column)}" if column else "drawn at random"
    design = (
        f"{counted(len(lines), 'cell line')} and {counted(by_drug['drug'].nunique(), 'drug')}, in "
        f"{lines['fold'].nunique()} folds {source}. Each line is predicted from the other folds."
    )
    if layers and parameters.chosen_models != ["tissue"]:
        design += f" Layers: {joined(layers)}."
    if "lacrosse" in parameters.chosen_models and not parameters.background:
        design += " Lacrosse ran as published, without its background."
    return [
        *_leaks(tables),
        design,
        *_gaps(parameters, tables, lines),
        *_weights(by_drug.drop_duplicates("drug")),
    ]


def _leaks(tables: Tables) -> Iterator[str]:
    if patients := tables.read("facts")["split_patients"].sum():
        yield (
            f"These folds split the lines of {counted(patients, 'patient')}, which can flatter a "
            "model that recognises the patient. Leave the fold column empty to keep them together."
        )


def _gaps(parameters: CompareParameters, tables: Tables, lines: pd.DataFrame) -> Iterator[str]:
    facts, scored = tables.read("facts").iloc[0], tables.read("by_fold")
    if pd.notna(scarce := facts["scarce_layers"]) and scarce:
        yield f"Left out: {scarce}, which under half of the lines have."
    if facts["without_layer"]:
        yield f"Left out: {counted(facts['without_layer'], 'line')} with none of the layers."
    if facts["without_fold"]:
        yield f"Left out: {counted(facts['without_fold'], 'line')} with no fold."
    unscored = {*parameters.models, *tables.read("skipped_models")["model"]} - set(scored["model"])
    if unscored:
        failed = joined([MODELS[model].phrase for model in sorted(unscored)])
        yield f"There is no score for {failed}, which could not predict every response."
    if lost := sorted(set(lines["fold"]).difference(scored["fold"])):
        yield (
            f"Not every model predicted fold {joined(lost)}. So that all are scored on the same "
            "responses, no model's score includes those lines."
        )
    if (folds := scored["fold"].nunique()) < _ENOUGH_FOLDS:
        yield f"With {counted(folds, 'fold')}, only a large gain stands out from noise. Try 10."
    if (models := scored["model"].nunique()) >= _MANY_MODELS:
        yield (
            f"The best of {models} models is partly the luckiest. Its leads are corrected for "
            "that, so only large ones stand out; its own score is not."
        )
    if "tissue" in parameters.chosen_models:
        if lines["tissue"].nunique() == 1:
            yield "The lines do not differ in tissue, so the tissue model is each drug's average."
        elif (lines.groupby("tissue")["fold"].nunique() == 1).all():
            yield "Whole tissues are held out, so the tissue model is each drug's average."


def _weights(drugs: pd.DataFrame) -> Iterator[str]:
    heaviest = drugs.nlargest(1, "variance_share").iloc[0]
    if heaviest["variance_share"] > max(_OUTSIZE / len(drugs), 0.1):
        yield (
            f"{heaviest['drug']} holds {heaviest['variance_share']:.0%} of the variance, as a few "
            "of its responses lie far from the rest. Go by concordance, or leave that drug out."
        )
