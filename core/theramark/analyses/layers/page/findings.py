"""What every part of the page reads, and the words for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import EARLY, LATE, TISSUE_ONLY
from theramark.pages.page import Listing
from theramark.pages.verdicts import layer_phrases
from theramark.runs.names import chosen_names
from theramark.tables import Column, Tables
from theramark.wording import capitalised


@dataclass(frozen=True, eq=False)
class Findings:
    parameters: LayersParameters
    tables: Tables

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.tables.read("summary")

    @cached_property
    def facts(self) -> pd.Series:
        return self.tables.read("facts").iloc[0]

    @cached_property
    def phrases(self) -> dict[str, str]:
        """Each source in a sentence. A layer's is plural, such as "protein levels"."""
        others = {TISSUE_ONLY: "tissue alone", EARLY: EARLY, LATE: LATE}
        return others | layer_phrases(self.tables.read("layers"))

    @cached_property
    def titles(self) -> dict[str, str]:
        """A layer's own name keeps its case."""
        return {
            source: phrase if phrase == f"{source} data" else capitalised(phrase)
            for source, phrase in self.phrases.items()
        }

    @cached_property
    def predicted_layer(self) -> str | None:
        """As the panel spells it."""
        if not (asked := self.parameters.predicted_layer):
            return None
        return chosen_names([asked], self.tables.read("layers")["layer"], "layer")[0]

    @property
    def noun(self) -> str:
        return "feature" if self.parameters.predicted_layer else "drug"

    @property
    def outcome(self) -> str:
        layer = self.predicted_layer
        return self.phrases[layer] if layer else "drug response"

    def scores(self, tissue: str) -> pd.DataFrame:
        """By source, best first."""
        return self.summary[self.summary["tissue"] == tissue].set_index("layer")

    def layers(self, tissue: str) -> list[str]:
        """The single layers, best first."""
        return [
            name for name in self.scores(tissue).index if name not in (TISSUE_ONLY, EARLY, LATE)
        ]

    @cached_property
    def _gains(self) -> pd.DataFrame:
        return both_ways(self.tables.read("differences"))

    def gains(self, tissue: str, score: str = "spearman") -> pd.DataFrame:
        """Each pair of sources, both ways round."""
        return self._gains[(self._gains["tissue"] == tissue) & (self._gains["score"] == score)]

    def listing(
        self,
        name: str,
        title: str,
        rows: pd.DataFrame,
        columns: Mapping[str, Column],
        links: Sequence[str] | None = None,
    ) -> Listing:
        """In the page's own words for the sources and for what is predicted."""
        nouns = {"drug": capitalised(self.noun), "drugs": f"{capitalised(self.noun)}s"}
        worded = {k: Column(c.type, nouns.get(k, c.title), c.help) for k, c in columns.items()}
        named = {k: rows[k].map(self.titles) for k in ("layer", "other") if k in columns}
        return Listing(name, title, rows[list(columns)].assign(**named), worded, links=links)


def both_ways(gains: pd.DataFrame) -> pd.DataFrame:
    pairs = {"layer": "other", "low": "high", "drugs_ahead": "drugs_behind"}
    turned = gains.rename(columns=pairs | {new: old for old, new in pairs.items()})
    turned[["difference", "low", "high"]] *= -1
    return pd.concat([gains, turned], ignore_index=True)
