from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import leaves_list, linkage

from theramark.methods.clustering import cluster_rows


def plain_merges(matrix):
    """The height and members of each merge, by joining the nearest pair again and again."""
    distances = np.linalg.norm(matrix[:, None] - matrix, axis=2)
    clusters = [[row] for row in range(len(matrix))]
    while len(clusters) > 1:
        height, a, b = min(
            (distances[np.ix_(a, b)].max(), a, b) for a, b in combinations(clusters, 2)
        )
        clusters = [*(c for c in clusters if c not in (a, b)), a + b]
        yield height, a + b


@given(st.integers(2, 8), st.integers(1, 5), st.integers(0, 1000))
def test_the_tree_is_complete_linkage_on_euclidean_distance(rows, columns, seed):
    matrix = np.random.default_rng(seed).normal(size=(rows, columns))
    tree = cluster_rows(matrix)
    assert list(tree.order) == list(leaves_list(linkage(matrix, "complete", "euclidean")))
    brackets = np.argsort(tree.heights[:, 1])
    for bracket, (height, members) in zip(brackets, plain_merges(matrix), strict=True):
        places = np.flatnonzero(np.isin(tree.order, members))
        assert tree.heights[bracket, 1] == pytest.approx(height)
        assert np.ptp(places) == len(members) - 1
        assert (
            places[0] <= tree.positions[bracket].min() < tree.positions[bracket].max() <= places[-1]
        )


def test_one_row_and_equal_rows_have_flat_trees():
    assert list(cluster_rows(np.ones((1, 3))).order) == [0]
    tree = cluster_rows(np.ones((3, 3)))
    assert sorted(tree.order) == [0, 1, 2]
    assert not tree.heights.any()
