"""What a response's numbers are, and the unit and logarithm on which they are analysed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from theramark.arrays import FloatArray
from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.measure import MICROGRAMS_PER_ML, MICROMOLAR, Measure, sizes_of
from theramark.panel import Direction, Transform
from theramark.readers.formats.cells import Cells
from theramark.readers.source import Source
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.measures import Statement, as_stated, logarithm_in, statement_in
from theramark.readers.text.vocabulary import Meaning
from theramark.readers.values.grid import Grid
from theramark.readers.values.layers import HIGHEST_LOG, apply_transform, transformed
from theramark.wording import listed, quoted

_LOGARITHMS = {"log2": np.log2, "ln": np.log, "log10": np.log10}
_TITLED_DRUG = re.compile(
    r"\b(?:compound|drug)(?: name| id)?\s*[:=]\s*([^,;(]+?)\s*(?:[,;(]|\S+:|$)", re.I
)
_SAYS_SCALE = re.compile(r"transformed|\b(values|data) (are|in)\b|\bscale\b", re.I)
_PLAIN_SHEET = re.compile(
    r"(sheet|tabelle|feuil|hoja|table|plate|data|raw|results?|summary|final|all|response|doses?"
    r"|cell|viability|normali[sz]ed|ctg|mtt|screen|rep(licate|eat)?|run|exp(eriment)?|[\W\d_])*",
    re.I,
)


def only_drug_name(table: Table, from_heading: str = "") -> str:
    """From the user, a title, a heading, the sheet's name or the file's, in that order."""
    names = [(table.options.drug_name or "").strip()]
    names += [match[1] for title in table.title_texts if (match := _TITLED_DRUG.search(title))]
    is_plain = _PLAIN_SHEET.fullmatch(table.sheet) or statement_in(table.sheet)
    names += [from_heading, "" if is_plain else table.sheet, table.source.stem]
    name = table.account.options["drug_name"] = next(filter(None, names))
    return str(name)


def stated_near(
    table: Table,
    found: Statement | None,
    headings: Sequence[str],
    higher_is: Direction | None = None,
) -> Statement:
    """The measure, from the user, the values' own `headings`, or else a title or the sheet.

    A title often names the assay, such as viability, and not what was worked out from it.
    """
    declared = [as_stated(text) for text in headings[:1] if text]
    own = [found, *declared, *map(statement_in, headings[1:])]
    titles = [statement_in(text) for text in (*table.title_texts[::-1][:10], table.sheet)]
    near = [*own, *(each for each in titles if each and each.of_curve != table.is_layer)]
    named = [each for each in near if each and each.measure.is_known]
    stated = named[0] if named else as_stated("")
    if stated.concentration:
        units = [each.measure.unit for each in named if each.measure.name == stated.measure.name]
        units += [labels.unit_near([*headings, *table.title_texts[::-1]])]
        logs = [logarithm_in(text) for text in table.title_texts if _SAYS_SCALE.search(text)]
        stated = stated.with_measure(
            unit=next(filter(None, units), ""),
            log=next(filter(None, [stated.measure.log, *logs]), None),
        )
    if (given := table.options.measure) and given != stated.measure.label(""):
        stated = as_stated(given)
    return replace(stated, higher_is=higher_is or stated.higher_is)


def is_asked_for(table: Table, stated: Statement | None) -> bool:
    """Whether it is the measure that the user has named."""
    asked = statement_in(table.options.measure or "")
    return bool(asked and stated and asked.measure.name == stated.measure.name)


def to_one_unit(table: Table, values: FloatArray, units: Cells, stated: Statement) -> Statement:
    """Convert each row of `values` from its unit to the most frequent one, in place."""
    units = units.map(lambda unit: unit or stated.measure.unit)
    counts = Counter(dict(zip(units.names, np.bincount(units.codes).tolist(), strict=True)))
    filled = set(units.take(np.asarray(~np.isnan(values).all(axis=1))).names)
    named = sorted(filled - {""})
    is_amount = bool(set(named) & {*MICROMOLAR, *MICROGRAMS_PER_ML})
    if not named or (is_amount and stated.measure.name and not stated.concentration):
        return stated
    unit = max(named, key=counts.__getitem__)
    if is_amount and not stated.concentration:
        stated = replace(stated, concentration=True, higher_is=stated.higher_is or "resistant")
    if len(filled) == 1:
        return stated.with_measure(unit=unit)
    log = stated.measure.log or ("log" if _are_logarithms(values) else None)
    sizes = sizes_of(filled)
    if log == "log" and table.column_for(Meaning.UNIT) is None:
        return stated  # Each drug is analysed by itself, and a logarithm's unit is only a shift.
    if sizes is None or log == "log":
        found = listed(name or "no unit" for name in sorted(filled))
        raise InputError(
            f"{table.place()} has values in {found}, which cannot be converted. "
            "Give them all in one unit."
        )
    by_unit = np.array([sizes.get(name, 1) / sizes[unit] for name in units.names])
    factors = by_unit[units.codes, None]
    if log:
        values += _LOGARITHMS[log](factors)
    else:
        values *= factors
    table.account.notes.append(f"Converted from {listed(set(named) - {unit})} to {unit}.")
    return stated.with_measure(unit=unit)


def settle_response(grid: Grid, source: Source) -> None:
    """Before repeats are averaged: whether the values are logarithms, and which are impossible."""
    stated = grid.stated
    is_unstated = not (stated.measure.is_known or source.options.measure)
    if is_unstated and (named := _from_filename(grid, source)):
        stated = replace(named, higher_is=stated.higher_is)
    if stated.concentration and not stated.measure.log and source.options.transform != "none":
        if _are_logarithms(grid.values) and not _marks_missing(grid, source, stated):
            stated = stated.with_measure(log="log")
            grid.account.notes.append("Some values are negative, so they are logarithms already.")
        elif (impossible := grid.values <= 0).any():
            cells = [f"{grid.lines[at]}, {grid.features[of]}" for of, at in np.argwhere(impossible)]
            grid.account.leave_out("cell", "a concentration cannot be 0 or less", cells)
            grid.values[impossible] = np.nan
    grid.stated = stated


def prepare_response(grid: Grid, source: Source) -> Measure:
    """Concentrations become logarithms. Any other response is kept, unless a transform is set."""
    measure = grid.stated.measure
    transform = source.options.transform or _transform(grid)
    grid.account.options |= {"transform": transform, "measure": measure.label("")}
    if transform == "none":
        return measure
    if measure.log:
        raise InputError(
            f"{source.filename} holds {quoted(measure.label('values'))}, which are logarithms "
            'already. Choose the transform "none", or correct the measure.'
        )
    apply_transform(grid, transform, source.filename)
    why = "" if source.options.transform else ", or the few highest would dominate"
    grid.account.notes.append(f"The response is {transform} of the file's values{why}.")
    return transformed(measure, transform)


def _transform(grid: Grid) -> Transform:
    stated = grid.stated
    if stated.measure.log or np.nanmin(grid.values) <= 0:
        return "none"
    is_unnamed = not stated.measure.name
    return "log10" if stated.concentration or (is_unnamed and _spans_decades(grid)) else "none"


def _from_filename(grid: Grid, source: Source) -> Statement | None:
    """A file named after IC50s may as well hold their logarithms, of either sign."""
    stated = statement_in(source.stem)
    if stated is None or not stated.of_curve:
        return None
    if stated.concentration and not stated.measure.log:
        has_bounds = grid.decoder is not None and bool(grid.decoder.bounds)
        is_linear = has_bounds or np.nanmax(grid.values) > 15 or _spans_decades(grid)
        if not (is_linear or stated.measure.unit or _are_logarithms(grid.values)):
            return None
    return stated


def _are_logarithms(values: FloatArray) -> bool:
    """A lone −1 or −999 among large values only stands for a missing one."""
    return bool((values < 0).any() and np.nanmax(np.abs(values[np.isfinite(values)])) < HIGHEST_LOG)


def _marks_missing(grid: Grid, source: Source, stated: Statement) -> bool:
    """Whether the only negative value, a whole number among fractions, stands for a missing one."""
    negative = np.unique(grid.values[grid.values < 0])
    if negative.size > 1 or negative[0] % 1 or not (grid.values % 1 > 0).any():
        return False
    if source.options.transform:
        return True
    logged = stated.with_measure(log="log").measure.label()
    raise AmbiguousFileError(
        f"{source.filename}: the only negative value is {negative[0]:g}. Does it stand for a "
        "missing value, or are the values logarithms?",
        answers=[
            Answer(label="It is a missing value", option="transform", value="log10"),
            Answer(label="They are logarithms", option="measure", value=logged),
        ],
    )


def _spans_decades(grid: Grid) -> bool:
    values = grid.values[:: 1 + len(grid.features) // 200]
    values = values[np.isfinite(values).any(axis=1)]
    if not values.size or np.nanmin(values) <= 0 or np.nanmax(values) <= 2:
        return False
    low, high = np.nanquantile(values, [0.1, 0.9], axis=1)
    return bool(np.median(high / low) > 30 and np.nanmean(values) > 2 * np.nanmedian(values))
