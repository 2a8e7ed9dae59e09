"""Adding and disabling users, and handing them what was made before there were any."""

from typing import Annotated

from pydantic import StringConstraints
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark_backend.db.tables import (
    ApiToken,
    Installation,
    LoginSession,
    Owned,
    PasswordLink,
    Share,
    User,
)

UserName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, to_lower=True, min_length=1, max_length=200, pattern=r"^\P{C}*$"
    ),
]


def has_users(session: Session) -> bool:
    return session.scalar(select(User.id).limit(1)) is not None


def all_users(session: Session) -> list[User]:
    return list(session.scalars(select(User).order_by(User.name)))


def user_named(session: Session, name: str) -> User:
    user = session.scalar(select(User).filter_by(name=name))
    if user is None:
        raise InputError(f'Nobody here is called "{name}". An administrator can invite them.')
    return user


def lock_users(session: Session) -> None:
    """One change at a time, so that a name or a link is used once, and one user is the first."""
    session.execute(select(Installation).with_for_update())


def add_user(session: Session, name: str, *, is_admin: bool) -> User:
    """A user who has no password yet."""
    lock_users(session)
    if not is_admin and not has_users(session):
        raise InputError("The first user must be an administrator. Add --admin.")
    if session.scalar(select(User).filter_by(name=name)):
        raise InputError(f'There is a user called "{name}". Choose a different name.')
    user = User(name=name, is_admin=is_admin)
    session.add(user)
    session.flush()
    session.execute(delete(PasswordLink).filter_by(user_id=None))
    adopt_unowned(session)
    return user


def adopt_unowned(session: Session) -> None:
    """Give the first administrator, if there is one, whatever has no owner."""
    administrators = select(User.id).filter_by(is_admin=True, disabled=False)
    if first := session.scalar(administrators.order_by(User.created_at).limit(1)):
        for model in Owned.__subclasses__():
            session.execute(update(model).filter_by(user_id=None).values(user_id=first))


def change_user(
    session: Session, user: User, *, is_admin: bool | None = None, disabled: bool | None = None
) -> None:
    user.is_admin = user.is_admin if is_admin is None else is_admin
    user.disabled = user.disabled if disabled is None else disabled
    if user.disabled or not user.is_admin:
        session.execute(delete(PasswordLink).filter_by(issuer_id=user.id))
    if user.disabled:
        end_credentials(session, user)
        session.execute(delete(Share).filter_by(user_id=user.id))


def end_credentials(session: Session, user: User) -> None:
    for model in (LoginSession, ApiToken, PasswordLink):
        session.execute(delete(model).filter_by(user_id=user.id))
