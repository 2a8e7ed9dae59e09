"""A layout in columns for a network whose edges all end at hubs. It draws no random number."""

from collections.abc import Sequence

import numpy as np

from theramark.arrays import FloatArray, unit_rows
from theramark.methods.clustering import cluster_rows


def column_layout(sides: Sequence[FloatArray]) -> tuple[FloatArray, list[FloatArray]]:
    """The heights, between 0 and 1, of the hubs and of each side's nodes.

    A side is hubs by nodes and holds the edges' strengths. Hubs that share nodes stand together,
    and nodes stand in the order of their hubs' mean height, which keeps crossings few.
    """
    edges = unit_rows(np.abs(np.hstack(sides)))
    order = cluster_rows(edges.round(12)).order
    hubs = _spread(np.argsort(order).astype(np.float64))
    return hubs, [_spread(hubs @ side**2 / (side**2).sum(axis=0)) for side in sides]


def _spread(values: FloatArray) -> FloatArray:
    """Evenly spaced heights in the order of `values`."""
    ranks = np.argsort(np.argsort(values.round(12), kind="stable"))
    return (ranks + 0.5) / max(values.size, 1)
