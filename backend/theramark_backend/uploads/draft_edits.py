"""What each edit of a draft does to its state."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.readers.source import ReadOptions, Role
from theramark_backend.accounts.access import Actor
from theramark_backend.db.tables import Draft
from theramark_backend.uploads.draft_states import (
    PanelState,
    default_name,
    direction_of,
    preview_of,
)
from theramark_backend.uploads.library import file_of, library_entries
from theramark_backend.uploads.manifest import MAX_FILES, InputFile, Recipe, Replacement

ROLE_TITLES: Mapping[Role, str] = {
    "response": "the drug responses",
    "layer": "the layers",
    "samples": "the cell-line tables",
    "drugs": "the drug tables",
    "features": "the antibody tables",
    "genes": "the gene tables",
    "gene_sets": "the gene sets",
}


def put_file(
    session: Session, draft: Draft, state: PanelState, file: InputFile, replaces: str | None
) -> InputFile | None:
    """Put a file into the state. Gives the one whose place it took, if any."""
    if file.role == "response" and draft.purpose == "library":
        raise InputError("Drug responses belong in a panel. Start one under Panels.")
    recipe = state.recipe
    old = recipe.file(replaces) if replaces else None
    if old and old.role != file.role:
        raise InputError(f"{old.filename} is no {file.role} file. Add the new one instead.")
    if file.role == "response":
        old = recipe.response
    if old:
        _replace(draft, state, old, file)
    elif len(recipe.files) >= MAX_FILES:
        raise InputError(f"A panel takes at most {MAX_FILES} files. Remove one first.")
    else:
        recipe.add(file)
    if file.role == "layer":
        add_gene_tables(session, draft, recipe)
    return old


def add_gene_tables(session: Session, draft: Draft, recipe: Recipe) -> None:
    """Copy the library's gene tables into the panel, so that its runs can be repeated alone."""
    if draft.purpose == "panel" and not (recipe.declines_genes or recipe.with_role("genes")):
        tables = library_entries(session, Actor(draft.user_id), "genes")
        for entry in tables[: MAX_FILES - len(recipe.files)]:
            recipe.add(file_of(entry))


def take_out(state: PanelState, file: InputFile) -> None:
    state.recipe.remove(file)
    if file.role == "response":
        state.higher_is = None


def withdraw_file(state: PanelState, file: InputFile) -> None:
    """Take out a file that was picked by mistake. One that it had just replaced returns."""
    replacement, at = state.recipe.replacements.get(file.id), state.recipe.files.index(file)
    take_out(state, file)
    if replacement and replacement.earlier:
        state.recipe.files.insert(at, replacement.earlier)
        if file.role == "response":
            state.higher_is = replacement.higher_is


def set_options(state: PanelState, file: InputFile, options: ReadOptions) -> None:
    replacement = state.recipe.replacements.get(file.id)
    if file.role == "response" and _picks_other_numbers(file, options):
        state.higher_is = None
        if replacement:
            replacement.higher_is = None
    if replacement:
        replacement.kept, replacement.dropped = [], []
    file.options = options


def set_matches(recipe: Recipe, file: InputFile, matches: Mapping[str, str | None]) -> None:
    """An answer for the whole panel takes the place of that line's matches in single files."""
    if file.role == "response":
        for other in recipe.matched.values():
            other.matches = {line: n for line, n in other.matches.items() if line not in matches}
    file.matches |= matches


def _replace(draft: Draft, state: PanelState, old: InputFile, new: InputFile) -> None:
    """The new file gets all that was set for the old. A worker then checks that against it."""
    recipe, preview = state.recipe, preview_of(draft)
    recipe.files[recipe.files.index(old)] = new
    was_rejected = preview is not None and preview.files[old.id].error is not None
    named_after_rejected = was_rejected and old.name == default_name(old.filename)
    new.name = recipe.unused_name(new, new.name) if named_after_rejected else old.name
    new.id, new.options, new.matches = old.id, old.options, old.matches
    pending = recipe.replacements.get(old.id, Replacement())
    # After a wrong pick, the corrections are still those of the file before it.
    replacement = recipe.replacements[new.id] = Replacement(earlier=pending.earlier or old)
    if new.role == "response":
        replacement.higher_is = direction_of(draft, preview)[0] or pending.higher_is
        state.higher_is = None


def _picks_other_numbers(file: InputFile, options: ReadOptions) -> bool:
    picks = {"sheet", "layout", "value_column"}
    return options.model_dump(include=picks) != file.options.model_dump(include=picks)
