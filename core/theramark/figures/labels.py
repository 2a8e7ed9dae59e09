"""The names beside a figure's points. A point can be labelled if its trace gives it a `text`."""

import html
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.figures.axes import padded
from theramark.figures.marks import Spec, short
from theramark.figures.plot import Plot
from theramark.figures.style import MUTED, plain

MOST_LABELS = 40
LABEL_PIXELS = 15
# A page's labels are laid out for the narrowest plot. On a wider one they only move apart.
_PLOT_PIXELS, _PIXELS_AROUND_PLOT, _LETTER_PIXELS = 270, 170, 6.6
_MOST_LETTERS = 32
# What a place costs, in lines of text that the label would rather move.
_PASSING_A_POINT, _HIDING_A_POINT, _CROSSING = 1, 4, 25
_LEAVING_THE_PLOT, _NO_ROOM = 1e3, 1e7
_ALONG_LINE = np.linspace(0.1, 1, 19)
_INWARDS = np.array([1, 1, -1, -1]) * 1e-6


class Place(NamedTuple):
    """Where a label's line ends, and the label's side that stands there."""

    x: float
    y: float
    side: str


class _Options(NamedTuple):
    """A label's possible places, each with points along its line, and its cost if it were alone."""

    boxes: FloatArray
    lines: FloatArray
    directions: IntArray
    cost: FloatArray


def _named_points(figure: Plot) -> tuple[list[str], FloatArray]:
    """The name of each point that can be labelled, and a row of its x and y."""
    traces = list(filter(_has_names, figure.data))
    names, x, y = (np.concatenate([[], *(t[key] for t in traces)]) for key in ("text", "x", "y"))
    points = np.column_stack([x, y]).astype(float)
    is_drawn = ~np.isnan(points).any(axis=1)
    return names[is_drawn].tolist(), points[is_drawn]


def can_be_labelled(figure: Plot) -> bool:
    return any(map(_has_names, figure.data))


def labels_of(figure: Plot) -> dict[str, bool]:
    """The names that were asked for, and whether the page has room for each."""
    labels = (note for note in figure.layout.get("annotations") or () if note.get("name"))
    return {html.unescape(label["name"]): label.get("visible", True) for label in labels}


def label_points(figure: Plot, names: Sequence[str]) -> Plot:
    """Replace the figure's labels. Where room runs out, the first names keep theirs."""
    (known, points), layout = _named_points(figure), figure.layout
    turns = {plain(name): turn for turn, name in enumerate(dict.fromkeys(names))}
    named = (at for at, name in enumerate(known) if name in turns)
    if not (chosen := sorted(named, key=lambda at: turns[known[at]])):
        return figure.update_layout(annotations=None)
    for axis, values in zip(("xaxis", "yaxis"), points.T, strict=True):
        if layout[axis].get("range") is None:
            figure.update_axis(axis, range=padded(values))
    low, high = np.transpose([layout["xaxis"]["range"], layout["yaxis"]["range"]])
    size = np.array([_PLOT_PIXELS, max(layout["height"] - _PIXELS_AROUND_PLOT, 2 * LABEL_PIXELS)])
    scale = size / (high - low)
    others = (points - low) * scale
    anchors, texts = others[chosen], [html.unescape(known[at]) for at in chosen]
    widths = [_LETTER_PIXELS * (min(len(text), _MOST_LETTERS) + 1) for text in texts]
    found = places(anchors, widths, LABEL_PIXELS, size, others)
    labels: list[Spec] = []
    for at, text, anchor, place in zip(chosen, texts, anchors, found, strict=True):
        name, (x, y) = known[at], points[at].tolist()
        end = place or Place(anchor[0], anchor[1], "left")
        label = {"name": name, "text": short(text, _MOST_LETTERS), "visible": place is not None}
        line = {"x": x, "y": y, "ax": end.x - anchor[0], "ay": low[1] + end.y / scale[1]}
        look = {"arrowhead": 0, "arrowwidth": 1, "arrowcolor": MUTED, "standoff": 4}
        look |= {"font": {"size": 11}, "borderpad": 0, "ayref": "y", "xanchor": end.side}
        labels.append(label | line | look)
    return figure.update_layout(annotations=labels)


