"""A grid of a file's numbers to the values that are analysed."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.readers.source import Part, Reading, Source
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import nothing_left
from theramark.readers.values.grid import Grid, flag_dates
from theramark.readers.values.layers import prepare_layer, settle_layer
from theramark.readers.values.mutations import settle_empty_calls
from theramark.readers.values.responses import prepare_response, settle_response
from theramark.readers.values.screens import settle_knockouts
from theramark.wording import counted, listed

_USE_AREA = (
    "A censored value hides how resistant a line is. The area under the curve has no such gap: "
    "use it, or the raw doses, if you have them."
)


def finish_grid(source: Source, format: str, grid: Grid, titles: Sequence[str] = ()) -> Reading:
    is_layer = source.role == "layer"
    flag_dates(grid)
    _bound_infinities(grid)
    _require_values(source, grid)
    settled = None
    if not is_layer:
        settle_response(grid, source)
    elif settle_knockouts(grid, source, titles):
        grid.account.options["kind"] = "dependency"
    else:
        settle_empty_calls(grid, source)
        settled = settle_layer(grid, source, titles)
    _flag_censoring(grid, response=not is_layer)
    _merge_repeats(grid)
    _drop_empty(grid, "feature" if is_layer else "drug")
    _require_values(source, grid)
    # A screen's values are responses, whichever its role.
    measure = prepare_layer(grid, source, settled) if settled else prepare_response(grid, source)
    _require_values(source, grid)
    return reading_of(
        source,
        format,
        grid.account,
        grid.table("feature" if is_layer else "drug"),
        genes={feature: grid.genes[feature] for feature in grid.features if feature in grid.genes},
        synonyms={line: grid.synonyms[line] for line in grid.lines if line in grid.synonyms},
        measure=measure,
        higher_is=None if settled else grid.stated.higher_is,
        orientation_guessed=grid.orientation_guessed,
    )


def _require_values(source: Source, grid: Grid) -> None:
    if all(np.isnan(part).all() for part in grid.parts()):
        raise nothing_left(source, grid.account)


def _bound_infinities(grid: Grid) -> None:
    """Put each infinite value at its drug's or feature's finite extreme, so it keeps its rank."""
    if grid.decoder is not None and not grid.decoder.bounds:
        return
    for part in grid.parts():
        for row in (part[at] for at in np.flatnonzero(np.isinf(part).any(axis=1))):
            finite = row[np.isfinite(row)]
            row[:] = np.clip(row, finite.min(), finite.max()) if finite.size else np.nan


def _flag_censoring(grid: Grid, *, response: bool) -> None:
    # An area has no cap, and its ties come from rounding.
    may_be_capped = grid.stated.concentration or not grid.stated.measure.name
    if grid.decoder is not None and (bounds := grid.decoder.bounds):
        examples = sorted(bounds, key=lambda text: (-bounds[text], text))
        what = "drug" if response else "feature"
        kept = "Each is kept at its bound"
        if any("inf" in text.lower() or "∞" in text for text in bounds):
            kept += f", and an infinite one at the most extreme finite value of its {what}"
        advice = f" {_USE_AREA}" if response else ""
        grid.account.warnings.append(
            f"Censored: {bounds.total():,} of {_all_values(grid)}, written as "
            f"{listed(examples, 4)}. {kept}.{advice}"
        )
    elif response and may_be_capped and (tied := _count_tied_at_top(grid)):
        grid.account.warnings.append(
            f"Probably censored: {tied:,} of {_all_values(grid)} are tied at their drug's "
            f"highest value, as IC50s are when they are capped at the top dose. {_USE_AREA}"
        )


def _all_values(grid: Grid) -> str:
    return counted(grid.values.size - int(np.isnan(grid.values).sum()), "value")


def _count_tied_at_top(grid: Grid) -> int:
    tops = np.fmax.reduce(grid.values, axis=1)
    at_top = grid.values == tops[:, None]
    ties = at_top.sum(axis=1)
    tied = ties >= np.maximum(3, 0.1 * (~np.isnan(grid.values)).sum(axis=1))
    if not grid.stated.concentration:
        tied &= (tops < 0.9) | (tops > 1.1)  # Many lines do not respond at all.
    if not tied.any():
        return 0
    below = grid.values[~at_top & ~np.isnan(grid.values)]
    # Scores on a few levels are tied everywhere.
    if np.unique(below).size <= min(10, below.size / 2):
        return 0
    return int(ties[np.isin(tops, tops[tied])].sum())


def _merge_repeats(grid: Grid) -> None:
    """One value for each name: the mean of those present."""
    keep, features = _average_into_first(grid.values, grid.features)
    grid.keep_features(keep)
    keep, lines = _average_into_first(grid.values.T, grid.lines)
    grid.keep_lines(keep)
    if features or lines:
        grid.note_repeats(listed([*lines, *features]))


def _average_into_first(values: FloatArray, names: list[str]) -> tuple[BoolArray, list[str]]:
    keep = np.zeros(len(names), dtype=bool)
    repeated = []
    start = 0
    for name, group in groupby(names):
        count = len(list(group))
        keep[start] = True
        if count > 1:
            values[start] = _mean_of_present(values[start : start + count])
            repeated.append(name)
        start += count
    return keep, repeated


def _mean_of_present(repeats: FloatArray) -> FloatArray:
    """Down the rows, which are sorted so that not even the rounding depends on their order."""
    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.nansum(np.sort(repeats, axis=0), axis=0) / (~np.isnan(repeats)).sum(axis=0)
        )


def _drop_empty(grid: Grid, what: Part) -> None:
    if grid.values.size:
        # Only what lacks its first value can be empty.
        lines, features = ~np.isnan(grid.values[0]), ~np.isnan(grid.values[:, 0])
        lines[~lines] = ~np.isnan(grid.values[:, ~lines]).all(axis=0)
        features[~features] = ~np.isnan(grid.values[~features]).all(axis=1)
        grid.account.leave_out("cell line", "no values", filter(None, grid.keep_lines(lines)))
        grid.account.leave_out(what, "no values", filter(None, grid.keep_features(features)))
