"""Logging in, joining by a one-time link, a user's own account, and the list of people."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from theramark_backend.accounts.passwords import MAX_LENGTH, MIN_LENGTH, find_link
from theramark_backend.accounts.users import has_users
from theramark_backend.api.accounts import list_tokens, list_users
from theramark_backend.api.dependencies import (
    FOR_ADMINISTRATORS,
    WITH_ACCOUNTS,
    Me,
    Reader,
    actor_of,
)
from theramark_frontend.templating import render

router = APIRouter(dependencies=WITH_ACCOUNTS)

_LENGTHS = MIN_LENGTH, MAX_LENGTH


@router.get("/login")
def login(
    request: Request, session: Reader, wanted: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if actor_of(request):
        return RedirectResponse(_on_this_site(wanted), 303)
    return render(request, "login.html", next=_on_this_site(wanted), is_set_up=has_users(session))


@router.get("/join/{token}")
def join(request: Request, session: Reader, token: str) -> Response:
    user = find_link(session, token).user
    return render(request, "join.html", token=token, user=user, lengths=_LENGTHS)


@router.get("/account")
def account(request: Request, session: Reader, me: Me) -> Response:
    return render(request, "account.html", tokens=list_tokens(session, me), lengths=_LENGTHS)


@router.get("/people", dependencies=FOR_ADMINISTRATORS)
def people(request: Request, session: Reader) -> Response:
    return render(request, "people.html", users=list_users(session))


def _on_this_site(address: str) -> str:
    # Quoted, a backslash or a tab cannot become the second slash that would name another host.
    quoted = quote(address, safe="/?&=%+,")
    return quoted if quoted.startswith("/") and not quoted.startswith("//") else "/"
