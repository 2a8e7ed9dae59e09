"""A page outside the app: as one HTML file that needs no server and no network, or in a notebook.

The views that a file holds are counted, not timed, so a run gives one report.
"""

import gzip
import heapq
import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count, islice
from urllib.parse import parse_qs, urlsplit

from markupsafe import Markup
from plotly.offline import get_plotlyjs
from pydantic import BaseModel

from theramark.figures.style import CONFIG
from theramark.pages.label import Label
from theramark.pages.page import Chart, Control, Listing, Page, TextControl, View
from theramark.pages.templating import STATIC, environment, links_of

MOST_VIEWS = 30
# A section's picker of these is as important as the pickers at the top of the page.
_MAIN_NAMES = {"drug", "pair", "layer", "tissue"}
# On these pages of the explorer, this choice would show other data than were sent.
_SUBJECTS = {"overview": "show", "enrichment": "layer"}

# As in an address. In a change, no values means that the name goes back to its default.
Choices = Mapping[str, Sequence[str]]
# Of markup and figures before compression. The view that passes it is the last.
MOST_CHARACTERS = 20_000_000
# `_page.html` puts it between the regions of a page. Escaped text cannot hold it.
_CUT = "<!--cut-->"


@dataclass(frozen=True)
class Budget:
    """Of the `views`, up to `details` change a lesser choice, such as the marker that is drawn."""

    views: int
    details: int
    # A name that no view changes, and whose other options are not listed.
    fixed: str | None = None

    @classmethod
    def for_run(cls, rows: int) -> "Budget":
        """It grows with the rows of the tables, so that a small run's report is quick too."""
        return cls(min(max(rows // 500, 8), MOST_VIEWS), min(rows // 2000, 6))

    @classmethod
    def for_explorer(cls, page: str) -> "Budget":
        """It computes each view anew, and most of its choices are details."""
        return cls(views=12, details=11, fixed=_SUBJECTS.get(page))


@dataclass(frozen=True)
class Drawn:
    query: Choices
    page: Page

    @cached_property
    def pickers(self) -> list[Control]:
        controls = [*self.page.controls, *(c for s in self.page.sections for c in s.controls)]
        return [c for c in controls if isinstance(c, Control) and not c.multiple]

    @cached_property
    def choices(self) -> Choices:
        """The query, with the defaults that the pickers show."""
        return {**self.query, **{picker.name: list(picker.selected) for picker in self.pickers}}

    @cached_property
    def top(self) -> list[str]:
        """The names that apply to the whole page."""
        return [control.name for control in self.page.controls if control.name in self.choices]

    @cached_property
    def main(self) -> list[str]:
        """The names that say what the page is about. Any other is a detail."""
        return [p.name for p in self.pickers if p.name in self.top or p.name in _MAIN_NAMES]

    def shows(self, change: Choices) -> bool:
        return all(
            self.choices.get(name) == values if values else name not in self.query
            for name, values in change.items()
        )


def report_html(
    label: Label,
    page_of: Callable[[View], Page],
    view: View,
    budget: Budget,
    methods: str = "",
    provenance: BaseModel | None = None,
) -> str:
    """The report of any page, opening on `view`. A run's also has its methods and provenance.

    A region that several views share is drawn and stored once.
    """
    template = environment.get_template("report_view.html")
    pieces: dict[str, int] = {}
    views, opening = [], ""
    markup: dict[int, tuple[Chart | Listing, str]] = {}

    def drawn_once(block: Chart | Listing, caller: Callable[[], str]) -> str:
        if id(block) not in markup:
            markup[id(block)] = block, caller()
        return markup[id(block)][1]

    shared = {"view": view, "methods": methods, "drawn_once": drawn_once}
    for drawn in views_of(page_of, view, budget):
        stem = label.showing(drawn.page, replace(view, query=drawn.query)).stem
        html = template.render(page=drawn.page, file_stem=stem, **shared)
        opening = opening or html
        numbers = [pieces.setdefault(piece, len(pieces)) for piece in html.split(_CUT)]
        names = {"top": drawn.top, "main": drawn.main}
        views.append({"query": drawn.query, "choices": drawn.choices, "pieces": numbers, **names})
        if sum(map(len, pieces)) > MOST_CHARACTERS:
            break
    packed = gzip.compress(
        json.dumps({"views": views, "pieces": list(pieces)}).encode(), 6, mtime=0
    )
    styles = "".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.css")))
    return environment.get_template("report.html").render(
        label=label,
        opening=Markup(opening),
        views=len(views),
        packed=b64encode(packed).decode(),
        methods=methods,
        provenance=provenance,
        styles=Markup(styles),
        plotly=Markup(get_plotlyjs()),
        scripts=[
            Markup((STATIC / script).read_text(encoding="utf-8"))
            for script in ("charts.js", "report-tables.js", "report.js")
        ],
    )


def views_of(page_of: Callable[[View], Page], opening: View, budget: Budget) -> Iterator[Drawn]:
    """The opening view, then the others, led by the drugs that its listings put first."""

    def draw(query: Choices) -> Drawn:
        return Drawn(query, _pinned(page_of(replace(opening, query=query)), budget.fixed))

    drawn = [draw(opening.query)]
    yield drawn[0]
    # Each has its rank, a tie-breaker, whether it is a detail, its origin and the change.
    waiting: list[tuple[float, int, bool, Drawn, Choices]] = []
    turn, details = count(), budget.details

    def offer(origin: Drawn, start: float) -> None:
        is_opening = origin is drawn[0]
        for rank, is_detail, change in _changes(origin):
            if (is_opening or not is_detail) and budget.fixed not in change:
                later = rank * (4 if is_detail else 1 if is_opening else 2)
                heapq.heappush(waiting, (start + later, next(turn), is_detail, origin, change))

    offer(drawn[0], 0)
    while waiting and len(drawn) < budget.views:
        rank, _, is_detail, origin, change = heapq.heappop(waiting)
        kept = origin.main if is_detail else origin.top
        wanted = {**{name: origin.choices[name] for name in kept}, **change}
        query = {name: values for name, values in {**origin.query, **change}.items() if values}
        if any(view.query == query or view.shows(wanted) for view in drawn):
            continue
        if is_detail and not details:
            continue
        details -= is_detail
        drawn.append(draw(query))
        yield drawn[-1]
        if any(drawn[-1].choices.get(name) != origin.choices[name] for name in origin.top):
            offer(drawn[-1], rank)


class NotebookView:
    def __init__(self, label: Label, page: Page, tables: Sequence[str]) -> None:
        chart = next(iter(page.charts), None)
        template = environment.get_template("notebook.html")
        self._words = template.render(label=label, page=page, tables=tables, chart=chart)
        # Its text is dark, whatever the notebook's theme.
        self._figure = chart.figure.update_layout(paper_bgcolor="white") if chart else None

    def display(self, plain_text: str) -> None:
        """The figure is an output of its own, which the notebook draws as any of Plotly's."""
        from IPython.display import display  # Only IPython calls this.

        display({"text/html": self._words, "text/plain": plain_text}, raw=True)
        # It is empty in a terminal, where `Figure.show` would open a browser.
        if self._figure and (bundle := self._figure._repr_mimebundle_(config=CONFIG)):
            display(bundle, raw=True)

    def html(self) -> str:
        """For notebooks without IPython. It holds plotly.js, so that it needs no network."""
        if self._figure is None:
            return self._words
        return self._words + str(self._figure.to_html(config=CONFIG, full_html=False))


def _pinned(page: Page, name: str | None) -> Page:
    """With only the chosen option in the picker `name`."""

    def pin(controls: Sequence[Control | TextControl]) -> list[Control | TextControl]:
        return [
            replace(c, options={value: c.options[value] for value in c.selected})
            if isinstance(c, Control) and c.name == name
            else c
            for c in controls
        ]

    sections = [replace(section, controls=pin(section.controls)) for section in page.sections]
    return replace(page, controls=pin(page.controls), sections=sections)


def _changes(view: Drawn) -> Iterator[tuple[float, bool, Choices]]:
    """What a reader can click or pick: its rank from 1, whether it is a detail, and the change."""
    picked = {picker.name for picker in view.pickers}
    main = set(view.main)
    ranks: dict[tuple[str, str], int] = {}
    blocks = sorted(view.page.blocks.values(), key=lambda block: not isinstance(block, Listing))
    for block in blocks:
        links = (link for link in links_of(block) if link.startswith("?"))
        for rank, change in enumerate(map(_change_of, islice(links, MOST_VIEWS)), start=1):
            named = {name for name, values in change.items() if values}
            # A figure's points are in no order of interest.
            is_main = isinstance(block, Listing) and named & main and not named & picked - main
            for name in named & main if is_main else ():
                ranks.setdefault((name, change[name][0]), rank)
            yield rank, not is_main, change
    for picker in view.pickers:
        listed = sum(name == picker.name for name, _ in ranks)
        for place, value in enumerate(picker.options, start=1):
            # After the link that names it, which may well make it needless.
            rank = ranks.get((picker.name, value), listed + place)
            if rank <= 2 * MOST_VIEWS:
                yield rank + 0.5, picker.name not in main, {picker.name: [value] if value else []}


@lru_cache(maxsize=4096)
def _change_of(link: str) -> Choices:
    """A listing's own names, which have a dot, need no view: the browser sorts and searches."""
    query = parse_qs(urlsplit(link).query, keep_blank_values=True)
    return {name: list(filter(None, values)) for name, values in query.items() if "." not in name}
