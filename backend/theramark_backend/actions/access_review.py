"""The access that a restored backup holds. Any of it may have been withdrawn since it was made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from theramark.wording import quoted
from theramark_backend.accounts import users
from theramark_backend.actions import grants, removal
from theramark_backend.actions.consent import YES, Consent
from theramark_backend.db.queries import delete_record
from theramark_backend.db.tables import ApiToken, Grant, Installation, PanelRecord, Share, User
from theramark_backend.sharing.links import has_expired, title_of

_AGREED = Consent(confirm=YES)


@dataclass(frozen=True)
class Access:
    text: str
    end: Callable[[], object]


def all_access(session: Session) -> list[Access]:
    """Each can be ended after any that stands before it."""
    return [*_links(session), *_rights(session), *_accounts(session)]


def finish_review(session: Session) -> None:
    session.execute(update(Installation).values(awaits_review=False))


def _links(session: Session) -> Iterator[Access]:
    for share in session.scalars(select(Share).order_by(Share.created_at, Share.id)):
        if not has_expired(share):
            maker = f" by {share.user.name}" if share.user else ""
            other = share.run and share.run.other_version
            second = f", with data of {quoted(other.panel.name)}" if other else ""
            text = (
                f"The link {share.token[:6]}… to {quoted(title_of(share))} of "
                f"{quoted(share.panel.name)}{second}, made on {share.created_at:%Y-%m-%d}{maker}"
            )
            yield Access(text, partial(delete_record, session, share))


def _rights(session: Session) -> Iterator[Access]:
    rights = select(Grant, PanelRecord).join(PanelRecord).order_by(PanelRecord.id, Grant.user_id)
    for granted, panel in session.execute(rights):
        who, name = granted.user, quoted(panel.name)
        if granted.role == "editor":
            demote = partial(grants.grant, session, _AGREED, panel, who, "viewer")
            yield Access(f"{who.name} edits {name}", demote)
        remove = partial(grants.withdraw, session, _AGREED, panel, who)
        yield Access(f"{who.name} sees {name}", remove)


def _accounts(session: Session) -> Iterator[Access]:
    for user in users.all_users(session):
        if user.disabled:
            continue
        tokens = select(ApiToken).filter_by(user_id=user.id).order_by(ApiToken.created_at)
        for token in session.scalars(tokens):
            text = f"The API token {quoted(token.name)} of {user.name}"
            yield Access(text, partial(delete_record, session, token))
        if user.password_hash:
            forget = update(User).filter_by(id=user.id).values(password_hash=None)
            yield Access(f"The password of {user.name}", partial(session.execute, forget))
        change = partial(removal.change_user, session, _AGREED, user)
        if user.is_admin:
            yield Access(f"{user.name} is an administrator", partial(change, is_admin=False))
        yield Access(f"The account of {user.name}", partial(change, disabled=True))
