"""What a group of cell lines was chosen by, which decides what it can be tested against."""

from typing import Annotated

import plotly.graph_objects as go
from pydantic import BaseModel, Field

_Name = Annotated[str, Field(max_length=1000)]


class Origin(BaseModel, frozen=True, extra="forbid"):
    """The data that a group's lines were chosen by. If empty, by none of the panel's."""

    drugs: tuple[_Name, ...] = Field(
        default=(), max_length=10_000, description="The drugs whose responses were looked at."
    )
    layer: _Name | None = Field(default=None, description="The layer that was looked at.")
    feature: _Name | None = Field(default=None, description="Its feature, if only one was.")

    def mark(self, figure: go.Figure) -> go.Figure:
        """The browser saves the mark with each group that is taken from this figure."""
        meta = {**(figure.layout.meta or {}), "origin": self.model_dump(mode="json")}
        return figure.update_layout(meta=meta)
