import numpy as np
import pandas as pd

from theramark.figures.labels import labels_of
from theramark.figures.lines import marker_figure, prediction_figure
from theramark.readout import Readout

LEVELS = np.r_[np.zeros(20), np.linspace(0.2, 1, 10)]
LINES = pd.DataFrame({"observed": LEVELS, "predicted": LEVELS, "value": LEVELS}).assign(
    cell_line=[f"L{n}" for n in range(30)], tissue=["lung"] * 18 + ["skin"] * 12
)


def test_lines_in_a_pile_get_no_label():
    assert list(labels_of(prediction_figure(LINES, Readout()))) == ["L29", "L28", "L27"]


def test_a_tissue_keeps_its_colour_where_some_lines_lack_the_marker():
    gaps = LINES.assign(value=LINES["value"].mask(LINES.index < 10))
    figures = (
        prediction_figure(gaps, Readout()),
        marker_figure(gaps, "G", Readout(), Readout(), kind="rna"),
    )
    first, second = ({t["name"]: t["marker"] for t in f.data if "name" in t} for f in figures)
    assert first == second
