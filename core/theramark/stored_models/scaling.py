"""Bringing a layer of new lines onto a model's scale, without erasing how they really differ."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.methods.anchoring import (
    ANY_TISSUES,
    FEWEST_FOR_EACH_FEATURE,
    SAME_TISSUES,
    UNCHANGED,
    Anchors,
    Correction,
    Expected,
    centred_on_themselves,
)
from theramark.stored_models.privacy import NO_LEVELS, OTHER_TISSUES, TissueLevels
from theramark.tables import Column

Scaling = Literal["auto", "as-trained", "within-target"]
SCALING_HELP = (
    '"auto" corrects the values only if they look like another platform\'s. "as-trained" never '
    'does, and "within-target" corrects each feature. A correction needs lines of the training '
    "screen or of its tissues; without them the result has ranks only."
)
SHARED_LINES, SAME_TISSUE_LINES, NO_ANCHOR = "shared lines", "same tissues", "none"
# Only an upgraded run has it. Its lines were standardised among themselves.
OWN_LINES = "own lines"
ANCHOR = Column(
    "text", "Anchored on", 'What set the scale, if it was corrected. "none" allows only ranks.'
)
MEASURES = {
    "measure": Column("text", "Model's measure"),
    "target_measure": Column("text", "Measure given"),
    "converted": Column("flag", "Converted", "To the model's unit and logarithm, before scaling."),
}

_FEWEST_ANCHORS = 3
# Shared lines stand for training lines of mixed tissues only if they are nearly all of them.
_NEARLY_ALL = 0.8
# A few hundred features tell a platform as well as all do.
_FEATURES_TO_JUDGE = 600


@dataclass(frozen=True, eq=False)
class NewLayer:
    """One layer of the new lines, beside what the model knows of it.

    `read` gives `lines` by a slice of `features` (feature, centre, scale). `lines` has `shared` (it
    is a training line), `patient` and `group`: that of `levels` which it belongs to, if any.
    `group_sizes` counts the training lines of each.
    """

    read: Callable[[slice], FloatArray]
    lines: pd.DataFrame
    features: pd.DataFrame
    levels: TissueLevels
    group_sizes: "pd.Series[int]"

    def anchors(self, chosen: BoolArray | None, columns: slice = slice(None)) -> Anchors:
        """The `chosen` lines against their groups, or all lines against all training lines."""
        features, values = self.features[columns], self.read(columns)
        if chosen is None:
            lines, levels = self.lines.assign(group=OTHER_TISSUES), NO_LEVELS
            sizes = pd.Series({OTHER_TISSUES: self.group_sizes.sum()})
        else:
            lines, levels, sizes = self.lines[chosen], self.levels, self.group_sizes
            values = values[chosen]
        counts = lines.groupby("group")["shared"].agg(["sum", "size"])
        size = sizes[counts.index]
        shared = np.minimum(counts["sum"], size)
        new, share = counts["size"] - shared, counts["size"].to_numpy() / len(lines)
        means, sds = levels.by_group(counts.index, features)
        mean, within, patients = share @ means, share @ sds**2, lines["patient"].nunique()
        error = (shared * (1 - shared / size) + new * (1 + new / size)).sum()
        expected = Expected(
            features["centre"].to_numpy(),
            features["scale"].to_numpy(),
            mean,
            variance=within + share @ (means - mean) ** 2,
            within=within,
            chance=error / (len(lines) * patients),
            freedom=max(0.0, 1 - (shared**2 / size).sum() / len(lines)),
        )
        return Anchors(values, expected, patients)

    def patients(self, chosen: BoolArray) -> int:
        return int(self.lines["patient"][chosen].nunique())


def find_correction(layer: NewLayer, scaling: Scaling) -> tuple[Correction, str]:
    """The correction and what it is anchored on, which is "" where the values stay as they are.

    With `NO_ANCHOR` it moves the lines to the training mean, so it serves only to rank them.
    """
    if scaling == "within-target" and len(layer.lines) < FEWEST_FOR_EACH_FEATURE:
        raise InputError(
            f"Rescaling within the target needs {FEWEST_FOR_EACH_FEATURE} cell lines with the "
            'layer. Add lines, or choose the scaling "auto".'
        )
    correction, anchor = _correction(layer, automatic=scaling == "auto")
    shared = layer.lines["shared"].to_numpy()
    if scaling == "auto" and anchor in (SAME_TISSUE_LINES, NO_ANCHOR) and shared.any():
        # Even one training line can show that it is the other lines that differ.
        shared_lines = layer.anchors(shared)
        closer = shared_lines.misfit(UNCHANGED) < shared_lines.misfit(correction)
        if closer and shared_lines.fit(UNCHANGED, ANY_TISSUES):
            return UNCHANGED, ""
    return correction, anchor


def _correction(layer: NewLayer, *, automatic: bool) -> tuple[Correction, str]:
    """The smallest correction that fits, as each further step takes real differences with it."""
    some = slice(None, None, 1 + len(layer.features) // _FEATURES_TO_JUDGE)
    chosen, anchor = _choose_anchors(layer)
    anchors = layer.anchors(chosen, some)
    mixed = chosen is None or (layer.lines["group"][chosen] == OTHER_TISSUES).mean() > 0.5
    complete = anchors.expected.freedom <= 1 - _NEARLY_ALL
    if automatic and (complete or not centred_on_themselves(layer.read(some))):
        if anchors.fit(UNCHANGED, ANY_TISSUES if mixed else SAME_TISSUES):
            return UNCHANGED, ""
        for common in (anchors.one_shift(), anchors.one_shift_and_stretch()):
            if anchors.fit(common, SAME_TISSUES):
                return common, anchor
    if anchors.patients >= FEWEST_FOR_EACH_FEATURE and (complete or not mixed):
        return layer.anchors(chosen).each_feature(), anchor
    return _for_ranks(layer.anchors(None)), NO_ANCHOR


def _choose_anchors(layer: NewLayer) -> tuple[BoolArray | None, str]:
    shared, placed = layer.lines["shared"].to_numpy(), layer.lines["group"].notna().to_numpy()
    if layer.patients(shared) >= FEWEST_FOR_EACH_FEATURE:
        return shared, SHARED_LINES
    if layer.patients(placed) >= _FEWEST_ANCHORS:
        return placed, SHARED_LINES if (placed == shared).all() else SAME_TISSUE_LINES
    return None, NO_ANCHOR


def _for_ranks(everyone: Anchors) -> Correction:
    shift = everyone.one_shift()
    if everyone.fit(shift, ANY_TISSUES):
        return shift
    enough = everyone.patients >= FEWEST_FOR_EACH_FEATURE
    return everyone.each_feature() if enough else everyone.one_shift_and_stretch()


def needs_conversion(trained: Measure, given: Measure) -> bool:
    return given.converts_to(trained) and not given.is_like(trained)


def measure_facts(trained: Measure, given: Measure) -> tuple[str, str, bool]:
    """A layer's `MEASURES`."""
    ours, theirs = (one.label("values") if one.is_known else "" for one in (trained, given))
    return ours, theirs, needs_conversion(trained, given)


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
