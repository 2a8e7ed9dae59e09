"""The words of a `compare` run: its verdict, the notes that qualify it, and its methods."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.compare.parameters import CompareParameters
from theramark.evaluation.protocol import stored_methods, stored_notes
from theramark.methods.models.catalogue import MODELS
from theramark.pages import paragraph as say
from theramark.pages.borrowing import borrowing_note
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, signed

HOW_COMPARED = [
    "Models were ranked by PVE. The 5% error rate was divided among the models to judge whether "
    "one predicted at all, and among all their pairs to judge a gain.",
    "Two-sided paired tests over folds were widened for their shared training lines (Nadeau and "
    "Bengio, 2003), with Holm's correction for all pairs of models.",
]
# A drug weighs too much in the PVE if it has this many times an even share.
_OUTSIZE = 3
_MOST_NAMED, _MANY_MODELS = 4, 6


def verdict(summary: pd.DataFrame, differences: pd.DataFrame) -> str:
    if summary.empty:
        return "no model predicted every response, so they cannot be compared"
    best = summary.iloc[0]
    name, explained = MODELS[best["model"]].phrase, signed(best["pve"], "z.1%")
    if not summary["predicts"].any():
        subject = "no model was" if len(summary) > 1 else f"{name} was not"
        claim = f"{subject} shown to predict new cell lines better than each drug's average"
        noise = f": {explained} of variance explained is within the noise"
        return claim + (noise if best["pve"] >= 0.01 else "")
    if differences.empty:
        return f"{name} explains {explained} of the variance in new cell lines"
    rivals, is_clear = _rivals(differences)
    names = [MODELS[rival].phrase for rival in rivals]
    others = joined(names) if len(names) <= _MOST_NAMED else f"{len(names)} other models"
    if is_clear:
        return f"{name} predicts new cell lines better than {others}"
    return f"{name} leads {others}, but not clearly"


def _rivals(differences: pd.DataFrame) -> tuple[list[str], bool]:
    """The models that the best does not clearly beat, or else all; and whether it beats all."""
    unbeaten = differences.loc[~(differences["low"] > 0), "other"].tolist()
    return unbeaten or differences["other"].tolist(), not unbeaten


def _margin(summary: pd.DataFrame, differences: pd.DataFrame) -> Iterator[str]:
    if summary["predicts"].any() and len(differences):
        pve, (rivals, _) = summary.set_index("model")["pve"], _rivals(differences)
        against = "against at most" if len(rivals) > 1 else "against"
        ours, theirs = (signed(score, "z.1%") for score in (pve.iloc[0], pve[rivals[0]]))
        yield f"It explains {ours} of the variance, {against} {theirs}."


def notes(parameters: CompareParameters, tables: Tables) -> Iterator[str]:
    lines, drugs = tables.read("lines"), tables.read("by_drug").drop_duplicates("drug")
    models, layers = tables.read("summary")["model"].tolist(), tables.read("layers")["layer"]
    yield from _margin(tables.read("summary"), tables.read("differences"))
    source = f", from {joined(layers.tolist())}" if models != ["tissue"] else ""
    yield f"{counted(len(drugs), 'drug')} in {counted(len(lines), 'cell line')}{source}."
    opening = f"For {MODELS[models[0]].phrase}, the reference"
    if added := borrowing_note(tables, opening, model=models[0]):
        yield added
    yield from stored_notes(tables)
    if "lacrosse" in models and not parameters.background:
        yield "Lacrosse ran as published, without its background."
    if unscored := [MODELS[model].phrase for model in tables.read("skipped_models")["model"]]:
        yield Caveat(
            f"There is no score for {joined(unscored)}, which could not predict every response."
        )
    if len(models) >= _MANY_MODELS:
        yield (
            f"The best of {len(models)} models is partly the luckiest. The verdict allows for "
            "that, so only large leads stand out."
        )
    if "tissue" in models and lines["tissue"].nunique() == 1:
        yield "The lines do not differ in tissue, so tissue alone is each drug's average."
    elif "tissue" in models and (lines.groupby("tissue")["fold"].nunique() == 1).all():
        yield "Whole tissues are held out, so tissue alone is each drug's average."
    heaviest = drugs.nlargest(1, "variance_share").iloc[0]
    if heaviest["variance_share"] > max(_OUTSIZE / len(drugs), 0.1):
        yield Caveat(
            f"{heaviest['drug']} holds {heaviest['variance_share']:.0%} of the variance, as a few "
            "of its responses lie far from the rest. Look at concordance, or leave that drug out."
        )


def compare_methods(parameters: CompareParameters, tables: Tables) -> str:
    models, drugs = sorted(tables.read("summary")["model"]), tables.read("by_drug")["drug"]
    if not models:
        return say.NOTHING_SCORED
    layers = say.every(tables.read("layers")["layer"])
    return say.paragraph(
        f"Responses of {counted(tables.rows('lines'), 'cell line')} to "
        f"{counted(drugs.nunique(), 'drug')} were predicted by "
        f"{say.every(map(say.model_phrase, models))}.",
        f"Models that read features were given {layers}." if models != ["tissue"] else "",
        parameters.line_limits(),
        parameters.lacrosse_sentences() if "lacrosse" in models else "",
        f"As in {say.KNOWLES}, whole cell lines were held out, the same for every model, and the "
        "concordance index was taken within folds.",
        stored_methods(tables),
    )