def places(
    anchors: FloatArray,
    widths: Sequence[float],
    height: float,
    size: FloatArray,
    others: FloatArray,
    reaches: Sequence[float] = (0,),
) -> list[Place | None]:
    """For each anchor, the best place that overlaps no other label, or None.

    All is measured from the corner of a plot of `size`. A label keeps off the `others` if it can.
    It moves up or down freely, and sideways by one of the `reaches`.
    """
    rows = int(size[1] / height)
    grid = np.meshgrid(np.arange(-rows, rows + 1), [1, -1, 0], reaches)
    step, direction, reach = (values.ravel() for values in grid)
    # On its point's own row a label stands beside it. On any other there is room for a line.
    moves = np.column_stack(
        [direction * (reach + (step == 0) * height * 0.6), (step + np.sign(step) * 0.7) * height]
    )
    is_apart = (step != 0) | (direction != 0)
    moves, direction = moves[is_apart], direction[is_apart]
    grain = height / 4
    cells = np.unique(np.round(others / grain) @ [1, 1j])
    dots = np.column_stack([cells.real, cells.imag]) * grain
    options = []
    for anchor, width in islice(zip(anchors, widths, strict=True), MOST_LABELS):
        x, y = (anchor + moves).T
        left = x + (direction - 1) * width / 2
        boxes = np.column_stack([left, y - height / 2, left + width, y + height / 2])
        inside = (boxes[:, 1] >= 0) & (boxes[:, 3] <= size[1])
        boxes, own = boxes[inside], moves[inside]
        cost = np.hypot(*own.T) / height
        cost += _HIDING_A_POINT * _hold(boxes + np.array([-1, -1, 1, 1]) * grain, dots).sum(axis=1)
        cost += _CROSSING * _hold(boxes, anchors).any(axis=1)
        cost += _LEAVING_THE_PLOT * ((boxes[:, 0] < 0) | (boxes[:, 2] > size[0]))
        lines = anchor + own[:, None] * _ALONG_LINE[:, None]
        passed = np.round(lines / grain) @ [1, 1j]
        is_taken = cells[np.searchsorted(cells, passed).clip(max=len(cells) - 1)] == passed
        # A line through a cloud could be taken for that of any point on it.
        cost += _PASSING_A_POINT * (is_taken & (passed != passed[:, :1])).sum(axis=1)
        options.append(_Options(boxes, lines, direction[inside], cost))
    # Points in a row want their labels in stairs, which only an order along the row gives.
    across = np.argsort(anchors[:MOST_LABELS, 0], kind="stable")
    orders = np.arange(len(options)), across, across[::-1]
    _, found = min((_in_turn(options, order) for order in orders), key=lambda tried: tried[0])
    return found + [None] * (len(anchors) - len(found))


def _in_turn(options: Sequence[_Options], order: IntArray) -> tuple[float, list[Place | None]]:
    """Each label takes the cheapest place that is left. Gives their cost too."""
    taken, drawn, total = np.empty((0, 4)), np.empty((0, 2)), 0.0
    found: list[Place | None] = [None] * len(options)
    for label in order:
        boxes, lines, directions, cost = options[label]
        free = np.flatnonzero(~_overlap(boxes, taken).any(axis=1))
        if not free.size:
            total += _NO_ROOM / (1 + label)
            continue
        crosses = _hold(taken, lines[free].reshape(-1, 2)).any(axis=0).reshape(free.size, -1)
        is_crossed = _hold(boxes[free], drawn).any(axis=1)
        cost = cost[free] + _CROSSING * crosses.any(axis=1) + _CROSSING * is_crossed
        best, total = free[cost.argmin()], total + cost.min()
        # Two labels side by side must not read as one.
        space = (boxes[best, 3] - boxes[best, 1]) * np.array([-0.5, 0, 0.5, 0])
        taken, drawn = np.vstack([taken, boxes[best] + space]), np.vstack([drawn, lines[best]])
        x, y = lines[best, -1]
        found[label] = Place(x, y, ("center", "left", "right")[directions[best]])
    return total, found


def _has_names(trace: Spec) -> bool:
    return trace.get("mode") == "markers" and trace.get("text") is not None


def _overlap(boxes: FloatArray, others: FloatArray) -> BoolArray:
    """Boxes by others. Each is left, bottom, right and top, and two may touch."""
    left, bottom, right, top = (boxes + _INWARDS).T[:, :, None]
    # Rows that lie together in memory are compared several times as fast.
    other_left, other_bottom, other_right, other_top = np.ascontiguousarray(others.T)
    across = (left < other_right) & (other_left < right)
    return np.asarray(across & (bottom < other_top) & (other_bottom < top))


def _hold(boxes: FloatArray, points: FloatArray) -> BoolArray:
    return _overlap(boxes, np.hstack([points, points]))
