"""The reader's choices of test and adjustment, and how their results are shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.explorer.associations import default_ranking, testable
from theramark.explorer.context import Context
from theramark.explorer.origin import Origin
from theramark.explorer.questions.covariates import (
    column_covariates,
    covariate_columns,
    feature_covariates,
)
from theramark.explorer.questions.left_out import commonest
from theramark.explorer.tracing import origin_of
from theramark.methods.association.scan import COVARIATES, GENERAL, RAW, TISSUE, column
from theramark.methods.association.statistics import Method
from theramark.pages.associations import COLUMNS, ESTIMATE
from theramark.pages.page import Control, TextControl, View
from theramark.tables import Column
from theramark.wording import capitalised, joined

_METHODS = {"pearson": "Pearson", "spearman": "Spearman (ranks)"}
_CARRIED = ("method", "beyond", "covariate", "adjust")
_SHORT = {RAW: "raw", TISSUE: "beyond tissue", GENERAL: "beyond GLDS", COVARIATES: "adjusted"}


@dataclass(frozen=True, eq=False)
class Choices:
    """`named` are the covariates in words, and `origins` those of the groups among them.

    Links take what is `carried` to the next page.
    """

    view: View
    method: Method
    covariates: pd.DataFrame | None
    named: Sequence[str]
    origins: Sequence[Origin]
    pickers: Sequence[Control | TextControl]
    notes: Sequence[str]

    @classmethod
    def of(cls, context: Context, view: View) -> "Choices":
        panel = context.panel
        method: Method = "spearman" if view.text("method") == "spearman" else "pearson"
        options = {f"column:{name}": name for name in covariate_columns(panel)}
        options |= {f"group:{name}": f"group {name}" for name in context.groups}
        picked, feature = view.many("covariate", list(options)), view.text("adjust")
        notes, parts, named, origins = [], [], [], []
        for key in picked:
            kind, _, name = key.partition(":")
            origin = origin_of(context, name) if kind == "group" else Origin()
            if origin.drugs:
                notes.append(
                    f"The group {name} is not adjusted for: it follows from "
                    f"{origin.responses}, so it would make and hide markers."
                )
                continue
            if origin.layer and not origin.feature:
                notes.append(
                    f"The group {name} was chosen by the values of {origin.layer}, so that "
                    "layer's features are not tested beyond it."
                )
            parts.append(_covariate(context, key))
            named.append(options[key])
            origins.append(origin)
        try:
            if feature:
                parts.append(feature_covariates(panel, feature))
                named.extend(parts[-1].columns)
        except InputError as error:
            # An error page would take away the box in which to correct it.
            notes.append(f"{error} It is left out below.")
        pickers = [Control("method", "Correlation", _METHODS, [method])]
        if options:
            pickers.append(Control("covariate", "Adjust for", options, picked, multiple=True))
        box = TextControl("adjust", "Adjust for a feature", feature, suggest_features=True)
        covariates = pd.concat(parts, axis="columns") if parts else None
        return cls(view, method, covariates, named, origins, [*pickers, box], notes)

    @property
    def carried(self) -> dict[str, Sequence[str]]:
        return {name: self.view.query[name] for name in _CARRIED if name in self.view.query}

    def adjustments(self, table: pd.DataFrame) -> dict[str, str]:
        """Those that could be tested, each in words such as "beyond tissue"."""
        tissue = ["tissue"] if column("p_value", TISSUE) in table else []
        beyond = {RAW: [], TISSUE: tissue, GENERAL: [*tissue, "general sensitivity"]}
        beyond[COVARIATES] = [*tissue, *self.named]
        return {
            key: f"beyond {joined(names, len(names))}" if key else ""
            for key, names in beyond.items()
            if key == RAW or testable(table, key)
        }

    def ranking(self, table: pd.DataFrame) -> str:
        options = [default_ranking(table), *self.adjustments(table)]
        chosen = self.view.one("beyond", [key or "raw" for key in options])
        return RAW if chosen == "raw" else chosen

    def setting(self, table: pd.DataFrame) -> str:
        """The end of a sentence about the ranked results."""
        words = self.adjustments(table)
        if self.ranking(table) == RAW:
            return ", before allowing for tissue" if column("p_value", TISSUE) in table else ""
        return f", {words[self.ranking(table)]}"

    def controls(self, table: pd.DataFrame) -> list[Control | TextControl]:
        adjustments = self.adjustments(table)
        labels = {key or "raw": capitalised(words) or "Raw" for key, words in adjustments.items()}
        ranking = Control("beyond", "Result", labels, [self.ranking(table) or "raw"])
        return [ranking, *self.pickers] if len(labels) > 1 else list(self.pickers)

    def columns(self, table: pd.DataFrame) -> Mapping[str, Column]:
        """The ranked result with its interval, then the others beside it."""
        lead, words = self.ranking(table), self.adjustments(table)
        columns = {column("n", lead): COLUMNS["n"]}
        for key in dict.fromkeys([lead, *words]):
            about = f"Correlation {words[key] or 'with no adjustment'}. Positive is more sensitive."
            title = f"r {_SHORT[key]}" if len(words) > 1 else "r"
            columns[column("effect", key)] = Column("number", title, about)
            if key == lead:
                columns[column("low", key)] = ESTIMATE["low"]
                columns[column("high", key)] = ESTIMATE["high"]
                columns[column("p_value", key)] = COLUMNS["p_value"]
            title = "q" if key == lead else f"q {_SHORT[key]}"
            columns[column("q_value", key)] = Column("number", title, "False discovery rate.")
        if table["in_group"].count():
            mutant = Column("integer", "Mutant", "Lines with a 1, for features of 0 and 1.")
            columns[column("in_group", lead)] = mutant
            columns[column("difference", lead)] = COLUMNS["difference"]
        return columns

    def caveats(self, table: pd.DataFrame) -> list[str]:
        notes = list(self.notes)
        wanted = COVARIATES if self.named else TISSUE
        if column("left_out", wanted) in table and not testable(table, wanted):
            beyond = joined(self.named or ["tissue"])
            notes.append(f"Nothing is left to test beyond {beyond}. {commonest(table, wanted)}")
        return notes


def _covariate(context: Context, key: str) -> pd.DataFrame:
    kind, _, name = key.partition(":")
    if kind == "column":
        return column_covariates(context.panel, name)
    lines = context.panel.response.index
    return pd.DataFrame({key: lines.isin(context.groups[name]).astype(np.float64)}, index=lines)
