import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from theramark.methods.network import column_layout


@given(st.permutations([0, 0, 0, 1, 1, 2, 3, 3]))
def test_nodes_of_one_hub_each_are_laid_out_without_a_crossing(hub_of_node):
    side = np.eye(4)[:, hub_of_node] * np.linspace(-1, 1, 8)
    hubs, (nodes,) = column_layout([side])
    assert (np.diff(hubs[hub_of_node][np.argsort(nodes)]) >= 0).all()
    np.testing.assert_allclose(np.sort(nodes), (np.arange(8) + 0.5) / 8)


def test_hubs_that_share_a_node_stand_together():
    side = np.array([[1.0, 0], [0, 1], [1, 0], [0, -1]])
    hubs, _ = column_layout([side])
    assert abs(hubs[0] - hubs[2]) == abs(hubs[1] - hubs[3]) == 0.25
