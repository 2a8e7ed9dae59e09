"""Share links, to a run's result or to a snapshot of an explorer page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.pages.label import Label
from theramark.pages.marks import Mark
from theramark.pages.page import Page, View
from theramark_backend.accounts.access import LOCAL, Actor, Right, may
from theramark_backend.db.connections import now
from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import Share
from theramark_backend.runs.marks import marks_of
from theramark_backend.runs.results import result_page
from theramark_backend.sharing.export_labels import Extra, label_of_run
from theramark_backend.sharing.snapshots import Snapshot
from theramark_backend.storage.files import FileStore
from theramark_backend.tokens import digest, new_token


@dataclass(frozen=True)
class Terms:
    """Who makes a link, what it opens on, and what it allows for how long."""

    sender: Actor
    view: View
    expires_at: datetime | None
    downloads: bool
    included: Sequence[Extra]


class LinkLabel(BaseModel):
    """Frozen with the link, so that a later name does not go out unseen."""

    label: Label
    included: list[Extra] = []
    # The `OutgoingView.key` of a snapshot.
    key: str | None = None


def add_link(
    session: Session, share: Share, terms: Terms, label: Label, key: str | None = None
) -> Share:
    share.token = new_token()
    share.token_hash, share.user_id = digest(share.token), terms.sender.id
    share.view = terms.view.chosen
    stored = LinkLabel(label=label, included=sorted(set(terms.included)), key=key)
    share.label = stored.model_dump(mode="json", exclude={"label": {"marks"}})
    share.expires_at, share.downloads = terms.expires_at, terms.downloads
    session.add(share)
    session.flush()
    return share


def find_share(session: Session, token: str) -> Share:
    """The link, while it has not expired and its maker could still make it."""
    share = or_not_found(session.scalar(select(Share).filter_by(token_hash=digest(token))))
    if has_expired(share) or (share.user and share.user.disabled):
        raise NotFoundError
    if not may(session, Actor.of(share.user) if share.user else LOCAL, Right.USE, share):
        raise NotFoundError
    return share


def has_expired(share: Share) -> bool:
    return share.expires_at is not None and share.expires_at <= now()


def title_of(share: Share) -> str:
    return share.run.name if share.run else Snapshot.model_validate(share.snapshot).subject


def link_label(share: Share) -> LinkLabel:
    """With its marks as of now. A link from before labels names no panel, as it did not then."""
    if share.label is not None:
        stored = LinkLabel.model_validate(share.label)
    else:
        subject = label_of_run(share.run).subject if share.run else title_of(share)
        stored = LinkLabel(label=Label(subject=subject))
    stored.label.marks = marks_of(share.run) if share.run else _marks(share, stored.label.version)
    return stored


def shared_page(files: FileStore, share: Share, view: View) -> Page:
    if share.run:
        return result_page(files, share.run, view)
    return Snapshot.model_validate(share.snapshot).load(files)


def _marks(snapshot: Share, version: int | None) -> list[Mark]:
    latest = snapshot.panel.latest
    if version == latest.number or (version is None and latest.created_at <= snapshot.created_at):
        return []
    then = f"version {version}" if version else "an earlier version"
    text = f"This view was made from {then} of its panel, which is now at version {latest.number}."
    return [Mark(name="superseded", text=text)]
