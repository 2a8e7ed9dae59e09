"""Lists that are saved with a panel: groups of cell lines, and values too long for an address.

In place of a long list, such as pasted genes, the address holds a reference.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.pages.page import View
from theramark_backend.accounts.access import Actor, allowed
from theramark_backend.db.tables import Group, KeptList, PanelRecord

_REFERENCE = re.compile("list:[0-9a-f]{32}")


def groups_of(session: Session, actor: Actor, panel: PanelRecord) -> list[Group]:
    seen = select(Group).filter_by(panel_id=panel.id).where(allowed(Group, actor))
    return list(session.scalars(seen.order_by(Group.name)))


def save_long_list(session: Session, panel_id: str, values: Sequence[str]) -> str:
    """The reference, which is the same for the same list. It lasts as long as the panel."""
    text = json.dumps(list(values))
    digest = hashlib.sha256(f"{panel_id} {text}".encode()).hexdigest()[:32]
    session.merge(KeptList(id=digest, panel_id=panel_id, text=text))
    return f"list:{digest}"


def view_of(session: Session, query: Mapping[str, Sequence[str]]) -> View:
    kept = {}
    for reference in {v for values in query.values() for v in values if _REFERENCE.fullmatch(v)}:
        if (found := session.get(KeptList, reference.removeprefix("list:"))) is None:
            raise InputError(
                "This address names a long list that this server does not hold. "
                "Open the page afresh, and give the list again."
            )
        kept[reference] = json.loads(found.text)
    return View(query, kept)
