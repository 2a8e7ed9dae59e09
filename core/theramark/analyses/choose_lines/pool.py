"""The screen's lines that a run may choose, and what became of each name that the lab gave."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.analyses.choose_lines.parameters import ChooseLinesParameters
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.methods.line_choice.contrast import is_binary
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readers.names.lines import KNOWN_HOMONYMS, Found
from theramark.readers.names.matching import table_directory
from theramark.runs.feature_names import Feature
from theramark.screens.lines import everyday_names
from theramark.wording import counted, listed

_FEWEST_LINES, _MOST_NAMED = 2, 5


@dataclass(frozen=True, eq=False)
class Pool:
    """Arrays follow the panel's lines. `values` are the marker's, or NaN where there is none.

    A line is `usable` if the screen says enough of it to judge it. `names` has a row for each
    given name, with its `cell_line` if it was found, and a `problem` if it cannot be chosen.
    """

    names: pd.DataFrame
    marker: Feature | None
    values: FloatArray
    tissues: IntArray
    patients: IntArray
    usable: BoolArray
    candidates: BoolArray
    included: list[int]

    @classmethod
    def of(cls, panel: Panel, parameters: ChooseLinesParameters) -> "Pool":
        """Raises `InputError` where there is nothing to choose."""
        lines, marker = panel.response.index, parameters.marker_in(panel)
        values = np.full(len(lines), np.nan)
        if marker:
            given = panel.layers[marker[0]].values[marker[1]].reindex(lines).to_numpy(np.float64)
            values = np.where(np.isfinite(given), given, np.nan)
            problems = _unfit_for_marker(panel, marker[1], values)
        else:
            problems = _unfit_for_spanning(panel, parameters)
        names = _looked_up(panel, parameters, problems)
        found = names[names["cell_line"] != ""]
        included = lines.get_indexer(pd.Index(found.loc[found["included"], "cell_line"].unique()))
        usable = (problems == "").to_numpy()
        at_hand = lines.isin(found["cell_line"]) | (not parameters.available)
        tissues = pd.factorize(panel.tissues, sort=True)[0].astype(np.int64)
        patients = np.asarray(panel.patients, np.int64)
        pool = cls(
            names, marker, values, tissues, patients, usable, usable & at_hand, included.tolist()
        )
        pool._check(panel, parameters)
        return pool

    @property
    def is_binary(self) -> bool:
        """Whether the marker parts carriers from non-carriers."""
        return self.marker is not None and is_binary(self.values[self.usable])

    @property
    def unused(self) -> pd.DataFrame:
        return self.names[self.names["problem"] != ""]

    def _check(self, panel: Panel, parameters: ChooseLinesParameters) -> None:
        if len(self.included) > parameters.count:
            raise InputError(
                f"{counted(len(self.included), 'line')} must be included, which is more than the "
                f"{parameters.count} to screen. The count includes them, so raise it."
            )
        if (usable := int(self.candidates.sum())) < _FEWEST_LINES:
            causes = [f"{row.name}: {row.problem}" for row in self.unused.head(2).itertuples()]
            raise InputError(
                f"The screen describes only {usable} of the lines to choose from. "
                f"{' '.join(causes)}{' ' * bool(causes)}Its own are named like "
                f"{listed(panel.response.index, 3)}. Check the names, or take another screen."
            )
        if self.marker:
            by_tissue = pd.Series(self.values[self.candidates]).groupby(
                self.tissues[self.candidates]
            )
            if by_tissue.nunique().max() < 2:
                raise InputError(
                    f"No two of the {usable:,} lines to choose from differ in {self.marker[1]} "
                    "and share a tissue, so it cannot be told from tissue. Offer more lines, or "
                    "leave your list empty to see which to obtain."
                )


def _unfit_for_marker(panel: Panel, feature: str, values: FloatArray) -> "pd.Series[str]":
    problems, unknown = pd.Series("", panel.response.index), panel.tissues == UNKNOWN_TISSUE
    if not unknown.all():
        problems[unknown] = "Its tissue is not known, so it cannot be matched within one."
    problems[np.isnan(values)] = f"The screen has no value of {feature} for it."
    return problems


def _unfit_for_spanning(panel: Panel, parameters: ChooseLinesParameters) -> "pd.Series[str]":
    drugs = panel.response.columns.isin(parameters.drugs_read(panel))
    described = np.isfinite(panel.response.to_numpy(np.float64)).any(axis=1, where=drugs)
    for layer in parameters.layers_spanned(panel):
        described |= panel.has_layer(layer)
    problem = "The screen has no values for it in the drugs and layers that were spanned."
    return pd.Series(problem, panel.response.index).mask(described, "")


def _looked_up(
    panel: Panel, parameters: ChooseLinesParameters, problems: "pd.Series[str]"
) -> pd.DataFrame:
    given, rows = list(dict.fromkeys([*parameters.include, *parameters.available])), []
    if given:
        directory = table_directory(panel.samples)
        homonyms = KNOWN_HOMONYMS | directory.homonyms
        is_narrowed = bool(parameters.tissues or parameters.cell_lines)
        for name in given:
            found = directory.find(name, homonyms)
            line = min(found.rows) if found.certain else ""
            problem = problems[line] if line else _why_not(found, panel, is_narrowed)
            rows.append((name, line, problem))
    names = pd.DataFrame(rows, columns=["name", "cell_line", "problem"], dtype="str")
    return names.assign(included=names["name"].isin(parameters.include))


def _why_not(found: Found, panel: Panel, is_narrowed: bool) -> str:
    if found.rows:
        lines = " or ".join(_told_apart(panel, line) for line in sorted(found.rows)[:_MOST_NAMED])
        return f"It may be {lines}: {found.rule}. If so, give that name or id."
    where = "among the chosen tissues and cell lines" if is_narrowed else "in the screen"
    return f"No line of this name is {where}."


def _told_apart(panel: Panel, line: str) -> str:
    """An id says nothing to the reader, so it gets its line's name and tissue."""
    name = everyday_names(panel)[line].removesuffix(f" ({line})")
    return line if name == line else f"{line} ({name}, {panel.tissues[line]})"
