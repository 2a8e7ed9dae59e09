"""After an upgrade, a process of the earlier code does nothing but ask for a restart."""

from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from theramark_backend.api.security import protective_headers
from theramark_backend.jobs import code_version

ADVICE = (
    "Theramark was upgraded or changed while it was running. Stop it and start it again, or ask "
    "its administrator to. Nothing is lost, and unfinished runs go on afterwards."
)
# The templates and styles on disk belong to the other code.
_PAGE = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="refresh" content="10">
<title>Restart Theramark</title>
<main style="font: 1rem/1.5 system-ui; max-width: 36rem; margin: 4rem auto; padding: 0 1rem">
<h1>Theramark needs a restart</h1>
<p class="lead" data-error>{ADVICE}</p>
</main>
</html>"""
# A look at the disk takes about as long as a quick request.
_TRUST_SECONDS = 0.25


def restart_response(path: str) -> Response:
    headers = protective_headers(path)
    if path.startswith(("/api/", "/health")):
        return JSONResponse({"detail": ADVICE}, 503, headers)
    return HTMLResponse(_PAGE, 503, headers)


class RestartMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and code_version.SOURCE.has_changed(
            trust_seconds=_TRUST_SECONDS
        ):
            app = restart_response(scope["path"])
        await app(scope, receive, send)
