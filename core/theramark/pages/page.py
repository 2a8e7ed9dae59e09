"""A result as a reader sees it. The web app and the HTML report both draw this description."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar, TypeVarTuple, cast

import pandas as pd

from theramark.figures.plot import Plot
from theramark.tables import Column, Holds, TableSpec
from theramark.wording import Caveat, counted

# The characters of a note that fit on one line of a page.
LINE_LENGTH = 160

if TYPE_CHECKING:
    import plotly.graph_objects as go

Given = TypeVarTuple("Given")
Made = TypeVar("Made")


@dataclass(frozen=True)
class View:
    """The reader's choices, as the address holds them. Unknown values fall back to the default."""

    query: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # A value of the query may stand for a list that is too long for an address.
    kept: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # What `once` has made, and from what. The views of one report share it.
    made: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def chosen(self) -> dict[str, list[str]]:
        """The query without its empty values, which stand for the default."""
        given = {name: list(filter(None, values)) for name, values in self.query.items()}
        return {name: values for name, values in given.items() if values}

    def values(self, name: str) -> list[str]:
        given = self.query.get(name, ())
        return [each for value in given for each in self.kept.get(value, [value])]

    def one(self, name: str, options: Sequence[str]) -> str:
        """The chosen option, or else the first."""
        return next(iter(self.many(name, options) or options))

    def text(self, name: str) -> str:
        """What the reader typed, or nothing."""
        return next(iter(self.values(name)), "").strip()

    def many(self, name: str, options: Sequence[str]) -> list[str]:
        known = set(options)
        return [value for value in dict.fromkeys(self.values(name)) if value in known]

    def only(self, *names: str) -> Self:
        return replace(self, query={name: self.query[name] for name in names if name in self.query})

    def once(self, make: Callable[[*Given], Made], *given: *Given) -> Made:
        """`make(*given)`, made once for all the views of a report. Nobody may change it.

        Names, numbers, lists and views count by their values. Any other argument must be the same
        object, such as one that `once` gave.
        """
        key = make, _identity(given)
        if key not in self.made:
            # Holding the arguments keeps their ids from being used again.
            self.made[key] = make(*given), given
        return cast(Made, self.made[key][0])


def _identity(value: object) -> Hashable:
    if isinstance(value, View):
        return _identity(list(value.query.items()))
    if isinstance(value, list | tuple):
        return tuple(map(_identity, value))
    return value if isinstance(value, str | int) else ("id", id(value))


@dataclass(frozen=True)
class Control:
    """A picker that sets one name of the view. `options` maps each value to its label."""

    name: str
    label: str
    options: Mapping[str, str]
    selected: Sequence[str]
    multiple: bool = False

    @classmethod
    def of(
        cls,
        name: str,
        label: str,
        names: Iterable[str],
        selected: Sequence[str],
        *,
        multiple: bool = False,
    ) -> Self:
        """For options that are their own labels."""
        return cls(name, label, {option: option for option in names}, selected, multiple)


@dataclass(frozen=True)
class TextControl:
    """A box that sets one name of the view. With `suggest_features`, it completes their names."""

    name: str
    label: str
    value: str
    multiline: bool = False
    suggest_features: bool = False


@dataclass(frozen=True)
class Measured:
    """Whose measured responses a block shows, so that each can lead to its curve.

    A name that is empty differs within the block. It is then in a listing's rows, in the `ids` of
    a figure's points, or in a heatmap's data, row by row. A transfer has the screen "target".
    """

    drug: str = ""
    cell_line: str = ""
    screen: str = "response"


@dataclass(frozen=True)
class Chart:
    """A figure with the data behind it. `name` is unique in the page and names the downloads.

    Dragging a box sets the view name `brush` to "x0,x1,y0,y1". With `lasso`, the `ids` of the
    points that the reader encircles are cell lines, which can be saved as a group. `holds` marks
    the columns of `data` that hold measured values, as a `Column` does. `basis` gives n and the
    test, and is printed beneath the figure. `headings` name columns such as "value" in a download.
    """

    name: str
    title: str
    caption: str
    plot: Plot
    data: pd.DataFrame
    half_width: bool = False
    brush: str | None = None
    lasso: bool = False
    holds: Mapping[str, Holds] = field(default_factory=dict)
    measured: Measured | None = None
    basis: str = ""
    headings: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def figure(self) -> "go.Figure":
        """The `plot` as Plotly's own object, for a notebook or a script."""
        return self.plot.to_plotly()


