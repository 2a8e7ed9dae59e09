"""Each drug's scores in a second screen, beside the two screens' own agreement."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import numbered, padded, row_axis, titled
from theramark.figures.marks import points, short, whiskers
from theramark.figures.style import ACCENT, CATEGORIES, LEGEND, MUTED, new_figure


def transfer_figure(drugs: pd.DataFrame) -> go.Figure:
    """A row for each of `drugs`: drug, unseen, low, high, holds, all, agreement, hover and link."""
    drugs = numbered(drugs)
    tested = drugs.dropna(subset="unseen")
    tick = {"symbol": "line-ns-open", "size": 14, "color": CATEGORIES[2], "line": {"width": 3}}
    unseen = {"size": 10, "color": ACCENT}
    marks = [
        ("Unseen lines: holds", tested[tested["holds"]], "unseen", unseen),
        ("Unseen lines", tested[~tested["holds"]], "unseen", {**unseen, "symbol": "circle-open"}),
        ("All lines", drugs, "all", {"symbol": "diamond", "size": 8, "color": MUTED}),
        ("The screens' agreement", drugs, "agreement", tick),
    ]
    traces = [whiskers(tested, ["low", "high"], ACCENT, 2, opacity=0.4)]
    traces += [
        points(rows, column, "row", name=name, marker=marker)
        for name, rows, column, marker in marks
        if rows[column].notna().any()
    ]
    values = drugs[["unseen", "low", "high", "all", "agreement"]].to_numpy(float)
    figure = new_figure(
        height=130 + max(26 * len(drugs), 80),
        xaxis=titled("Spearman with the target's response", range=padded(np.append(values, 0))),
        yaxis=row_axis(map(short, drugs["drug"]), showgrid=True),
        legend=LEGEND,
        showlegend=True,
    )
    return figure.add_traces(traces)
