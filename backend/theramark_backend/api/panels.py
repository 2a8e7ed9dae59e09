"""/api/panels, with colleagues' rights to them."""

from datetime import datetime

from fastapi import APIRouter, BackgroundTasks
from fastapi.responses import FileResponse
from pydantic import BaseModel
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.measure import Measure
from theramark.panel import Direction, LayerKind
from theramark_backend.accounts.access import Actor
from theramark_backend.accounts.users import UserName, user_named
from theramark_backend.actions import grants, purging, removal
from theramark_backend.api.dependencies import (
    WITH_ACCOUNTS,
    App,
    Body,
    Consenting,
    EditablePanel,
    Me,
    OwnPanel,
    Reader,
    Rename,
    SeenPanel,
)
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Grant, GrantRole, PanelRecord, PanelVersion, User
from theramark_backend.panels import contents_of, demo_version, panels_of
from theramark_backend.services import Services
from theramark_backend.uploads.manifest import InputFile, Recipe
from theramark_backend.uploads.merging import catch_up_all

router = APIRouter(prefix="/panels", tags=["Panels"])
grants_router = APIRouter(
    prefix="/panels/{panel_id}/grants", tags=["Panels"], dependencies=WITH_ACCOUNTS
)


class Purge(Body):
    version: int
    file_id: str


class LayerOut(BaseModel):
    name: str
    kind: LayerKind
    transform: str
    measure: Measure
    # Only a screen has one.
    higher_is: Direction | None
    features: int
    lines: int


class PanelOut(BaseModel):
    id: str
    name: str
    owner: str | None
    public: bool
    # What you are to the panel.
    role: grants.Role
    version: int
    created_at: datetime
    higher_is: Direction
    measure: Measure
    simulated: bool
    lines: int
    drugs: int
    tissues: int
    layers: list[LayerOut]
    files: list[InputFile]
    # A file was purged from this version, which now holds nothing but its other uploads.
    purged: bool

    @classmethod
    def of(cls, session: Session, actor: Actor, version: PanelVersion) -> "PanelOut":
        panel, recipe = version.panel, Recipe.of(version)
        return cls(
            id=panel.id,
            name=panel.name,
            owner=panel.user.name if panel.user else None,
            public=panel.public,
            role=grants.role_of(session, actor, panel),
            version=version.number,
            created_at=version.created_at,
            higher_is=version.higher_is,
            files=recipe.files,
            purged=recipe.purged,
            **contents_of(version).model_dump(),
        )


def stored_panel(services: Services, actor: Actor, version: PanelVersion) -> PanelOut:
    """For a version whose transaction has ended."""
    with services.reading() as session:
        return PanelOut.of(session, actor, find(session, PanelVersion, version.id))


def numbered_version(panel: PanelRecord, number: int | None) -> PanelVersion:
    """A version to compute on."""
    version = panel.version(number)
    if Recipe.of(version).purged:
        raise InputError(f"A file was purged from version {number}. Reload to see the current one.")
    return version


@router.get("")
def list_panels(session: Reader, me: Me) -> list[PanelOut]:
    """Your panels and those open to you, newest first. Panels are made from drafts."""
    return [PanelOut.of(session, me, panel.latest) for panel in panels_of(session, me)]


@router.post("/demo")
def make_demo_panel(services: App, me: Me) -> PanelOut:
    """Your simulated demo panel, which is made if it is not there."""
    return stored_panel(services, me, demo_version(services, me))


@router.get("/{panel_id}")
def get_panel(session: Reader, me: Me, panel: SeenPanel, version: int | None = None) -> PanelOut:
    """A panel, at its latest version unless another is asked for."""
    return PanelOut.of(session, me, panel.version(version))


@router.patch("/{panel_id}")
def rename_panel(services: App, me: Me, panel: EditablePanel, body: Rename) -> PanelOut:
    """Rename a panel."""
    with services.writing() as session:
        panel = find(session, PanelRecord, panel.id)
        panel.name = body.name
        renamed = PanelOut.of(session, me, panel.latest)
    catch_up_all(services, panel.id)
    return renamed


@router.delete("/{panel_id}", status_code=204)
def delete_panel(services: App, panel: OwnPanel, consent: Consenting) -> None:
    """Delete a panel with its versions, runs and share links."""
    with services.writing() as session:
        removal.delete_panel(session, consent, panel.id)


@router.post("/{panel_id}/purge", status_code=204)
def purge_file(
    services: App, panel: OwnPanel, consent: Consenting, body: Purge, afterwards: BackgroundTasks
) -> None:
    """Delete a file of an earlier version from all that hold it, with their runs and links.

    It needs `confirm`.
    """
    purging.purge(services, consent, panel.id, body.version, body.file_id)
    afterwards.add_task(purging.scrub_database, services)


@router.get("/{panel_id}/files/{file_id}", response_class=FileResponse)
def download_original(
    services: App, panel: SeenPanel, file_id: str, version: int | None = None
) -> FileResponse:
    """One of the panel's files, exactly as it was uploaded."""
    return original_of(services, Recipe.of(panel.version(version)).file(file_id))


def original_of(services: Services, file: InputFile) -> FileResponse:
    path = services.files.path(file.original)
    return FileResponse(path, filename=file.filename, media_type="application/octet-stream")


class NewGrant(Body):
    name: UserName
    role: GrantRole = "viewer"


class GrantOut(BaseModel):
    user_id: str
    name: str
    role: GrantRole

    @classmethod
    def of(cls, grant: Grant) -> "GrantOut":
        return cls(user_id=grant.user_id, name=grant.user.name, role=grant.role)


@grants_router.get("")
def list_grants(session: Reader, panel: SeenPanel) -> list[GrantOut]:
    """The panel's viewers and editors."""
    return [GrantOut.of(grant) for grant in grants.grants_of(session, panel)]


@grants_router.post("")
def grant_right(services: App, panel: OwnPanel, consent: Consenting, body: NewGrant) -> GrantOut:
    """Make a colleague a viewer or an editor, whichever they were before."""
    with services.writing() as session:
        panel = find(session, PanelRecord, panel.id, lock=True)
        user = user_named(session, body.name)
        return GrantOut.of(grants.grant(session, consent, panel, user, body.role))


@grants_router.delete("/{user_id}", status_code=204)
def withdraw_right(services: App, panel: OwnPanel, consent: Consenting, user_id: str) -> None:
    """Take a colleague's right away, which ends the links that they made to the panel."""
    with services.writing() as session:
        panel = find(session, PanelRecord, panel.id, lock=True)
        grants.withdraw(session, consent, panel, find(session, User, user_id))
