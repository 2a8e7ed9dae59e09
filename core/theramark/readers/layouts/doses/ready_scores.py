"""Synergy that another program has scored, as a response with a pair for each drug."""

import re
from dataclasses import replace

from theramark.panel import Direction
from theramark.readers.layouts.doses.layout import has_doses, summarises_curve
from theramark.readers.layouts.doses.summary import SUMMARIES
from theramark.readers.source import Summary
from theramark.readers.tables.table import Table
from theramark.readers.text.measures import statement_in
from theramark.readers.text.pairs import SYNERGY_SCORE
from theramark.readers.text.vocabulary import DRUGS, STATISTICS, Meaning, name_key, words

_MODELS: tuple[Summary, ...] = ("bliss", "hsa", "loewe", "zip")
# The first that a file has is its response.
_MEASURES: dict[str, tuple[str, Direction]] = {
    **{model: (SUMMARIES[model].name, SUMMARIES[model].higher_is) for model in _MODELS},
    "combination index": ("combination index", "resistant"),
    "synergy": ("synergy", "sensitive"),
}
# "Bliss expected" is a viability, and "ZIP p-value" no score either.
_NO_SCORE = re.compile(r"\b(expected|predicted|ref(erence)?|fit(ted)?|[pq]( ?val(ue)?)?|fdr)\b")
_JOINED = re.compile(r"\S ?\+ ?[^)\s]| & ")


def with_scores_declared(table: Table) -> Table:
    """A table of anything else stays as it is."""
    scores = {c: found for c in table.outer_columns if (found := _score_in_column(table, c))}
    if not scores:
        return _as_matrix(table)
    names = table.columns_for(*DRUGS, Meaning.PARTNER)
    joined = [column for column in names if any(map(_JOINED.search, table.head(column)))]
    if not (joined or table.column_for(Meaning.PARTNER)) or has_doses(table):
        return table
    declared = {}
    if joined:
        declared = dict.fromkeys(names, Meaning.REMARK) | {joined[0]: Meaning.DRUG}
    elif partners := table.columns_for(Meaning.PARTNER):
        declared = {partners[0]: Meaning.PARTNER}
    if not any(_is_summary_of_pair(table, column) for column in table.outer_columns):
        declared[min(scores, key=lambda c: list(_MEASURES).index(scores[c]))] = Meaning.SUMMARY
    keys = {re.escape(name_key(column)): found for column, found in scores.items()}
    return _with_measures(table, keys).with_meanings(declared)


def _score_in(text: str) -> str | None:
    said = words(text)
    found = [] if _NO_SCORE.search(said) else SYNERGY_SCORE.findall(said)
    return min(found, key=list(_MEASURES).index, default=None)


def _score_in_column(table: Table, column: str) -> str | None:
    found = _score_in(table.heading(column))
    return (
        found
        if found and table.is_numeric(column) and not table.means(column, *STATISTICS)
        else None
    )


def _is_summary_of_pair(table: Table, column: str) -> bool:
    """Such as "AUC", but not "IC50 of drug 1"."""
    stated = statement_in(table.heading(column)) if summarises_curve(table, column) else None
    return stated is not None and not stated.rest


def _as_matrix(table: Table) -> Table:
    """Pairs along one side, with the model in a title or in the name of the sheet or the file."""
    near = [*table.title_texts[::-1], table.header[0], table.sheet]
    if any(map(statement_in, [*near, table.source.stem])):
        near = [text for text in near if _score_in(text) in _MODELS]
    else:
        near.append(table.source.stem if _score_in(table.source.stem) in _MODELS else "")
    found = next(filter(None, map(_score_in, near)), None)
    sides = (table.header[1:], table.head(table.columns[0]))
    if not found or not any(all(map(_JOINED.search, side)) for side in sides) or has_doses(table):
        return table
    return _with_measures(table, {"": found})


def _with_measures(table: Table, scores: dict[str, str]) -> Table:
    publisher = replace(
        table.publisher,
        measures={key: _MEASURES[found][0] for key, found in scores.items()},
        higher_is={key: _MEASURES[found][1] for key, found in scores.items()},
    )
    return replace(table, publisher=publisher)
