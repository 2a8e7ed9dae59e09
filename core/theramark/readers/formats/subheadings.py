"""A header over several rows, or with merged cells, as one heading for each column."""

import re
from collections.abc import Sequence
from itertools import groupby

from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import Row
from theramark.readers.text import labels
from theramark.readers.text.measures import are_measures, measure_key
from theramark.readers.text.numbers import (
    PLUS_MINUS,
    NumberStyle,
    infer_style,
    is_missing,
    is_number,
    printed,
)
from theramark.readers.text.vocabulary import DRUGS, FEATURES, LINES, STATISTICS, Meaning, means

_SHORT_REPLICATE = re.compile(r"\d|[A-F]|I{1,3}", re.I)
_CORNER = (*LINES, *DRUGS, Meaning.DOSE, Meaning.REPLICATE, Meaning.TISSUE, Meaning.CONDITION)
_KEY = re.compile(r"[^:]+:(?: |$)")
_MOST_ROWS, _MOST_STACKED = 3, 12
_MOST_LEADING = 15


def join_subheadings(rows: Sequence[Row], at: int) -> tuple[list[Row], list[str]] | None:
    """The header's rows and its headings, if it takes more than the cells of `rows[at]`."""
    width = max(row.width for row in rows[at : at + 2])
    if stacked := _stacked(rows[: at + _MOST_STACKED], width):
        return stacked
    for top in range(max(at - _MOST_ROWS + 1, 0), at + 1):
        names, end = rows[top].padded(width), top + 1
        while end < min(top + _MOST_ROWS, len(rows) - 1):
            if not (joined := _join(names, rows[end].padded(width), rows[end].separator)):
                break
            names, end = joined, end + 1
        if end > max(at, top + 1):
            return list(rows[top:end]), names
    # With its gaps, a header of merged cells may have been taken for a title.
    for top in range(max(at - 1, 0), min(at + 1, len(rows) - 2)):
        upper, lower = rows[top].padded(width), rows[top + 1].padded(width)
        spread, merged = _merged(upper, lower)
        are_values = all(_is_value(lower[to]) for to in merged[:9])
        if merged and are_values and not means(lower[0], *_CORNER):
            return [rows[top]], [spread[to] if to in merged else n for to, n in enumerate(upper)]
    return None


def _is_value(cell: str) -> bool:
    is_bound = (own := printed(cell)) is not None and bool(own.before)
    return is_number(cell) or is_missing(cell) or is_bound or bool(PLUS_MINUS.fullmatch(cell))


def _stacked(rows: Sequence[Row], width: int) -> tuple[list[Row], list[str]] | None:
    """Labelled rows that name each protein, over the row that heads the lines' own columns."""
    naming: dict[int, tuple[int, str]] = {}
    for end, row in enumerate(rows[:-1]):
        start = list(map(str.strip, row.text.split(row.separator, _MOST_LEADING)[:_MOST_LEADING]))
        at, label = next(((at, cell) for at, cell in enumerate(start) if cell), (0, ""))
        lines = [to for to, cell in enumerate(start) if means(cell, *LINES)]
        if means(label, *FEATURES) and not lines and 2 * sum(map(bool, row.cells)) > width:
            naming[end] = at, label
        elif naming and lines and end > 1:
            # Antibodies tell a protein's forms apart, and symbols say more than accessions.
            order = sorted(naming, key=lambda n: not means(naming[n][1], Meaning.GENE))
            order.sort(key=lambda n: not means(naming[n][1], Meaning.SITE))
            leading = 1 + max(naming[order[0]][0], lines[-1])
            if leading < 2 or not any(map(is_number, rows[end + 1].cells[leading:][:50])):
                return None
            top = 0 if all(rows[0].padded(width)[leading:]) else min(naming)
            choices = [rows[n].padded(width)[leading:] for n in (*order, top)]
            names = [next(filter(None, own), "") for own in zip(*choices, strict=True)]
            return list(rows[top : end + 1]), row.padded(width)[:leading] + names
        elif lines or (naming and not label):
            break
    return None


