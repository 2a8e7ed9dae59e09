"""A grid of a file's numbers to the values that are analysed."""

from collections.abc import Sequence

import numpy as np

from theramark.readers.source import Reading, Source
from theramark.readers.tables.reading import reading_of
from theramark.readers.tables.table import nothing_left
from theramark.readers.values.censoring import bound_infinities, flag_censoring
from theramark.readers.values.grid import Grid, drop_empty, flag_dates, merge_repeats
from theramark.readers.values.layers import prepare_layer, settle_layer
from theramark.readers.values.mutations import settle_empty_calls
from theramark.readers.values.responses import prepare_response, settle_response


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
