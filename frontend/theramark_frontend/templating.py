"""The app's templates, which build on those of `theramark.pages`."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Request
from fastapi.responses import HTMLResponse

from theramark.pages.templating import new_environment

PLOTLY_ADDRESS = f"/static/plotly-{version('plotly')}.js"

environment = new_environment(Path(__file__).with_name("templates"))
environment.globals["plotly_address"] = PLOTLY_ADDRESS
# Nearly every template uses these macros, so none has to import them.
environment.globals["ui"] = environment.get_template("_actions.html").module
environment.globals["marking"] = environment.get_template("_marks.html").module


def render(
    request: Request, template: str, /, *, status: int = 200, **context: object
) -> HTMLResponse:
    """`me` is None for someone who is not logged in, and for anyone on a shared page."""
    me = getattr(request.state, "actor", None)
    here = request.scope["path"]
    page = environment.get_template(template).render(context, status=status, me=me, here=here)
    return HTMLResponse(page, status)
