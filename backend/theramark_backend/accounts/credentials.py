"""What a request is recognised by: a script's API token, or a browser's session cookie.

Both are random, and the database holds only their hashes.
"""

import json
from datetime import timedelta

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import delete, select
from sqlalchemy.orm import Session
from starsessions import SessionStore, get_session_handler, load_session, regenerate_session_id

from theramark_backend.db.connections import now
from theramark_backend.db.tables import ApiToken, LoginSession, User
from theramark_backend.services import Services
from theramark_backend.tokens import digest, new_token

SESSION_LIFETIME = timedelta(days=14)
SESSION_COOKIE = "theramark_session"
CSRF_COOKIE = "theramark_csrf"


def issue_api_token(session: Session, user_id: str, name: str) -> tuple[ApiToken, str]:
    token = f"theramark_{new_token()}"
    record = ApiToken(user_id=user_id, name=name, token_hash=digest(token))
    session.add(record)
    session.flush()
    return record, token


def user_of_api_token(session: Session, token: str) -> User | None:
    return session.scalar(select(User).join(ApiToken).where(ApiToken.token_hash == digest(token)))


def user_of_session(session: Session, session_id: str) -> User | None:
    live = (LoginSession.token_hash == digest(session_id)) & (LoginSession.expires_at > now())
    return session.scalar(select(User).join(LoginSession).where(live))


async def log_in(request: Request, response: Response, user: User) -> None:
    await log_out(request, response)
    regenerate_session_id(request)
    request.session["user_id"] = user.id


async def log_out(request: Request, response: Response) -> None:
    # Nothing else loads the session. A loaded one is saved again with the response, which would
    # cost each request a write, and bring back a session that was ended in the meantime.
    await load_session(request)
    await get_session_handler(request).destroy()
    request.session.clear()
    # It was signed for the session that has ended.
    response.delete_cookie(CSRF_COOKIE)


class DatabaseStore(SessionStore):
    def __init__(self, services: Services) -> None:
        self._services = services

    async def read(self, session_id: str, lifetime: int) -> bytes:
        return await run_in_threadpool(self._read, session_id)

    async def write(self, session_id: str, data: bytes, lifetime: int, ttl: int) -> str:
        await run_in_threadpool(self._add, session_id, json.loads(data)["user_id"], ttl)
        return session_id

    async def remove(self, session_id: str) -> None:
        await run_in_threadpool(self._remove, session_id)

    def _read(self, session_id: str) -> bytes:
        with self._services.reading() as session:
            user = user_of_session(session, session_id)
        return json.dumps({"user_id": user.id} if user else {}).encode()

    def _add(self, session_id: str, user_id: str, seconds: int) -> None:
        ends = now() + timedelta(seconds=seconds)
        with self._services.writing() as session:
            session.execute(delete(LoginSession).where(LoginSession.expires_at <= now()))
            session.add(
                LoginSession(token_hash=digest(session_id), user_id=user_id, expires_at=ends)
            )

    def _remove(self, session_id: str) -> None:
        with self._services.writing() as session:
            session.execute(delete(LoginSession).filter_by(token_hash=digest(session_id)))
