"""What a row of a list of calls says: its change, whether that alters a protein, or no call."""

import re
from collections import Counter
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import BoolArray, IntArray
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.tables.table import Table
from theramark.readers.text.call_words import (
    AMINO_ACIDS,
    NOT_PROFILED,
    SILENT_CHANGE,
    WILD_TYPE,
    are_harmful,
    are_harmless,
    call_in,
)
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import Meaning, name_key
from theramark.wording import listed

_THREE_LETTERS = re.compile("|".join(AMINO_ACIDS))
_PLAIN_CHANGE = re.compile(r"(?:p\.)?([A-Z]\d+[A-Z*=])")
_ANY_CHANGE = re.compile(r"p\.|[A-Z](?:[a-z]{2})?\d+[A-Z*=]")
_LOOSE_HEADING = re.compile("(?:mutation|variant|alteration)s?")
_HGVS_CHANGE = re.compile(r"\bp\.\(?([^\s,;:|()]+)")

_TRANSCRIPT_CHANGE = re.compile(r"(?:\S+:)?c\.[-*\d]")
# A substitution in a UTR, or in an intron beyond the two bases of its splice site.
_OUTSIDE_CODONS = r"c\.(?:[-*][-+\d]+|\d+[+-](?:[3-9]|\d\d+))[ACGT]>"

_STATUS = re.compile(
    "(?:is|has)?mut(?:ated|ant|ation)?(?:status|call)?|status|call|present|detected"
)
_ABSENT = re.compile(rf"{WILD_TYPE.pattern}|0(?:\.0|[/|][0.])*|\.[/|]0|loh")
_UNCALLED = re.compile(rf"{NOT_PROFILED.pattern}|\.[/|]\.")
_AMPLIFIED = re.compile(r"(?i)amp|gain|.*amplifi.*")
# A change has a position, or says what sort it is.
_CHANGE = re.compile(r"(?i)\d|del|\bins|dup|splic|fusion|promoter|trunc|loss|\bfs\b")
_NOTHING = ("-", "–", "none")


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
    changes = Counter(_HGVS_CHANGE.findall(text) or [text])
    change = min(changes, key=lambda each: (-changes[each], each)).replace("%3D", "=")
    if is_missing(change) or ":" in change or change == "UNKNOWN":
        return ""
    return _THREE_LETTERS.sub(lambda found: AMINO_ACIDS[found[0]], change)


def _consequence_columns(table: Table) -> list[str]:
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


def _transcript_column(table: Table) -> str | None:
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
    for column in _consequence_columns(table)[::-1]:
        cells = table.use(column)
        is_harmless, harms = cells.where(are_harmless), cells.where(are_harmful)
        # A silent change at the edge of an exon may still break a splice site.
        is_harmless |= is_silent & ~cells.where(re.compile("(?i)splic").search)
        found = np.where(cells.where(is_missing), found, is_harmless)
        undecided &= ~harms
    if (undecided & ~found).any() and (transcript := _transcript_column(table)):
        outside = pc.match_substring_regex(table.raw(transcript).cast(pa.string()), _OUTSIDE_CODONS)
        found |= undecided & outside.to_numpy()
    if impact := table.column_for(Meaning.IMPACT):
        level = table.use(impact).map(str.upper)
        found &= ~level.among("MODERATE", "HIGH")
        found |= undecided & level.among("LOW", "MODIFIER")
    return found, is_silent


def rows_without_call(table: Table, lines: Cells, genes: Cells) -> tuple[BoolArray, BoolArray]:
    """The rows that say wild type, and those that say not known."""
    change = change_column(table)
    wild, unknown, named, has_dash, has_na = np.zeros((5, len(table)), dtype=bool)
    # With the loosest heading last, where "negative" may describe a call that another has named.
    described = list(filter(None, [change, *_consequence_columns(table)]))
    for column in described:
        said = table.cells(column).map(lambda text: "dash" if text == "0" else _status_in(text))
        is_plain = table.meanings(column).get(Meaning.CONSEQUENCE) == 0
        wild |= said.among("wild") & (is_plain | ~named)
        # As a consequence, NS is nonsynonymous.
        unknown |= said.among("unknown") & (column == change)
        unknown |= said.among("amplified") & ~named
        named |= said.among("named")
        has_dash |= said.among("dash")
        has_na |= said.among("NA")
    for column in table.outer_columns:
        is_status = _STATUS.fullmatch(name_key(column))
        if column == change or not (is_status or table.means(column, Meaning.GENOTYPE)):
            continue
        cells = table.cells(column)
        said = cells.map(_status_in)
        is_flag = all(_is_yes(text) for text in cells.names if _status_in(text) == "named")
        # A genotype of WT beside KO is the line's own, and not the call's.
        if ("wild" in said.names and (is_flag or is_status)) or (is_flag and "named" in said.names):
            table.account.use(column)
            wild |= said.among("wild")
            # Beside Somatic and Germline, a row without a status still is a call.
            unknown |= said.among("unknown", "NA") & is_flag
            named |= said.among("named")
    if change:
        unknown |= _not_understood(table, change, ~(wild | unknown))
    blank = ~(named | wild | unknown)
    if described and blank.any():
        blank &= _has_no_position(table)
        # Among calls, a blank row is a call too. Not so where every line has a row for every gene.
        pairs = int(groups_of(lines, genes).max()) + 1
        is_grid = pairs == len(lines.names) * len(genes.names) and len(genes.names) > 1
        if wild.any():
            unknown |= blank & ~has_dash
        elif is_grid:
            wild, unknown = blank & ~has_na, unknown | (blank & has_na)
        wild = wild | (blank & has_dash)
    return wild, unknown & ~wild


def _not_understood(table: Table, change: str, rows: BoolArray) -> BoolArray:
    """Words in place of a change, such as "pending", are a call only if another column says so."""
    cells = table.cells(change)
    rows = rows & cells.where(
        lambda text: not _CHANGE.search(text) and _status_in(text) == "named" and not call_in(text)
    )
    if rows.any():
        rows &= ~cells.where(re.compile(r"p\.").match)
        for column in _consequence_columns(table):
            rows &= ~table.cells(column).where(call_in)
        rows &= _has_no_position(table)
    if rows.any():
        table.account.warnings.append(
            f"Neither a change nor wild type, so not known: {listed(cells.take(rows).names)}."
        )
    return rows


def _has_no_position(table: Table) -> BoolArray:
    rows = np.ones(len(table), dtype=bool)
    for column in filter(None, [table.column_for(Meaning.POSITION), _transcript_column(table)]):
        rows &= table.cells(column).where(is_missing)
    return rows


def _status_in(text: str) -> Literal["named", "wild", "amplified", "dash", "unknown", "NA", ""]:
    """ "named" is anything that may name a mutation."""
    if text.startswith("p."):
        return "named"
    if _ABSENT.fullmatch(text):
        return "wild"
    if _AMPLIFIED.fullmatch(text):
        return "amplified"
    if text.lower() in _NOTHING:
        return "dash"
    # ANNOVAR and COSMIC say "unknown" of a call's effect.
    if text.lower() in ("", ".", "unknown"):
        return ""
    return "unknown" if _UNCALLED.fullmatch(text) else "NA" if is_missing(text) else "named"


def _is_yes(text: str) -> bool:
    return bool(re.fullmatch(r"[\d./|]+", text)) or call_in(text) == "mutant"
