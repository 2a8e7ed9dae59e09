"""The whole web application: the API with its pages."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from theramark_backend.api.accounts import list_notices
from theramark_backend.api.app import create_api
from theramark_backend.api.dependencies import actor_of
from theramark_backend.api.middleware import SECRET_PATHS
from theramark_backend.services import Services
from theramark_frontend.manual_site import ManualSite
from theramark_frontend.pages import (
    accounts,
    drafts,
    menu,
    new_run,
    panels,
    plate_map,
    results,
    shared,
)
from theramark_frontend.templating import PLOTLY_ADDRESS, render

PAGES = (menu, drafts, plate_map, new_run, panels, results, shared, accounts)
_WITH_STATIC_FILES = ("theramark_frontend", "theramark.pages")
_MAY_HAVE_ENDED = ("/panels/", "/runs/", "/drafts/")
_CLOSED_DRAFT = {
    "heading": "This draft is closed",
    "message": "It was discarded, or saved to your panels or the Library.",
}


def create_app(services: Services) -> FastAPI:
    app = create_api(services, _error_page)
    for module in PAGES:
        app.include_router(module.router, include_in_schema=False)
    app.get(PLOTLY_ADDRESS, include_in_schema=False)(_plotly)
    app.mount("/static", StaticFiles(packages=[(name, "static") for name in _WITH_STATIC_FILES]))
    app.mount("/manual", ManualSite())
    return app


def _plotly() -> FileResponse:
    script = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
    return FileResponse(script, headers={"Cache-Control": "max-age=31536000, immutable"})


def _error_page(request: Request, code: int, message: str) -> Response:
    path = request.scope["path"]
    if code == 404 and (me := actor_of(request)) and path.startswith(_MAY_HAVE_ENDED):
        with request.app.state.services.reading() as session:
            notices = list_notices(session, me)[:3]
        words = _CLOSED_DRAFT if path.startswith("/drafts/") else {"message": message}
        return render(request, "gone.html", status=code, notices=notices, **words)
    if code == 404 and path.startswith("/join/"):
        return render(request, "link_ended.html", status=code)
    by_link = path.startswith(SECRET_PATHS)
    return render(request, "error.html", status=code, message=message, by_link=by_link)