def _merged(upper: list[str], lower: list[str]) -> tuple[list[str], list[int]]:
    """The upper row filled to the right; and the columns under merged headings, if several are."""
    keyed = [_KEY.match(cell) for cell in upper if cell]
    if len({key[0] for key in keyed if key}) == 1 and sum(map(bool, keyed)) > 1:
        upper = [_KEY.sub("", cell) for cell in upper]  # "Compound: A", "Compound: B"
    elif any(keyed) or (all(upper[1:]) and len(set(upper)) == len(upper)):
        return upper, []
    spread = Cells.of(upper).filled_down().tolist()
    spans = [list(run) for name, run in groupby(range(len(upper)), spread.__getitem__) if name]
    merged = [at for span in spans if sum(bool(lower[at]) for at in span) > 1 for at in span]
    return spread, merged if len({spread[at] for at in merged}) > 1 else []


def _join(upper: list[str], lower: list[str], separator: str) -> list[str] | None:
    below = [cell for cell in lower if cell]
    if _are_units(below) and sum(map(bool, upper)) >= len(below) and not _are_titles(upper, lower):
        spread = _merged(upper, lower)[0]
        return [
            f"{spread[at] if unit else upper[at]} {unit}".strip() for at, unit in enumerate(lower)
        ]
    spread, merged = _merged(upper, lower)
    if not merged and all(upper[1:]) and len(lower) > 2 and are_measures(lower[1:]):
        measures = map(" ".join, zip(upper[1:], lower[1:], strict=True))
        is_corner = not lower[0] or means(lower[0], *_CORNER)
        return [_one_heading(upper[0], lower[0]), *measures] if is_corner else None
    if not merged or means(lower[merged[0]], *LINES, Meaning.DOSE):
        return None
    under = [lower[at] for at in merged if lower[at]]
    corner = [cell for cell in lower[: merged[0]] if cell]
    is_labelled = all(means(cell, *_CORNER) or labels.units_in(cell) for cell in corner)
    # Under a heading, or as a dose, the corner's cell starts a row of values.
    if not is_labelled and any(map(is_number, under)) and (upper[0] or is_number(corner[0])):
        return None
    if _are_replicates(under):
        names = [_with_replicate(spread[at], lower[at]) for at in merged]
    elif _are_doses(under, infer_style([under], separator)):
        names = [lower[at] and _with_dose(spread[at], lower[at]) for at in merged]
    elif len(set(under)) < len(under) and not any(map(is_number, under)) and _are_headings(under):
        names = [lower[at] and f"{spread[at]} {lower[at]}" for at in merged]
    else:
        return None
    joined = dict(zip(merged, names, strict=True))
    return [
        joined.get(at, _one_heading(*pair))
        for at, pair in enumerate(zip(upper, lower, strict=True))
    ]


def _one_heading(upper: str, lower: str) -> str:
    if _are_units([lower]):
        return f"{upper} {lower}".strip()
    return lower if means(lower, *_CORNER) else upper or lower


def _are_units(cells: Sequence[str]) -> bool:
    return any(map(labels.units_in, cells[:50])) and not any(map(labels.name_in, cells))


def _are_titles(upper: list[str], lower: list[str]) -> bool:
    return not any(name and unit for name, unit in zip(upper, lower, strict=True))


def _are_replicates(cells: Sequence[str]) -> bool:
    named = [cell for cell in cells if not means(cell, *STATISTICS, Meaning.AVERAGE)]
    return 1 < len(set(named)) < len(named) and all(
        _SHORT_REPLICATE.fullmatch(cell) or labels.is_replicate(cell) for cell in named
    )


def _are_doses(cells: Sequence[str], style: NumberStyle) -> bool:
    parsed = [label for cell in cells if (label := labels.parse_label(cell, style))]
    return len(parsed) >= 0.7 * len(cells) and labels.is_dose_series(parsed)


def _are_headings(cells: Sequence[str]) -> bool:
    """Not a first row of calls or censored values, whose cells recur as well."""
    return not any(is_missing(cell) or re.match(r"[<>]|(?i:wt|mut|p\.)", cell) for cell in cells)


def _with_replicate(name: str, cell: str) -> str:
    if _SHORT_REPLICATE.fullmatch(cell):
        return f"{name} rep {len(cell) if cell[0] in 'Ii' else cell}"
    return f"{name} {cell}" if cell else ""


def _with_dose(banner: str, cell: str) -> str:
    rest, replicate = labels.split_replicate(banner)
    units = labels.units_in(rest)
    dose = f"{cell} {units.pop()}" if len(units) == 1 and is_number(cell) else cell
    name = f"{rest if measure_key(rest) else labels.name_in(rest)}{labels.JOINT}{dose}"
    return f"{name} rep {replicate}" if replicate else name
