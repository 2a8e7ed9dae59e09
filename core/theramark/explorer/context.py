"""What an explorer page can see. Each page is a function of a context and a view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote

import pandas as pd
from pydantic import BaseModel, Field

from theramark.figures.plot import Plot
from theramark.pages.curve_links import Curves
from theramark.panel import Panel
from theramark.runs.result import Result
from theramark.wording import joined

_Name = Annotated[str, Field(max_length=1000)]
_MOST_NAMED = 2


class Origin(BaseModel, frozen=True, extra="forbid"):
    """The data that a group's lines were chosen by. If empty, by none of the panel's."""

    drugs: tuple[_Name, ...] = Field(
        default=(), max_length=10_000, description="The drugs whose responses were looked at."
    )
    layer: _Name | None = Field(default=None, description="The layer that was looked at.")
    feature: _Name | None = Field(default=None, description="Its feature, if only one was.")

    @property
    def responses(self) -> str:
        """The `drugs` in words."""
        few = len(self.drugs) <= _MOST_NAMED
        return f"the response to {joined(self.drugs)}" if few else "the drug responses"

    def mark(self, figure: Plot) -> Plot:
        """The browser saves the mark with each group that is taken from this figure."""
        # Quoted, since plotly can put `meta` into a label, where a name would be read as markup.
        meta = {**figure.layout.get("meta", {}), "origin": quote(self.model_dump_json())}
        return figure.update_layout(meta=meta)


@dataclass(frozen=True)
class Named:
    """Where something of the user's is in the app, and what she calls it."""

    name: str
    address: str
    # Of another panel that has wells.
    curves: Curves | None = None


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
    # Not screened, as few are needed and screening a large one is slow.
    other_panels: Callable[[], Sequence[tuple[Named, Panel]]] = tuple
    # The finished runs on this panel.
    results: Callable[[], Sequence[tuple[Named, Result]]] = tuple
    # Where the panel's curves are, if it has wells and the reader can go there.
    curves: Curves | None = None
    # Whether the reader may start a run on this panel, or save a group.
    may_run: bool = True
    # Whether the page will be asked for again while a slow section of it is `pending`.
    asks_again: bool = False
