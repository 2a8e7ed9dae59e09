"""The verdicts that several kinds can reach, in the words that they all use."""

import math

from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.wording import counted

TOO_FEW_SHUFFLES = "Too few shuffles to tell"
TISSUE_HIGHER = "Tissue alone scores higher"
FAR_OFF = "Predicted values are far off"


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
