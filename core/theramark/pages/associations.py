"""The columns, words and links that an `associate` run and the explorer both give a pair."""

from collections.abc import Mapping, Sequence
from typing import overload

import pandas as pd

from theramark.figures.style import explore
from theramark.pages.features import SCREEN_WORDS, lines_with
from theramark.response_words import ResponseWords
from theramark.tables import INTERVAL_END, Column, name_columns

_MEASURED = {
    "rna": " RNA",
    "protein": " protein",
    "copy-number": " copy number",
    "pathway": " activity",
}
SIGN = "Positive means more sensitive."
_FAMILY = "Benjamini-Hochberg over the features of one layer, for one drug."
_ONE_TISSUE = "Empty for one tissue."

COLUMNS = {
    **name_columns("drug", "layer", "feature"),
    "test": Column("text", "Test", 'The correlation tested, or "welch" for a feature of 0 and 1.'),
    "n": Column("integer", "Lines", "Cell lines with both values, one for each patient."),
    "spearman": Column("number", "Spearman", SIGN),
    "pearson": Column("number", "Pearson", SIGN),
    "difference": Column(
        "number",
        "Difference",
        f"Of lines with a 1 from lines with a 0, in response units. {SIGN}",
        holds="difference",
    ),
    "p_value": Column(
        "number",
        "p",
        "The test's p, unless wide tissues, outliers, ties or a small group make it too small.",
    ),
    "q_value": Column("number", "q", _FAMILY),
    "effect_beyond_tissue": Column(
        "number", "r beyond tissue", f"The tested correlation, within tissues. {_ONE_TISSUE}"
    ),
    "p_beyond_tissue": Column("number", "p beyond tissue", f"As p, within tissues. {_ONE_TISSUE}"),
    "q_beyond_tissue": Column("number", "q beyond tissue", _FAMILY),
    "p_textbook": Column("number", "Textbook p", "The test's p, with no such allowance."),
}
REASON = Column("text", "Reason", "Why the pair has no test.")
ESTIMATE = {
    "effect": Column("number", "r", SIGN),
    "low": Column("number", "r, low", INTERVAL_END),
    "high": Column("number", "r, high", INTERVAL_END),
}
LAYER_COUNTS = {
    "lines": Column("integer", "Lines", "With the response and the layer, one per patient."),
    "tested": Column("integer", "Tested", "Features that vary in enough lines."),
}
DETECTABLE = Column(
    "number", "Detectable r", "A lone association this strong is found four times in five."
)


def goes_with(pair: "pd.Series[str]", kind: str, words: ResponseWords) -> str:
    """Such as "mutant TP53 goes with resistance to nutlin-3", in this kind of layer."""
    end = words.end(float(pair["effect"]))
    if kind in SCREEN_WORDS:
        return f"{lines_with(kind, pair['feature'])} are {end.more} {words.to} {pair['drug']}"
    if pair["test"] == "welch":
        subject = f"{'mutant' if kind == 'mutation' else 'having'} {pair['feature']}"
    else:
        subject = f"higher {pair['feature']}{_MEASURED.get(kind, '')}"
    return f"{subject} goes with {end.noun} {words.to} {pair['drug']}"


class PairLinks(Sequence[str]):
    """Each row's pair page. Few of 60,000 rows are shown, so a link is made when asked for."""

    def __init__(self, pairs: pd.DataFrame, carried: Mapping[str, Sequence[str]]) -> None:
        self._names = [pairs[name].array for name in ("drug", "layer", "feature")]
        self._carried = carried

    def __len__(self) -> int:
        return len(self._names[0])

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            rows = zip(*(names[at].tolist() for names in self._names), strict=True)
            return [self._link(*row) for row in rows]
        return self._link(*(names[at] for names in self._names))

    def _link(self, drug: str, layer: str, feature: str) -> str:
        return explore("pair", drug=drug, layer=layer, feature=feature, **self._carried)
