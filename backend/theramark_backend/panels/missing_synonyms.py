"""The synonyms of the cell lines of a panel that was stored without them."""

from dataclasses import replace

from theramark.assembly.annotate import line_synonyms
from theramark.errors import InputError
from theramark.panel import Panel
from theramark.readers.names.matching import LineMatcher, table_directory
from theramark.readers.read import read_source
from theramark_backend.db.tables import PanelVersion
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.manifest import Recipe


def tables_to_reread(version: PanelVersion) -> str:
    """A recipe of the samples tables whose synonyms the version lacks, as JSON; mostly none."""
    recipe = Recipe() if version.contents.get("keeps_synonyms") else Recipe.of(version)
    return Recipe(files=recipe.with_role("samples")).model_dump_json()


def with_synonyms(files: FileStore, panel: Panel, to_reread: str) -> Panel:
    """Without them, a panel that is keyed otherwise could not tell which lines it shares."""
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
