"""The status page."""

from fastapi import APIRouter, Request, Response

from theramark_backend.api.dependencies import App, Me, Reader
from theramark_backend.jobs.quotas import size_text, work_text
from theramark_backend.jobs.status import status_for
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/status")
def status_page(request: Request, services: App, session: Reader, me: Me) -> Response:
    state = status_for(services, session, me)
    return render(request, "status.html", state=state, size=size_text, work=work_text)
