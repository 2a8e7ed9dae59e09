"""Groups among the cell lines: clusters in a heatmap, and a scatter plot to lasso them in."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.explorer.context import Origin
from theramark.explorer.summaries import (
    drug_variability,
    layer_summary,
    layer_values,
    per_panel,
    standardised,
)
from theramark.figures.heatmaps import (
    DEPENDENCE,
    LEVELS,
    RESPONSES,
    Colours,
    clustered_map,
    label_with_targets,
    mark_clusters,
)
from theramark.figures.lines import lasso_scatter
from theramark.figures.marks import Spec, short
from theramark.figures.style import CATEGORIES, plain
from theramark.methods.clustering import Tree, cluster_rows
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.page import Chart, Control, Measured, Section, View
from theramark.pages.sections import line_links
from theramark.panel import Panel
from theramark.wording import counted

MOST_ROWS, _MOST_LINES = 30, 1000
_FEWEST_LINES = 3
_TIE_BREAK = 1e-9

_COLOURED_TISSUES = 6
_SCREEN_COLOURS = {"dependency": DEPENDENCE, "drug-screen": RESPONSES}


@dataclass(frozen=True, eq=False)
class Clusters:
    """`matrix` is drugs or features by lines, standardised and in the order of its trees.

    `numbers` maps a count of clusters to each line's cluster, numbered from 1 at the left.
    """

    matrix: pd.DataFrame
    row_tree: Tree
    line_tree: Tree
    numbers: dict[int, IntArray]

    def members(self, count: int) -> dict[int, list[str]]:
        numbers = self.numbers[count]
        return {int(n): sorted(self.matrix.columns[numbers == n]) for n in np.unique(numbers)}

    def chosen_count(self, view: View) -> int:
        return int(view.one("clusters", list(map(str, self.numbers))))

    def includes(self, lines: Collection[str]) -> bool:
        return any(sorted(lines) in self.members(count).values() for count in self.numbers)


def most_variable(ranked: pd.DataFrame, most: int) -> "pd.Index[str]":
    """The first drugs or features that vary and have half as many lines as the best covered."""
    covered = ranked["lines"] >= ranked["lines"].max() / 2
    names: pd.Index[str] = ranked.index[covered & (ranked["sd"] > 0)]
    return names[:most]


def variable_features(panel: Panel, layer: str, most: int) -> pd.DataFrame:
    """Lines by features, turned by the layer's sign, without the lines that lack most of them."""
    summary = layer_summary(panel, layer)
    features = most_variable(
        summary.features.sort_values("sd", ascending=False, kind="stable"), most
    )
    values = layer_values(panel.layers[layer], summary.filled.index, features)
    return _well_measured(panel.layers[layer].sign * values)


def _well_measured(values: pd.DataFrame) -> pd.DataFrame:
    kept = values[values.count(axis="columns") >= max(values.shape[1] / 2, 1)]
    return kept.loc[:, kept.max() > kept.min()]


@per_panel
def response_clusters(panel: Panel) -> Clusters | None:
    drugs = most_variable(drug_variability(panel).drugs, MOST_ROWS)
    return _cluster(panel.sign * _well_measured(panel.response[drugs]))


@per_panel
def feature_clusters(panel: Panel, layer: str) -> Clusters | None:
    return _cluster(variable_features(panel, layer, MOST_ROWS))


def _cluster(values: pd.DataFrame) -> Clusters | None:
    if len(values) < _FEWEST_LINES or values.empty:
        return None
    scores = standardised(values)
    filled = np.nan_to_num(scores.to_numpy())
    distinct = len(np.unique(filled, axis=0))
    # Identical lines, as under capped IC50s, would chain into a tree too deep for SciPy to walk.
    apart = filled + np.random.default_rng(0).normal(0, _TIE_BREAK, filled.shape)
    line_tree, row_tree = cluster_rows(apart), cluster_rows(filled.T)
    counts = range(2, min(distinct, len(CATEGORIES)) + 1)
    numbers = _cut(apart, line_tree.order, counts)
    return Clusters(scores.T.iloc[row_tree.order, line_tree.order], row_tree, line_tree, numbers)


def _cut(points: FloatArray, order: IntArray, counts: range) -> dict[int, IntArray]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    merges = linkage(pdist(points), "complete")
    return {n: 1 + pd.factorize(fcluster(merges, n, "maxclust")[order])[0] for n in counts}


def drawn_lines(count: int) -> tuple[IntArray, str]:
    """Which of so many ordered lines a map draws, and the caption's remark if that is not all."""
    drawn = np.linspace(0, count - 1, min(count, _MOST_LINES)).round().astype(np.int64)
    remark = f" {_MOST_LINES:,} evenly spaced lines of {count:,} are drawn."
    return drawn, remark if count > _MOST_LINES else ""


