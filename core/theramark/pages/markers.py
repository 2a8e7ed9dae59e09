"""The mixed model's markers of one drug, as a run's page and the explorer both show them."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import pandas as pd

from theramark.figures.markers import inclusion_bars
from theramark.figures.style import plain
from theramark.pages.basis import n_is
from theramark.pages.features import lines_with, with_sign_note
from theramark.pages.page import Chart, Listing
from theramark.response_words import ResponseWords
from theramark.tables import Column, name_columns
from theramark.wording import capitalised, counted, signed

MARKER_COLUMNS = {
    **name_columns("layer", "feature"),
    "effect": Column(
        "number",
        "Effect",
        "If it is a marker: SDs of response for one SD of the feature, or for carrying the "
        "mutation. Positive means more sensitive.",
    ),
    "inclusion": Column(
        "number", "Inclusion", "The probability that this very feature has an effect of its own."
    ),
    "credible_set": Column(
        "integer",
        "Credible set",
        "Features with one number stand for one marker, and hold 95% of its probability.",
    ),
}
_Names = TypeVar("_Names", str, "pd.Series[str]")
POSTERIOR = "Posterior inclusion probabilities (SuSiE)."
_MOST_BARS, _MOST_ALTERNATIVES = 12, 2


def marker_key(layer: _Names, feature: _Names) -> _Names:
    """What stands for a marker in an address."""
    return feature + " (" + layer + ")"


def marker_keys(markers: pd.DataFrame) -> dict[str, str]:
    """Each marker's label, by its key."""
    keys = marker_key(markers["layer"], markers["feature"])
    return dict(zip(keys, _labels(markers), strict=True))


def _labels(markers: pd.DataFrame) -> "pd.Series[str]":
    """Two layers often have a feature of one name."""
    if markers["layer"].nunique() > 1:
        return marker_key(markers["layer"], markers["feature"])
    return markers["feature"]


def markers_text(
    drug: str,
    markers: pd.DataFrame,
    kinds: "Mapping[str, str] | pd.Series[str]",
    words: ResponseWords,
) -> str:
    """`kinds` has each layer's."""
    sets = [_set_text(members, kinds, words) for _, members in markers.groupby("credible_set")]
    if not sets:
        return f"No single marker of {drug} stands out."
    lead = (
        f"{len(sets)} markers of {drug} stand out."
        if sets[1:]
        else f"One marker of {drug} stands out."
    )
    return " ".join([lead, *sets, "A marker need not be a cause."])


def _set_text(
    members: pd.DataFrame, kinds: "Mapping[str, str] | pd.Series[str]", words: ResponseWords
) -> str:
    best, rest = members.iloc[0], members.iloc[1:]
    named = marker_key(rest["layer"], rest["feature"])
    others = rest["feature"].where(rest["layer"] == best["layer"], named).tolist()
    kind, end = kinds[best["layer"]], words.end(best["effect"])
    lines = capitalised(lines_with(kind, best["feature"]))
    text = f"{lines} ({best['layer']}) are {end.more}, all else being equal"
    if len(others) > _MOST_ALTERNATIVES:
        return f"{text}; the marker is this or one of {len(others):,} features that go with it."
    return text + (f"; the marker is this or {' or '.join(others)}." if others else ".")


def sets_in_brief(markers: pd.DataFrame, by: list[str]) -> "pd.Series[str]":
    """As "BRAF; ERBB2 or 2 others", for each group that has a credible set."""
    labelled = markers.assign(label=_labels(markers))
    sets = labelled.groupby([*by, "credible_set"])["label"].agg(["first", "size"])
    texts = [
        name + (f" or {counted(size - 1, 'other')}" if size > 1 else "")
        for name, size in zip(sets["first"], sets["size"], strict=True)
    ]
    return pd.Series(texts, sets.index, dtype="str").groupby(by).agg("; ".join).rename("markers")


def marker_hover(markers: pd.DataFrame) -> list[str]:
    return [
        f"<b>{plain(feature)}</b> · {plain(layer)}<br>Inclusion {signed(inclusion, '.0%')}<br>"
        f"Effect {signed(effect)}" + ("" if pd.isna(number) else f"<br>Credible set {number:.0f}")
        for layer, feature, effect, inclusion, number in markers[list(MARKER_COLUMNS)].to_numpy()
    ]


def inclusion_chart(
    drug: str,
    markers: pd.DataFrame,
    links: Sequence[str],
    kinds: "Mapping[str, str] | pd.Series[str]",
    words: ResponseWords,
    lines: int,
) -> Chart:
    shown = markers.assign(hover=marker_hover(markers), link=links)
    shown = shown[shown.index.isin(shown["inclusion"].nlargest(_MOST_BARS).index)]
    caption = (
        "The probability that each feature has an effect of its own, beyond tissue and the rest. "
        f"Features that go together share it. Orange marks {words.high.label} lines, and blue "
        f"{words.low.label} ones. Click a bar to see the cell lines."
    )
    caption = with_sign_note(caption, (kinds[layer] for layer in shown["layer"]))
    data = shown[list(MARKER_COLUMNS)]
    title = f"Likeliest markers of {drug}"
    basis = f"{drug}, {n_is(lines)} {POSTERIOR}"
    return Chart(
        "top-markers", title, caption, inclusion_bars(shown), data, half_width=True, basis=basis
    )


def markers_listing(markers: pd.DataFrame, links: Sequence[str]) -> Listing:
    columns = {"feature": MARKER_COLUMNS["feature"], **MARKER_COLUMNS}
    return Listing("marker-list", "Markers", markers[list(columns)], columns, links=links)
