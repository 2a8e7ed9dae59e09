"""The web application without its pages: the API, its middleware and its errors."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect

from theramark.errors import InputError
from theramark.validation import fault_text
from theramark.wording import quoted
from theramark_backend.accounts.access import ForbiddenError
from theramark_backend.accounts.passwords import ThrottledError, WrongPasswordError
from theramark_backend.actions.consent import QuestionError
from theramark_backend.api import (
    accounts,
    catalogue,
    draft_files,
    explorer,
    panels,
    plate_choices,
    plate_maps,
    runs,
    shares,
    uploads,
)
from theramark_backend.api.authentication import CHALLENGE, AuthenticationMiddleware
from theramark_backend.api.dependencies import App, Me, Reader
from theramark_backend.api.middleware import (
    BodyLimitMiddleware,
    RestartMiddleware,
    SameOriginMiddleware,
    allowed_hosts,
    protective_headers,
    refuse_broken_text,
    restart_response,
)
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import Installation
from theramark_backend.jobs import code_version
from theramark_backend.jobs.quotas import limit_runs
from theramark_backend.jobs.status import Status, status_for
from theramark_backend.logs import RequestLogMiddleware, explain_fault
from theramark_backend.services import Services

ErrorPage = Callable[[Request, int, str], Response]
_ROUTERS = (
    panels.router,
    panels.grants_router,
    uploads.drafts_router,
    plate_choices.router,
    uploads.library_router,
    draft_files.router,
    plate_maps.router,
    catalogue.router,
    runs.router,
    runs.results_router,
    runs.models_router,
    explorer.router,
    shares.router,
    accounts.notices_router,
    accounts.account_router,
    accounts.users_router,
)
NOT_FOUND = "There is nothing at this address. It may have been deleted, or the link revoked."
_EXPECTED = (
    InputError,
    NotFoundError,
    ForbiddenError,
    WrongPasswordError,
    ThrottledError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    # A full disk or a lost database is answered, where a bug also drops the connection.
    OSError,
    OperationalError,
)


def create_api(services: Services, error_page: ErrorPage) -> FastAPI:
    """`error_page` words an error for a browser; under /api errors are JSON."""
    app = FastAPI(
        title="Theramark",
        version=version("theramark"),
        openapi_url="/api/openapi.json",
        # These pages would load their scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = services
    limit_runs(services)
    code_version.declare_code(services)
    # A request meets the last of these first.
    app.add_middleware(BodyLimitMiddleware)
    app.add_middleware(AuthenticationMiddleware, services=services)
    app.add_middleware(SameOriginMiddleware, public_origin=services.settings.public_origin)
    app.add_middleware(RestartMiddleware)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts(services.settings))
    app.add_middleware(RequestLogMiddleware)
    for router in _ROUTERS:
        app.include_router(router, prefix="/api", dependencies=[Depends(refuse_broken_text)])
    app.get("/api/status", tags=["Status"])(get_status)
    app.get("/health", tags=["Health"])(health)

    def answer(request: Request, error: Exception) -> Response:
        path = request.scope["path"]
        if code_version.SOURCE.has_changed():
            return restart_response(path)
        code, message = _explain(error)
        if path.startswith(("/api/", "/health")):
            response: Response = JSONResponse({"detail": message}, code)
        else:
            response = error_page(request, code, message)
        # The answer to a fault passes through no middleware.
        response.headers.update(protective_headers(path))
        if code == 401:
            response.headers.update(CHALLENGE)
        if isinstance(error, ThrottledError):
            response.headers["Retry-After"] = str(error.seconds)
        return response

    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, answer)
    app.add_exception_handler(QuestionError, answer_question)
    return app


def get_status(services: App, session: Reader, me: Me) -> Status:
    """The workers, the queue, the disk and the services, and your use of the limits."""
    return status_for(services, session, me)


def health(session: Reader) -> dict[str, str]:
    """Answers once the database is migrated and reachable."""
    session.scalars(select(Installation)).one()
    return {"status": "ready"}


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case InputError():
            return 422, str(error)
        case RequestValidationError():
            return 422, " ".join(
                fault_text(_field(fault["loc"]), fault) for fault in error.errors()
            )
        case NotFoundError() | HTTPException(status_code=404):
            return 404, NOT_FOUND
        case ForbiddenError():
            return 403, str(error)
        case WrongPasswordError():
            return 401, "The user name or the password is wrong."
        case ThrottledError():
            return 429, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case ClientDisconnect():
            return 400, "The upload was interrupted."
    return 500, explain_fault(error)


def _field(location: tuple[str | int, ...]) -> str:
    name = next(part for part in reversed(location) if isinstance(part, str))
    return "The request" if name == "body" else f"The field {quoted(name)}"


def answer_question(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, QuestionError)
    answer = {"question": error.question, "confirm": error.code}
    if error.dry_run:
        return JSONResponse(answer)
    detail = f"Nothing was changed, as this needs your agreement. {error.question}"
    return JSONResponse({"detail": detail, **answer}, 409)