@dataclass(frozen=True)
class Listing:
    """Rows that the page sorts and pages. `links` leads from each row's first cell.

    `value_links` lead from the first column that holds the response that was `measured`.
    """

    name: str
    title: str
    rows: pd.DataFrame
    columns: Mapping[str, Column]
    caption: str = ""
    links: Sequence[str] | None = None
    measured: Measured | None = None
    value_links: Sequence[str] | None = None
    # For sentences, which are no use when cut short.
    wraps: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)

    @property
    def value_place(self) -> int | None:
        """Among its columns, of the one that `value_links` lead from."""
        held = [column.holds for column in self.columns.values()]
        return held.index(self.measured.screen) if self.measured else None

    @classmethod
    def of(
        cls,
        name: str,
        table: TableSpec,
        rows: pd.DataFrame,
        *,
        title: str = "",
        caption: str = "",
        links: Sequence[str] | None = None,
    ) -> Self:
        """The columns of `rows` that `table` declares, by default under the table's title."""
        columns = table.only(*(column for column in rows.columns if column in table.columns))
        return cls(name, title or table.title, rows[list(columns)], columns, caption, links)


def rows_to_download(block: Chart | Listing) -> pd.DataFrame:
    """Under its `headings`, which "value_nM" follows too. No two columns get one name."""
    rows = block.data if isinstance(block, Chart) else block.rows
    names = list(rows.columns)
    for at, name in enumerate(names):
        stem, joint, unit = str(name).partition("_")
        if heading := block.headings.get(stem):
            wanted = heading + joint + unit
            names[at] = f"{heading}_{name}" if wanted in names else wanted
    return rows.set_axis(names, axis="columns")


@dataclass(frozen=True)
class Section:
    """`links` maps a label to a link; `groups` names sets of cell lines that can be saved."""

    name: str
    title: str
    text: str = ""
    controls: Sequence[Control | TextControl] = ()
    blocks: Sequence[Chart | Listing] = ()
    links: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Its content is still being worked out.
    pending: bool = False


@dataclass(frozen=True)
class Page:
    """`verdict` is one short sentence; `notes` qualify it; `controls` apply to every section.

    Two lines of notes stand under the verdict, each `Caveat` first, and the rest fold away.
    """

    verdict: str
    notes: Sequence[str] = ()
    controls: Sequence[Control | TextControl] = ()
    sections: Sequence[Section] = ()
    # What the page is about, where no run names it.
    subject: str = ""

    def __repr__(self) -> str:
        return f"Page({self.verdict!r}, blocks={list(self.blocks)})"

    @property
    def caveats(self) -> list[str]:
        return [note for note in self.notes if isinstance(note, Caveat)]

    @property
    def ranked_notes(self) -> list[str]:
        return sorted(self.notes, key=lambda note: not isinstance(note, Caveat))

    @property
    def opening_notes(self) -> list[str]:
        first = self.ranked_notes[:2]
        return first if all(len(note) <= LINE_LENGTH for note in first) else first[:1]

    @property
    def folded_notes(self) -> list[str]:
        return self.ranked_notes[len(self.opening_notes) :]

    @property
    def fold_title(self) -> str:
        """As "1 more caveat and 3 notes", so that a folded caveat is not overlooked."""
        caveats = sum(isinstance(note, Caveat) for note in self.folded_notes)
        others = len(self.folded_notes) - caveats
        if not caveats:
            return counted(others, "more note")
        return counted(caveats, "more caveat") + (
            f" and {counted(others, 'note')}" if others else ""
        )

    @property
    def blocks(self) -> dict[str, Chart | Listing]:
        return {block.name: block for section in self.sections for block in section.blocks}

    @property
    def charts(self) -> list[Chart]:
        return [block for block in self.blocks.values() if isinstance(block, Chart)]
