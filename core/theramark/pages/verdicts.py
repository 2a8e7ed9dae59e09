"""What several kinds judge alike: q-values by family, and the words for their verdicts."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.methods.significance import FALSE_DISCOVERY_RATE, benjamini_hochberg
from theramark.wording import counted

TOO_FEW_SHUFFLES = "Too few shuffles to tell"
TISSUE_HIGHER = "Tissue alone scores higher"
FAR_OFF = "Predicted values are far off"


def q_values(
    tests: pd.DataFrame, p: str, family: list[str], planned: Callable[..., int]
) -> FloatArray:
    """Of the column `p`. From a family's values, `planned` gives how many tests it should have."""
    found, p_values = np.empty(len(tests)), tests[p].to_numpy(np.float64)
    for key, rows in tests.reset_index(drop=True).groupby(family):
        found[rows.index] = benjamini_hochberg(p_values[rows.index], planned(*key))
    return found


def too_few(question: str, draw: str = "shuffle") -> str:
    """The middle of a sentence. `question` is such as "protein levels predict lapatinib"."""
    return f"too few {draw}s to tell whether {question}"


def too_few_note(undecided: int, most: int, family: int, draw: str = "shuffle") -> str:
    """`family` counts the tests that share a false discovery rate."""
    if not undecided:
        return ""
    enough = math.ceil(2 * family / FALSE_DISCOVERY_RATE)
    return (
        f"Too few {draw}s to tell for {counted(undecided, 'test')}: with {most:,}, p cannot fall "
        f'below {1 / (1 + most):.2g}. Run again with "{draw.capitalize()}s" at {enough:,} or more.'
    )


def tissue_higher_aside(drugs: int) -> str:
    """Follows a count of the drugs that are predicted beyond tissue, which leaves these out."""
    return f" (for {drugs:,} more, tissue alone scores higher)" if drugs else ""


def far_off(model: str) -> str:
    """The middle of a sentence, for a run in which nothing else passed."""
    return f"{model} can rank lines better than chance, but the predicted values are far off"


def far_off_note(names: str) -> str:
    return (
        f"Not counted: {names}, where the lines are ranked better than by chance but the predicted "
        "values are far off (R² under −1). Look for a few extreme values."
    )
