"""The look that all figures share, and helpers that keep users' text safe in labels and links."""

import html
from collections.abc import Mapping, Sequence
from functools import lru_cache
from urllib.parse import urlencode

ACCENT = "#0d8577"
MUTED = "#8a949e"
SENSITIVE = "#d9661f"
RESISTANT = "#2f7fc1"
# For values centred on zero, positive being more sensitive.
DIVERGING = [
    [0.0, "#14538f"],
    [0.25, "#7db2dc"],
    # See-through, so that zero is as quiet on a dark page as on a light one.
    [0.5, "rgba(138,148,158,0.12)"],
    [0.75, "#f2a96a"],
    [1.0, "#b3450b"],
]
# Colour-blind-safe, and apart from the two hues that mean sensitive and resistant.
CATEGORIES = [ACCENT, "#aa4499", "#b59a1e", "#6a5fc7", "#cc6677", "#55b7a5", "#7f8c2b", "#8c564b"]
TISSUE_COLOUR = CATEGORIES[2]
GUIDE = {"color": MUTED, "width": 1, "dash": "dot"}
LEGEND = {"font": {"size": 11}, "traceorder": "normal"}
_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star"]
# A colour and a shape for each category.
LOOKS = list(zip(CATEGORIES, _SYMBOLS, strict=True))

# The pixels across a plot that has a whole page to itself.
WIDE_PLOT = 800

CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "responsive": True,
    "modeBarButtons": [["zoom2d", "pan2d", "resetScale2d"]],
}

_GRID = "rgba(138,148,158,0.22)"
_AXIS = {
    "gridcolor": _GRID,
    "zerolinecolor": MUTED,
    "linecolor": _GRID,
    "automargin": True,
    # Plotly would write 0.00005 as "50µ", which reads as a unit.
    "exponentformat": "power",
}
TEMPLATE = {
    "layout": {
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#39434d"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": CATEGORIES,
        "margin": {"l": 12, "r": 12, "t": 32, "b": 12},
        "hovermode": "closest",
        "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": MUTED, "activecolor": ACCENT},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def plain(text: object) -> str:
    """Text that Plotly shows as typed: it would read tags, entities, `%{...}` and `$...$`."""
    return _escaped(str(text))


# The same names of lines, tissues and drugs are on every page.
@lru_cache(maxsize=16_384)
def _escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def muted(safe_text: str) -> str:
    return f'<span style="color:{MUTED}">{safe_text}</span>'


def link(section: str, /, **changes: str | Sequence[str]) -> str:
    """A change of view and the section to go to. A click on a point follows its `customdata`."""
    return f"?{_queries(changes)}#{section}"


def _queries(view: Mapping[str, str | Sequence[str]]) -> str:
    parts = [_query(name, v if isinstance(v, str) else tuple(v)) for name, v in view.items()]
    return "&".join(filter(None, parts))


# A page has thousands of links, made of far fewer names.
@lru_cache(maxsize=4096)
def _query(name: str, values: str | tuple[str, ...]) -> str:
    return urlencode({name: values}, doseq=True)


def explore(page: str, /, **view: str | Sequence[str]) -> str:
    """A link to a page of the panel's explorer. It leads nowhere in a share link or a report."""
    return f"explore/{page}?{_queries(view)}"
