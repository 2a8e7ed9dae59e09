"""Saved panels: their versions, their groups of cell lines, and lists too long for an address.

In place of a long list, such as pasted genes, the address holds a reference.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from theramark.assembly.annotate import line_synonyms
from theramark.assembly.demo import simulated_panel
from theramark.errors import InputError
from theramark.pages.page import View
from theramark.panel import WELL_TABLES, Direction, Panel
from theramark.readers.names.matching import LineMatcher, table_directory
from theramark.readers.read import read_source
from theramark_backend.accounts.access import Actor, Right, allowed
from theramark_backend.db.tables import Group, KeptList, PanelRecord, PanelVersion
from theramark_backend.services import Services
from theramark_backend.storage.files import FileStore
from theramark_backend.storage.panel_files import StoredPanel
from theramark_backend.uploads.manifest import Recipe

DEMO_NAME = "Simulated demo panel"
_REFERENCE = re.compile("list:[0-9a-f]{32}")


def panels_of(session: Session, actor: Actor, right: Right = Right.SEE) -> list[PanelRecord]:
    panels = select(PanelRecord).where(allowed(PanelRecord, actor, right))
    newest_first = panels.order_by(PanelRecord.created_at.desc())
    return list(session.scalars(newest_first.options(selectinload(PanelRecord.versions))))


def restricted_by(version: PanelVersion) -> str | None:
    """The public screen in it whose terms forbid giving it to others, as GDSC's do."""
    if (panel := version.panel).public:
        return None if panel.redistributable else panel.name
    return next(filter(None, (file.restricted_by for file in Recipe.of(version).files)), None)


def add_version(
    session: Session,
    panel: PanelRecord,
    contents: StoredPanel,
    higher_is: Direction,
    recipe: Recipe,
) -> PanelVersion:
    version = PanelVersion(
        number=len(panel.versions) + 1,
        higher_is=higher_is,
        contents=contents.model_dump(mode="json"),
        recipe=recipe.model_dump(mode="json"),
    )
    panel.versions.append(version)
    session.add(panel)
    session.flush()
    return version


def contents_of(version: PanelVersion) -> StoredPanel:
    return StoredPanel.model_validate(version.contents)


def open_panel(files: FileStore, version: PanelVersion) -> Panel:
    """The version's panel, its matrices mapped rather than read. Callers share the object."""
    contents = contents_of(version).model_dump_json()
    return _open(files, contents, version.higher_is, _tables_to_reread(version))


def open_other_panel(files: FileStore, version: PanelVersion) -> Panel:
    """For a page of another panel. It has no wells, so that many can be kept open."""
    contents = contents_of(version).model_copy(update=dict.fromkeys(WELL_TABLES)).model_dump_json()
    return _open_other(files, contents, version.higher_is, _tables_to_reread(version))


def close_panels() -> None:
    _open.cache_clear()
    _open_other.cache_clear()


def demo_version(services: Services, actor: Actor) -> PanelVersion:
    """The user's own simulated panel, stored on first use."""
    with services.reading() as session:
        for record in panels_of(session, actor, Right.OWN):
            if contents_of(record.latest).simulated:
                return record.latest
    panel = simulated_panel()
    contents = StoredPanel.of(services.files, panel)
    with services.writing() as session:
        record = PanelRecord(user_id=actor.id, name=DEMO_NAME)
        return add_version(session, record, contents, panel.higher_is, Recipe())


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


def _load(files: FileStore, contents: str, higher_is: Direction, to_reread: str) -> Panel:
    panel = StoredPanel.model_validate_json(contents).load(files, higher_is)
    return _with_synonyms(files, panel, to_reread)


_open = lru_cache(maxsize=8)(_load)
# Apart, or one page's other panels would push out its own, with all that was worked out for it.
_open_other = lru_cache(maxsize=64)(_load)


def _tables_to_reread(version: PanelVersion) -> str:
    """A recipe of the cell-line tables whose synonyms the version lacks, as JSON; mostly none."""
    recipe = Recipe() if version.contents.get("keeps_synonyms") else Recipe.of(version)
    return Recipe(files=recipe.with_role("samples")).model_dump_json()


def _with_synonyms(files: FileStore, panel: Panel, to_reread: str) -> Panel:
    """Add the lines' synonyms to a panel that was stored without them.

    Otherwise a panel that is keyed differently could not tell which lines it shares.
    """
    if not (named := Recipe.model_validate_json(to_reread).files):
        return panel
    try:
        tables = [read_source(file.source(files)).table for file in named]
    except InputError:
        # Today's readers or limits may refuse the file, and the panel must still open.
        return panel
    lines = panel.response.index
    matcher = LineMatcher(lines, list(map(table_directory, tables)), [f.matches for f in named])
    synonyms = line_synonyms(lines, tables, matcher.table_matches)
    if synonyms.isna().all():
        return panel
    return replace(panel, samples=panel.samples.assign(synonyms=synonyms))
