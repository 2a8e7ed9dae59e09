"""Which row of another file each of the response's cell lines is. In doubt, the user is asked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import BaseModel

from theramark.readers.names.lines import (
    EXACT,
    KNOWN_HOMONYMS,
    SYNONYM,
    Directory,
    Found,
    parse_name,
)

CHOSEN = "your choice"
FOLLOWS = "the line that you chose"
Choices = Mapping[str, str | None]
# Of two lines that fit one row, the one with the stronger claim takes it.
_CLAIMS = {CHOSEN: 4, EXACT: 3, FOLLOWS: 2, SYNONYM: 0}


class Candidate(BaseModel, frozen=True):
    """A row that a line may be. A question adds what is known of it, to choose by."""

    name: str
    label: str = ""
    tissue: str = ""
    id: str = ""
    # The other line of the response that it is.
    taken_by: str | None = None


class Match(BaseModel, frozen=True):
    """One response line in one other file. `rule` says why it matched, or why it did not."""

    line: str
    status: Literal["matched", "ambiguous", "absent"]
    match: str | None = None
    rule: str = ""
    candidates: tuple[Candidate, ...] = ()


def describe_matches(matches: Iterable[Match]) -> str:
    """Such as "54 matched, 3 ambiguous, 3 absent"."""
    counts = Counter(match.status for match in matches)
    return (
        f"{counts['matched']:,} matched, {counts['ambiguous']:,} ambiguous, "
        f"{counts['absent']:,} absent"
    )


def listed_synonyms(samples: pd.DataFrame) -> dict[str, list[str]]:
    """The synonyms of each line of a cell-line table, such as `Panel.samples`."""
    cells = samples.reindex(columns=["synonyms"])["synonyms"].astype("str").fillna("")
    return {str(row): [name for name in cell.split("|") if name] for row, cell in cells.items()}


def table_directory(samples: pd.DataFrame) -> Directory:
    """The lines of a cell-line table, with their synonyms."""
    tissues = samples.reindex(columns=["tissue"])["tissue"].astype("str").fillna("")
    synonyms = listed_synonyms(samples)
    for row, tissue in zip(samples.index, tissues, strict=True):
        # CCLE has renamed lines (HS229T_LUNG is now HS229T_FIBROBLAST) and kept their tissue.
        if (name := parse_name(row)).tissue:
            former = f"{name.key}_{tissue}".replace(" ", "_")
            if parse_name(former).tissue not in ("", name.tissue):
                synonyms[row].append(former)
    return Directory(samples.index, synonyms, dict(zip(samples.index, tissues, strict=True)))


class _Link(NamedTuple):
    """The entries of a table that each row of a file may be, and the rows at each entry."""

    rows: Mapping[str, Found]
    rows_at: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class _Bridge:
    """Where the response's lines, and the rows of another file, stand in one table."""

    lines: Mapping[str, Found]
    link: _Link

    def reached(self, line: str) -> dict[str, bool]:
        """The rows that the table leads to from a line, and whether it does so for certain."""
        start = self.lines[line]
        return {
            row: start.certain and self.link.rows[row].certain
            for entry in start.rows
            for row in self.link.rows_at.get(entry, ())
        }

    def separates(self, line: str, row: str) -> bool:
        start, end = self.lines[line], self.link.rows[row]
        settled = start.certain or start.rule == CHOSEN
        return settled and end.certain and start.rows != end.rows


