from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from theramark.figures.comparison import versus_figure
from theramark.figures.labels import LABEL_PIXELS, labels_of, places
from theramark.pages.page import Chart, View
from theramark.pages.templating import labelled

SIZE, WIDTH = np.array([270, 300]), 46


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0.5, 0.52, 1])), min_size=1, max_size=9)
)
def test_labels_never_overlap_even_on_a_shared_floor_or_a_wider_page(shares):
    anchors = SIZE * shares
    found = places(anchors, [WIDTH] * len(anchors), LABEL_PIXELS, SIZE, anchors)
    for stretch in (1, 4):
        behind = {"left": 0, "center": WIDTH / 2, "right": WIDTH}
        corners = [
            (place.x + (stretch - 1) * x - behind[place.side], place.y)
            for place, (x, _) in zip(found, anchors, strict=True)
        ]
        for (x, y), (other_x, other_y) in combinations(corners, 2):
            assert abs(y - other_y) > LABEL_PIXELS - 0.01 or abs(x - other_x) > WIDTH - 0.01


@pytest.fixture(scope="module")
def chart():
    names = ["<b>5% β", *(f"drug{number}" for number in range(1, 60))]
    x = np.linspace(0, 1, 60)
    drugs = pd.DataFrame({"drug": names, "x": x, "y": x + (x == 1), "hover": ""})
    return Chart("versus", "", "", versus_figure(drugs, "", ""), drugs)


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ([], ["drug59"]),
        (["drug7", "absent", "<b>5% β"], ["drug7", "<b>5% β"]),
        (["absent"], ["drug59"]),
        (["-"], []),
    ],
)
def test_the_view_chooses_the_labels(chart, asked, shown):
    assert list(labels_of(labelled(chart, View({"versus.label": asked})).plot)) == shown
    assert labels_of(chart.plot) == {"drug59": True}


def test_a_label_with_no_room_is_kept_to_be_reported(chart):
    names = chart.data["drug"].tolist()
    labels = labels_of(labelled(chart, View({"versus.label": names})).plot)
    assert list(labels) == names
    assert labels[names[0]]
    assert not labels[names[-1]]
