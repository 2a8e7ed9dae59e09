"""Passwords, hashed with Argon2id."""

import threading
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from pydantic import StringConstraints
from sqlalchemy import delete, select, update

from theramark_backend.accounts.throttle import WrongPasswordError, throttled
from theramark_backend.db.tables import LoginSession, PasswordLink, User
from theramark_backend.services import Services
from theramark_backend.tokens import digest

MIN_LENGTH, MAX_LENGTH = 12, 256
TypedPassword = Annotated[str, StringConstraints(max_length=MAX_LENGTH)]
NewPassword = Annotated[str, StringConstraints(min_length=MIN_LENGTH, max_length=MAX_LENGTH)]

HASHER = PasswordHasher()
# A hash takes 64 MB, so a crowd of log-ins has to queue.
_hashing = threading.Semaphore(2)


def hash_password(password: str) -> str:
    with _hashing:
        return HASHER.hash(password)


def check_password(services: Services, name: str, password: str, address: str) -> User:
    with throttled(services, name, address):
        with services.reading() as session:
            user = session.scalar(select(User).filter_by(name=name, disabled=False))
        if user is None or user.password_hash is None:
            # Takes as long as a check, so that the time does not tell which names exist.
            hash_password(password)
            raise WrongPasswordError
        try:
            with _hashing:
                HASHER.verify(user.password_hash, password)
        except VerifyMismatchError:
            raise WrongPasswordError from None
        return user


def change_password(services: Services, user: User, password: str, kept_session: str) -> None:
    """Ends the user's other sessions, and any link that would reset the password."""
    hashed = hash_password(password)
    with services.writing() as session:
        session.execute(update(User).filter_by(id=user.id).values(password_hash=hashed))
        others = LoginSession.token_hash != digest(kept_session)
        session.execute(delete(LoginSession).filter_by(user_id=user.id).where(others))
        session.execute(delete(PasswordLink).filter_by(user_id=user.id))
