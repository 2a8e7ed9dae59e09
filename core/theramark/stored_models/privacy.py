"""What a model keeps of its training lines, in forms that give away no patient and no single line.

A patient's id can be recognised but not read. Whoever holds the file can still try a guessed id,
which shows that the patient was in the screen, but not which lines are theirs.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.covariates import term_values
from theramark.methods.models.fitted import Fitted
from theramark.panel import UNKNOWN_TISSUE
from theramark.readers.names.lines import tissue_key

# No mean is of fewer patients, and nor is the difference between a total and its parts.
FEWEST_IN_A_MEAN = 5
OTHER_TISSUES = ""


@dataclass(frozen=True)
class HiddenPatients:
    """`digests` belong to no line. The `salt` keeps two screens' files from being compared."""

    salt: str
    digests: frozenset[str]

    def include(self, samples: pd.DataFrame) -> "pd.Series[bool]":
        """By the line of `samples`: whether its patient is one of these."""
        ids = patient_ids(samples)
        known = [who for who in ids.dropna().unique() if self._digest(who) in self.digests]
        return ids.isin(known)

    def renamed(self, names: Mapping[str, str]) -> "HiddenPatients":
        """With each id of `names` that is among them exchanged for its new one."""
        new = {self._digest(old): self._digest(name) for old, name in names.items()}
        return replace(self, digests=frozenset(new.get(digest, digest) for digest in self.digests))

    def _digest(self, patient: str) -> str:
        # Short, so that trying every possible id of a long form finds mostly false ones.
        return hashlib.sha256(f"{self.salt} {patient}".encode()).hexdigest()[:8]


def hide_patients(lines: pd.DataFrame) -> tuple[pd.DataFrame, HiddenPatients]:
    """`lines` with a label in place of each `patient`, which says only which lines go together."""
    salt = hashlib.sha256("\n".join(lines.index).encode()).hexdigest()[:16]
    ids, empty = patient_ids(lines), HiddenPatients(salt, frozenset())
    labels = {who: f"{salt}-{number}" for number, who in enumerate(ids.dropna().unique(), 1)}
    hidden = replace(empty, digests=frozenset(map(empty._digest, labels)))
    return lines.assign(patient=ids.map(labels).astype("str")), hidden


def patient_ids(samples: pd.DataFrame) -> "pd.Series[str]":
    """By line, with NaN where the cell-line table gives none."""
    ids = samples.reindex(columns=["patient"])["patient"].astype("str")
    return ids.where(ids != "")


@dataclass(frozen=True, eq=False)
class TissueLevels:
    """Features' means and SDs, as groups by features, with gaps where there are too few values.

    A group is a tissue, named by its `tissue_key`, or `OTHER_TISSUES` for all that are too small.
    """

    mean: pd.DataFrame
    sd: pd.DataFrame

    @classmethod
    def of(
        cls, values: pd.DataFrame, tissues: "pd.Series[str]", patients: "pd.Series[int]"
    ) -> "TissueLevels":
        """`values` is the training lines by features."""
        tissues, patients = tissues[values.index], patients[values.index]
        groups = pooled_tissues(tissues, patients)
        counts = values.notna().groupby([groups, patients]).any().groupby(level=0).sum()
        shown = counts >= FEWEST_IN_A_MEAN
        # The mean of all lines, less those that are shown, would give away the few that are not.
        exposed = (counts * ~shown).sum().between(1, FEWEST_IN_A_MEAN - 1).to_numpy()
        smallest = np.where(shown, counts, np.inf).argmin(axis=0)
        shown &= ~((np.arange(len(shown))[:, None] == smallest) & exposed)
        by_group = values.groupby(groups)
        return cls(by_group.mean().where(shown), by_group.std(ddof=0).where(shown))

    def by_group(self, groups: "pd.Index[str]", features: pd.DataFrame) -> list[FloatArray]:
        """Means and SDs for the rows of `features`, whose centre and scale fill the gaps."""
        known = [t.reindex(groups, columns=features["feature"]) for t in (self.mean, self.sd)]
        return [
            np.where(table.isna(), features[name].to_numpy(), table).astype(np.float64)
            for table, name in zip(known, ("centre", "scale"), strict=True)
        ]


