"""What pages want to know of a whole panel, worked out once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.evaluation.cohort import FEWEST_PATIENTS, LOWEST_VIABILITY, as_viability
from theramark.figures.style import explore
from theramark.panel import Layer, Panel

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")
_FEATURES_AT_ONCE = 1024


def per_panel(
    compute: Callable[Concatenate[Panel, _Arguments], _Answer],
) -> Callable[Concatenate[Panel, _Arguments], _Answer]:
    """Keeps each answer while its panel lives. Threads share answers, so none may be changed.

    Arguments must come from a short list, never from typed text, as nothing is evicted.
    """
    known: WeakKeyDictionary[Panel, dict[Hashable, _Answer]] = WeakKeyDictionary()

    @wraps(compute)
    def kept(panel: Panel, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Answer:
        answers, key = known.setdefault(panel, {}), (args, tuple(kwargs.items()))
        if key not in answers:
            answers[key] = compute(panel, *args, **kwargs)
        return answers[key]

    return kept


def per_two_panels(
    compute: Callable[Concatenate[Panel, Panel, _Arguments], _Answer],
) -> Callable[Concatenate[Panel, Panel, _Arguments], _Answer]:
    """As `per_panel`, while both live. An answer must hold neither."""
    known: WeakKeyDictionary[Panel, WeakKeyDictionary[Panel, dict[Hashable, _Answer]]]
    known = WeakKeyDictionary()

    @wraps(compute)
    def kept(
        panel: Panel, other: Panel, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Answer:
        answers = known.setdefault(panel, WeakKeyDictionary()).setdefault(other, {})
        if (key := (args, tuple(kwargs.items()))) not in answers:
            answers[key] = compute(panel, other, *args, **kwargs)
        return answers[key]

    return kept


@dataclass(frozen=True)
class LayerSummary:
    """Over the panel's lines that have the layer.

    `features` has each one's `lines`, `mean` and `sd`; `filled` is each line's share of them.
    """

    features: pd.DataFrame
    filled: "pd.Series[float]"
    binary: bool


@per_panel
def layer_summary(panel: Panel, name: str) -> LayerSummary:
    values = panel.layers[name].values
    lines = panel.lines_in(name)
    matrix, rows = values.to_numpy(np.float64).T, values.index.get_indexer(lines)
    blocks, filled, binary = [], np.zeros(len(lines)), not panel.layers[name].is_screen
    # In blocks, so that a mapped layer is never copied whole.
    for start in range(0, len(matrix), _FEATURES_AT_ONCE):
        block = matrix[start : start + _FEATURES_AT_ONCE].take(rows, axis=1)
        missing = np.isnan(block)
        binary = binary and bool(((block == 0) | (block == 1) | missing).all())
        filled += (~missing).sum(axis=0)
        blocks.append(np.column_stack(moments(block)))
    features = pd.DataFrame(np.vstack(blocks), values.columns, ["lines", "mean", "sd"])
    return LayerSummary(features, pd.Series(filled / len(matrix), lines), binary)


def moments(rows: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each row's number of values, mean and SD. `rows` is overwritten."""
    missing = np.isnan(rows)
    counts = rows.shape[1] - missing.sum(axis=1)
    rows[missing] = 0
    mean = rows.sum(axis=1) / np.maximum(counts, 1)
    rows -= mean[:, None]
    rows[missing] = 0
    sd = np.sqrt(np.einsum("ij,ij->i", rows, rows) / np.maximum(counts - 1, 1))
    # A constant's mean can be off by rounding, which is no variation.
    return counts, mean, sd * (sd > 1e-12 * np.abs(mean))


def layer_values(layer: Layer, lines: "pd.Index[str]", features: "pd.Index[str]") -> pd.DataFrame:
    """Lines by features, reading no more of a mapped layer than these."""
    values = layer.values
    at = np.ix_(values.columns.get_indexer(features), values.index.get_indexer(lines))
    return pd.DataFrame(values.to_numpy(np.float64).T[at].T, lines, features)


@dataclass(frozen=True)
class Variability:
    """`drugs`, most variable first, has lines, mean, sd and variability, which `measure` names."""

    drugs: pd.DataFrame
    measure: str


@per_panel
def drug_variability(panel: Panel) -> Variability:
    """By the rule with which predict picks the most variable drugs."""
    response = panel.response
    sd = response.std().where(response.max() > response.min(), 0)
    drugs = pd.DataFrame({"lines": response.count(), "mean": response.mean(), "sd": sd})
    viability = as_viability(panel)
    spread = sd
    if viability is not None:
        spread = sd / pd.DataFrame(viability.T).mean().clip(lower=LOWEST_VIABILITY).to_numpy()
    enough = drugs["lines"] >= min(FEWEST_PATIENTS, len(response))
    drugs["variability"] = spread.where(enough)
    order = np.argsort(-drugs["variability"].to_numpy(np.float32), kind="stable")
    plain_sd = f"SD of {panel.measure.label()}" if panel.measure.is_known else "SD"
    return Variability(drugs.iloc[order], plain_sd if viability is None else "SD / mean viability")


def standardised(values: pd.DataFrame) -> pd.DataFrame:
    """Each column in SDs from its mean; NaN where it does not vary."""
    return (values - values.mean()) / values.std().where(values.max() > values.min())


def with_targets(panel: Panel, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the `targets` of each row's `drug`, as text."""
    targets = _targets_as_text(panel)
    return rows.assign(targets=pd.array([targets.get(d) for d in rows["drug"].tolist()], "str"))


@per_panel
def _targets_as_text(panel: Panel) -> dict[str, str]:
    return {drug: ", ".join(names) for drug, names in panel.targets.items()}


def feature_link(layer: Layer, feature: str) -> str:
    """The gene page also takes a feature that has no gene."""
    if layer.kind == "pathway":
        return explore("pathway", pathway=feature)
    return explore("gene", gene=next(iter(layer.genes.get(feature, ())), feature))
