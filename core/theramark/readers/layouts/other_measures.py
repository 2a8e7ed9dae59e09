"""Leaving out rows and columns of another measure than the one that is read, and statistics."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import groupby

import numpy as np

from theramark.arrays import FloatArray
from theramark.errors import AmbiguousFileError
from theramark.readers.layouts.naming import STATISTIC
from theramark.readers.tables.account import answers_to
from theramark.readers.tables.stacking import select, with_column
from theramark.readers.tables.table import Table
from theramark.readers.text.labels import JOINT, name_in, unit_in
from theramark.readers.text.measures import measure_key
from theramark.readers.text.numbers import PLUS_MINUS, is_missing
from theramark.readers.text.vocabulary import Meaning, means
from theramark.wording import listed

_SAYS_SPREAD = re.compile(
    r"±|\+/-|\b(?:S\.?D|S\.?E(?:\.?M)?|CI|(?i:st(?:andard |d ?)?(?:dev|err)))"
)
_ANSWERS = {"spreads": "Spreads: leave them out", "replicates": "Replicates: average them"}
_LEAST_ROWS = 4
# More names than this over doses are drugs or lines.
_MOST_BANNERS = 100


def without_derived_columns(table: Table) -> Table:
    return _without_unlabelled(_with_one_banner(table))


def _with_one_banner(table: Table) -> Table:
    """Keep the best of "Raw", "Normalised" and "SD", where they are banners over the doses.

    A banner is a heading that spans several columns. The one that is kept becomes a title.
    """
    banners = [
        heading.partition(JOINT)[0] if JOINT in heading else None for heading in table.header
    ]
    distinct = {banner for banner in banners if banner is not None}
    if not distinct or len(distinct) > _MOST_BANNERS:
        return table
    keys = {banner: key for banner in distinct if (key := measure_key(banner))}
    spreads = {b for b in distinct if means(b, Meaning.SPREAD) and not means(b, Meaning.AVERAGE)}
    if not keys and "" not in distinct:
        spreads.discard("SEM")  # Among names, it is the cell line.
    rest = distinct - spreads - keys.keys()
    if any(rest):
        keys = {b: key for b, key in keys.items() if not name_in(b)}  # FC is a regimen too.
    # Beside replicates or named drugs, a bare measure can only sum them up.
    chosen = [] if rest else sorted(keys, key=lambda banner: (keys[banner], banner))[:1]
    others = spreads | (keys.keys() - chosen)
    if others == distinct or not (others or chosen):
        return table
    for reason, own in ((STATISTIC, spreads), (Meaning.VIABILITY.value, others - spreads)):
        names = [c for c, banner in zip(table.columns, banners, strict=True) if banner in own]
        table.account.leave_out("column", reason, names)
    header = [
        heading.removeprefix(banner) if banner in chosen else heading
        for heading, banner in zip(table.header, banners, strict=True)
    ]
    table = replace(table, header=header)
    if chosen:
        table = table.with_title(chosen[0])
    return _without(table, {at for at, banner in enumerate(banners) if banner in others})


def _without_unlabelled(table: Table) -> Table:
    """Columns that share a heading are replicates, up to the first whose cells say otherwise."""
    if len(set(table.header)) == len(table.header):
        return table
    runs = [list(run) for _, run in groupby(range(len(table.header)), table.header.__getitem__)]
    runs = [run for run in runs if len(run) > 1 and table.header[run[0]]]
    if 2 * sum(map(len, runs)) < sum(map(table.is_numeric, table.columns)):
        return table
    has_spread_title = any(map(_SAYS_SPREAD.search, [*table.title_texts, table.header[0]]))
    answer = table.account.options["merged_columns"] = table.options.merged_columns
    names: dict[int, str] = {}
    guessed: list[str] = []
    for width in sorted(set(map(len, runs))):
        alike = [run for run in runs if len(run) == width]
        cells = [[row[at] for at in run] for run in alike for row in table.sample]
        values = table.parse_numbers(cell for row in cells for cell in row).reshape(-1, width)
        for offset in range(1, width):
            filled = [row[offset] for row in cells if not is_missing(row[offset])]
            is_sign = bool(filled) and all(map(PLUS_MINUS.fullmatch, filled))
            is_sure = is_sign or _is_mean(values[:, : offset + 1])
            is_spread = answer != "replicates" and _is_spread(
                values, offset, has_spread_title=has_spread_title
            )
            if not (is_sure or is_spread) and _is_always_smaller(values, offset):
                is_spread = _user_says_spreads(
                    table, f"column {offset + 1} of {table.header[alike[0][0]]}"
                )
            if is_sure or is_spread:
                own = {
                    at: f"column {at - run[0] + 1} of {table.header[at]}"
                    for run in alike
                    for at in run[offset:]
                }
                names |= own
                guessed += [] if is_sure or has_spread_title else own.values()
                break
    table.account.leave_out("column", STATISTIC, names.values())
    if guessed and answer is None:
        table.account.ask(
            "Far smaller than the first column under their heading, so taken for spreads and left "
            f"out: {listed(guessed, 3)}. Is that what they are?",
            "merged_columns",
            _ANSWERS,
        )
    return _without(table, names)


def _user_says_spreads(table: Table, column: str) -> bool:
    if table.options.merged_columns is None:
        raise AmbiguousFileError(
            f"{table.place()}: {column} is always smaller than the first under that heading. "
            "Is it a spread or a replicate?",
            answers=answers_to("merged_columns", _ANSWERS),
        )
    return table.options.merged_columns == "spreads"


def _is_always_smaller(values: FloatArray, offset: int) -> bool:
    """By more than a replicate drifts, in too many rows for chance."""
    first, own = values[~np.isnan(values[:, [0, offset]]).any(axis=1)].T[[0, offset]]
    is_always = len(own) >= 2 * _LEAST_ROWS and own.min() >= 0 and (own < first).all()
    return bool(is_always and np.median(own / first) < 0.85)


def _is_mean(values: FloatArray) -> bool:
    """Whether the last column is the mean of the others, but for rounding."""
    values = values[~np.isnan(values).any(axis=1)]
    ranges = np.ptp(values[:, :-1], axis=1)
    misses = np.abs(values[:, -1] - values[:, :-1].mean(axis=1))[ranges > 0]
    return len(misses) >= _LEAST_ROWS and (misses < 0.1 * ranges[ranges > 0]).mean() >= 0.8


def _is_spread(values: FloatArray, offset: int, *, has_spread_title: bool) -> bool:
    values = values[~np.isnan(values[:, [0, offset]]).any(axis=1)]
    first, own = values[:, 0], values[:, offset]
    if len(values) < _LEAST_ROWS:
        return False
    is_interval = values.shape[1] == 3 and ((own <= first) & (first <= values[:, 2])).all()
    if has_spread_title and is_interval and (own < first).any():
        return True
    # Where few cells are left alive, a spread is as large as its mean.
    sizes = np.maximum(np.abs(first), own)
    is_small = own < (0.75 if has_spread_title else 0.5) * np.abs(first)
    return bool(own.min() >= 0 and is_small[sizes >= np.median(sizes)].mean() >= 0.8)


def _without(table: Table, places: Collection[int]) -> Table:
    if not places:
        return table
    kept = [at for at in range(len(table.header)) if at not in places]
    facts = {name: [cells[at] for at in kept] for name, cells in table.facts.items()}
    headings = {table.columns[at]: table.header[at] for at in kept}
    return replace(select(table, headings), facts=facts)


def with_one_measure(table: Table) -> Table:
    """The rows of the user's measure or else the best, with its name as the table's title."""
    # In the first column, measures are a matrix's rows.
    named = [column for column in table.columns_for(Meaning.MEASURE) if column != table.columns[0]]
    if not named:
        return table
    cells = table.use(named[0]).filled_down()
    keys = {name: key for name in cells.names if (key := measure_key(name))}
    asked = measure_key(table.options.measure or "")
    best = min(
        keys, key=lambda name: (not asked or keys[name].name != asked.name, keys[name], name)
    )
    same = {name for name in keys if keys[name] == keys[best]}
    kept = cells.among(*same)
    table = table.without(~kept, f"another measure than {best}")
    units = cells.take(kept).map(unit_in)
    if len(units.names) > 1:
        table = with_column(table, "unit", units)
    return table.with_title(best)