class LineMatcher:
    """Matches the response's lines to other files, through `tables` that list several names.

    `choices` holds the user's for the first tables.
    """

    def __init__(
        self,
        lines: Iterable[str],
        tables: Sequence[Directory] = (),
        choices: Sequence[Choices] = (),
    ) -> None:
        self.tables = tables
        self.homonyms = KNOWN_HOMONYMS.union(*(table.homonyms for table in tables))
        self._links: dict[tuple[Directory, Directory], _Link] = {}
        self._place(lines, choices)

    def with_lines(self, lines: Iterable[str], choices: Sequence[Choices] = ()) -> "LineMatcher":
        """A matcher of other lines, which shares the work on the tables with this one."""
        other = copy(self)
        other._place(lines, choices)
        return other

    @property
    def table_matches(self) -> list[list[Match]]:
        return [as_matches(found) for _, found in self._placed]

    def match(self, names: Iterable[str], choices: Mapping[str, str | None] = {}) -> list[Match]:
        """One match per line, among the row names of a layer."""
        return as_matches(one_line_per_row(self.possible_in(Directory(names), choices)))

    def possible_in(
        self, other: Directory, choices: Mapping[str, str | None] = {}
    ) -> dict[str, Found]:
        """What each line may be in a file, even if another line has a better claim to it."""
        return self._locate(other, choices, self._bridges(other, self._placed))

    def link(self, other: Directory, table: Directory) -> _Link:
        if (other, table) not in self._links:
            rows = {row: self._find_any(names, table) for row, names in other.names.items()}
            rows_at = defaultdict(list)
            for row, found in rows.items():
                for entry in found.rows:
                    rows_at[entry].append(row)
            self._links[other, table] = _Link(rows, rows_at)
        return self._links[other, table]

    def _place(self, lines: Iterable[str], choices: Sequence[Choices]) -> None:
        self._lines = list(lines)
        chosen = list(zip(self.tables, chain(choices, repeat({})), strict=False))
        alone = [(t, one_line_per_row(self._locate(t, picks, []))) for t, picks in chosen]
        # A second round lets one table's identifiers, or a choice made in it, settle another's.
        self._placed = [
            (table, one_line_per_row(self._locate(table, picks, self._bridges(table, alone))))
            for table, picks in chosen
        ]

    def _bridges(
        self, other: Directory, tables: Sequence[tuple[Directory, Mapping[str, Found]]]
    ) -> list[_Bridge]:
        return [
            _Bridge(lines, self.link(other, table)) for table, lines in tables if table is not other
        ]

    def _find_any(self, names: Sequence[str], table: Directory) -> Found:
        """Look up a row that goes by several names."""
        # One line's synonym "TT" says nothing about which line another table calls "TT".
        finds = [table.find(names[0], self.homonyms)]
        finds += [table.find_by_spelling(synonym, self.homonyms) for synonym in names[1:]]
        certain = [found for found in finds if found.certain]
        rows = frozenset(row for found in certain or finds for row in found.rows)
        return Found(rows, certain=bool(certain) and len(rows) == 1)

    def _locate(
        self, other: Directory, choices: Choices, bridges: Sequence[_Bridge]
    ) -> dict[str, Found]:
        found = {}
        for line in self._lines:
            choice = choices.get(line)
            if choice is not None and choice in other.names:
                found[line] = Found(frozenset({choice}), True, CHOSEN)
            elif choice is None and line in choices:
                found[line] = Found(rule=CHOSEN)
            else:
                found[line] = _weigh(line, other.find(line, self.homonyms), bridges)
        return found


def _weigh(line: str, direct: Found, bridges: Sequence[_Bridge]) -> Found:
    """Combine what the names alone say with what the cell-line tables say."""
    if direct.rule == EXACT:
        return direct
    rows = dict.fromkeys(direct.rows, direct.certain)
    for bridge in bridges:
        for row, certain in bridge.reached(line).items():
            rows[row] = certain or rows.get(row, False)
    possible = frozenset(
        row for row in rows if not any(bridge.separates(line, row) for bridge in bridges)
    )
    sure = frozenset(row for row in possible if rows[row])
    if direct.certain and direct.rows <= sure:
        return direct
    if len(sure) == 1:
        return Found(sure, True, SYNONYM)
    if sure:
        return Found(sure, rule="more than one row is this line")
    if not possible:
        return Found(rule="a file lists it apart from its namesake") if rows else direct
    doubts = [direct, *(bridge.lines[line] for bridge in bridges)]
    reasons = (found.rule for found in doubts if found.rows and not found.certain)
    return Found(possible, rule=next(reasons, "the name in this file is not clear"))


def one_line_per_row(found: Mapping[str, Found]) -> dict[str, Found]:
    """A row goes to the line with the best claim to it, and between equal claims to none."""
    claims: dict[str, dict[str, int]] = defaultdict(dict)
    for line, place in found.items():
        if place.certain:
            claims[min(place.rows)][line] = _CLAIMS.get(place.rule, 1)
    owners = {}
    for row, ranks in claims.items():
        top = max(ranks.values())
        best = [line for line, rank in ranks.items() if rank == top]
        if len(best) == 1:
            owners[row] = best[0]
    settled = {}
    for line, place in found.items():
        free = frozenset(row for row in place.rows if owners.get(row, line) == line)
        if place.rows and not free:
            row = min(place.rows)
            settled[line] = Found(rule=f'"{row}" is matched to "{owners[row]}"')
        elif place.certain and min(free) not in owners:
            settled[line] = Found(free, rule="another line of the response fits this row too")
        else:
            settled[line] = Found(free, place.certain, place.rule)
    return settled


def as_matches(found: Mapping[str, Found]) -> list[Match]:
    return [
        Match(line=line, status="matched", match=min(place.rows), rule=place.rule)
        if place.certain
        else Match(
            line=line,
            status="ambiguous" if place.rows else "absent",
            rule=place.rule,
            candidates=tuple(Candidate(name=row) for row in sorted(place.rows)),
        )
        for line, place in found.items()
    ]
