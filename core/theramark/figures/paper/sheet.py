"""A figure laid out at one width, and written as a file. All lengths are in points."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Bbox

from theramark.figures.labels import places
from theramark.figures.marks import Spec
from theramark.figures.paper import text
from theramark.figures.paper.scales import Scale
from theramark.figures.paper.text import LINE_SPACING, SMALL, SMALLEST, TITLE, Lettering
from theramark.figures.paper.traces import Painter, colour_scale
from theramark.figures.plot import Plot
from theramark.figures.style import WIDE_PLOT
from theramark.wording import joined

_INCH, _MM, _PNG_DPI = 72, 72 / 25.4, 600
_MARGIN, _GAP = 2, 4
# With its titles and notes, the tallest plot fits a journal's page.
_LEAST_HEIGHT, _MOST_HEIGHT = 60, 560
_LEAST_ROW, _ROOMY_COLUMN = 7.0, 100
# A note above or below its place keeps this far from a line there.
_CLEAR_OF = {"bottom": 1, "top": -2}
_ROW_NAMES_SHARE = 0.45
_STYLE = {
    # DejaVu Sans comes with Matplotlib, and supplies any letter that the others lack.
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": SMALL,
    "axes.labelsize": TITLE,
    "axes.labelpad": 3,
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.5),
    **{f"{axis}tick.major.{part}": 2 for axis in "xy" for part in ("size", "pad")},
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "theramark",
}
# Without a date, the same figure gives the same bytes.
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
# Matplotlib's settings and fonts belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def sheet_of(
    figure: Plot, millimetres: float, note: str, names: Iterable[str]
) -> Iterator["Sheet"]:
    """`note` stands beneath the plot. `names` are those that the figure may have cut short."""
    with _ONE_AT_A_TIME, matplotlib.style.context(["default", _STYLE]):
        yield Sheet(figure, millimetres * _MM, note, Lettering(names))


class Sheet:
    """The plot is fitted to the width. The rest is stacked above and below it, and then cropped."""

    def __init__(self, figure: Plot, width: float, note: str, lettering: Lettering) -> None:
        # As the browser gets it: with nothing that is not set, and all numbers as floats.
        figure = Plot.from_dict(figure.to_dict())
        self._layout, self._width, self._lettering = figure.layout, width, lettering
        self._scale = float(np.interp(width, [89 * _MM, 183 * _MM], [0.5, 0.65]))
        self.page = Figure((width / _INCH, 1), dpi=_INCH)
        FigureCanvasAgg(self.page)
        # From points on the page, in a way that follows the cropping and the resolution.
        self._points = Affine2D().scale(1 / width, 1 / _INCH) + self.page.transFigure
        # Matplotlib's axes by the names of Plotly's pair, such as ("x2", "y").
        self._plots: dict[tuple[str, str], Axes] = {}
        self._scales: list[Scale] = []
        self._main = self._plot("x", "y")
        self._area = Bbox.from_bounds(0, 0, width, self._height())
        keys = self._draw(figure.data)
        remarks = [note]
        if not self._fit():
            remarks.append("Not every row and column is named at this size.")
        if crowded := self._label(figure.data):
            remarks.append(f"No room to label {joined(crowded)}.")
        for trace in figure.data:
            self._colour_bar(trace)
        self._legend(keys)
        words = text.wrapped(text.printable(" ".join(remarks)), SMALL, width - 2 * _MARGIN)
        below = self._extent().y0 - _GAP
        self.page.text(_MARGIN, below, words.strip(), va="top", transform=self._points)

    def file(self, format: str) -> bytes:
        extent, stream = self._extent(), io.BytesIO()
        crop = np.array([[0, extent.y0 - _MARGIN], [self._width, extent.y1 + _MARGIN]]) / _INCH
        self.page.savefig(
            stream, format=format, dpi=_PNG_DPI, bbox_inches=Bbox(crop), metadata=_UNDATED[format]
        )
        return stream.getvalue()

    def _axis(self, name: str) -> Spec:
        return dict(self._layout.get(f"{name[0]}axis{name[1:]}", {}))

    def _height(self) -> float:
        """In proportion to the figure's height on a page, and with room for each row's name."""
        margin, axis = self._layout.get("margin", {}), self._axis("y")
        pixels = self._layout["height"] - margin.get("t", 50) - margin.get("b", 50)
        if "range" not in axis or axis["range"][0] < axis["range"][1]:
            height = pixels * self._scale * (self._scale + 0.5)
        else:
            rows = len(axis.get("ticktext", ())) / np.ptp(axis.get("domain", [0, 1]))
            # Text in narrow columns takes more lines.
            crowding = self._layout.get("meta", {}).get("columns", 0) * _ROOMY_COLUMN / self._width
            height = max(pixels * 0.48 * max(crowding, 1), rows * _LEAST_ROW)
        return float(np.clip(height, _LEAST_HEIGHT, _MOST_HEIGHT))

    def _plot(self, x: str, y: str) -> Axes:
        if (x, y) not in self._plots:
            axes = self.page.add_axes((0, 0, 1, 1))
            has_asides = "side" in self._axis("y2")
            longest = self._width * _ROW_NAMES_SHARE / (1 + has_asides)
            for name in (x, y):
                spec = self._axis(name)
                if any(name in pair for pair in self._plots):
                    spec["visible"] = False
                self._scales.append(Scale(axes, name[0], spec, self._lettering, longest))
            self._plots[x, y] = axes
        return self._plots[x, y]

    def _draw(self, traces: list[Spec]) -> list[tuple[Artist, str]]:
        """Gives the legend's entries, in its order."""
        keys = []
        for number, trace in enumerate(traces):
            axes = self._plot(trace.get("xaxis", "x"), trace.get("yaxis", "y"))
            painter = Painter(axes, self._scale, self._lettering, 1 + number / len(traces))
            key = getattr(painter, trace["type"])(trace)
            if "name" in trace and trace.get("showlegend", True) and len(trace.get("x", ())):
                keys.append((trace.get("legendrank", 0), key, self._lettering(trace["name"])))
        for shape in self._layout.get("shapes", ()):
            Painter(self._main, self._scale, self._lettering, 2).shape(shape)
        for scale in self._scales:
            scale.set_up()
        step = -1 if self._layout.get("legend", {}).get("traceorder") == "reversed" else 1
        return [(key, name) for _, key, name in sorted(keys, key=lambda key: key[0])[::step]]

    def _fit(self) -> bool:
        """Narrow the plot until all that hangs on it is on the page. Whether every name fits."""
        notes = self._notes()
        for _ in range(6):
            self._place_plots()
            fits = [scale.fit() for scale in self._scales if scale.axis.get_visible()]
            if columns := self._layout.get("meta", {}).get("columns"):
                room = self._area.width / columns - 24 * self._scale
                size = SMALL if room > _ROOMY_COLUMN else SMALLEST
                for note, words in notes:
                    note.set(text=text.wrapped(words, size, room), fontsize=size)
            extent = self._extent()
            left, right = _MARGIN - extent.x0, extent.x1 + _MARGIN - self._width
            if max(left, right) < 0.5:
                break
            self._area.intervalx = self._area.x0 + max(left, 0), self._area.x1 - max(right, 0)
        return all(fits)

    def _place_plots(self) -> None:
        for pair, axes in self._plots.items():
            domains = np.transpose([self._axis(name).get("domain", [0, 1]) for name in pair])
            if "xaxis2" not in self._layout:
                # A heatmap of few columns takes a share of a page's width. Paper is narrower.
                domains[1, 0] = min(1, domains[1, 0] * WIDE_PLOT * self._scale / self._area.width)
            corners = self._area.p0 + domains * self._area.size
            axes.set_position(Bbox(corners / self.page.bbox.size))

    def _notes(self) -> list[tuple[Any, str]]:
        """The annotations that have a fixed place, each with its words."""
        notes = []
        for note in self._layout.get("annotations", ()):
            if "ay" not in note:
                words = self._lettering(note["text"])
                across = self._on_area if note.get("xref") == "paper" else self._main.transData
                drawn = self._main.annotate(
                    words,
                    (note["x"], note["y"]),
                    (
                        note.get("xshift", 0) * self._scale,
                        _CLEAR_OF.get(note.get("yanchor", ""), 0),
                    ),
                    xycoords=(across, "data"),
                    textcoords="offset points",
                    annotation_clip=False,
                    color=note.get("font", {}).get("color", "black"),
                    ha=note.get("xanchor", "center"),
                    va=note.get("yanchor", "center_baseline"),
                    **text.weight(note["text"]),
                )
                notes.append((drawn, words))
        return notes

    def _on_area(self, _: object) -> Bbox:
        return self._area.transformed(self._points)

    def _label(self, traces: list[Spec]) -> list[str]:
        """Gives the names for which there is no room."""
        labels = [note for note in self._layout.get("annotations", ()) if "ay" in note]
        if not labels:
            return []
        axes, corner = self._main, self._main.bbox.p0
        room = axes.bbox.width * 2 / 3
        names = [self._lettering(label.get("name", label["text"])) for label in labels]
        names = [text.shortened(name, SMALL, room) for name in names]
        anchors = np.array([[label["x"], label["y"]] for label in labels])
        dots = [np.column_stack([t["x"], t["y"]]) for t in traces if t.get("mode") == "markers"]
        at, others = (
            axes.transData.transform(points) - corner
            for points in (anchors, np.vstack(dots).astype(float))
        )
        widths, height = [text.width_of(name, SMALL) + 3 for name in names], SMALL * LINE_SPACING
        reaches = height * np.array([0, 1, 2, 4])
        found = places(at, widths, height, np.array(axes.bbox.size), others, reaches.tolist())
        for name, anchor, start, place in zip(names, anchors, at, found, strict=True):
            if place:
                line = {"arrowstyle": "-", "linewidth": 0.35, "shrinkA": 0.5, "shrinkB": 1.5}
                along = {"left": 0, "center": 0.5, "right": 1}[place.side]
                axes.annotate(
                    name,
                    anchor,
                    (place.x - start[0], place.y - start[1]),
                    textcoords="offset points",
                    ha=place.side,
                    va="center",
                    bbox={"boxstyle": "square,pad=0.08", "visible": False},
                    arrowprops=line | {"relpos": (along, 0.5), "color": "#555555"},
                )
        return [name for name, place in zip(names, found, strict=True) if not place]

    def _colour_bar(self, trace: Spec) -> None:
        coloured = trace.get("marker", trace)
        if not (key := coloured.get("colorbar")):
            return
        length = min(150, self._width * 0.55)
        left = np.clip(self._area.x0, 30, self._width - length - 30)
        ticks = list(map(self._lettering, key["ticktext"]))
        lines = max(tick.count("\n") + 1 for tick in ticks)
        bottom = self._extent().y1 + 2 * _GAP + lines * SMALL * LINE_SPACING
        bounds = np.array([left, bottom, length, 4]) / np.tile(self.page.bbox.size, 2)
        axes = self.page.add_axes(tuple(bounds))
        bar = self.page.colorbar(colour_scale(coloured), axes, orientation="horizontal")
        bar.set_ticks(key["tickvals"], labels=ticks)
        axes.set_title(text.wrapped(self._lettering(trace.get("name", "")), TITLE, length + 50))
        axes.title.set_fontsize(TITLE)
        for part in axes.collections:
            part.set(rasterized=False, edgecolor="face")

    def _legend(self, keys: list[tuple[Artist, str]]) -> None:
        if not (keys and self._layout.get("showlegend", len(keys) > 1)):
            return
        room, above = self._width - 2 * _MARGIN, self._extent().y1 + _GAP
        marks = [mark for mark, _ in keys]
        names = [text.wrapped(name, SMALL, room - 20) for _, name in keys]
        look: dict[str, Any] = {"frameon": False, "borderpad": 0, "borderaxespad": 0}
        look |= {"handlelength": 2, "handletextpad": 0.4, "columnspacing": 1, "labelspacing": 0.3}
        for rows in range(1, len(keys) + 1):
            legend = self.page.legend(
                marks, names, loc="lower left", ncols=-(-len(keys) // rows), **look
            )
            if (width := legend.get_window_extent().width) <= room or rows == len(keys):
                break
            legend.remove()
        corner = max(min(self._area.x0, self._width - _MARGIN - width), _MARGIN), above
        legend.set_bbox_to_anchor(corner, transform=self._points)

    def _extent(self) -> Bbox:
        return Bbox(self.page.get_tightbbox().get_points() * _INCH)
