"""A grid of a file's numbers to the values that are analysed."""

from collections.abc import Sequence

import numpy as np

from theramark.readers.source import Reading, Source
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import nothing_left
from theramark.readers.values.grid import Grid, drop_empty, flag_dates, merge_repeats
from theramark.readers.values.layers import prepare_layer, settle_layer
from theramark.readers.values.mutations import settle_empty_calls
from theramark.readers.values.responses import prepare_response, settle_response
from theramark.wording import counted, listed

_USE_AREA = (
    "A censored value hides how resistant a line is. The area under the curve has no such gap: "
    "use it, or the raw doses, if you have them."
)


def finish_grid(source: Source, format: str, grid: Grid, titles: Sequence[str] = ()) -> Reading:
    is_layer = source.role == "layer"
    flag_dates(grid)
    bound_infinities(grid)
    _require_values(source, grid)
    if is_layer:
        settle_empty_calls(grid, source)
        settled = settle_layer(grid, source, titles)
    else:
        settle_response(grid, source)
    flag_censoring(grid, response=not is_layer)
    merge_repeats(grid)
    drop_empty(grid, "feature" if is_layer else "drug")
    _require_values(source, grid)
    measure = prepare_layer(grid, source, settled) if is_layer else prepare_response(grid, source)
    _require_values(source, grid)
    return reading_of(
        source,
        format,
        grid.account,
        grid.table("feature" if is_layer else "drug"),
        genes={feature: grid.genes[feature] for feature in grid.features if feature in grid.genes},
        synonyms={line: grid.synonyms[line] for line in grid.lines if line in grid.synonyms},
        measure=measure,
        higher_is=None if is_layer else grid.stated.higher_is,
        orientation_guessed=grid.orientation_guessed,
    )


def _require_values(source: Source, grid: Grid) -> None:
    if all(np.isnan(part).all() for part in grid.parts()):
        raise nothing_left(source, grid.account)


def bound_infinities(grid: Grid) -> None:
    """Put each infinite value at its drug's or feature's finite extreme, so it keeps its rank."""
    if grid.decoder is not None and not grid.decoder.bounds:
        return
    for part in grid.parts():
        for row in (part[at] for at in np.flatnonzero(np.isinf(part).any(axis=1))):
            finite = row[np.isfinite(row)]
            row[:] = np.clip(row, finite.min(), finite.max()) if finite.size else np.nan


def flag_censoring(grid: Grid, *, response: bool) -> None:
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
