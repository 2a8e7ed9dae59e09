"""/api/panels/{panel_id}/grants"""

from fastapi import APIRouter
from pydantic import BaseModel

from theramark_backend.accounts.users import UserName, user_named
from theramark_backend.actions import grants
from theramark_backend.api.dependencies import (
    WITH_ACCOUNTS,
    App,
    Body,
    Consenting,
    OwnPanel,
    Reader,
    SeenPanel,
)
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Grant, GrantRole, PanelRecord, User

router = APIRouter(prefix="/panels/{panel_id}/grants", tags=["Panels"], dependencies=WITH_ACCOUNTS)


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


@router.get("")
def list_grants(session: Reader, panel: SeenPanel) -> list[GrantOut]:
    """The panel's viewers and editors."""
    return [GrantOut.of(grant) for grant in grants.grants_of(session, panel)]


@router.post("")
def grant_right(services: App, panel: OwnPanel, consent: Consenting, body: NewGrant) -> GrantOut:
    """Make a colleague a viewer or an editor, whichever they were before."""
    with services.writing() as session:
        panel = find(session, PanelRecord, panel.id, lock=True)
        user = user_named(session, body.name)
        return GrantOut.of(grants.grant(session, consent, panel, user, body.role))


@router.delete("/{user_id}", status_code=204)
def withdraw_right(services: App, panel: OwnPanel, consent: Consenting, user_id: str) -> None:
    """Take a colleague's right away, which ends the links that they made to the panel."""
    with services.writing() as session:
        panel = find(session, PanelRecord, panel.id, lock=True)
        grants.withdraw(session, consent, panel, find(session, User, user_id))
