"""Which cell lines of the two screens are the same, or of the same patient."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readers.matching import LineMatcher, table_directory


@dataclass(frozen=True, eq=False)
class Kinship:
    """`match` maps a target's line to the training line that it surely is.

    `maybe` maps it to every training line that it may be, with an entry for each.

    `training` and `target` give each line a number, shared by all that may be of one patient. A
    doubtful match counts, since a line must not pass for unseen by its spelling.
    """

    match: "pd.Series[str]"
    maybe: "pd.Series[str]"
    training: "pd.Series[int]"
    target: "pd.Series[int]"

    @classmethod
    def of(cls, screen: Panel, target: Panel) -> "Kinship":
        ours, theirs = screen.response.index, target.response.index
        matcher = _matcher(screen, target)
        pairs = [
            (line, row) for line, found in matcher.possible(ours).items() for row in found.rows
        ]
        # Each line is tied to its patients, and to the training lines that it may be.
        ties = [(f"training {line}", f"line {line}") for line in ours]
        ties += [(f"target {line}", f"line {line}") for line in theirs]
        for side, panel in (("training", screen), ("target", target)):
            patients = panel.samples.reindex(columns=["patient"])["patient"].astype("str").dropna()
            ties += [(f"{side} {line}", f"patient {who}") for line, who in patients.items() if who]
        ties += [(f"target {line}", f"training {row}") for line, row in pairs]
        nodes, names = pd.factorize(np.array(ties, object).ravel())
        edges = (np.ones(len(ties)), (nodes[::2], nodes[1::2]))
        graph = sparse.coo_array(edges, shape=(len(names), len(names)))
        family = sparse.csgraph.connected_components(graph, directed=False)[1][nodes[::2]]
        return cls(
            same_lines(screen, target),
            pd.Series([row for _, row in pairs], [line for line, _ in pairs], dtype="str"),
            pd.Series(family[: len(ours)], ours),
            pd.Series(family[len(ours) : len(ours) + len(theirs)], theirs),
        )

    def seen(self, trained_on: Collection[str]) -> "pd.Series[bool]":
        """By the target's line."""
        return self.target.isin(self.training[self.training.index.isin(trained_on)])

    def without_target(
        self, lines: "pd.Index[str]", tested: "pd.Index[str]", rng: np.random.Generator
    ) -> "pd.Index[str]":
        """`lines` less the patients of `tested`, in random order, for as long as half are left.

        Folds would reach every line. But each line's response would then help to predict the
        others, and a test that shuffles against fixed predictions would pass too often.
        """
        families = self.training[lines]
        shared = families[families.isin(self.target[tested])].value_counts().sort_index()
        shared = shared.take(rng.permutation(shared.size))
        return lines[~families.isin(shared.index[shared.cumsum() <= len(lines) / 2])]

    def tissues(self, screen: Panel, target: Panel) -> "pd.Series[str]":
        """The target's own, or if it gives none, those that the training screen knows."""
        if (target.tissues != UNKNOWN_TISSUE).any():
            return target.tissues
        return self.match.map(screen.tissues).reindex(self.target.index).fillna(UNKNOWN_TISSUE)


def same_lines(screen: Panel, target: Panel) -> "pd.Series[str]":
    """From each line of the target that its names show to be one of the screen's, to that line."""
    matches = _matcher(screen, target).match(screen.response.index)
    return pd.Series({found.line: found.match for found in matches if found.match}, dtype="str")


def _matcher(screen: Panel, target: Panel) -> LineMatcher:
    # A line without synonyms may be a second spelling of one that has them, so it is not listed.
    listed = [
        p.samples.dropna(subset="synonyms") for p in (screen, target) if "synonyms" in p.samples
    ]
    return LineMatcher(target.response.index, [table_directory(table) for table in listed])
