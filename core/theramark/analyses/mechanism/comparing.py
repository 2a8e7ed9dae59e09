"""One drug against each screen."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.analyses.mechanism.sources import Source
from theramark.analyses.mechanism.tables import FEWEST_LINES, LEADING
from theramark.arrays import FloatArray
from theramark.methods.correlations import correlations_with_gaps
from theramark.methods.mechanism.layout import map_places
from theramark.methods.mechanism.likeness import Likeness, Matches, Metric
from theramark.methods.mechanism.profiles import Profiles
from theramark.methods.mechanism.wild import tamed, wild_lines
from theramark.methods.significance import benjamini_hochberg, passes, tidied
from theramark.panel import Panel

_FEWEST_MAPPED = 5
_FEWEST_TO_LEND = 20


@dataclass(frozen=True, eq=False)
class Comparison:
    """`own` says why a treatment may hold the drug's own compound. `general` is the lines' general
    sensitivity to drugs, and NaN where no screen shows it. `values` is the screen's sensitivity,
    treatments by `lines`, with none wild."""

    source: Source
    lines: "pd.Index[str]"
    own: Mapping[str, str]
    values: FloatArray
    profiles: Profiles
    likeness: Likeness
    general: "pd.Series[float]"

    @cached_property
    def matches(self) -> Matches:
        return self.likeness.matches(self.profiles.values)

    def neighbours(self, families: int) -> pd.DataFrame:
        """The tested treatments, most alike first, indexed by their place in the screen."""
        tested, (similarity, p_values, _) = np.flatnonzero(self.profiles.testable), self.matches
        places = tested[np.argsort(-similarity[tested], kind="stable")]
        rows = self.source.treatments.take(places)
        is_own = rows["reference_drug"].isin(self.own)
        return rows.assign(
            n=self.profiles.measured[places],
            similarity=similarity[places],
            p_value=p_values[places],
            q_value=q_values(p_values[places], families),
            own_compound=rows["reference_drug"][is_own].map(self.own).astype("str"),
        ).fillna({"own_compound": ""})

    def leading(self, neighbours: pd.DataFrame) -> pd.DataFrame:
        """The first of them, the first that passes, and the drug's own compound.

        The drug is at the map's origin.
        """
        is_own = (neighbours["own_compound"] != "").to_numpy()
        kept = is_own | (np.arange(len(neighbours)) < LEADING)
        kept[(passes(neighbours["q_value"]) & ~is_own).argmax()] = True
        rows = neighbours[kept]
        screen, values = self.source.screen, self.values[rows.index]
        places = np.full((len(rows) + 1, 2), np.nan)
        if screen.treatment == "drug" and len(rows) >= _FEWEST_MAPPED:
            profiles = np.vstack([self.likeness.profile, self.profiles.values[rows.index]])
            places = map_places(self.likeness.metric.discounted(profiles, power=0.5))
        x, y = (places[1:] - places[0]).T
        (pearson,) = correlations_with_gaps(self.likeness.sensitivity[None], values)
        return rows.assign(pearson=pearson, x=x, y=y)


def q_values(p_values: FloatArray, families: int) -> FloatArray:
    """Each family of tests has an equal share of the false discovery rate."""
    return tidied((families * benjamini_hochberg(p_values)).clip(max=1))


def comparisons_of(
    panel: Panel, drug: str, sources: Sequence[Source], own: Mapping[Source, Mapping[str, str]]
) -> list[Comparison]:
    """One for each screen that shares enough lines, over which the drug's response varies."""
    sensitivity = panel.sign * panel.response[drug]
    prepared = {
        source: each
        for source in sources
        if (each := _prepared(source, sensitivity, own[source])) is not None
    }
    # The screen of most drugs shows general sensitivity best, and it is taken out of all others.
    drugs = [each for source, each in prepared.items() if source.screen.treatment == "drug"]
    best = max(drugs, key=lambda each: each.averaged, default=None)
    comparisons = []
    for source, (lines, values, profiles) in prepared.items():
        general, averaged = pd.DataFrame({0: np.nan}, lines), prepared[source].averaged
        removed = profiles.general
        if best and best.averaged:
            general = pd.DataFrame(best.profiles.general.T, best.lines).reindex(lines)
            # The mean of a few drugs would take their mechanisms out of the knockouts.
            if source.screen.treatment == "drug" or best.averaged >= _FEWEST_TO_LEND:
                removed = np.vstack([removed, general.fillna(0).to_numpy().T])
                averaged = max(averaged, best.averaged)
        tissues = pd.factorize(panel.tissues[lines])[0]
        metric = Metric.of(profiles, removed, averaged)
        likeness = Likeness(sensitivity[lines].to_numpy(np.float64), tissues, metric)
        comparisons.append(
            Comparison(source, lines, own[source], values, profiles, likeness, general[0])
        )
    return comparisons


class _Prepared(NamedTuple):
    lines: "pd.Index[str]"
    values: FloatArray
    profiles: Profiles

    @property
    def averaged(self) -> int:
        """How many treatments its general sensitivity is the mean of."""
        return int(self.profiles.background.sum()) if self.profiles.general.size else 0


def _prepared(
    source: Source, sensitivity: "pd.Series[float]", own: Collection[str]
) -> _Prepared | None:
    lines = source.lines_for(sensitivity)
    if len(lines) < FEWEST_LINES:
        return None
    values = source.screen.sensitivity(lines)
    if (wild := wild_lines(values)).any():
        lines, values = lines[~wild], values[:, ~wild]
    if len(lines) < FEWEST_LINES or sensitivity[lines].nunique() == 1:
        return None
    values = tamed(values)
    profiles = Profiles.of(values, source.screen.values.columns.isin(own))
    return _Prepared(lines, values, profiles) if profiles.testable.any() else None
