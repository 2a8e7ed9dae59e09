"""/api/status"""

from fastapi import APIRouter

from theramark_backend.api.dependencies import App, Me, Reader
from theramark_backend.jobs.status import Status, status_for

router = APIRouter(tags=["Status"])


@router.get("/status")
def get_status(services: App, session: Reader, me: Me) -> Status:
    """The workers, the queue, the disk and the services, and your use of the limits."""
    return status_for(services, session, me)