NO_LEVELS = TissueLevels(pd.DataFrame(), pd.DataFrame())


def pooled_tissues(tissues: "pd.Series[str]", patients: "pd.Series[int]") -> "pd.Series[str]":
    """Each line's group. Where even the small tissues together are few, they join the largest."""
    keys = tissues.map(tissue_key).replace(UNKNOWN_TISSUE, OTHER_TISSUES)
    sizes = patients.groupby(keys).nunique()
    groups = keys.where(keys.map(sizes) >= FEWEST_IN_A_MEAN, OTHER_TISSUES)
    if patients[groups == OTHER_TISSUES].nunique() < FEWEST_IN_A_MEAN <= sizes.max():
        return groups.replace(OTHER_TISSUES, str(sizes.idxmax()))
    return groups


def on_common_scale(model: Fitted, features: pd.DataFrame) -> Fitted:
    """The same predictions for lines without gaps, from the `centre` and `scale` of `features`.

    Two drugs' own means of a feature would give away the one line that only one was tested on.
    """
    centre, scale = (features[name].to_numpy()[model.kept] for name in ("centre", "scale"))
    scale = np.where(scale > 0, scale, 1.0)
    if model.trees is not None:
        return replace(model, centre=centre, scale=scale)
    slopes, intercept = model.weights / model.scale, model.intercept
    shift = float(slopes @ (centre - model.centre))
    if not model.curvature:
        intercept += model.response_scale * shift
    elif abs(shift) > 1e-12:
        # The intercept lies outside the curve. Centres that move along the slopes tell as little.
        centre = centre - shift * slopes / (slopes @ slopes)
    return replace(model, intercept=intercept, centre=centre, scale=scale, weights=slopes * scale)


def with_pooled_tissues(
    model: Fitted, names: "pd.Index[str]", tissues: "pd.Series[str]", patients: "pd.Series[int]"
) -> Fitted:
    """A model of tissue means in which small tissues share one, as each would be a line's response.

    Its effects follow `names`. `tissues` and `patients` are those of the lines that trained it.
    """
    assert model.tissue_effects is not None
    effects = pd.Series(model.tissue_effects, names)
    pools = pooled_tissues(tissues, patients)
    pooled = tissues.map(effects).groupby(pools).transform("mean")
    effects.update(pooled.groupby(tissues).first())
    return replace(model, tissue_effects=np.asarray(effects, np.float64))


def with_pooled_effects(
    model: Fitted, names: "pd.Index[str]", samples: pd.DataFrame, patients: "pd.Series[int]"
) -> Fitted:
    """As `with_pooled_tissues`, for a model that shrinks its effects, and for categories too.

    `samples` has the tissue and covariates of the lines that trained it.
    """
    if model.tissue_effects is not None:
        members = samples["tissue"].to_numpy()[:, None] == names.to_numpy()
        model = replace(model, tissue_effects=_pooled(model.tissue_effects, members, patients))
    if not (effects := model.covariates):
        return model
    members, pooled = term_values(samples, effects.terms) == 1, effects.effect.copy()
    for name in {name for name, category in effects.terms if category}:
        own = np.array([of == name for of, _ in effects.terms])
        pooled[own] = _pooled(pooled[own], members[:, own], patients)
    return replace(model, covariates=replace(effects, effect=pooled))


def _pooled(effects: FloatArray, members: BoolArray, patients: "pd.Series[int]") -> FloatArray:
    """Small groups share their mean effect, or get none if even together they are few.

    `members` is lines by groups. The sum stays as it is: the mixed model's is known to be zero, so
    a remainder would give away what was taken out.
    """
    ids = patients.to_numpy()
    sizes = np.array([np.unique(ids[own]).size for own in members.T])
    large, pooled = sizes >= FEWEST_IN_A_MEAN, np.zeros(effects.size)
    small = ~large & (sizes > 0)
    pooled[large] = effects[large]
    if np.unique(ids[members[:, small].any(axis=1)]).size >= FEWEST_IN_A_MEAN:
        pooled[small] = effects[small].mean()
    elif large.any():
        pooled[large] += effects[small].sum() / large.sum()
    return pooled
