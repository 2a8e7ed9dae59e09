"""The app builds figures without Plotly's checks, so the tests make them, once for each chart."""

import json

import numpy as np
import pytest

from theramark.figures.plot import Plot
from theramark.pages.page import Chart


@pytest.fixture(scope="session", autouse=True)
def _charts_are_validated():
    make, seen = Chart.__init__, set()

    def make_and_validate(chart, *given, **named):
        make(chart, *given, **named)
        sort = chart.name, *sorted({trace["type"] for trace in chart.plot.data})
        if sort not in seen:
            seen.add(sort)
            check_against_plotly(chart.plot)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Chart, "__init__", make_and_validate)
        yield


def check_against_plotly(plot):
    """Plotly knows every attribute and value, and would send the browser the same."""
    ours, theirs = (
        vars(Plot.from_dict(json.loads(figure.to_json()))) for figure in (plot, plot.to_plotly())
    )
    np.testing.assert_equal(_without_empty(ours), _without_empty(theirs))


def _without_empty(part):
    """Plotly drops an empty list of shapes or annotations."""
    layout = {name: value for name, value in part["layout"].items() if value != []}
    return part | {"layout": layout}
