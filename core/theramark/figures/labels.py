"""Names beside the points of a scatter plot, placed so that they do not overlap."""

from collections.abc import Iterable

import numpy as np

from theramark.figures.axes import Span
from theramark.figures.marks import Spec, short
from theramark.figures.style import MUTED

LABEL_PIXELS = 15
# Labels are laid out for the narrowest plot; on a wider one they only move apart.
_PLOT_PIXELS = 270
_LETTER_PIXELS = 6.6


def without_tissue(line: str, tissue: str) -> str:
    """CCLE's names end in the tissue, which a figure gives in another way."""
    return line.removesuffix(f"_{tissue.upper()}")


def flags(
    named: Iterable[tuple[str, float, float]],
    x_span: Span,
    y_span: Span,
    pixels: int,
    side: int = 1,
    letters: int = 18,
    above: float = -np.inf,
) -> list[Spec]:
    """Annotations for (name, x, y), each on a pole just long enough to clear the labels before it.

    `pixels` is the plot's least height, and `side` is 1 for above or -1 for below. Labels are
    cut to `letters`, point left if they can, and stack as stairs so that poles miss them. One with
    no room is dropped. None stands lower than `above`.
    """
    step = LABEL_PIXELS * (y_span[1] - y_span[0]) / pixels
    letter = _LETTER_PIXELS * (x_span[1] - x_span[0]) / _PLOT_PIXELS
    boxes = []
    for name, x, y in named:
        width = (min(len(name), letters) + 1) * letter
        left, right = (x - width, x) if x - width >= x_span[0] else (x, x + width)
        boxes.append((x if left < x else -x, name, x, y, left, right))
    taken: list[tuple[float, float, float]] = []
    annotations = []
    for _, name, x, y, left, right in sorted(boxes):
        level = max(y, above) + side * step
        for other in sorted((at for a, b, at in taken if a < right and left < b), reverse=side < 0):
            if abs(level - other) < 0.999 * step:
                level = other + side * step
        if y_span[0] + step / 2 <= level <= y_span[1] - step / 2:
            taken.append((left, right, level))
            label = {"text": short(name, letters), "font": {"size": 11}, "borderpad": 0}
            pole = {"ax": 0, "ay": level, "ayref": "y", "standoff": 4}
            look = {"arrowhead": 0, "arrowwidth": 1, "arrowcolor": MUTED}
            anchor = "right" if left < x else "left"
            annotations.append({"x": x, "y": y, "xanchor": anchor, **label, **pole, **look})
    return annotations
