"""A closer look at one drug and one feature: by tissue, by line, and at the bench."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.association.scan import (
    Design,
    Estimates,
    Features,
    counted_responses,
    read_only,
    run_test,
)
from theramark.methods.association.statistics import Method, Test, in_words
from theramark.methods.pooling import influence_on_correlation
from theramark.panel import Panel

_MOST_CARRIERS = 2
# Lines carry an association if less than this share of it is left without them.
_SHARE_LEFT = 0.5
_CANDIDATES = 10


@dataclass(frozen=True, eq=False)
class Pair:
    """`lines` has those with both values: tissue, value, observed, sensitivity and counted.

    Values are as the layer holds them, and statistics are turned by its `sign`.
    """

    lines: pd.DataFrame
    test: Test
    # Of the feature's layer.
    kind: str
    sign: int = 1

    @classmethod
    def of(cls, panel: Panel, drug: str, layer: str, feature: str, method: Method) -> "Pair":
        values = panel.layers[layer].values[feature]
        lines = pd.DataFrame(
            {"tissue": panel.tissues, "value": values, "observed": panel.response[drug]},
            index=panel.response.index,
        ).dropna()
        counted = counted_responses(panel, [drug], panel.lines_in(layer))[drug].dropna()
        lines["sensitivity"] = panel.sign * lines["observed"]
        lines["counted"] = counted.index.get_indexer(lines.index) >= 0
        test: Test = "welch" if values.dropna().isin([0, 1]).all() else method
        return cls(lines, test, panel.layers[layer].kind, panel.layers[layer].sign)

    @cached_property
    def counted(self) -> pd.DataFrame:
        return self.lines[self.lines["counted"]]

    def by_tissue(self) -> pd.DataFrame:
        """The test in each tissue, most sensitive first, or else the `reason` why it has none."""
        codes, tissues = pd.factorize(self.counted["tissue"], sort=True)
        found = self.on_subsets(np.equal.outer(np.arange(len(tissues)), codes), self.test)[0]
        table = pd.DataFrame({"tissue": tissues} | {k: v[:, 0] for k, v in found.items()})
        table = table.assign(reason=in_words(found["left_out"][:, 0])).astype({"n": np.int64})
        return table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)

    def carriers(self, *, within_tissues: bool) -> tuple[list[str], float]:
        """The one or two lines that carry the correlation, if any do, and what is left of it."""
        # Welch's test gives up on a group of one, but the correlation behind it does not.
        test: Test = "pearson" if self.test == "welch" else self.test
        lines = self.counted
        kept = np.ones(len(lines), bool)

        def effects(subsets: BoolArray) -> np.ndarray:
            return np.nan_to_num(self.on_subsets(subsets, test)[within_tissues]["effect"][:, 0])

        whole = left = float(effects(kept[None])[0])
        for _ in range(_MOST_CARRIERS):
            candidates = self._most_influential(kept, np.sign(whole), within_tissues)
            without = effects(kept & np.not_equal.outer(candidates, np.arange(len(lines))))
            weakest = np.argmin(without * np.sign(whole))
            kept[candidates[weakest]], left = False, float(without[weakest])
            if left * np.sign(whole) < _SHARE_LEFT * abs(whole):
                return lines.index[~kept].tolist(), left
        return [], whole

    def bench_lines(self, direction: float, tissue: str | None, most: int) -> pd.DataFrame:
        """The lines at each end of the feature that respond most as the association says.

        `high` tells the ends apart. A line's `fit` is the lesser of its two percentiles.
        """
        lines = self.counted if tissue is None else self.counted[self.counted["tissue"] == tissue]
        expected = ((direction * lines["sensitivity"]).rank() - 0.5) / len(lines)
        level = (
            lines["value"] if self.test == "welch" else (lines["value"].rank() - 0.5) / len(lines)
        )
        level = level if self.sign > 0 else 1 - level
        ends = [
            lines.assign(high=True, fit=np.minimum(level, expected)),
            lines.assign(high=False, fit=1 - np.maximum(level, expected)),
        ]
        return pd.concat(end[end["fit"] > 0.5].nlargest(most, "fit") for end in ends)

    def influences(self, kept: BoolArray, *, within_tissues: bool) -> FloatArray:
        """What each of the `kept` counted lines adds to the error of their correlation."""
        return influence_on_correlation(*self._centred(kept, within_tissues).T)

    def _most_influential(self, kept: BoolArray, sign: float, within_tissues: bool) -> np.ndarray:
        """The kept lines that add most to the covariance. Trying every line would take n² steps."""
        share = sign * self._centred(kept, within_tissues).prod(axis=1)
        return np.flatnonzero(kept)[np.argsort(-share, kind="stable")[:_CANDIDATES]]

    def _centred(self, kept: BoolArray, within_tissues: bool) -> FloatArray:
        """Lines by the feature and the sensitivity."""
        x, y = (self.counted[name].to_numpy()[kept] for name in ("value", "sensitivity"))
        values = np.column_stack([self.sign * x, y])
        values = pd.DataFrame(values).rank().to_numpy() if self.test == "spearman" else values
        groups = self._tissues[kept] * within_tissues
        totals = np.column_stack([np.bincount(groups, column) for column in values.T])
        return np.asarray(values - totals[groups] / np.bincount(groups)[groups, None])

    @cached_property
    def _tissues(self) -> IntArray:
        return pd.factorize(self.counted["tissue"])[0].astype(np.int64)

    def on_subsets(self, subsets: BoolArray, test: Test) -> list[Estimates]:
        """Raw and beyond tissue. `subsets` is tests by the counted lines."""
        lines = self.counted
        sensitivity = self.sign * lines["sensitivity"].to_numpy()
        design = Design(read_only(np.where(subsets, sensitivity, np.nan)), self._tissues)
        return run_test(Features(lines[["value"]]), np.zeros(1, np.int64), design, test)
