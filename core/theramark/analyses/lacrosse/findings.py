"""A run's LCs, each with its drugs and features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.tables import CONFIDENT
from theramark.figures.style import explore, link
from theramark.pages.features import SCREEN_WORDS
from theramark.pages.measures import stored_response
from theramark.tables import Tables

GENERAL = "general drug sensitivity"
# With many drugs an LC can have them all, most with a loading too small to matter.
LEAST_LOADING = 0.1
# A drug or feature is worth showing from this inclusion, and an LC leads with so many features.
LEAST_INCLUSION, _MOST_LEADING = 0.1, 15


def leading_features(weights: pd.DataFrame) -> pd.DataFrame:
    """Each LC's likeliest rows of `weights`, which is sorted by inclusion."""
    return weights[weights["inclusion"] >= LEAST_INCLUSION].groupby("lc").head(_MOST_LEADING)


@dataclass(frozen=True, eq=False)
class LC:
    """`loadings` is largest first and `weights` likeliest first. A weight's `name` is unique."""

    number: int
    recurrence: float
    chains: int
    variance_explained: float
    general: bool
    general_correlation: float
    loadings: pd.DataFrame
    weights: pd.DataFrame

    @cached_property
    def drugs(self) -> pd.DataFrame:
        return self.loadings[self.loadings["member"]]

    @cached_property
    def markers(self) -> pd.DataFrame:
        return self.weights[self.weights["inclusion"] >= CONFIDENT]

    @cached_property
    def leading_drugs(self) -> list[str]:
        """Its drugs, or else the one with the largest loading."""
        drugs = self.drugs if len(self.drugs) else self.loadings.head(1)
        return drugs["drug"].tolist()

    @property
    def recurs(self) -> bool:
        """Exactly half is not enough: that is an LC which one of two chains found."""
        return self.recurrence > CONFIDENT

    @property
    def name(self) -> str:
        return f"LC\xa0{self.number}"

    @property
    def label(self) -> str:
        subject = GENERAL if self.general else ", ".join(self.leading_drugs[:2])
        return f"{self.name}{'' if self.recurs else ' †'}: {subject}"

    @property
    def link(self) -> str:
        return link("lc", lc=str(self.number), feature="")

    def pair_links(self, features: pd.DataFrame) -> list[str]:
        """The explorer's page of each feature with this LC's first drug."""
        return [
            explore("pair", drug=self.leading_drugs[0], layer=layer, feature=feature)
            for layer, feature in features[["layer", "feature"]].to_numpy(object)
        ]


class Findings:
    def __init__(self, parameters: LacrosseParameters, tables: Tables) -> None:
        self.parameters, self.tables = parameters, tables
        self.layers, self.trace = tables.read("layers"), tables.read("trace")
        self.diagnostics, self.words = tables.read("diagnostics"), stored_response(tables).words
        self.chains = self.trace["chain"].nunique()
        targets = tables.read("drugs", columns=["drug", "targets"]).to_numpy()
        self.targets = {drug: names.replace(";", ", ") for drug, names in targets}
        self.loadings = tables.read("loadings")
        self.loadings["targets"] = self.loadings["drug"].map(self.targets)
        matters = self.loadings["loading"].abs() >= LEAST_LOADING
        self.loadings["member"] = matters & (self.loadings["inclusion"] >= CONFIDENT)
        self.summary = tables.read("lcs")
        self.lcs = self._lcs(tables.read("weights"))

    def _lcs(self, weights: pd.DataFrame) -> dict[int, LC]:
        loadings = self.loadings.sort_values("loading", key=np.abs, ascending=False, kind="stable")
        weights["name"] = self.names(weights)
        facts = ["recurrence", "chains", "variance_explained", "general", "general_correlation"]
        return {
            row["lc"]: LC(
                row["lc"],
                **{fact: row[fact] for fact in facts},
                loadings=loadings[loadings["lc"] == row["lc"]],
                weights=weights[weights["lc"] == row["lc"]],
            )
            for row in self.summary.to_dict("records")
        }

    def names(self, features: pd.DataFrame) -> "pd.Series[str]":
        """Each feature as what it stands for, and with its layer if another has it too."""
        mutations = self.layers.loc[self.layers["kind"] == "mutation", "layer"]
        names, layers = features["feature"], features["layer"]
        names = names.mask(layers.isin(mutations), names + " (mut)")
        for kind, words in SCREEN_WORDS.items():
            screens = self.layers.loc[self.layers["kind"] == kind, "layer"]
            names = names.mask(layers.isin(screens), f"{words.trait} " + names)
        shared = layers.groupby(names).transform("nunique") > 1
        return names.mask(shared, names + " (" + layers + ")")

    def read(self, table: str, lc: LC) -> pd.DataFrame:
        rows = self.tables.read(table)
        return rows[rows["lc"] == lc.number].drop(columns="lc").reset_index(drop=True)

    @property
    def recurring(self) -> list[LC]:
        return [lc for lc in self.lcs.values() if lc.recurs]

    @cached_property
    def clearest(self) -> LC:
        """The LC with the strongest confident tie of a drug to a marker, or else the first."""

        def tie(lc: LC) -> float:
            sizes = np.outer(lc.drugs["loading"], lc.markers["weight"])
            return lc.recurrence * float(np.abs(sizes).max(initial=0))

        return max(self.recurring or self.lcs.values(), key=tie)
