"""One-time links at which a password is chosen: the set-up link, invitations and resets."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark_backend.accounts.passwords import hash_password
from theramark_backend.accounts.users import add_user, end_credentials, has_users, lock_users
from theramark_backend.db.connections import now
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import PasswordLink, User
from theramark_backend.services import Services
from theramark_backend.tokens import digest, new_token

INVITATION_LIFETIME = timedelta(days=7)
LIFETIME = timedelta(days=1)


def issue_link(session: Session, user: User | None, issuer_id: str | None = None) -> str:
    """The path of a new link, which ends the user's earlier one. With no user, a set-up link."""
    if user and user.disabled:
        raise InputError(f'The account "{user.name}" is disabled. Enable it first.')
    if user:
        session.execute(delete(PasswordLink).filter_by(user_id=user.id))
    token = new_token()
    lifetime = INVITATION_LIFETIME if user and not user.has_joined else LIFETIME
    session.add(
        PasswordLink(
            token_hash=digest(token),
            user=user,
            issuer_id=issuer_id,
            expires_at=now() + lifetime,
        )
    )
    return f"/join/{token}"


def find_link(session: Session, token: str) -> PasswordLink:
    unexpired = select(PasswordLink).where(PasswordLink.expires_at > now())
    return or_not_found(session.scalar(unexpired.filter_by(token_hash=digest(token))))


def use_link(services: Services, token: str, name: str | None, password: str) -> User:
    """Set the password. `name` is the first administrator's; any other link has its user."""
    with services.reading() as session:
        find_link(session, token)
    hashed = hash_password(password)
    with services.writing() as session:
        lock_users(session)
        user = find_link(session, token).user
        if user is None:
            if has_users(session):
                raise NotFoundError
            if name is None:
                raise InputError("Choose a user name.")
            user = add_user(session, name, is_admin=True)
        user.password_hash = hashed
        end_credentials(session, user)
        return user
