"""How a panel was aligned to a stored model, in words for pages and methods."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from theramark.stored_models.aligning import (
    NO_ANCHOR,
    OWN_LINES,
    SAME_TISSUE_LINES,
    SHARED_LINES,
    UNKNOWN,
)
from theramark.wording import Caveat, counted, quoted


def features_found(layer: str, partner: str, shared: int, features: int) -> str:
    """How many of a layer's features the target has, and where, if under another name."""
    where = f", in {quoted(partner)}" if partner not in ("", layer) else ""
    return f"{layer}: {shared:,} of {counted(features, 'feature')} found{where}."


def unknown_notes(unknown: pd.DataFrame, then: str = "") -> Iterator[str]:
    """From rows of `UNKNOWN`. Each note goes on with `then`, such as ", and so on"."""
    rows = unknown.loc[unknown["lacking"] > 0, list(UNKNOWN.columns)]
    for part, name, lacking, lines in rows.itertuples(index=False):
        who = f"{lacking:,} of {counted(lines, 'line')}" if lacking < lines else "these lines"
        if part == "layer":
            yield Caveat(
                f"The layer {quoted(name)} is missing for {who}, so the rest predicts them{then}. "
                "A model that was trained without that layer may do better."
            )
        elif part == "tissue":
            yield Caveat(
                f"The tissue of {who} is not given, or has a name that the model does not know. "
                f"It counts as average{then}."
            )
        else:
            yield Caveat(
                f"The covariate {quoted(name)} of {who} is not given, or is new to the model. It "
                f"counts as average{then}."
            )


def how_scaled(layer: Mapping[Any, Any]) -> str:
    """Completes "The features were ...", from a row of `Aligned.layers` or of a run's copy."""
    trained, given = (layer[name] for name in ("measure", "target_measure"))
    if not (trained and given) or trained.casefold() == given.casefold():
        return _how_corrected(layer)
    if layer["converted"]:
        return f"converted from {given} to {trained} and {_how_corrected(layer)}"
    how = "taken as measured" if layer["scaling"] == "as-trained" else _how_corrected(layer)
    return f"{how}, though they are {given} and the model's were {trained}"


def _how_corrected(layer: Mapping[Any, Any]) -> str:
    if layer["scaling"] == "as-trained":
        return "taken as measured, on the scale of the training lines"
    return {
        SHARED_LINES: "brought onto the training scale by the lines that both screens have",
        SAME_TISSUE_LINES: "brought onto the training scale by training lines of the same tissues",
        NO_ANCHOR: "centred on the training mean, which allows only ranks",
        OWN_LINES: "each moved to its training mean and SD, so only the order holds",
    }[layer["anchor"]]
