"""How often untreated cells doubled, from the wells that were read when the drugs went on."""

import re

import numpy as np
import pandas as pd

from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.layouts.doses.controls import closest_mean
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.layouts.doses.viability import signal_of
from theramark.readers.layouts.doses.wells import filled
from theramark.readers.layouts.repeats import use_of
from theramark.readers.source import ViabilityScale
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, words
from theramark.wording import listed

_CULTURE = ["cell_line", "culture"]
_BATCH_IN_NAME = re.compile(
    r"\b(?:(?:bio ?)?rep(?:licate)?|run|batch|exp(?:t|eriment)?) ?0*(\d+)\b"
)
# Day-zero plates that differ by more than this factor were not seeded together.
_SEEDED_ALIKE = 1.3
# On a scale where untreated cells end at 1, a start above this is on another scale.
_HIGHEST_START = 3


def counted_doublings(
    table: Table, layout: DoseLayout, wells: pd.DataFrame, scale: ViabilityScale
) -> "pd.Series[float]":
    """For each treated well; NaN if unknown. Counts must have their `control` and `blank`."""
    wells = wells[wells["kind"].isin(["treated", "day-zero"])]
    is_treated = wells["kind"] == "treated"
    if is_treated.all() and wells["day_zero"].isna().all():
        return wells["day_zero"]
    wells = wells.assign(batch=_batches(table, layout, wells), **_signals(wells, scale))
    treated = wells[is_treated]
    start = _matched_start(table, layout, treated, wells[~is_treated])
    if scale != "counts" and (start / treated["control"]).median() > _HIGHEST_START:
        table.account.warnings.append(
            "The day-zero values are not on the scale of the others, so there are no GR values. "
            "Give them as a share of untreated cells too, or give all wells as raw counts."
        )
        return start * np.nan
    if (is_empty := start <= 0).any():
        table.account.warnings.append(
            "The day-zero counts are no higher than the blanks, so there are no GR values for "
            f"{listed(sorted(treated['cell_line'][is_empty].unique()))}."
        )
    growth = treated["control"] / start.mask(is_empty)
    return growth.where(growth > 0).apply(np.log2)


def _signals(wells: pd.DataFrame, scale: ViabilityScale) -> dict[str, "pd.Series[float]"]:
    """`value`, `control` and `day_zero` in proportion to the number of cells."""
    names = ["value", "control", "day_zero"]
    raw = {name: wells[name] - wells["blank"].fillna(0) for name in names}
    if scale == "counts":
        return raw
    signals = {name: signal_of(wells.assign(value=wells[name]), scale) for name in names}
    # Columns of controls and of day zero may have stayed raw beside the viabilities.
    if abs(signals["control"].median() - 1) > 0.3:
        return raw
    return signals | {"control": pd.Series(1.0, wells.index)}


def _batches(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> "pd.Series[int]":
    """A number for each run, by the labels that day-zero wells share with treated ones."""
    is_start, rows = (wells["kind"] == "day-zero").to_numpy(), wells["at"].to_numpy()
    labels = {
        column: filled(table, layout, column).take(rows)
        for column in table.outer_columns
        if column not in layout.used and not table.means(column, Meaning.PLATE, Meaning.WELL)
        if use_of(table, column, table.meanings(column)) == "replicate"
    } or {"run": Cells.of(wells["run"])}
    labels[""] = Cells.of(wells["plate"]).map(lambda n: " ".join(_BATCH_IN_NAME.findall(words(n))))
    shared = [Cells.blank(len(wells))]
    for heading, cells in labels.items():
        found = np.isin(cells.codes[is_start], cells.codes[~is_start])
        # One run's last day may be the next one's first.
        if found.all() if "date" in heading.lower() else found.any():
            shared.append(cells)
    return pd.Series(groups_of(*shared), wells.index)


def _matched_start(
    table: Table, layout: DoseLayout, treated: pd.DataFrame, starts: pd.DataFrame
) -> "pd.Series[float]":
    """From the well's own row, plate or run. Another run's are used only once the user agrees."""
    start, run = treated["day_zero"], [*_CULTURE, "batch"]
    if layout.dose is None:
        start = closest_mean(start, treated, starts, [[*_CULTURE, "row"]])
    scopes = [[*run, "plate"], *([[*_CULTURE, "plate"]] if "well" in starts else [])]
    start = closest_mean(start, treated, starts[starts["plate"] != ""], scopes)
    start = closest_mean(start, treated, _seeded_alike(starts, run), [run])
    of_no_run = starts[~starts["batch"].isin(treated["batch"])]
    start = closest_mean(start, treated, _seeded_alike(of_no_run, _CULTURE), [_CULTURE])
    pooled = closest_mean(start, treated, starts, [run, _CULTURE])
    if not (in_doubt := start.isna() & pooled.notna()).any():
        return start
    answer = table.options.day_zero_wells
    table.account.options["day_zero_wells"] = answer or "own"
    if answer is None:
        table.account.ask(
            "Nothing shows which day-zero wells belong to some treated wells of "
            f"{listed(sorted(treated['cell_line'][in_doubt].unique()), 4)}, so those have no GR "
            'values. To match them, give both the same label in a column "Run". Or were all of a '
            "line's wells seeded alike?",
            "day_zero_wells",
            {"pooled": "Yes, average its day-zero wells", "own": "No, leave them without GR"},
        )
    return pooled if answer == "pooled" else start


def _seeded_alike(starts: pd.DataFrame, scope: list[str]) -> pd.DataFrame:
    """The wells of each scope whose plates and runs agree."""
    means = starts.groupby([*scope, "plate", "run"])["value"].transform("mean")
    own = means.groupby([starts[key] for key in scope])
    lowest, highest = own.transform("min"), own.transform("max")
    return starts[(highest == lowest) | (highest <= _SEEDED_ALIKE * lowest)]
