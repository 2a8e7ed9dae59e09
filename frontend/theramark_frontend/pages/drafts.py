"""The page on which files are uploaded, checked and corrected."""

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from theramark.readers.limits import MAX_FILE_BYTES
from theramark_backend.api.dependencies import Me, OwnDraftId, Reader
from theramark_backend.api.drafts import DraftOut, get_draft
from theramark_backend.api.library import list_entries
from theramark_backend.db.queries import find
from theramark_backend.db.tables import PanelRecord
from theramark_backend.uploads.manifest import Recipe
from theramark_frontend.draft_form import line_rows, option_controls
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/drafts/{draft_id}")
def draft(request: Request, session: Reader, me: Me, draft_id: OwnDraftId) -> Response:
    shown = get_draft(session, draft_id)
    return render(
        request,
        "draft.html",
        draft=shown,
        leaving=_files_left_behind(session, shown),
        library=list_entries(session, me),
        option_controls=option_controls,
        line_rows=line_rows,
        max_bytes=MAX_FILE_BYTES,
    )


def _files_left_behind(session: Session, draft: DraftOut) -> list[str]:
    """The names of the panel's files that the draft has removed or replaced."""
    if draft.panel_id is None:
        return []
    saved = Recipe.of(find(session, PanelRecord, draft.panel_id).latest).files
    kept = {file.original for file in draft.files}
    return [file.filename for file in saved if file.original not in kept]
