"""Which names in a panel's files are of one cell line. Each is asked about, and settled, once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from pydantic import BaseModel

from theramark.readers.names.lines import (
    EXACT,
    PLAIN_NAME,
    SYNONYM,
    Directory,
    Found,
    are_namesakes,
    kind_of_id,
    parse_name,
)
from theramark.readers.names.matching import (
    CHOSEN,
    FOLLOWS,
    Candidate,
    Choices,
    LineMatcher,
    Match,
    as_matches,
    one_line_per_row,
)
from theramark.wording import quoted

# The choices under this key hold for the whole panel.
PANEL = "response"


class KnownLine(BaseModel):
    """A line that some file has: its row in each such file, and all its names."""

    shown: Candidate
    rows: dict[str, str]
    names: list[str]


class Identities:
    """`files` are keyed as in an assembly. The earliest that has a line describes it."""

    def __init__(self, matcher: LineMatcher, files: Mapping[str, Directory]) -> None:
        self._matcher, self._files = matcher, files
        self._rows: dict[str, dict[str, str]] = {}

    def rows(self, name: str) -> Mapping[str, str]:
        """The row that a name surely is, in each file that has one."""
        if name not in self._rows:
            alone = self._matcher.with_lines([name])
            found = {key: alone.possible_in(file)[name] for key, file in self._files.items()}
            self._rows[name] = {key: min(f.rows) for key, f in found.items() if f.certain}
        return self._rows[name]

    def differ(self, one: str, other: str) -> bool:
        """Whether they are known to be two lines. Two names may be neither that nor the same."""
        ours, theirs = self.rows(one), self.rows(other)
        apart = any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())
        return apart or are_namesakes(one, other, self._matcher.homonyms)

    def agree(self, one: str, other: str) -> bool:
        shared = self.rows(one).keys() & self.rows(other).keys()
        return bool(shared) and not self.differ(one, other)

    def is_listed(self, name: str) -> bool:
        """Whether a table has it, unlike a label such as "S1" that holds in one file only."""
        return any(self._files[key] in self._matcher.tables for key in self.rows(name))

    def distinct(self, names: Iterable[str]) -> list[str]:
        """The first name of each line."""
        kept: list[str] = []
        for name in names:
            if not any(name == earlier or self.agree(name, earlier) for earlier in kept):
                kept.append(name)
        return kept

    def describe(self, name: str) -> Candidate:
        return self._known(name, self.rows(name)).shown

    def all_lines(self) -> list[KnownLine]:
        """Each line once, as far as the tables and equal names show which rows belong together."""
        lines: list[dict[str, str]] = []
        by_row: dict[tuple[str, str], dict[str, str]] = {}
        for key, file in self._files.items():
            for row in file.names:
                same = (by_row.get(place) for place in self._places_of(row, key))
                rows = next((rows for rows in same if rows and key not in rows), None)
                if rows is None:
                    lines.append(rows := {})
                rows[key], by_row[key, row] = row, rows
        return [self._known(next(iter(rows.values())), rows) for rows in lines]

    def _places_of(self, row: str, own_key: str) -> Iterable[tuple[str, str]]:
        for key, file in self._files.items():
            if key == own_key:
                return
            if file not in self._matcher.tables:
                yield key, row
            elif (found := self._matcher.link(self._files[own_key], file).rows[row]).certain:
                yield key, min(found.rows)

    def _known(self, name: str, rows: Mapping[str, str]) -> KnownLine:
        listed = (each for key, row in rows.items() for each in self._files[key].names[row])
        names = list(dict.fromkeys([*listed, name]))
        tissues = [self._files[key].tissues.get(row, "") for key, row in rows.items()]
        tissues += [parse_name(each).tissue.lower().replace("_", " ") for each in names]
        label, identifier = _label_and_id(names)
        tissue = next(filter(None, tissues), "")
        shown = Candidate(name=name, label=label, tissue=tissue, id=identifier)
        return KnownLine(shown=shown, rows=dict(rows), names=names)


class LineQuestion(BaseModel):
    """Which line is meant. With a `file`, the panel's answer left that one file in doubt."""

    line: str
    rule: str
    candidates: list[Candidate]
    file: str | None = None
    settled: bool = False
    # The name of the candidate that the line now is.
    chosen: str | None = None


class Claim(NamedTuple):
    """The user's word, given for the file `key`, that a line is the one called `name`."""

    line: str
    key: str
    name: str


