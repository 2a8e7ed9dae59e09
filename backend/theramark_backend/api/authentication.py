"""Finds out who is asking, and turns everyone else away before a route or a body is looked at."""

from datetime import timedelta
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette_csrf.middleware import CSRFMiddleware
from starsessions import SessionMiddleware

from theramark_backend.accounts import credentials
from theramark_backend.accounts.access import LOCAL, Actor
from theramark_backend.accounts.users import has_users
from theramark_backend.db.queries import awaits_review
from theramark_backend.services import Services

NOT_LOGGED_IN = "You are not logged in. Log in, or send an API token as “Authorization: Bearer”."
CHALLENGE = {"WWW-Authenticate": "Bearer"}
NO_TOKEN = (
    "This server is open only to the person who started it. Open the address that “theramark "
    "serve” printed, or send the contents of the file “token” in its data folder as "
    "“Authorization: Bearer”."
)
AWAITS_REVIEW = (
    "This server was restored from a backup. It opens once whoever runs it has checked who may "
    "still have access, with “theramark review”."
)

# These hold no data, are the same for everyone, and set no cookie.
_PUBLIC_PATHS = ("/health/", "/static/", "/manual/")
_SHARE_LINKS = "/s/"
_LOGIN_PATHS = ("/login/", "/join/", "/api/login/", "/api/join/")
_OWNER_LIFETIME = timedelta(days=365)


class AuthenticationMiddleware:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app, self._services = app, services
        self._has_accounts = services.settings.demands_accounts
        self._secure = (services.settings.public_origin or "").startswith("https:")
        self._with_sessions = SessionMiddleware(
            app,
            credentials.DatabaseStore(services),
            lifetime=credentials.SESSION_LIFETIME,
            # Each log-in gets a whole lifetime, and not the rest of an earlier session's.
            rolling=True,
            cookie_name=credentials.SESSION_COOKIE,
            cookie_https_only=self._secure,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not _is_under(scope, _PUBLIC_PATHS):
            app = await run_in_threadpool(self._admit, Request(scope))
        await app(scope, receive, send)

    def _admit(self, request: Request) -> ASGIApp:
        """The app or the refusal that answers the request. Sets `request.state.actor`."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_script = scheme.lower() == "bearer"
        session_id = request.cookies.get(credentials.SESSION_COOKIE, "")
        with self._services.reading() as session:
            # Asked each time, as a command can add the first user while the app is running.
            self._has_accounts = self._has_accounts or has_users(session)
            is_link = _is_under(request.scope, _SHARE_LINKS)
            if not self._has_accounts and not is_link:
                return self._admit_owner(request, token.strip() if is_script else "")
            if awaits_review(session):
                return _refusal(request, AWAITS_REVIEW, 503)
            if is_link:
                return self._app
            if is_script:
                user = credentials.user_of_api_token(session, token.strip())
            else:
                user = credentials.user_of_session(session, session_id)
        is_login = _is_under(request.scope, _LOGIN_PATHS)
        if user is None or user.disabled:
            return self._with_sessions if is_login else _turn_away(request)
        request.state.actor = Actor.of(user)
        if is_script or is_login:
            return self._with_sessions
        # Signed with the session's id, a CSRF token is of no use with any other session.
        return _Csrf(
            self._with_sessions,
            secret=session_id,
            cookie_name=credentials.CSRF_COOKIE,
            cookie_secure=self._secure,
        )

    def _admit_owner(self, request: Request, bearer: str) -> ASGIApp:
        """Without accounts, the token of the data folder is the only way in."""
        local = self._services.local_token
        if request.method == "GET" and local.accepts(request.query_params.get("token", "")):
            # The token leaves the address, so that it is not copied with it.
            rest = request.url.remove_query_params("token")
            response = RedirectResponse(str(rest), 303)
            lifetime = int(_OWNER_LIFETIME.total_seconds())
            response.set_cookie(*local.cookie, max_age=lifetime, httponly=True, samesite="lax")
            return response
        if not local.accepts(bearer) and not local.accepts_cookies(request.cookies):
            return _refusal(request, NO_TOKEN, 401)
        request.state.actor = LOCAL
        return self._app


class _Csrf(CSRFMiddleware):
    def _get_error_response(self, request: Request) -> Response:
        detail = "This page is out of date. Reload it, and try again."
        response = JSONResponse({"detail": detail}, 403)
        response.delete_cookie(credentials.CSRF_COOKIE)
        return response


def _is_under(scope: Scope, folders: str | tuple[str, ...]) -> bool:
    return f"{scope['path']}/".startswith(folders)


def _refusal(request: Request, message: str, code: int) -> Response:
    """As any other error: JSON under /api, and else a page."""
    answer = request.app.exception_handlers[HTTPException]
    response: Response = answer(request, HTTPException(code, message))
    return response


def _turn_away(request: Request) -> Response:
    path, query = request.scope["path"], request.url.query
    # A download is under /api too, and whoever clicks one needs the way to the log-in.
    is_clicked = request.headers.get("sec-fetch-mode") == "navigate"
    if _is_under(request.scope, "/api/") and not is_clicked:
        return JSONResponse({"detail": NOT_LOGGED_IN}, 401, CHALLENGE)
    wanted = f"{path}?{query}" if query else path
    return RedirectResponse(
        "/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}", 303
    )
