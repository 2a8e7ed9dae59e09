"""The two ways to choose: each gives its lines, why each is there, and the trials behind power."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.analyses.choose_lines.parameters import ChooseLinesParameters
from theramark.analyses.choose_lines.pool import Pool
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.methods.line_choice.contrast import (
    contrasting_lines,
    marker_scores,
    within_tissues,
)
from theramark.methods.line_choice.spanning import (
    line_kernel,
    oddness,
    representatives,
    spanning_order,
)
from theramark.panel import UNKNOWN_TISSUE, Layer, Panel
from theramark.wording import capitalised, counted

# Power is also given for these multiples of the count.
_SIZES = (0.5, 0.75, 1, 1.5, 2)
_MOST_LINES = 500
_INCLUDED = "You included it."


@dataclass(frozen=True, eq=False)
class Choice:
    """`lines` are rows of the panel, each with its `group` and `why`.

    `by_count` has the lines that would be chosen for some counts, this one among them.
    """

    lines: list[int]
    group: list[str]
    why: list[str]
    by_count: dict[int, list[int]]


def screen_kernel(panel: Panel, parameters: ChooseLinesParameters) -> FloatArray:
    """The lines' covariance. The drugs together weigh as much as the layers together."""
    lines, layers = panel.response.index, parameters.layers_spanned(panel)
    drugs = parameters.drugs_read(panel)
    response = panel.response if len(drugs) == panel.response.shape[1] else panel.response[drugs]
    kernel = line_kernel(response.to_numpy(np.float64), np.arange(len(lines)))
    for name in layers:
        values, binary = panel.layers[name].values, panel.layers[name].scale == "binary"
        rows = values.index.get_indexer(lines).astype(np.int64)
        kernel += line_kernel(values.to_numpy(np.float64), rows, binary=binary) / len(layers)
    if not kernel.any():
        raise InputError(
            "Nothing that the screen measured varies between three or more of these lines. "
            "Choose more tissues or drugs, or another screen."
        )
    return kernel


def to_span(panel: Panel, pool: Pool, kernel: FloatArray, count: int) -> Choice:
    most = len({*np.flatnonzero(pool.candidates).tolist(), *pool.included})
    counts = _counts(count, len(pool.included), most)
    order = spanning_order(kernel, counts[-1], pool.candidates, pool.patients, pool.included)
    lines, tissues = order[:count], panel.tissues.to_numpy()
    nearest, why = representatives(kernel, lines), []
    for place, line in enumerate(lines):
        alike = pd.Series(tissues[(nearest == line) & (np.arange(len(nearest)) != line)])
        is_included = line in pool.included
        is_second = pool.patients[line] in pool.patients[lines[:place]] and not is_included
        remarks = [
            _INCLUDED if is_included else "",
            _stands_for(alike, tissues[line]) if pool.usable[line] else "",
            "A second line of its patient, as no other patient was left." if is_second else "",
        ]
        why.append(" ".join(filter(None, remarks)))
    return Choice(lines, [""] * len(lines), why, {size: order[:size] for size in counts})


def _stands_for(tissues: "pd.Series[str]", own: str) -> str:
    if tissues.empty:
        return "No other line is most like this one."
    among = "" if own == UNKNOWN_TISSUE else f", {(tissues == own).sum():,} of its tissue"
    return f"Stands for {counted(len(tissues), 'other line')}{among}."


def to_test(panel: Panel, pool: Pool, kernel: FloatArray, count: int) -> Choice:
    """The test counts one line of a patient, so no second one is chosen."""
    assert pool.marker is not None
    scores, odd = scores_of(pool), oddness(kernel, pool.tissues)
    forced = counted_lines(pool, pool.included)
    # They take a place, and add nothing to the test.
    idle = [line for line in pool.included if line not in forced]
    included = np.isin(np.arange(scores.size), forced)
    candidates = _one_per_patient(pool, scores, odd)
    counts = _counts(count, len(pool.included), int(candidates.sum()) + len(pool.included))
    sizes = [size - len(idle) for size in counts]
    designs = contrasting_lines(scores, pool.tissues, sizes, candidates, included, odd)
    by_count = {size: [*lines, *idle] for size, lines in zip(counts, designs, strict=True)}
    tested = np.array(designs[counts.index(min(count, counts[-1]))], np.int64)
    tested = tested[np.lexsort((tested, -scores[tested], pool.tissues[tested]))]
    group, why = _reasons(panel, pool, tested, scores[tested])
    group += [""] * len(idle)
    why += [f"{_INCLUDED} The test of the marker cannot count it."] * len(idle)
    return Choice([*tested.tolist(), *idle], group, why, by_count)


def scores_of(pool: Pool) -> FloatArray:
    return marker_scores(np.where(pool.usable, pool.values, np.nan))


def counted_lines(pool: Pool, lines: list[int]) -> list[int]:
    """Those that a test of a pair would count: of each patient, the first by name."""
    rows = np.array(
        sorted(line for line in lines if pool.usable[line] or not pool.marker), np.int64
    )
    return sorted(rows[np.unique(pool.patients[rows], return_index=True)[1]].tolist())


def _one_per_patient(pool: Pool, scores: FloatArray, odd: FloatArray) -> BoolArray:
    """Of each patient that is not included, the candidate farthest from its tissue's mean."""
    free = np.flatnonzero(pool.candidates & ~np.isin(pool.patients, pool.patients[pool.included]))
    distances = np.abs(within_tissues(scores[free], pool.tissues[free]))
    ranked = free[np.lexsort((odd[free], -distances))]
    firsts = ranked[np.unique(pool.patients[ranked], return_index=True)[1]]
    return np.isin(np.arange(scores.size), firsts)


def group_names(layer: Layer, *, binary: bool) -> tuple[str, str]:
    """What lines with a low and with a high value are called."""
    if binary:
        return "non-carrier", "carrier"
    if not (layer.is_screen and layer.higher_is):
        return "low", "high"
    ends = (
        ("less dependent", "dependent")
        if layer.kind == "dependency"
        else ("resistant", "sensitive")
    )
    return ends if layer.higher_is == "sensitive" else (ends[1], ends[0])


def _reasons(
    panel: Panel, pool: Pool, lines: IntArray, scores: FloatArray
) -> tuple[list[str], list[str]]:
    assert pool.marker is not None
    binary, tissues = pool.is_binary, pool.tissues[lines]
    names = group_names(panel.layers[pool.marker[0]], binary=binary)
    # With nothing to compare in its tissue, a line is high or low among all lines.
    is_alone = pd.Series(scores).groupby(tissues).transform("nunique").to_numpy() == 1
    by_tissue = np.where(is_alone, scores, within_tissues(scores, tissues))
    of_tissue = " of its tissue" if (panel.tissues != UNKNOWN_TISSUE).any() else ""
    is_high, why = (scores if binary else by_tissue) > 0, []
    for line, tissue, high in zip(lines, tissues, is_high.tolist(), strict=True):
        others = int(((tissues == tissue) & (is_high != high)).sum())
        other_end = counted(others, names[not high] + ("" if binary else " line"))
        reason = (
            f"{capitalised(names[high])}, against {other_end}{of_tissue}."
            if others
            else "No chosen line of its tissue differs from it, so it adds little."
        )
        why.append(f"{_INCLUDED} {reason}" if line in pool.included else reason)
    return [names[high] for high in is_high.tolist()], why


def _counts(count: int, fewest: int, most: int) -> list[int]:
    sizes = {round(count * multiple) for multiple in _SIZES}
    return sorted({min(max(size, fewest, 2), most, _MOST_LINES) for size in sizes})
