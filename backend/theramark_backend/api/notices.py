"""/api/notices"""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel

from theramark_backend.accounts.access import obtain, visible
from theramark_backend.api.dependencies import App, Me, Reader
from theramark_backend.db.tables import Notice

router = APIRouter(prefix="/notices", tags=["Notices"])


class NoticeOut(BaseModel, from_attributes=True):
    id: str
    created_at: datetime
    text: str


@router.get("")
def list_notices(session: Reader, me: Me) -> list[NoticeOut]:
    """What other people's actions have ended of yours, newest first."""
    return [NoticeOut.model_validate(notice) for notice in reversed(visible(session, me, Notice))]


@router.delete("/{notice_id}", status_code=204)
def dismiss_notice(services: App, me: Me, notice_id: str) -> None:
    """Dismiss a notice."""
    with services.writing() as session:
        session.delete(obtain(session, me, Notice, notice_id))
