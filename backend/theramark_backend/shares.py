"""Share links, to a run's result or to a snapshot of an explorer page."""

import secrets

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from theramark.analyses.page import Page, View
from theramark_backend.files import FileStore
from theramark_backend.models import PanelRecord, Run, Share
from theramark_backend.runs import open_result, outcome_of
from theramark_backend.services import NotFoundError
from theramark_backend.snapshots import Snapshot


def share_run(session: Session, run: Run, view: View) -> Share:
    outcome_of(run)
    return _add(session, Share(panel_id=run.version.panel_id, run=run), view)


def share_snapshot(session: Session, panel: PanelRecord, snapshot: Snapshot, view: View) -> Share:
    return _add(session, Share(panel_id=panel.id, snapshot=snapshot.model_dump(mode="json")), view)


def shares_where(session: Session, *conditions: ColumnElement[bool]) -> list[Share]:
    return list(session.scalars(select(Share).where(*conditions).order_by(Share.created_at)))


def find_share(session: Session, token: str) -> Share:
    share = session.scalar(select(Share).filter_by(token=token)) if token.isalnum() else None
    if share is None:
        raise NotFoundError
    return share


def subject_of(share: Share) -> str:
    return share.run.name if share.run else Snapshot.model_validate(share.snapshot).subject


def shared_page(files: FileStore, share: Share, view: View) -> Page:
    if share.run:
        return open_result(files, share.run).page(view)
    return Snapshot.model_validate(share.snapshot).load(files)


def _add(session: Session, share: Share, view: View) -> Share:
    share.token, share.view = secrets.token_hex(24), dict(view.query)
    session.add(share)
    session.flush()
    return share
