"""Logging in and out, and a user's own password and API tokens."""

from datetime import datetime

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from theramark.errors import InputError
from theramark_backend.accounts import password_links, passwords, sessions
from theramark_backend.accounts.access import visible
from theramark_backend.accounts.api_tokens import issue_api_token
from theramark_backend.accounts.throttle import WrongPasswordError
from theramark_backend.accounts.users import UserName
from theramark_backend.actions import removal
from theramark_backend.api.dependencies import (
    WITH_ACCOUNTS,
    App,
    Body,
    Consenting,
    Me,
    OwnToken,
    Reader,
    Rename,
)
from theramark_backend.db.tables import ApiToken

router = APIRouter(tags=["Your account"], dependencies=WITH_ACCOUNTS)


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


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


@router.post("/login")
async def log_in(request: Request, response: Response, services: App, body: Login) -> AccountOut:
    """Start a browser's session. A script sends an API token instead."""
    user = await run_in_threadpool(
        passwords.check_password, services, body.name, body.password, _address(request)
    )
    await sessions.log_in(request, response, user)
    return AccountOut.model_validate(user)


@router.post("/join")
async def join(request: Request, response: Response, services: App, body: Joining) -> AccountOut:
    """Choose a password with the token of a one-time link, and log in."""
    user = await run_in_threadpool(
        password_links.use_link, services, body.token, body.name, body.password
    )
    await sessions.log_in(request, response, user)
    return AccountOut.model_validate(user)


@router.post("/logout", status_code=204)
async def log_out(request: Request, response: Response, _: Me) -> None:
    """End this session."""
    await sessions.log_out(request, response)


@router.get("/account")
def get_account(me: Me) -> AccountOut:
    """Who you are."""
    return AccountOut.model_validate(me)


@router.post("/account/password", status_code=204)
def change_password(request: Request, services: App, me: Me, body: PasswordChange) -> None:
    """Change your password, which ends your other sessions."""
    try:
        user = passwords.check_password(services, me.name, body.current, _address(request))
    except WrongPasswordError:
        raise InputError("That is not your current password.") from None
    this_session = request.cookies.get(sessions.SESSION_COOKIE, "")
    passwords.change_password(services, user, body.password, this_session)


@router.get("/account/tokens")
def list_tokens(session: Reader, me: Me) -> list[TokenOut]:
    """Your API tokens, without their secrets."""
    return [TokenOut.model_validate(token) for token in visible(session, me, ApiToken)]


@router.post("/account/tokens", status_code=201)
def create_token(services: App, me: Me, body: Rename) -> NewTokenOut:
    """Make an API token. This is the only time that it is shown."""
    assert me.id is not None
    with services.writing() as session:
        record, token = issue_api_token(session, me.id, body.name)
    return NewTokenOut(id=record.id, name=record.name, created_at=record.created_at, token=token)


@router.delete("/account/tokens/{token_id}", status_code=204)
def revoke_token(services: App, consent: Consenting, token: OwnToken) -> None:
    """Revoke an API token."""
    with services.writing() as session:
        removal.revoke_token(session, consent, token.id)