class PanelLines:
    """`tables` are the cell-line tables, and `own` has the synonyms that the response gives."""

    def __init__(
        self,
        lines: Iterable[str],
        tables: Mapping[str, Directory],
        layers: Mapping[str, Directory],
        own: Directory,
        choices: Mapping[str, Choices],
    ) -> None:
        self._files = {**tables, **layers}
        self._choices = {key: choices.get(key, {}) for key in [PANEL, *self._files]}
        self._lines = dict.fromkeys(lines)
        with_synonyms = [file for file in (own, *layers.values()) if _has_synonyms(file)]
        self._matcher = LineMatcher(self._lines, [*tables.values(), *with_synonyms])
        self._names = Identities(self._matcher, self._files)
        self._by_rule = {key: self._matcher.possible_in(file) for key, file in self._files.items()}
        self.unanswered = {k: as_matches(one_line_per_row(f)) for k, f in self._by_rule.items()}
        self._doubts = _doubts(self.unanswered)
        self._claims = list(self._all_claims())
        self.contradictions = list(self._contradictions())
        self._contradicted = {claim.line for pair in self.contradictions for claim in pair}
        self.matches = self._settled(tables) if any(self._choices.values()) else self.unanswered

    @property
    def answers(self) -> dict[str, str | None]:
        """The panel's answers, but for those about a line or a name that no file has."""
        return {
            line: name
            for line, name in self._choices[PANEL].items()
            if line in self._lines and (name is None or self._names.rows(name))
        }

    @cached_property
    def questions(self) -> list[LineQuestion]:
        """One for each line that is or was in doubt."""
        left = _doubts(self.matches)
        answered = {claim.line for claim in self._claims}.union(self.answers) - self._contradicted
        questions = []
        for line in sorted({*self._doubts, *left, *self._contradicted}):
            if line in self._doubts or line not in answered:
                is_open = line in self._contradicted or (line in left and line not in answered)
                doubts = self._doubts.get(line) or left.get(line, {})
                questions.append(self._question(line, doubts, settled=not is_open))
            if line in answered:
                questions += [self._follow_up(key, m) for key, m in left.get(line, {}).items()]
        return questions

    def known_lines(self) -> list[KnownLine]:
        known = self._names.all_lines()
        for each in known:
            owners = {self._owners.get(place) for place in each.rows.items()}
            if len(owners) == 1:
                each.shown = each.shown.model_copy(update={"taken_by": owners.pop()})
        return known

    def contradiction(self, filenames: Mapping[str, str]) -> str | None:
        """The first, in words. `filenames` are keyed like the files."""
        if not self.contradictions:
            return None
        one, other = self.contradictions[0]
        first, second = (
            in_words(self._names.describe(claim.name))
            + (" for the whole panel" if claim.key == PANEL else f" in {filenames[claim.key]}")
            for claim in (one, other)
        )
        if one.line == other.line:
            return (
                f"{quoted(one.line)} is matched to {first} and to {second}. Those are two cell "
                "lines. Choose one, which then holds in every file."
            )
        return (
            f"{quoted(one.line)} is matched to {first}, and {quoted(other.line)} to {second}. "
            "That is one cell line, and only one of the two can be it. Change one match."
        )

    def _chosen_rows(self) -> Iterator[Claim]:
        for key, file in self._files.items():
            for line, row in self._choices[key].items():
                if row is not None and row in file.names and line in self._lines:
                    yield Claim(line, key, row)

    def _all_claims(self) -> Iterator[Claim]:
        """The choices that say which line is meant, and not that one file is mislabelled."""
        yield from (Claim(line, PANEL, name) for line, name in self.answers.items() if name)
        for claim in self._chosen_rows():
            overrules = self._by_rule[claim.key][claim.line].certain
            if self._is_answer(claim) or (not overrules and self._names.is_listed(claim.name)):
                yield claim

    def _is_answer(self, claim: Claim) -> bool:
        asked = self._doubts.get(claim.line, {}).get(claim.key)
        return claim.key == PANEL or (asked is not None and claim.name in _rows_of(asked))

    def _contradictions(self) -> Iterator[tuple[Claim, Claim]]:
        """One line given two identities, or two lines given one."""
        by_line, by_row = defaultdict(list), defaultdict(list)
        for claim in self._claims:
            by_line[claim.line].append(claim)
            for place in self._names.rows(claim.name).items():
                by_row[place].append(claim)
        for claim in self._chosen_rows():
            by_row[claim.key, claim.name].append(claim)
        for claims in by_line.values():
            yield from (
                (a, b) for a, b in combinations(claims, 2) if self._names.differ(a.name, b.name)
            )
        for claims in by_row.values():
            yield from (
                (a, b)
                for a, b in combinations(claims, 2)
                if a.line != b.line and self._names.agree(a.name, b.name)
            )

    def _settled(self, tables: Iterable[str]) -> dict[str, list[Match]]:
        matcher = self._matcher.with_lines(self._lines, [self._choices[key] for key in tables])
        claims = defaultdict(list)
        for claim in self._claims:
            if claim.line not in self._contradicted:
                claims[claim.line].append(claim)
        refused = [line for line, name in self.answers.items() if name is None]
        matches = {}
        for key, file in self._files.items():
            found = matcher.possible_in(file, self._choices[key])
            for line in refused:
                found[line] = self._refused(line, found[line])
            for line, said in claims.items():
                found[line] = self._followed(found[line], said, key)
            matches[key] = as_matches(one_line_per_row(found))
        return matches

    def _refused(self, line: str, own: Found) -> Found:
        """None of the candidates; or for a line that had none, no row under another name."""
        doubted = any(f[line].rows and not f[line].certain for f in self._by_rule.values())
        stays = own.certain and (doubted or own.rule in (EXACT, CHOSEN))
        return own if stays or not own.rows else Found(rule=CHOSEN)

    def _followed(self, own: Found, claims: list[Claim], key: str) -> Found:
        """What a line is in one file, given what the user has said of it."""
        names = [claim.name for claim in claims]
        leads = frozenset(row for name in names if (row := self._names.rows(name).get(key)))
        decisive = any(map(self._is_answer, claims))
        if own.rule == CHOSEN or (own.rule == EXACT and own.rows == leads):
            return own
        if own.certain and not decisive:
            return own
        if len(leads) == 1:
            named = any(claim.key == PANEL and claim.name in leads for claim in claims)
            return Found(leads, True, CHOSEN if named else FOLLOWS if decisive else SYNONYM)
        rows = frozenset(r for r in own.rows if not any(self._names.differ(r, n) for n in names))
        if own.rows and not rows:
            return Found(rule="only another line than the one that you chose")
        return replace(own, rows=rows)

    @cached_property
    def _owners(self) -> dict[tuple[str, str], str]:
        return {
            (key, found.match): found.line
            for key, matches in self.matches.items()
            for found in matches
            if found.match is not None
        }

    def _question(self, line: str, doubts: Mapping[str, Match], *, settled: bool) -> LineQuestion:
        names = [row for found in doubts.values() for row in _rows_of(found)]
        names += [claim.name for claim in self._claims if claim.line == line]
        rule = next((found.rule for found in doubts.values()), "your matches disagree")
        question = LineQuestion(line=line, rule=rule, candidates=[], settled=settled)
        for name in self._names.distinct(names):
            rows = self._names.rows(name)
            # In a file that was never in doubt, a row may be the line's by its name alone.
            places = [place for place in rows.items() if place[0] in doubts] or rows.items()
            owners = {self._owners[place] for place in places if place in self._owners}
            if settled and line in owners and question.chosen is None:
                question.chosen = name
            taken_by = None if line in owners else min(owners, default=None)
            shown = self._names.describe(name).model_copy(update={"taken_by": taken_by})
            question.candidates.append(shown)
        return question

    def _follow_up(self, key: str, found: Match) -> LineQuestion:
        candidates = [self._names.describe(row) for row in _rows_of(found)]
        return LineQuestion(line=found.line, rule=found.rule, candidates=candidates, file=key)


def _label_and_id(names: Sequence[str]) -> tuple[str, str]:
    """Where no name is a catalogue's id, a second name stands in for one."""
    label = next((name for name in names if kind_of_id(name) == PLAIN_NAME), names[0])
    others = sorted((n for n in names if n != label), key=lambda n: kind_of_id(n) == PLAIN_NAME)
    return label, next(iter(others), "")


def in_words(line: Candidate) -> str:
    """Such as "ACH-001321 (TT, Thyroid)"."""
    facts = [fact for fact in (line.label, line.tissue, line.id) if fact not in ("", line.name)]
    return f"{line.name} ({', '.join(facts)})" if facts else line.name


def _has_synonyms(file: Directory) -> bool:
    return any(len(names) > 1 for names in file.names.values())


def _doubts(matches: Mapping[str, list[Match]]) -> dict[str, dict[str, Match]]:
    """The ambiguous matches, by line and then by file."""
    doubts: dict[str, dict[str, Match]] = {}
    for key, found in matches.items():
        for match in found:
            if match.status == "ambiguous":
                doubts.setdefault(match.line, {})[key] = match
    return doubts


def _rows_of(match: Match) -> list[str]:
    return [candidate.name for candidate in match.candidates]
