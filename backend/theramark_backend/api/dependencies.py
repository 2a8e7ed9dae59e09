"""What routes ask for by annotation. An object in an address comes with its right checked."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from theramark.pages.page import View
from theramark_backend.accounts.access import LOCAL, Actor, ForbiddenError, Right, obtain
from theramark_backend.actions.consent import Consent
from theramark_backend.api.authentication import CHALLENGE, NOT_LOGGED_IN
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import (
    ApiToken,
    Draft,
    Group,
    LibraryEntry,
    PanelRecord,
    Record,
    Run,
    Share,
)
from theramark_backend.panels import view_of
from theramark_backend.services import Services
from theramark_backend.uploads.manifest import Name

# The middleware reads the token. This only puts it into the API's schema.
_BEARER = HTTPBearer(auto_error=False, description="An API token, where accounts are on.")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


# The app's database and files.
App = Annotated[Services, Depends(_services)]


def _reading(services: App) -> Iterator[Session]:
    with services.reading() as session:
        yield session


def _view(request: Request, services: App) -> View:
    query = {name: request.query_params.getlist(name) for name in request.query_params}
    with services.reading() as session:
        return view_of(session, query)


async def _origin(request: Request, services: App) -> str:
    return services.settings.public_origin or str(request.base_url).rstrip("/")


# A session for reading. It closes when the route returns, so a slow download holds no connection.
Reader = Annotated[Session, Depends(_reading, scope="function")]
AddressedView = Annotated[View, Depends(_view)]
# What a link that is sent to someone starts with.
Origin = Annotated[str, Depends(_origin)]


def actor_of(request: Request) -> Actor | None:
    return getattr(request.state, "actor", None)


async def _me(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Actor:
    if actor := actor_of(request):
        return actor
    raise HTTPException(401, NOT_LOGGED_IN, CHALLENGE)


Me = Annotated[Actor, Depends(_me)]


async def _accounts_on(request: Request) -> None:
    if actor_of(request) is LOCAL:
        raise NotFoundError


async def _administrator(me: Me) -> None:
    if not me.is_admin:
        raise ForbiddenError("Only an administrator can do that.")


WITH_ACCOUNTS = [Depends(_accounts_on)]
FOR_ADMINISTRATORS = [*WITH_ACCOUNTS, Depends(_administrator)]


def _addressed(model: type[Record], parameter: str, right: Right) -> Any:
    def checked(session: Reader, me: Me, record_id: Annotated[str, Path(alias=parameter)]) -> Any:
        record = obtain(session, me, model, record_id, right)
        if session.get_bind().dialect.name == "postgresql":
            # Its connections are few. Held while the route waits for a thread, they could run out.
            session.expire_on_commit = False
            session.commit()
        return record

    return Depends(checked)


SeenPanel = Annotated[PanelRecord, _addressed(PanelRecord, "panel_id", Right.SEE)]
UsablePanel = Annotated[PanelRecord, _addressed(PanelRecord, "panel_id", Right.USE)]
EditablePanel = Annotated[PanelRecord, _addressed(PanelRecord, "panel_id", Right.EDIT)]
OwnPanel = Annotated[PanelRecord, _addressed(PanelRecord, "panel_id", Right.OWN)]
SeenRun = Annotated[Run, _addressed(Run, "run_id", Right.SEE)]
UsableRun = Annotated[Run, _addressed(Run, "run_id", Right.USE)]
OwnRun = Annotated[Run, _addressed(Run, "run_id", Right.OWN)]
OwnGroup = Annotated[Group, _addressed(Group, "group_id", Right.OWN)]
OwnShare = Annotated[Share, _addressed(Share, "share_id", Right.OWN)]
OwnEntry = Annotated[LibraryEntry, _addressed(LibraryEntry, "entry_id", Right.OWN)]
OwnToken = Annotated[ApiToken, _addressed(ApiToken, "token_id", Right.OWN)]


def _own_draft_id(services: App, me: Me, draft_id: str) -> str:
    with services.reading() as session:
        return obtain(session, me, Draft, draft_id).id


# Only the id, so that an upload holds no connection.
OwnDraftId = Annotated[str, Depends(_own_draft_id)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rename(Body):
    name: Name


_DRY_RUN = Query(description="Change nothing, and answer with a `question` and a `confirm` code.")


_CONFIRM = Query(description="That code, to go on only if the same things end; or `yes`.")


async def _consent(
    me: Me,
    dry_run: Annotated[bool, _DRY_RUN] = False,
    confirm: Annotated[str | None, _CONFIRM] = None,
) -> Consent:
    return Consent(me, dry_run, confirm)


Consenting = Annotated[Consent, Depends(_consent)]
