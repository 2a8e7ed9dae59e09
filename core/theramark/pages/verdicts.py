"""The words that several kinds' verdicts and notes share."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray
from theramark.methods.significance import FALSE_DISCOVERY_RATE, p_text
from theramark.wording import Caveat, capitalised, counted, joined

TOO_FEW_SHUFFLES = "Too few shuffles to tell"
TISSUE_HIGHER = "Tissue alone scores higher"
FAR_OFF = "Predicted values are far off"
_MEASUREMENTS = {
    "protein": "protein levels",
    "rna": "RNA levels",
    "pathway": "pathway activities",
    "mutation": "mutations",
    "copy-number": "copy numbers",
    "dependency": "gene dependencies",
    "drug-screen": "responses to other drugs",
    "tissue": "tissue means",
}


def is_far_off(explained: ArrayLike) -> BoolArray:
    """From R² or PVE: whether another line's response, picked at random, would be closer."""
    return np.asarray(explained, np.float64) < -1


def as_headline(claim: str, *, simulated: bool) -> str:
    """A kind's verdict, which it words as the middle of a sentence, as it opens the page."""
    claim = claim.removesuffix(".") + "."
    if simulated:
        return f"In simulated data, {claim}"
    # A name such as "mTORi" or "nutlin-3" keeps its spelling.
    first_word = claim.partition(" ")[0].removesuffix(",")
    return capitalised(claim) if first_word.isalpha() and first_word.islower() else claim


def layer_phrases(layers: pd.DataFrame) -> dict[str, str]:
    """Each `layer` as the plural subject of a sentence, such as "protein levels", by its `kind`."""
    phrases, layers_of_kind = {}, Counter(layers["kind"])
    for layer, kind in zip(layers["layer"], layers["kind"], strict=True):
        if kind not in _MEASUREMENTS:
            phrases[layer] = f"{layer} data"
        elif layers_of_kind[kind] > 1:
            phrases[layer] = f"{_MEASUREMENTS[kind]} ({layer})"
        else:
            phrases[layer] = _MEASUREMENTS[kind]
    return phrases


def any_of(drugs: Iterable[str]) -> str:
    """As "any of 24 drugs", or the drug's name if there is one."""
    names = set(drugs)
    return names.pop() if len(names) == 1 else f"any of {len(names):,} drugs"


def some_of(count: int, drugs: Iterable[str]) -> str:
    """As "3 of 24 drugs", or the drug's name if there is one."""
    names = set(drugs)
    return names.pop() if len(names) == 1 else f"{count:,} of {len(names):,} drugs"


def p_and_q(p: float, q: float) -> str:
    return f"p = {p_text(p)}, q = {p_text(q)}"


def too_few(question: str, draw: str = "shuffle") -> str:
    """The middle of a sentence. `question` is such as "protein levels predict lapatinib"."""
    return f"too few {draw}s to tell whether {question}"


def too_few_note(undecided: int, most: int, family: int, draw: str = "shuffle") -> str:
    """`family` counts the tests that share a false discovery rate."""
    if not undecided:
        return ""
    enough = math.ceil(2 * family / FALSE_DISCOVERY_RATE)
    return Caveat(
        f"Too few {draw}s to tell for {counted(undecided, 'test')}: with {most:,}, p cannot fall "
        f"below {p_text(1 / (1 + most))}. "
        f'Run again with "{draw.capitalize()}s" at {enough:,} or more.'
    )


def tissue_higher_aside(drugs: int) -> str:
    """Follows a count of the drugs that are predicted beyond tissue, which leaves these out."""
    return f" (for {drugs:,} more, tissue alone scores higher)" if drugs else ""


def far_off(model: str) -> str:
    """The middle of a sentence, for a run in which nothing else passed."""
    return f"{model} can rank lines better than chance, but the predicted values are far off"


def far_off_note(names: Iterable[str]) -> str:
    if not (distinct := list(dict.fromkeys(names))):
        return ""
    return Caveat(
        f"Not counted: {joined(distinct, 3)}, where the lines are ranked better than by chance but "
        "the predicted values are far off (R² under −1). Look for a few extreme values."
    )


def outlier_note(models: pd.DataFrame) -> str:
    odd = models.loc[models["outlier"] != "", ["drug", "outlier"]]
    cases = [f"{line} to {drug}" for drug, line in odd.drop_duplicates().to_numpy(object)]
    if not cases:
        return ""
    return Caveat(
        f"A single response lies far from all others: that of {joined(cases, 3)}. It weighs "
        "heavily on the model. If it is a mistake, correct it; give concentrations as logarithms."
    )
