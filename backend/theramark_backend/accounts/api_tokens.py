"""The tokens with which scripts log in."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark_backend.db.tables import ApiToken, User
from theramark_backend.tokens import digest, new_token


def issue_api_token(session: Session, user_id: str, name: str) -> tuple[ApiToken, str]:
    token = f"theramark_{new_token()}"
    record = ApiToken(user_id=user_id, name=name, token_hash=digest(token))
    session.add(record)
    session.flush()
    return record, token


def user_of_api_token(session: Session, token: str) -> User | None:
    return session.scalar(select(User).join(ApiToken).where(ApiToken.token_hash == digest(token)))
