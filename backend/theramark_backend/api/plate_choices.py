"""/api/drafts/ID/plate-choices."""

from fastapi import APIRouter
from pydantic import Field

from theramark_backend.api.dependencies import App, Body, OwnDraftId
from theramark_backend.uploads.plate_choices import Action, decide

router = APIRouter(prefix="/drafts", tags=["Drafts"])


class PlateChoice(Body):
    action: Action
    plate: str = Field(min_length=1, max_length=1000)
    well: str = Field("", max_length=8, description="Such as B3. Without it, the whole plate.")


@router.post("/{draft_id}/plate-choices", status_code=204)
def choose(services: App, draft_id: OwnDraftId, body: PlateChoice) -> None:
    """Leave a plate or a well out of the response, or keep one that failed; or take that back.

    This changes one entry of the response's read option `left_out` or `kept_plates`.
    """
    decide(services, draft_id, body.action, body.plate, body.well)
