"""A draft's layers of pathways: gene sets that name one of its layers as their source."""

from collections.abc import Mapping

from theramark.assembly.assemble import Assembly
from theramark.assembly.pathways import with_pathways
from theramark.errors import InputError
from theramark.panel import Panel
from theramark.readers.source import Reading
from theramark_backend.db.tables import Draft
from theramark_backend.uploads.manifest import InputFile, Preview, Recipe


def score_from(draft: Draft, recipe: Recipe, file: InputFile, source_id: str) -> str:
    """Make the recipe's `file` give pathways. Says what was done, for Undo."""
    if file.role != "gene_sets" or draft.purpose != "panel":
        raise InputError("Pathways are scored from gene sets, in a panel. Leave source_id out.")
    file.source_id = source_id
    if (source := recipe.source_of(file)) is None:
        raise InputError("The draft has no such layer to score pathways from. Choose another.")
    file.name = recipe.unused_name(file, file.name)
    return f"chose to score {file.filename} from {source.name}"


def derive_pathways(
    assembly: Assembly, recipe: Recipe, readings: Mapping[str, Reading], preview: Preview
) -> Panel:
    """The panel with its pathways. Each file's preview gets what became of its sets."""
    panel = assembly.panel
    for file in recipe.pathways:
        shown = preview.files[file.id]
        if (source := recipe.source_of(file)) is None:
            shown.error = "The layer of these pathways is gone, or cannot be read. Choose another."
            continue
        try:
            panel, scored = with_pathways(
                panel, file.name, source.name, readings[file.id], assembly.genes
            )
        except InputError as error:
            shown.error = str(error)
        else:
            shown.understanding = scored.understanding
    return panel
