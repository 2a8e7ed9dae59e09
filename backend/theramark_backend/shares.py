"""Share links."""

import secrets
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark_backend.models import Run, Share
from theramark_backend.runs import outcome_of
from theramark_backend.services import NotFoundError


def create_share(session: Session, run: Run, view: Mapping[str, Sequence[str]]) -> Share:
    outcome_of(run)
    share = Share(token=secrets.token_hex(24), run=run, view=dict(view))
    session.add(share)
    session.flush()
    return share


def shares_of(session: Session, run: Run) -> list[Share]:
    return list(session.scalars(select(Share).filter_by(run_id=run.id).order_by(Share.created_at)))


def find_share(session: Session, token: str) -> Share:
    share = session.scalar(select(Share).filter_by(token=token)) if token.isalnum() else None
    if share is None:
        raise NotFoundError
    return share
