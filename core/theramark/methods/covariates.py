"""What is adjusted for besides tissue, as numbers, and a model's effects of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.panel import Panel
from theramark.wording import quoted

GENERAL_SENSITIVITY = "general sensitivity"
# A covariate's name and, for one of categories, the category that is 1. For numbers that is "".
Term = tuple[str, str]
_MOST_LEVELS, _MOST_NUMBERED_LEVELS = 50, 12


@dataclass(frozen=True, eq=False)
class CovariateEffects:
    """Each term's `effect` is in SDs of the response for one unit above its `centre`.

    `sd` is the term's, in the training lines.
    """

    terms: Sequence[Term]
    centre: FloatArray
    sd: FloatArray
    effect: FloatArray

    def signal(self, values: FloatArray) -> FloatArray:
        """From lines by terms. A gap counts as the centre."""
        return np.asarray(np.nan_to_num(values - self.centre) @ self.effect)


@dataclass(frozen=True, eq=False)
class Covariates:
    """`values` is terms by lines, with no gaps.

    Every drug has the first `shared` terms. If there are more, each drug in turn has one of them.
    """

    terms: Sequence[Term]
    values: FloatArray
    shared: int

    @classmethod
    def none(cls, lines: int) -> "Covariates":
        return cls([], np.empty((0, lines)), 0)

    def of_drug(self, row: int) -> IntArray:
        """The positions of its terms."""
        shared = np.arange(self.shared)
        return np.append(shared, self.shared + row) if len(self.terms) > self.shared else shared

    def only(self, lines: BoolArray | IntArray) -> "Covariates":
        return replace(self, values=self.values[:, lines])

    def scaled(self, lines: IntArray, trained: int) -> "ScaledCovariates":
        """Of these lines, by the first `trained` of them. Categories are only centred."""
        values = self.values[:, lines]
        centre, sd = values[:, :trained].mean(axis=1), values[:, :trained].std(axis=1)
        is_number = np.array([not level for _, level in self.terms], bool)
        scale = np.where(is_number & (sd > 1e-12 * np.abs(centre)), sd, 1)
        values = (values - centre[:, None]) / scale[:, None]
        return ScaledCovariates(self.terms, values, self.shared, centre, sd, scale)


@dataclass(frozen=True, eq=False)
class ScaledCovariates(Covariates):
    centre: FloatArray
    sd: FloatArray
    scale: FloatArray

    def effects(self, own: IntArray, weights: FloatArray) -> CovariateEffects | None:
        """In the covariates' own units, from the `weights` of some of the scaled terms."""
        if not own.size:
            return None
        terms = [self.terms[position] for position in own]
        return CovariateEffects(terms, self.centre[own], self.sd[own], weights / self.scale[own])


def covariate_columns(panel: Panel) -> list[str]:
    """The columns of the cell-line table that can be adjusted for. Tissue always is."""
    return [
        str(name)
        for name, values in panel.samples.items()
        if name not in ("tissue", "patient", "synonyms")
        and values.nunique() > 1
        and (pd.api.types.is_numeric_dtype(values) or values.nunique() <= _MOST_LEVELS)
    ]


def column_covariates(panel: Panel, name: str) -> pd.DataFrame:
    """A column of numbers as it is; one of text as a 0 or 1 for each value. Gaps stay gaps."""
    values = panel.samples[name]
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(np.float64).to_frame()
    values = values.mask(values == "")
    _check_levels(name, values.nunique(), _MOST_LEVELS)
    return pd.get_dummies(values, prefix=name, dtype=np.float64).mask(values.isna(), axis="index")


def terms_of(panel: Panel, name: str) -> list[Term]:
    """Of a column of the cell-line table. A few whole numbers are categories, as batches are."""
    texts = _texts(panel.samples[name]).dropna()
    numbers, levels = pd.to_numeric(texts, errors="coerce"), sorted(set(texts))
    if texts.empty:
        raise InputError(f"The column {quoted(name)} is empty for these lines. Pick another.")
    if numbers.notna().all():
        are_few = 2 < len(levels) <= min(_MOST_NUMBERED_LEVELS, len(texts) / 4)
        if not (are_few and (numbers % 1 == 0).all()):
            return [(name, "")]
    elif numbers.nunique() > _MOST_NUMBERED_LEVELS and numbers.notna().mean() > 0.5:
        line = str(numbers.isna().idxmax())
        raise InputError(
            f"The column {quoted(name)}, cell line {quoted(line)}: {quoted(texts[line])} is "
            "not a number. Correct it or leave the cell empty."
        )
    _check_levels(name, len(levels), min(_MOST_LEVELS, max(len(texts) // 2, 2)))
    return [(name, level) for level in levels]


def term_values(samples: pd.DataFrame, terms: Sequence[Term]) -> FloatArray:
    """The table's lines by terms. What it lacks is NaN, as is a category that is not among them."""
    values = np.full((len(samples), len(terms)), np.nan)
    texts = {name: _texts(samples[name]) for name, _ in terms if name in samples}
    for place, (name, level) in enumerate(terms):
        if name in texts and level:
            known = texts[name].isin([other for of, other in terms if of == name])
            values[:, place] = (texts[name] == level).astype(np.float64).where(known)
        elif name in texts:
            values[:, place] = pd.to_numeric(samples[name], errors="coerce")
    return np.where(np.isfinite(values), values, np.nan)


def general_column(drug: str) -> str:
    return f"{GENERAL_SENSITIVITY} apart from {drug}"


def general_levels(panel: Panel, drugs: Sequence[str]) -> pd.DataFrame:
    """Lines by drugs. A bundle holds them in its cell-line table."""
    columns = pd.Index([general_column(drug) for drug in drugs])
    if columns.isin(panel.samples.columns).all():
        return panel.samples[columns].astype(np.float64).set_axis(list(drugs), axis="columns")
    return general_sensitivity(panel, drugs).levels


def _texts(column: pd.Series) -> "pd.Series[str]":
    """1.0 is the category 1, and "RPMI " is "rpmi"."""
    texts = column.astype("str").str.strip().str.casefold().str.removesuffix(".0")
    return texts.where(column.notna() & (texts != ""))


def _check_levels(name: str, levels: int, most: int) -> None:
    if levels > most:
        raise InputError(
            f"The column {quoted(name)} has {levels:,} different texts, and at most {most} can be "
            "adjusted for. Merge some, or pick another column."
        )
