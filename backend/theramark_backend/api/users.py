"""/api/users"""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel

from theramark.errors import InputError
from theramark_backend.accounts import users
from theramark_backend.accounts.password_links import issue_link
from theramark_backend.actions import removal
from theramark_backend.api.dependencies import (
    FOR_ADMINISTRATORS,
    App,
    Body,
    Consenting,
    Me,
    Origin,
    Reader,
)
from theramark_backend.db.queries import find
from theramark_backend.db.tables import User

router = APIRouter(prefix="/users", tags=["People"], dependencies=FOR_ADMINISTRATORS)


class Invitation(Body):
    name: users.UserName
    is_admin: bool = False


class UserChange(Body):
    is_admin: bool | None = None
    disabled: bool | None = None


class UserOut(BaseModel, from_attributes=True):
    id: str
    name: str
    created_at: datetime
    is_admin: bool
    disabled: bool
    has_joined: bool


class LinkOut(BaseModel):
    user: UserOut
    url: str


@router.get("")
def list_users(session: Reader) -> list[UserOut]:
    """Everyone who has an account. These routes are for administrators."""
    return [UserOut.model_validate(user) for user in users.all_users(session)]


@router.post("", status_code=201)
def invite(services: App, origin: Origin, me: Me, body: Invitation) -> LinkOut:
    """Add a user, and get the one-time link at which they choose a password."""
    with services.writing() as session:
        user = users.add_user(session, body.name, is_admin=body.is_admin)
        return LinkOut(
            user=UserOut.model_validate(user), url=origin + issue_link(session, user, me.id)
        )


@router.patch("/{user_id}")
def change_user(
    services: App, me: Me, consent: Consenting, user_id: str, body: UserChange
) -> UserOut:
    """Disable or enable a user, or change whether they are an administrator."""
    if user_id == me.id:
        raise InputError("Ask another administrator to change your own account.")
    with services.writing() as session:
        user = find(session, User, user_id, lock=True)
        removal.change_user(session, consent, user, is_admin=body.is_admin, disabled=body.disabled)
        return UserOut.model_validate(user)


@router.post("/{user_id}/link", status_code=201)
def reset_password(services: App, origin: Origin, me: Me, user_id: str) -> LinkOut:
    """A one-time link at which the user chooses a new password. It ends any earlier link."""
    with services.writing() as session:
        user = find(session, User, user_id, lock=True)
        return LinkOut(
            user=UserOut.model_validate(user), url=origin + issue_link(session, user, me.id)
        )
