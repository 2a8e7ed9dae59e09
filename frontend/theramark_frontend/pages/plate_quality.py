"""The quality of a draft's plates, and what was left out of a draft or a panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from fastapi import Request

from theramark import plates
from theramark.figures.plates import well_colours
from theramark.methods.plates import quality
from theramark.pages import plates as shared
from theramark.pages.page import Control, View
from theramark.readers.source import ReadOptions
from theramark.readout import Readout
from theramark_backend.api.uploads import DraftOut
from theramark_backend.uploads.manifest import InputFile
from theramark_backend.uploads.plate_choices import Action

_MOST_LISTED = 8
_LABELS: dict[Action, str] = {
    "leave-out": "Leave out",
    "put-back": "Put back",
    "keep": "Keep",
    "stop-keeping": "Stop keeping",
}


@dataclass(frozen=True)
class Decision:
    """A plate or a well that is left out or kept. `action` reverses that."""

    plate: str
    well: str
    what: str
    action: Action
    raw_value: str = ""


@dataclass(frozen=True)
class ShownPlate:
    """`lines` has a row of `Quality.plates` for each line, with its facts. `grid` is by row."""

    name: str
    lines: list[tuple[Any, dict[str, str]]]
    actions: list[Action]
    grid: dict[str, list[Any]]
    key: str


@dataclass(frozen=True)
class DraftPlates:
    """Only `decisions` is known while the files are being read, or if they cannot be."""

    decisions: list[Decision]
    overview: str = ""
    worst: tuple[Any, ...] = ()
    picker: Control | None = None
    shown: ShownPlate | None = None
    labels = _LABELS


def draft_plates(request: Request, draft: DraftOut) -> DraftPlates:
    """It shows the plate that the address names, or else the worst."""
    files, contents = draft.files, draft.preview.contents if draft.preview else None
    if not (contents and contents.plates):
        return DraftPlates(decisions(files, None))
    judged, wells = _assessed(request.app.state.services.files.path(contents.plates))
    decided = decisions(files, wells)
    names = judged.drop_duplicates("plate").set_index("plate")["status"]
    name = View({"plate": request.query_params.getlist("plate")}).one("plate", [*names.index])
    options = {str(plate): f"{plate} ({status})" for plate, status in names.items()}
    own = shared.described(wells[wells["plate"] == name], Readout.of_dose_unit(contents.dose_unit))
    return DraftPlates(
        decided,
        shared.overview(judged),
        tuple(judged.head(_MOST_LISTED).itertuples()),
        Control("plate", "Plate", options, [name]) if len(judged) > _MOST_LISTED else None,
        _shown(judged[judged["plate"] == name], own, [d for d in decided if d.plate == name]),
    )


# A stored file never changes.
@lru_cache(maxsize=2)
def _assessed(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    found = quality.assess(pd.read_parquet(path))
    return shared.labelled(found.plates), found.wells


def _shown(lines: pd.DataFrame, wells: pd.DataFrame, decided: list[Decision]) -> ShownPlate:
    reversals = {d.well: d.action for d in decided if d.action != "stop-keeping"}
    actions: list[Action] = [d.action for d in decided if not d.well]
    # Another line on a failed plate may still be in the response.
    if "put-back" not in actions and (lines["status"] != quality.FAILED).any():
        actions.append("leave-out")
    wells = wells.join(well_colours(wells["percent"])).assign(
        action=[reversals.get(well, "leave-out") for well in wells["well"]]
    )
    placed = {(well.plate_row, well.plate_column): well for well in wells.itertuples()}
    rows, columns = plates.SHAPES[int(wells["size"].iloc[0])]
    return ShownPlate(
        lines["plate"].iloc[0],
        [(row, shared.facts(row)) for row in lines.itertuples()],
        actions,
        {plates.ROW_NAMES[r]: [placed.get((r, c)) for c in range(columns)] for r in range(rows)},
        shared.key(wells),
    )


def decisions(files: list[InputFile], wells: pd.DataFrame | None) -> list[Decision]:
    """From a panel's or a draft's files and, if they could be read, `Panel.plates`."""
    options = next((file.options for file in files if file.role == "response"), ReadOptions())
    known = set() if wells is None else set(wells["plate"].unique())
    found: dict[tuple[str, str], tuple[str, Action]] = {}
    # What is left out by choice is so whatever else holds of it.
    for entries, what, action in _chosen(options):
        for entry in entries:
            found[(entry, "") if entry in known else plates.split_entry(entry)] = what, action
    values = {}
    if wells is not None:
        for plate, well, why in _failures(wells):
            found.setdefault((plate, well), (f"Left out: {why}", "keep"))
        named = wells[wells["plate"].isin({plate for plate, well in found if well})]
        values = named.set_index(["plate", "well"])["value"].reindex(list(found)).dropna().to_dict()
    return [
        Decision(*place, *found[place], shared.raw_text(values[place]) if place in values else "")
        for place in found
    ]


def _chosen(options: ReadOptions) -> Iterator[tuple[tuple[str, ...], str, Action]]:
    yield options.kept_plates or (), "Kept by choice", "stop-keeping"
    yield options.left_out or (), "Left out by choice", "put-back"


def _failures(wells: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    failed = wells[wells["left_out"] == plates.FAILED].drop_duplicates("plate")
    for plate, fault in failed[["plate", "fault"]].to_numpy():
        yield plate, "", fault
    outlying = wells[wells["left_out"] == plates.OUTLYING]
    for plate, well in outlying[["plate", "well"]].to_numpy():
        yield plate, well, plates.OUTLYING
