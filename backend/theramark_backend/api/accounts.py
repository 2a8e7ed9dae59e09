"""Logging in and out, a user's own password, tokens and notices, and managing users."""

from datetime import datetime

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark_backend.accounts import credentials, passwords, users
from theramark_backend.accounts.access import Actor, obtain, visible
from theramark_backend.accounts.users import UserName
from theramark_backend.actions import removal
from theramark_backend.api.dependencies import (
    FOR_ADMINISTRATORS,
    WITH_ACCOUNTS,
    App,
    Body,
    Consenting,
    Me,
    Origin,
    OwnToken,
    Reader,
    Rename,
)
from theramark_backend.db.queries import find
from theramark_backend.db.tables import ApiToken, Notice, User

account_router = APIRouter(tags=["Your account"], dependencies=WITH_ACCOUNTS)
notices_router = APIRouter(prefix="/notices", tags=["Notices"])
users_router = APIRouter(prefix="/users", tags=["People"], dependencies=FOR_ADMINISTRATORS)


class Login(Body):
    name: UserName
    password: passwords.TypedPassword


class Joining(Body):
    token: passwords.TypedPassword
    name: UserName | None = None
    password: passwords.NewPassword


class PasswordChange(Body):
    current: passwords.TypedPassword
    password: passwords.NewPassword


class AccountOut(BaseModel, from_attributes=True):
    id: str
    name: str
    is_admin: bool


class TokenOut(BaseModel, from_attributes=True):
    id: str
    name: str
    created_at: datetime


class NewTokenOut(TokenOut):
    token: str


@account_router.post("/login")
async def log_in(request: Request, response: Response, services: App, body: Login) -> AccountOut:
    """Start a browser's session. A script sends an API token instead."""
    user = await run_in_threadpool(
        passwords.check_password, services, body.name, body.password, _address(request)
    )
    await credentials.log_in(request, response, user)
    return AccountOut.model_validate(user)


@account_router.post("/join")
async def join(request: Request, response: Response, services: App, body: Joining) -> AccountOut:
    """Choose a password with the token of a one-time link, and log in."""
    user = await run_in_threadpool(
        passwords.use_link, services, body.token, body.name, body.password
    )
    await credentials.log_in(request, response, user)
    return AccountOut.model_validate(user)


@account_router.post("/logout", status_code=204)
async def log_out(request: Request, response: Response, _: Me) -> None:
    """End this session."""
    await credentials.log_out(request, response)


@account_router.get("/account")
def get_account(me: Me) -> AccountOut:
    """Who you are."""
    return AccountOut.model_validate(me)


@account_router.post("/account/password", status_code=204)
def change_password(request: Request, services: App, me: Me, body: PasswordChange) -> None:
    """Change your password, which ends your other sessions."""
    try:
        user = passwords.check_password(services, me.name, body.current, _address(request))
    except passwords.WrongPasswordError:
        raise InputError("That is not your current password.") from None
    this_session = request.cookies.get(credentials.SESSION_COOKIE, "")
    passwords.change_password(services, user, body.password, this_session)


@account_router.get("/account/tokens")
def list_tokens(session: Reader, me: Me) -> list[TokenOut]:
    """Your API tokens, without their secrets."""
    return [TokenOut.model_validate(token) for token in visible(session, me, ApiToken)]


@account_router.post("/account/tokens", status_code=201)
def create_token(services: App, me: Me, body: Rename) -> NewTokenOut:
    """Make an API token. This is the only time that it is shown."""
    assert me.id is not None
    with services.writing() as session:
        record, token = credentials.issue_api_token(session, me.id, body.name)
    return NewTokenOut(id=record.id, name=record.name, created_at=record.created_at, token=token)


@account_router.delete("/account/tokens/{token_id}", status_code=204)
def revoke_token(services: App, consent: Consenting, token: OwnToken) -> None:
    """Revoke an API token."""
    removal.revoke_token(services, consent, token)


class NoticeOut(BaseModel, from_attributes=True):
    id: str
    created_at: datetime
    text: str


@notices_router.get("")
def list_notices(session: Reader, me: Me) -> list[NoticeOut]:
    """What other people's actions have ended of yours, newest first."""
    return [NoticeOut.model_validate(notice) for notice in reversed(visible(session, me, Notice))]


@notices_router.delete("/{notice_id}", status_code=204)
def dismiss_notice(services: App, me: Me, notice_id: str) -> None:
    """Dismiss a notice."""
    with services.writing() as session:
        session.delete(obtain(session, me, Notice, notice_id))


class Invitation(Body):
    name: UserName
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


@users_router.get("")
def list_users(session: Reader) -> list[UserOut]:
    """Everyone who has an account. These routes are for administrators."""
    return [UserOut.model_validate(user) for user in users.all_users(session)]


@users_router.post("", status_code=201)
def invite(services: App, origin: Origin, me: Me, body: Invitation) -> LinkOut:
    """Add a user, and get the one-time link at which they choose a password."""
    with services.writing() as session:
        user = users.add_user(session, body.name, is_admin=body.is_admin)
        return _link_for(session, user, origin, me)


@users_router.patch("/{user_id}")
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


@users_router.post("/{user_id}/link", status_code=201)
def reset_password(services: App, origin: Origin, me: Me, user_id: str) -> LinkOut:
    """A one-time link at which the user chooses a new password. It ends any earlier link."""
    with services.writing() as session:
        user = find(session, User, user_id, lock=True)
        return _link_for(session, user, origin, me)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _link_for(session: Session, user: User, origin: str, issuer: Actor) -> LinkOut:
    path = passwords.issue_link(session, user, issuer.id)
    return LinkOut(user=UserOut.model_validate(user), url=origin + path)
