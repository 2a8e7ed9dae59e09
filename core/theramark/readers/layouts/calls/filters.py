"""Which variant calls are no mutation of a protein, and which are in doubt."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.calls.effects import harmless
from theramark.readers.publishers import YES
from theramark.readers.source import ReadOptions
from theramark.readers.tables.table import Table
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import Meaning

_PASSED = re.compile(r"(?i)pass(ed)?|keep|ok|accept(ed)?")
# Any other failure leaves a doubt, and does not show the line to be wild type.
_ARTEFACT = re.compile(r"(?i)normal|pon\b|germline|common|artifact|contamin|reject")
_RARE = 0.01
_ENOUGH_READS = 10


class Support(NamedTuple):
    """NaN where the file does not say."""

    depth: FloatArray
    fraction: FloatArray


def has_passed(table: Table) -> bool:
    column = table.column_for(Meaning.FILTER)
    return column is not None and any(map(_PASSED.fullmatch, table.cells(column).names))


def false_calls(
    table: Table, genes: Cells, changes: Cells, support: Support, limits: ReadOptions
) -> Iterator[tuple[str, BoolArray]]:
    """Each reason, with the rows that it holds for. An empty cell passes, and so does a hotspot."""
    no_hotspot = np.ones(len(table), dtype=bool)
    for column in table.columns_for(Meaning.HOTSPOT):
        no_hotspot &= ~table.use(column).where(re.compile(YES, re.IGNORECASE).fullmatch)
    # A promoter's hotspot changes no protein. A silent change beside a coding hotspot does neither.
    is_harmless, is_silent = harmless(table, changes)
    yield "no effect on the protein", is_harmless & (no_hotspot | is_silent)
    yield "rejected by the caller's filter", _filter(table).where(_ARTEFACT.search)
    yield "no read of the variant", (support.fraction == 0) & ~(support.depth < _ENOUGH_READS)
    if (frequency := _population_frequency(table)) is not None:
        limit = limits.max_population_frequency or 0
        yield f"a population frequency over {limit:g}", (frequency > limit) & no_hotspot
    yield "an HLA or MUC gene", genes.where(re.compile(r"HLA-|MUC\d").match)


def doubtful_calls(
    table: Table, support: Support, limits: ReadOptions
) -> Iterator[tuple[str, BoolArray]]:
    yield "not passed by the caller's filter", _filter(table).where(bool)
    yield f"fewer than {limits.min_depth} reads", support.depth < (limits.min_depth or 0)
    yield "few reads, and none of the variant", support.fraction == 0
    least = limits.min_allele_fraction or 0
    yield f"an allele fraction under {least:g}", support.fraction < least


def _filter(table: Table) -> Cells:
    """Why each call failed, or nothing."""
    cells = table.use(table.column_for(Meaning.FILTER))
    return cells.map(lambda text: "" if is_missing(text) or _PASSED.fullmatch(text) else text)


def support_of(table: Table) -> Support:
    alt, ref, depth = (
        _numbers(table, table.column_for(meaning))
        for meaning in (Meaning.ALTERNATIVE_READS, Meaning.REFERENCE_READS, Meaning.DEPTH)
    )
    depth = np.where(np.isnan(depth), alt + ref, depth)
    # A call has reads, so 0 and -1 stand for "not recorded".
    depth = np.where(depth > 0, depth, np.nan)
    fraction = alt / depth
    if np.isnan(fraction).all():
        column = table.column_for(Meaning.ALLELE_FRACTION)
        if column is None and _meaning_of_af(table) == Meaning.ALLELE_FRACTION:
            column = table.find("AF")
        fraction = _numbers(table, column)
        fraction = fraction / 100 if (fraction > 1).any() else fraction
    return Support(depth, fraction)


def _meaning_of_af(table: Table) -> Meaning | None:
    """A column headed "AF" may be an allele fraction or a population's frequency."""
    column = table.find("AF")
    if column is None or table.means(column, Meaning.ALLELE_FRACTION):
        return None
    if any(map(table.find, ("AFR_AF", "AF_afr", "AF_popmax", "AF_grpmax"))):
        return Meaning.POPULATION_FREQUENCY
    values = _frequencies(table, [column])
    if others := table.columns_for(Meaning.POPULATION_FREQUENCY):
        values = values[~(_frequencies(table, others) > _RARE)]
    # No caller finds most of its variants in so few of the reads.
    if (values < _RARE).sum() > (values >= _RARE).sum():
        return Meaning.POPULATION_FREQUENCY
    is_annotated = any(re.match(r"Tumor_Sample_Barcode|Func\.", name) for name in table.columns)
    return None if is_annotated else Meaning.ALLELE_FRACTION


def _numbers(table: Table, column: str | None) -> FloatArray:
    if column is None:
        return np.full(len(table), np.nan)
    table.account.use(column)
    return table.numbers(column, missing=["__UNKNOWN__"])


def _population_frequency(table: Table) -> FloatArray | None:
    columns = table.columns_for(Meaning.POPULATION_FREQUENCY)
    if (bare := table.find("AF")) and _meaning_of_af(table) == Meaning.POPULATION_FREQUENCY:
        columns.append(bare)
    table.account.use(*columns)
    return _frequencies(table, columns) if columns else None


def _frequencies(table: Table, columns: list[str]) -> FloatArray:
    """The highest in any of the columns. Older files put the allele first: "A:0.02"."""
    highest = np.full(len(table), np.nan)
    for cells in map(table.cells, columns):
        bare = (re.sub(r"^[ACGT-]+:|&.*|,[ACGT-]+:.*", "", text) for text in cells.names)
        highest = np.fmax(highest, table.parse_numbers(bare)[cells.codes])
    return highest
