"""What the editor of plate maps reads from a draft, and saves to it."""

import numpy as np
import pandas as pd
from fastapi import APIRouter
from pydantic import BaseModel, Field

from theramark.errors import InputError
from theramark.plates import SHAPES
from theramark_backend.api.dependencies import App, Body, Me, OwnDraftId, Reader
from theramark_backend.api.draft_files import storage_check
from theramark_backend.api.uploads import DraftOut, current_draft
from theramark_backend.db.queries import find, or_not_found
from theramark_backend.db.tables import Draft
from theramark_backend.uploads import drafts
from theramark_backend.uploads.bare_plates import plates_with_lines, with_plates_names
from theramark_backend.uploads.draft_states import preview_of
from theramark_backend.uploads.manifest import InputFile, Name, Plate
from theramark_backend.uploads.parse_cache import CachingReader
from theramark_backend.uploads.plate_maps import drawn_file

router = APIRouter(prefix="/drafts/{draft_id}", tags=["Drafts"])
# As many as fit in one request.
MOST_ROWS = 25_000
_MOST_COLUMNS = 100
_ROWS = (
    "Each has some of plate, well, cell_line, drug, dose, unit, partner, partner_dose, "
    "partner_unit, kind and replicate. Without a plate it holds for every plate, and without a "
    "well for its whole plate."
)


class MapOut(BaseModel):
    plates: list[Plate] = Field([], description="Those of the draft's response.")
    rows: list[dict[str, str]] = Field([], description=_ROWS)
    lines_elsewhere: list[str] = Field(
        [], description='The plates whose cell lines the other maps give. "" stands for all.'
    )
    wells_elsewhere: bool = Field(False, description="Whether another map describes wells.")


class DrawnMap(Body):
    rows: list[dict[Name, str]] = Field(description=_ROWS, min_length=1, max_length=MOST_ROWS)
    replaces: str | None = Field(None, description="The id of the map that it was drawn from.")


class SignalOut(BaseModel):
    values: list[list[float | None]] = Field(description="Row by row; null where there is none.")


@router.get("/plate-map")
def get_plate_map(
    services: App, session: Reader, draft_id: OwnDraftId, file_id: str | None = None
) -> MapOut | None:
    """The draft's plates, and the rows of one of its maps. Null while its files are being read."""
    draft = find(session, Draft, draft_id)
    if draft.job and draft.job.error:
        raise InputError(draft.job.error)
    if (preview := preview_of(draft)) is None:
        return None if draft.job else MapOut()
    bare, reader = preview.bare_plates, CachingReader(services)

    def rows_of(file: InputFile) -> pd.DataFrame:
        table = reader.read(file.source(services.files)).table
        return with_plates_names(services.files, bare, table)

    maps = {file.id: file for file in preview.recipe.plate_maps}
    others = [
        rows_of(m) for m in maps.values() if m.id != file_id and not preview.files[m.id].error
    ]
    shown = MapOut(
        plates=bare.plates if bare else [],
        lines_elsewhere=sorted(set[str]().union(*map(plates_with_lines, others))),
        wells_elsewhere=any((table["well"] != "").any() for table in others),
    )
    if file_id is None:
        return shown
    file = or_not_found(maps.get(file_id))
    table = rows_of(file)
    if len(table) > MOST_ROWS:
        raise InputError(
            f"{file.filename} has {len(table):,} rows, and the editor takes {MOST_ROWS:,}. "
            "Change it in a spreadsheet, or add the changes as another map."
        )
    shown.rows = [{str(k): v for k, v in row.items() if v} for row in table.to_dict("records")]
    return shown


@router.post("/plate-maps")
def save_plate_map(services: App, me: Me, draft_id: OwnDraftId, body: DrawnMap) -> DraftOut:
    """Add rows to the draft as a plate map in CSV, which can then be downloaded."""
    if len({column for row in body.rows for column in row}) > _MOST_COLUMNS:
        raise InputError(f"A drawn map has at most {_MOST_COLUMNS} columns. Upload it as a file.")
    require_storage = storage_check(services, me)
    require_storage(0)
    file = drawn_file(services.files, body.rows)
    require_storage(file.size)
    drafts.save_drawn_map(services, draft_id, file, body.replaces)
    return current_draft(services, draft_id)


@router.get("/plate-signal")
def get_plate_signal(services: App, session: Reader, draft_id: OwnDraftId, plate: str) -> SignalOut:
    """The readings of one of the draft's plates, which need no map. Empty if it has no such."""
    preview = preview_of(find(session, Draft, draft_id))
    bare = preview.bare_plates if preview else None
    size = next((each.size for each in bare.plates if each.name == plate), None) if bare else None
    if bare is None or size is None:
        return SignalOut(values=[])
    wells = pd.read_parquet(services.files.path(bare.wells), filters=[("plate", "==", plate)])
    values = np.full(SHAPES[size], np.nan)
    values[wells["plate_row"], wells["plate_column"]] = wells["value"]
    return SignalOut(values=np.ma.masked_invalid(values).tolist())
