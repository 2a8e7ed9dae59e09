"""The models page."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from theramark.methods.models.catalogue import MODELS
from theramark_backend.accounts.access import Right, allowed
from theramark_backend.api.dependencies import App, Me, Reader
from theramark_backend.api.stored_models import list_models
from theramark_backend.db.tables import Run
from theramark_frontend.templating import render

router = APIRouter()

_TITLES = {"signature": "Short signature"} | {name: m.title for name, m in MODELS.items()}


@router.get("/models")
def models_page(request: Request, services: App, session: Reader, me: Me) -> Response:
    usable = set(session.scalars(select(Run.id).where(allowed(Run, me, Right.USE))))
    models = list_models(services, session, me)
    return render(request, "models.html", models=models, usable=usable, titles=_TITLES)
