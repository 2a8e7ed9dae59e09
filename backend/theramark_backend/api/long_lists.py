"""/api/panels/{id}/lists"""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from theramark.errors import InputError
from theramark_backend.api.dependencies import App, Body, SeenPanel
from theramark_backend.db.lookup import find
from theramark_backend.db.tables import PanelRecord
from theramark_backend.panels.long_lists import keep

router = APIRouter(tags=["Explorer"])

# Room for every human gene by its Ensembl id.
_MOST_CHARACTERS = 1_000_000


class NewList(Body):
    values: Annotated[list[str], Field(min_length=1)]


class ListOut(BaseModel):
    value: str


@router.post("/panels/{panel_id}/lists", status_code=201)
def keep_list(services: App, panel: SeenPanel, body: NewList) -> ListOut:
    """Keep values that are too long for the query of a page. `value` stands for them there."""
    if (size := sum(map(len, body.values))) > _MOST_CHARACTERS:
        raise InputError(
            f"The list has {size:,} characters, and the limit is {_MOST_CHARACTERS:,}. Shorten it."
        )
    with services.writing() as session:
        record = find(session, PanelRecord, panel.id, lock=True)
        return ListOut(value=keep(session, record.id, body.values))
