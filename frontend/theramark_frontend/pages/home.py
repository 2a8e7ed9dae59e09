"""The first page, the demo and the library."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from theramark.analyses.predict.parameters import PredictParameters
from theramark.assembly.ccle import TERMS
from theramark_backend.api.dependencies import App, Reader
from theramark_backend.api.library import list_entries
from theramark_backend.api.panels import list_panels
from theramark_backend.drafts import unfinished_drafts
from theramark_backend.panels import demo_version
from theramark_backend.runs import start_run
from theramark_frontend.templating import render

router = APIRouter()


@router.get("/")
def home(session: Reader) -> Response:
    drafts = unfinished_drafts(session, "panel")
    return render("home.html", panels=list_panels(session), drafts=drafts, terms=TERMS)


@router.post("/demo")
def demo(services: App) -> Response:
    run_id = start_run(services, demo_version(services), "predict", PredictParameters())
    return RedirectResponse(f"/runs/{run_id}", 303)


@router.get("/library")
def library(session: Reader) -> Response:
    drafts = unfinished_drafts(session, "library")
    return render("library.html", entries=list_entries(session), drafts=drafts)