def heatmap_section(panel: Panel, layer: str | None, clusters: Clusters, view: View) -> Section:
    """Of a layer or, without one, of the responses."""
    count = clusters.chosen_count(view)
    source = "Response" if layer is None else layer
    groups = {f"{source} cluster {n}": lines for n, lines in clusters.members(count).items()}
    control = Control.of(
        "clusters", "Clusters of cell lines", map(str, clusters.numbers), [str(count)]
    )
    text = "Lines that respond alike sit together, as do drugs that act on the same lines."
    if layer is not None:
        text = (
            f"Lines with similar {layer} sit together. Save a cluster to test it against all drugs."
        )
        if panel.layers[layer].scale == "z-score":
            text += " This layer is z-scored, so which features vary most says little."
    chart = _heatmap(panel, layer, clusters, count)
    return Section("heatmap", "Clusters", text, [control], [chart], groups=groups)


@per_panel
def _heatmap(panel: Panel, layer: str | None, clusters: Clusters, count: int) -> Chart:
    rows, lines = clusters.matrix.shape
    drawn, remark = drawn_lines(lines)
    matrix, numbers = clusters.matrix.iloc[:, drawn], clusters.numbers[count][drawn]
    narrowed = clusters.line_tree.positions * (len(drawn) - 1) / (lines - 1)
    trees = clusters.row_tree, replace(clusters.line_tree, positions=narrowed)
    if layer is None:
        targets = panel.targets
        labels = [label_with_targets(drug, targets[drug]) for drug in matrix.index]
        noun, title = "drug", "Clustered responses"
        colours = Colours.of_responses(panel.measure.words)
        all_lines, all_rows = panel.response.shape
    else:
        summary = layer_summary(panel, layer)
        labels = [short(feature, 30) for feature in matrix.index]
        noun, title, colours = "feature", f"Most variable features of {layer}", LEVELS
        colours = _SCREEN_COLOURS.get(panel.layers[layer].kind, colours)
        all_lines, all_rows = len(summary.filled), len(summary.features)
    links = [line_links(matrix.columns)] * rows
    figure = mark_clusters(clustered_map(matrix, labels, links, trees, colours), numbers)
    Origin(drugs=tuple(matrix.index) if layer is None else (), layer=layer).mark(figure)
    caption = (
        f"{counted(lines, 'cell line')} by {counted(rows, noun)}, each in SDs from its mean; grey "
        "is missing. Complete linkage on Euclidean distance, with a missing value at the mean. "
        f"Click a cell to open its line.{remark}"
    )
    if rows < all_rows:
        caption += f" These are the most variable of {all_rows:,} {noun}s, leaving out sparse ones."
    if lines < all_lines:
        caption += f" Left out for lacking most of them: {counted(all_lines - lines, 'line')}."
    data = {
        "cell_line": np.tile(matrix.columns, rows),
        "cluster": np.tile(numbers, rows),
        noun: np.repeat(matrix.index, len(drawn)),
        "z_score": matrix.to_numpy().ravel(),
    }
    measured = Measured() if layer is None else None
    basis = f"{n_is(len(drawn))} Each column is a line. {NO_TEST}"
    return Chart(
        "clustered", title, caption, figure, pd.DataFrame(data), measured=measured, basis=basis
    )


def tissue_colours(panel: Panel) -> "pd.Series[Any]":
    tissues = panel.tissues
    largest = tissues.value_counts().index[:_COLOURED_TISSUES]
    return tissues.where(tissues.isin(largest)).astype(pd.CategoricalDtype(largest))


def lines_chart(
    name: str,
    title: str,
    caption: str,
    lines: pd.DataFrame,
    axes: tuple[Spec, Spec],
    origin: Origin,
    names: tuple[str, str],
) -> Chart:
    """`lines` is indexed by cell line, and has tissue, `colour`, and the x and y of `names`."""
    # Assigning a column to an empty frame gives it that column's lines.
    rows = lines.dropna(subset="x").rename_axis("cell_line").reset_index()
    named = zip(rows["cell_line"].tolist(), rows["tissue"].tolist(), strict=True)
    drawn = rows.assign(
        hover=[f"<b>{plain(line)}</b><br>{plain(tissue)}" for line, tissue in named],
        link=line_links(rows["cell_line"].tolist()),
    )
    caption += " Click a cell line to open it."
    data = rows.drop(columns="colour")
    figure = origin.mark(lasso_scatter(drawn, *axes))
    basis = f"{n_is(len(rows))} {NO_TEST}"
    chart = Chart(name, title, caption, figure, data, half_width=True, lasso=True, basis=basis)
    return replace(chart, headings=dict(zip("xy", names, strict=True)))
