"""What an explorer page can see. Each page is a function of a context and a view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from theramark.explorer.origin import Origin
from theramark.figures.style import link
from theramark.panel import Panel
from theramark.runs.result import Result


@dataclass(frozen=True)
class Named:
    """Where something of the user's is in the app, and what she calls it."""

    name: str
    address: str


@dataclass(frozen=True, eq=False)
class Context:
    """The panel and its surroundings. The callables open things, so call them only when needed."""

    panel: Panel
    # Saved groups of cell lines, by name.
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # What each was chosen by, where that was recorded.
    origins: Mapping[str, Origin] = field(default_factory=dict)
    # The library's collections, by name: one row per member, with `gene_set` and `gene`.
    gene_sets: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    other_panels: Callable[[], Sequence[tuple[Named, Panel]]] = tuple
    # The finished runs on this panel.
    results: Callable[[], Sequence[tuple[Named, Result]]] = tuple
    # The address of a result whose curve viewer takes `drug` and `cell_line`, if there is one.
    curves_address: str | None = None

    def curve_link(self, drug: str, line: str) -> str:
        """Only for a context that has a `curves_address`."""
        return f"{self.curves_address}{link('viewer', drug=drug, cell_line=line)}"
