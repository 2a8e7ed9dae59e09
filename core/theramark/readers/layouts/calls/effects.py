"""Whether a call changes a protein."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import BoolArray
from theramark.readers.formats.cells import Cells
from theramark.readers.tables.table import Table
from theramark.readers.text.call_words import SILENT_CHANGE, are_harmful, are_harmless
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import Meaning

_TRANSCRIPT_CHANGE = re.compile(r"(?:\S+:)?c\.[-*\d]")
# A substitution in a UTR, or in an intron beyond the two bases of its splice site.
_OUTSIDE_CODONS = r"c\.(?:[-*][-+\d]+|\d+[+-](?:[3-9]|\d\d+))[ACGT]>"


def consequence_columns(table: Table) -> list[str]:
    """Under a heading such as "Annotation" or "Type", only the cells tell."""
    texts = [c for c in table.outer_columns if not table.is_numeric(c)]
    headed = [c for c in table.columns_for(Meaning.CONSEQUENCE) if c in texts]
    known = [column for column in headed if names_consequences(table, column)]
    known = known or [column for column in texts if names_consequences(table, column)][:1]
    plain = [column for column in headed if is_plainly_headed(table, column)]
    return list(dict.fromkeys([*plain, *known, *headed]))


def is_plainly_headed(table: Table, column: str) -> bool:
    return table.meanings(column)[Meaning.CONSEQUENCE] <= 0


def names_consequences(table: Table, column: str) -> bool:
    terms = {cell for cell in table.head(column) if not is_missing(cell)}
    return 2 * sum(are_harmful(term) or are_harmless(term) for term in terms) > len(terms)


def transcript_column(table: Table) -> str | None:
    """The column of changes such as c.35G>A."""
    texts = (column for column in table.outer_columns if not table.is_numeric(column))
    return next((c for c in texts if any(map(_TRANSCRIPT_CHANGE.match, table.head(c)))), None)


def harmless(table: Table, changes: Cells) -> tuple[BoolArray, BoolArray]:
    """The calls that change no protein, and those whose protein change is silent.

    A row's first consequence decides, or else its protein change, or else its place in the
    transcript. A high impact overrules them. A low one may be a predictor's opinion of a missense,
    so it counts only where they say nothing.
    """
    is_silent = changes.where(SILENT_CHANGE.fullmatch)
    found = is_silent.copy()
    undecided = changes.among("", "?")
    for column in consequence_columns(table)[::-1]:
        cells = table.use(column)
        is_harmless, harms = cells.where(are_harmless), cells.where(are_harmful)
        # A silent change at the edge of an exon may still break a splice site.
        is_harmless |= is_silent & ~cells.where(re.compile("(?i)splic").search)
        found = np.where(cells.where(is_missing), found, is_harmless)
        undecided &= ~harms
    if (undecided & ~found).any() and (transcript := transcript_column(table)):
        outside = pc.match_substring_regex(table.raw(transcript).cast(pa.string()), _OUTSIDE_CODONS)
        found |= undecided & outside.to_numpy()
    if impact := table.column_for(Meaning.IMPACT):
        level = table.use(impact).map(str.upper)
        found &= ~level.among("MODERATE", "HIGH")
        found |= undecided & level.among("LOW", "MODIFIER")
    return found, is_silent
