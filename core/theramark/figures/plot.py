"""A Plotly figure as plain dictionaries.

Plotly's own objects validate and copy all that they are given, which takes longer than the rest
of a page. So pages, reports and files for a paper are made without them.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic_core import to_json

from theramark.figures.marks import Spec
from theramark.figures.style import TEMPLATE

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(eq=False, repr=False)
class Plot:
    """Attributes are nested as in plotly.js, and one that is None is not set.

    Plots may share their inner dictionaries, so replace one instead of changing it.
    """

    layout: Spec
    data: list[Spec] = field(default_factory=list)

    @classmethod
    def from_dict(cls, packed: Spec) -> Self:
        return cls(_unpacked(packed["layout"]), _unpacked(packed["data"]))

    def add_traces(self, traces: Iterable[Spec]) -> Self:
        self.data.extend(traces)
        return self

    def update_layout(self, **attributes: Any) -> Self:
        self.layout.update(attributes)
        return self

    def update_axis(self, name: str, **attributes: Any) -> Self:
        self.layout[name] = self.layout.get(name, {}) | attributes
        return self

    def copy(self) -> Self:
        return type(self)(dict(self.layout), [dict(trace) for trace in self.data])

    def to_dict(self) -> Spec:
        """With numeric arrays packed, as plotly.js reads them."""
        return {"data": _packed(self.data), "layout": _packed(self.layout)}

    def to_json(self) -> str:
        """It can stand in a script element."""
        text = to_json(self.to_dict(), inf_nan_mode="null", fallback=lambda array: array.tolist())
        return text.decode().replace("<", "\\u003c")

    def to_plotly(self) -> "go.Figure":
        """Raises `ValueError` for any attribute that Plotly does not know."""
        import plotly.graph_objects as go  # The app never needs it.

        return go.Figure(self.copy().data, self.layout)


def new_figure(*, height: int = 400, **layout: Any) -> Plot:
    """An empty figure. Pages set the font colour for dark mode, so traces should not set it."""
    return Plot({"template": TEMPLATE, "height": height, **layout})


def _packed(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _packed(part, key) for key, part in value.items() if part is not None}
    if _lists_dictionaries(value):
        return list(map(_packed, value))
    is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size
    # plotly.js takes an axis's range only as a list.
    if not is_numeric or name == "range":
        return value
    dtype = "i4" if value.dtype.kind != "f" else "f4" if value.dtype == np.float32 else "f8"
    numbers = b64encode(value.astype(dtype).tobytes()).decode()
    shape = {"shape": ", ".join(map(str, value.shape))} if value.ndim > 1 else {}
    return {"dtype": dtype, "bdata": numbers, **shape}


def _unpacked(value: Any) -> Any:
    if _lists_dictionaries(value):
        return list(map(_unpacked, value))
    if not isinstance(value, dict):
        return value
    if "bdata" not in value:
        return {key: _unpacked(part) for key, part in value.items()}
    shape = [int(length) for length in value.get("shape", "-1").split(",")]
    return np.frombuffer(b64decode(value["bdata"]), value["dtype"]).astype(float).reshape(shape)


def _lists_dictionaries(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
