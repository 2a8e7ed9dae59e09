"""What a feature stands for, in words, by the kind of its layer.

A screen's statistics are signed towards dependence or sensitivity, whichever way its values run.
So its words follow from its kind alone, and are never "high" or "low".
"""

from collections.abc import Iterable
from typing import NamedTuple


class ScreenWords(NamedTuple):
    """Each of the first three goes on with a feature's name."""

    lines: str
    trait: str
    state: str
    treatment: str

    @property
    def adjective(self) -> str:
        return self.state.partition(" ")[0]


SCREEN_WORDS = {
    "dependency": ScreenWords("lines that depend on", "dependence on", "dependent on", "knockout"),
    "drug-screen": ScreenWords(
        "lines that are sensitive to", "sensitivity to", "sensitive to", "drug"
    ),
}


def lines_with(kind: str, feature: str) -> str:
    """The lines on which a positive effect acts, as "lines that depend on MDM2"."""
    if words := SCREEN_WORDS.get(kind):
        return f"{words.lines} {feature}"
    return f"lines with {'mutated' if kind == 'mutation' else 'higher'} {trait(kind, feature)}"


def trait(kind: str, feature: str) -> str:
    """As "dependence on MDM2" or "MAPK activity". Any other layer's feature is just its name."""
    if kind == "pathway":
        return f"{feature} activity"
    return f"{SCREEN_WORDS[kind].trait} {feature}" if kind in SCREEN_WORDS else feature


def with_sign_note(caption: str, kinds: Iterable[str]) -> str:
    """For a figure of signed statistics from layers of these kinds."""
    present = set(kinds)
    meanings = [
        f"a screened {words.treatment} stands for {words.trait} "
        + ("its gene" if kind == "dependency" else "it")
        for kind, words in SCREEN_WORDS.items()
        if kind in present
    ]
    return f"{caption} Here {', and '.join(meanings)}." if meanings else caption
