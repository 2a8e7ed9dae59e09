"""What a group of cell lines was chosen by, which decides what it can be tested against."""

from typing import Annotated
from urllib.parse import quote

import plotly.graph_objects as go
from pydantic import BaseModel, Field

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

    def mark(self, figure: go.Figure) -> go.Figure:
        """The browser saves the mark with each group that is taken from this figure."""
        # Quoted, since plotly can put `meta` into a label, where a name would be read as markup.
        meta = {**(figure.layout.meta or {}), "origin": quote(self.model_dump_json())}
        return figure.update_layout(meta=meta)
