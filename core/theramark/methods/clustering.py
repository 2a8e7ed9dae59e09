"""Hierarchical clustering: complete linkage on Euclidean distances."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Tree:
    """`order` lists the rows as leaves, which stand at 0, 1, 2, ...

    `positions` and `heights` are merges by 4: the corners of the bracket that draws each merge.
    """

    order: IntArray
    positions: FloatArray
    heights: FloatArray


def cluster_rows(matrix: FloatArray) -> Tree:
    if len(matrix) < 2:
        return Tree(np.arange(len(matrix)), np.empty((0, 4)), np.empty((0, 4)))
    # Slow to import, and most commands never cluster.
    from scipy.cluster.hierarchy import dendrogram, linkage
    from scipy.spatial.distance import pdist

    drawn = dendrogram(linkage(pdist(matrix), "complete"), no_plot=True)
    # SciPy puts the leaves at 5, 15, 25, ...
    positions = (np.array(drawn["icoord"]) - 5) / 10
    return Tree(np.array(drawn["leaves"]), positions, np.array(drawn["dcoord"]))
