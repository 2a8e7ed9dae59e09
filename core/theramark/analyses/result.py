"""A finished run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from theramark.analyses.base import Analysis
from theramark.analyses.page import Chart, Page, View
from theramark.analyses.parameters import Parameters
from theramark.analyses.tables import Tables
from theramark.errors import InputError


@dataclass(frozen=True)
class Result:
    """`result["scores"]` is a data frame. `failures` maps each failed unit to its reason."""

    analysis: Analysis[Any]
    parameters: Parameters
    tables: Tables
    failures: Mapping[str, str] = field(default_factory=dict)

    @property
    def table_names(self) -> list[str]:
        return self.analysis.public_tables

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self.analysis.tables:
            raise InputError(f'There is no table "{table}". Use {", ".join(self.table_names)}.')
        return self.tables.read(table)

    def page(self, view: View | None = None) -> Page:
        return self.analysis.page(self.parameters, self.tables, view or View())

    @property
    def verdict(self) -> str:
        return self.page().verdict

    def figures(self, **choices: str | Sequence[str]) -> dict[str, go.Figure]:
        """The page's figures by name. `choices` are those of its address, such as `drug=`."""
        query = {name: [v] if isinstance(v, str) else v for name, v in choices.items()}
        blocks = self.page(View(query)).blocks
        return {name: block.figure for name, block in blocks.items() if isinstance(block, Chart)}
