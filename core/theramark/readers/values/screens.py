"""Whether a matrix is a screen of knockouts, and the direction of a screen that is a layer."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from theramark.arrays import FloatArray
from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.panel import Direction, LayerKind
from theramark.readers.source import Reading, Source
from theramark.readers.tables.account import answers_to
from theramark.readers.text.measures import as_stated
from theramark.readers.values.grid import Grid
from theramark.readers.values.layers import HIGHEST_LOG, kind_by_names, words_in
from theramark.readers.values.mutations import has_call_words

_EFFECTS = re.compile(r"gene ?effect|chronos|\bceres\b|demeter|gene dep scores")
_PROBABILITIES = re.compile(r"gene ?dependency|probabilit")
# Every line needs its ribosome, proteasome and RNA polymerase.
_ESSENTIAL = re.compile(r"(RP[LS]\d\d?A?|PSM[ABCD][1-7]|POLR2[A-I])( \(\d+\))?")
_FEWEST_ESSENTIAL = 20
_HIGHEST_MEAN_IN_SDS = 0.2

_ANSWERS: dict[LayerKind | None, dict[str, str]] = {
    "dependency": {
        "resistant": "Lower is more dependent, as in gene effects",
        "sensitive": "Higher is more dependent, as in probabilities",
    },
    "drug-screen": {
        "resistant": "Higher is more resistant, as in IC50 or viability",
        "sensitive": "Higher is more sensitive, as in inhibition",
    },
}
_NO_SCREEN = Answer(label="It is no screen", option="kind", value="other")
_AS_RESPONSE = Answer(label="Use it as the response", role="response")


def settle_knockouts(grid: Grid, source: Source, titles: Sequence[str]) -> bool:
    """Whether a layer is a screen of knockouts. If so, the grid now states what the file settles.

    A name settles the direction only where the values bear it out.
    """
    if source.options.kind not in (None, "dependency"):
        return False
    titles = [*titles, grid.account.options.get("value_column") or ""]
    named = source.options.kind or kind_by_names(grid, source, titles)
    if named not in (None, "dependency"):
        return False
    is_scaled = _has_scale_of_gene_effects(grid)
    if not (source.options.kind or is_scaled or (named and _may_be_scores(grid))):
        return False
    texts = [source.filename, source.label, *titles[:10], source.options.measure or ""]
    words, (lowest, highest) = words_in(" ".join(texts)), grid.extremes()
    name = "dependency score"
    direction: Direction | None = None
    if is_scaled or (_EFFECTS.search(words) and _may_be_gene_effects(grid)):
        name, direction = "gene effect", "resistant"
    elif _PROBABILITIES.search(words) and lowest >= 0 and highest <= 1:
        name, direction = "probability of dependency", "sensitive"
    stated = as_stated(source.options.measure) if source.options.measure else grid.stated
    if (direction and not source.options.measure) or not stated.measure.name:
        stated = as_stated("").with_measure(name=name)
    grid.stated = replace(stated, higher_is=direction, concentration=False)
    return True


def _may_be_scores(grid: Grid) -> bool:
    """Counts of guides, and calls, may also be named after CRISPR."""
    lowest, highest = grid.extremes()
    are_amounts = lowest >= 0 and highest > (1 if grid.whole else HIGHEST_LOG)
    return not (are_amounts or has_call_words(grid))


def _may_be_gene_effects(grid: Grid) -> bool:
    """They lie below 0 on average, or around it if scaled. Negated ones lie above."""
    values = _sample(grid.values)
    return bool(values.mean() < _HIGHEST_MEAN_IN_SDS * values.std())


def _sample(rows: FloatArray) -> FloatArray:
    """The values of a few hundred rows, without gaps; a lone 0 if they have none."""
    values = rows[:: 1 + len(rows) // 500]
    return values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)


def _has_scale_of_gene_effects(grid: Grid) -> bool:
    """On it most genes score 0, and those that every line needs score about -1."""
    essential = [at for at, name in enumerate(grid.features) if _ESSENTIAL.fullmatch(name)]
    if len(essential) < _FEWEST_ESSENTIAL:
        return False
    needed, usual = (np.median(_sample(rows)) for rows in (grid.values[essential], grid.values))
    return bool(-4 < needed < -0.5 and abs(usual) < 0.2)


def with_direction(source: Source, screen: Reading) -> Reading:
    """A layer's direction is the user's or else the format's. It is never guessed."""
    understood, given = screen.understanding, source.options.higher_is
    kind, stated = understood.options.kind, understood.higher_is
    if understood.options.summary and given not in (None, stated):
        raise InputError(
            f"{source.filename} holds doses, and a higher {understood.options.summary} means more "
            f'{stated}, not "{given}". Leave higher_is unset, or choose another summary.'
        )
    direction: Direction | None = given or stated
    if direction is None:
        what = "knockouts" if kind == "dependency" else "drugs"
        others = [_NO_SCREEN] if kind == "dependency" else [_AS_RESPONSE, _NO_SCREEN]
        raise AmbiguousFileError(
            f"{source.filename} is read as a screen of {what}, but does not say which way its "
            "values run.",
            {"higher_is": list(_ANSWERS[kind])},
            answers_to("higher_is", _ANSWERS[kind]) + ([] if source.options.kind else others),
        )
    options = understood.options.model_copy(update={"higher_is": direction})
    understood = understood.model_copy(update={"options": options, "higher_is": direction})
    return replace(screen, understanding=understood)
