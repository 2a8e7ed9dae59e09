"""A plate as a heatmap, and the Z' of all plates."""

import numpy as np
import pandas as pd
from plotly.colors import hex_to_rgb

from theramark.figures.axes import row_axis, titled
from theramark.figures.marks import HOVER, Spec, colour_bar, paths, points, short
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import ACCENT, CATEGORIES, DIVERGING, GUIDE, MUTED, plain
from theramark.plates import GOOD_Z_PRIME, ROW_NAMES, SHAPES

# By percent of the vehicle. Orange is fewer cells, as it is more sensitive everywhere else.
_COLOURS = {0: DIVERGING[4][1], 50: DIVERGING[3][1], 100: "#f1f0ee", 150: DIVERGING[1][1]}
_TOP = max(_COLOURS)
_NO_LEVEL = "#a9b0b8"
_DARK_BELOW = 15
_INK, _LIGHT_INK = "#12171b", "#ffffff"
LOWEST_Z_PRIME = -1.0
_MOST_NAMED = 30
_STATUS_LOOKS = {
    "failed but kept": (CATEGORIES[1], "x"),
    "failed": (CATEGORIES[1], "x-open"),
    "weak": (CATEGORIES[2], "triangle-down"),
    "check": (CATEGORIES[3], "diamond"),
    "not judged": (MUTED, "square-open"),
    "left out": (MUTED, "circle-open"),
    "good": (ACCENT, "circle"),
}


def well_colours(percent: "pd.Series[float]") -> pd.DataFrame:
    """Each well's `colour`, and the `ink` that can be read on it."""
    channels = np.transpose([hex_to_rgb(colour) for colour in _COLOURS.values()])
    mixed = np.transpose([np.interp(percent.fillna(0), list(_COLOURS), own) for own in channels])
    colour = pd.Series([f"#{bytes(rgb).hex()}" for rgb in mixed.astype(np.uint8).tolist()])
    colour = colour.set_axis(percent.index).where(percent.notna(), _NO_LEVEL)
    return colour.to_frame("colour").assign(ink=np.where(percent < _DARK_BELOW, _LIGHT_INK, _INK))


def plate_figure(wells: pd.DataFrame, chosen: str) -> Plot:
    """`wells` are one plate's, with percent, mark, description and link. `chosen` is outlined."""
    rows, columns = SHAPES[int(wells["size"].iloc[0])]
    at = wells["plate_row"].to_numpy(), wells["plate_column"].to_numpy()

    def grid(values: object, empty: object) -> np.ndarray:
        cells = np.full((rows, columns), empty, dtype=object)
        cells[at] = values
        return cells

    hover = [plain(text).replace(". ", ".<br>") for text in wells["description"]]
    # Beyond the scale's end lies the grey of wells that have no level.
    beyond = _TOP + 1
    scale = [[percent / beyond, colour] for percent, colour in _COLOURS.items()]
    level = wells["percent"].clip(0, _TOP).round().fillna(beyond)
    cells = {
        "type": "heatmap",
        "name": "Percent of vehicle",
        "z": grid(level, np.nan).astype(np.float32),
        "customdata": grid(wells["link"], ""),
        "hovertext": grid(hover, ""),
        "hovertemplate": HOVER,
        "hoverongaps": False,
        "colorscale": [*scale, [1, _NO_LEVEL]],
        "colorbar": colour_bar(
            list(_COLOURS), ["0", "50", "100%", f"≥ {_TOP}"], tickangle=0, ypad=12
        ),
        **{"zmin": 0, "zmax": beyond, "xgap": 2, "ygap": 2},
    }
    pixels = int(np.clip(440 // rows, 18, 40))
    figure = new_figure(
        height=rows * pixels + 100,
        margin={"t": 56},
        meta={"min_width": 20 * columns + 50},
        xaxis=row_axis(map(str, range(1, columns + 1)), range=[-0.6, columns - 0.4], tickangle=0),
        yaxis=row_axis(ROW_NAMES[:rows], range=[rows - 0.4, -0.6]),
        shapes=[_outline(*place) for place in np.transpose(at)[wells["well"] == chosen]],
    )
    return figure.add_traces([cells, _marks(wells[wells["mark"] != ""], pixels)])


def _marks(wells: pd.DataFrame, pixels: int) -> Spec:
    font = {"size": min(pixels // 2, 14), "color": well_colours(wells["percent"])["ink"].tolist()}
    return {
        "type": "scatter",
        "mode": "text",
        "x": wells["plate_column"].to_numpy(),
        "y": wells["plate_row"].to_numpy(),
        "text": wells["mark"].tolist(),
        "textfont": font,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _outline(row: int, column: int) -> Spec:
    corners = {"x0": column - 0.5, "x1": column + 0.5, "y0": row - 0.5, "y1": row + 0.5}
    return {"type": "rect", **corners, "line": {"color": ACCENT, "width": 4}}


def z_prime_figure(plates: pd.DataFrame, chosen: str) -> Plot:
    """`plates` are in the order to draw, with label, status, judged_z_prime, summary and link."""
    drawn = plates.assign(
        place=np.arange(1, len(plates) + 1),
        height=plates["judged_z_prime"].fillna(LOWEST_Z_PRIME).clip(lower=LOWEST_Z_PRIME).round(3),
        hover=[
            f"<b>{plain(name)}</b><br>{plain(text)}"
            for name, text in plates[["label", "summary"]].to_numpy()
        ],
    )
    ends = [0.5 - len(drawn) / 100, len(drawn) * 1.01 + 0.5]
    axis = titled("Plates, worst first", range=ends, showgrid=False, zeroline=False)
    size = 6
    if len(drawn) <= _MOST_NAMED:
        names = [short(label) for label in drawn["label"]]
        size, axis = 11, axis | {"tickvals": drawn["place"].to_numpy(), "ticktext": names}
    figure = new_figure(
        height=340,
        xaxis=axis | {"tickfont": {"size": 11}},
        yaxis=titled("Z'", range=[min(drawn["height"].min(), 0) - 0.1, 1.05]),
        showlegend=True,
    )
    traces = [paths(np.array([ends]), np.full((1, 2), GOOD_Z_PRIME), line=GUIDE)]
    for status, (colour, symbol) in _STATUS_LOOKS.items():
        if len(own := drawn[drawn["status"] == status]):
            marker = {"color": colour, "symbol": symbol, "size": size}
            own = own.assign(point_name=own["label"])
            traces.append(points(own, "place", "height", name=status, marker=marker))
    ring = {"color": MUTED, "symbol": "circle-open", "size": size + 11, "line": {"width": 2}}
    own = drawn[drawn["plate"] == chosen]
    traces.insert(1, points(own, "place", "height", marker=ring, showlegend=False))
    return figure.add_traces(traces)
