"""What a call changes, under one name whichever annotator wrote it."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import IntArray
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.tables.table import Table
from theramark.readers.text.call_words import AMINO_ACIDS
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import Meaning, name_key

_THREE_LETTERS = re.compile("|".join(AMINO_ACIDS))
_PLAIN_CHANGE = re.compile(r"(?:p\.)?([A-Z]\d+[A-Z*=])")
_ANY_CHANGE = re.compile(r"p\.|[A-Z](?:[a-z]{2})?\d+[A-Z*=]")
_LOOSE_HEADING = re.compile("(?:mutation|variant|alteration)s?")
_CHANGE = re.compile(r"\bp\.\(?([^\s,;:|()]+)")


def change_column(table: Table) -> str | None:
    """The column of protein changes. One headed "mutation" may hold 0 and 1 instead."""
    loose = [c for c in table.outer_columns if _LOOSE_HEADING.fullmatch(name_key(c))]
    changes = (c for c in loose if any(map(_ANY_CHANGE.match, table.head(c))))
    return table.column_for(Meaning.PROTEIN_CHANGE) or next(changes, None)


def protein_changes(table: Table) -> Cells:
    """Such as V600E, and empty where there is none."""
    return table.use(change_column(table)).map(_protein_change)


def base_changes(table: Table) -> Cells:
    """Such as chr7:140453136A>T, and empty where the file does not say."""
    if not (columns := base_columns(table)):
        return Cells.blank(len(table))
    chromosome, start, ref, alt, *other = map(table.text, columns)
    if other:
        alt = alt.mask((alt == ref) | (alt == ""), other[0])
    changes = "chr" + chromosome.str.removeprefix("chr") + ":" + start + ref + ">" + alt
    return Cells.of(changes.mask(start.isin(["", "NA"]), ""))


def same_changes(table: Table, genes: Cells) -> IntArray:
    """A number for each call, shared by calls of one change. An unnamed change has its own."""
    if columns := base_columns(table):
        position = pc.dictionary_encode(table.raw(columns[1]).cast(pa.string())).combine_chunks()
        parts = [position.indices.to_numpy(), *(table.cells(c).codes for c in columns[2:])]
        is_named = pc.match_substring_regex(position.dictionary, r"\d").take(position.indices)
        named = is_named.to_numpy(zero_copy_only=False)
    else:
        parts, named = [(protein := protein_changes(table)).codes], protein.where(bool)
    return np.where(named, groups_of(genes, *parts), len(table) + np.arange(len(table)))


def base_columns(table: Table) -> list[str]:
    meanings = (Meaning.CHROMOSOME, Meaning.POSITION, Meaning.REFERENCE)
    columns = [column for meaning in meanings if (column := table.column_for(meaning))]
    alternatives = table.columns_for(Meaning.ALTERNATIVE)[:2]
    if len(columns) < len(meanings) or not alternatives:
        return []
    table.account.use(*columns, *alternatives)
    return [*columns, *alternatives]


def _protein_change(text: str) -> str:
    """ANNOVAR lists one for each transcript, in no fixed order."""
    if plain := _PLAIN_CHANGE.fullmatch(text):
        return plain[1]
    changes = Counter(_CHANGE.findall(text) or [text])
    change = min(changes, key=lambda each: (-changes[each], each)).replace("%3D", "=")
    if is_missing(change) or ":" in change or change == "UNKNOWN":
        return ""
    return _THREE_LETTERS.sub(lambda found: AMINO_ACIDS[found[0]], change)
