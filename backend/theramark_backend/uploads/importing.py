"""What a worker does for a draft: reads its files, joins them, and leaves a preview."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd
from sqlalchemy import select

from theramark.assembly.assemble import Assembly
from theramark.assembly.sources import COPY_OF_RESPONSE, is_copy_of_response, read_sources
from theramark.errors import AmbiguousFileError, InputError, Question
from theramark.measure import MICROMOLAR
from theramark.readers.names.settling import PANEL
from theramark.readers.source import Reading, ReadOptions, Source
from theramark.runs.analysis import Progress
from theramark.wording import counted
from theramark_backend.db.tables import Draft, UnitRecord
from theramark_backend.jobs.ledger import Output
from theramark_backend.services import Services
from theramark_backend.storage.files import FileStore, hash_in
from theramark_backend.storage.panel_files import StoredPanel
from theramark_backend.uploads.bare_plates import next_step
from theramark_backend.uploads.file_replacement import carry_over
from theramark_backend.uploads.line_matches import recall, store_known_lines
from theramark_backend.uploads.manifest import (
    FilePreview,
    InputFile,
    KeptMap,
    Overlap,
    Preview,
    Recipe,
)
from theramark_backend.uploads.parse_cache import CachingReader
from theramark_backend.uploads.pathways import derive_pathways
from theramark_backend.uploads.plate_maps import for_next_plates, map_file, size_of_map
from theramark_backend.uploads.plate_replacement import follow_plates

_ROWS, _COLUMNS = 4, 6
_ROW_NOUNS = {"drugs": "drug", "features": "feature"}


def read_draft(services: Services, claimed: UnitRecord, progress: Progress) -> Output:
    with services.reading() as session:
        draft = session.scalars(select(Draft).where(Draft.job.has(id=claimed.job_id))).one()
    recipe = Recipe.of(draft)
    reader = CachingReader(services)

    def read(source: Source) -> Reading:
        # Lets a newer change of the draft end this reading between two files.
        progress(0.0)
        return reader.read(source)

    for file_id, replacement in list(recipe.replacements.items()):
        if replacement.earlier and file_id in recipe.replacements:
            _carry_over(services.files, reader, read, recipe, recipe.file(file_id))
    sources = [file.source(services.files) for file in recipe.files]
    results = dict(zip((f.id for f in recipe.files), read_sources(sources, read=read), strict=True))
    preview = Preview(recipe=recipe, files={i: preview_file(r) for i, r in results.items()})
    maps = [source for source in sources if source.role == "plate_map"]
    for source, shown in zip(sources, preview.files.values(), strict=True):
        if shown.error and source.options != ReadOptions():
            # A wrong correction must not take away the sheets and columns to choose from.
            plain = replace(source, options=ReadOptions())
            uncorrected, *_ = read_sources([plain, *maps], read=read)
            shown.choices = preview_file(uncorrected).choices | shown.choices
    readings = {i: result for i, result in results.items() if isinstance(result, Reading)}
    _preview_plates(services.files, reader, readings, preview)
    readable = Recipe(files=[file for file in recipe.files if file.id in readings])
    if readable.response:
        try:
            _join(services, draft.user_id, reader, readable, readings, preview)
        except InputError as error:
            preview.error = str(error)
    return Output(outcome=preview.model_dump(mode="json"))


def _carry_over(
    files: FileStore,
    reader: CachingReader,
    read: Callable[[Source], Reading],
    recipe: Recipe,
    file: InputFile,
) -> None:
    replacement = recipe.replacements[file.id]
    earlier = replacement.earlier
    assert earlier is not None
    if file.role != "response":
        carry_over(file, replacement, files, read)
        return
    dropped = follow_plates(recipe, file, earlier, files, reader)
    # Plates that were only joined by others are read as they were.
    if dropped is None or hash_in(earlier.original) not in file.grew_from:
        carry_over(file, replacement, files, read, recipe.with_maps(file, files).plate_maps)
    if dropped is not None:
        # Also if the plates cannot be used until their map is complete.
        replacement.earlier = None
        replacement.dropped += dropped


def _preview_plates(
    files: FileStore, reader: CachingReader, readings: Mapping[str, Reading], preview: Preview
) -> None:
    recipe = preview.recipe
    maps = [file for file in recipe.plate_maps if file.id in readings]
    for file in maps:
        reading = readings[file.id]
        if len(rows := for_next_plates(reading.table)):
            kept = map_file(files, rows, file.filename)
            kept.drawn = file.drawn
            shown = FilePreview(size=_size(replace(reading, table=rows)))
            preview.kept_maps[file.id] = KeptMap(file=kept, preview=shown)
    response = recipe.response
    if response is None or (response.id in readings and readings[response.id].plates is None):
        return
    preview.bare_plates = reader.bare_plates(recipe.with_maps(response, files))
    if preview.bare_plates and response.id not in readings and maps == recipe.plate_maps:
        tables = [readings[file.id].table for file in maps]
        preview.plates_need = next_step(files, preview.bare_plates, tables)


def _join(
    services: Services,
    user_id: str | None,
    reader: CachingReader,
    recipe: Recipe,
    readings: Mapping[str, Reading],
    preview: Preview,
) -> None:
    """Add the panel and its overlaps to the preview, and remembered answers to its files."""
    assembly = _with_remembered(services, user_id, recipe, readings)
    if recipe.response:
        response = replace(readings[recipe.response.id], understanding=assembly.understanding)
        preview.files[recipe.response.id] = preview_file(response)
    lines, matched = assembly.lines, recipe.matched
    ids = {key: file.id for key, file in matched.items()}
    for key, file in matched.items():
        asked = [match for match in lines.unanswered[key] if match.status == "ambiguous"]
        matches = lines.matches[key]
        free = readings[file.id].table.index.difference([m.match for m in matches if m.match])
        preview.overlaps[file.id] = Overlap(matches=matches, questions=asked, free_names=list(free))
    for question in lines.questions:
        preview.questions.append(question.model_copy(update={"file": ids.get(question.file or "")}))
    preview.stale_answers = sorted(recipe.choices[PANEL].keys() - lines.answers.keys())
    preview.known_lines = store_known_lines(services.files, lines.known_lines(), ids)
    preview.need_gene_table = [ids[name] for name in assembly.need_gene_table]
    preview.error = lines.contradiction({key: file.filename for key, file in matched.items()})
    preview.notes = assembly.notes
    layers = recipe.with_role("layer")
    for file in layers:
        if is_copy_of_response(assembly.panel, file.name):
            shown = preview.files[file.id]
            shown.error = f"{file.filename} {COPY_OF_RESPONSE}"
            shown.question = Question(text=shown.error)
    values = {file.name: reader.values_file(readings[file.id]) for file in layers}
    panel = derive_pathways(assembly, recipe, readings, preview)
    preview.contents = StoredPanel.of(services.files, panel, values)


def _with_remembered(
    services: Services, user_id: str | None, recipe: Recipe, readings: Mapping[str, Reading]
) -> Assembly:
    """Stored contents have no direction; it is set when the draft is saved."""
    assembly = recipe.assemble(readings, "sensitive")
    unsettled = {asked.line for asked in assembly.lines.questions if not asked.settled}
    given = {key: file.matches for key, file in recipe.matched.items()}
    with services.reading() as session:
        for key, file in recipe.matched.items():
            doubts = (m for m in assembly.matches[key] if m.status == "ambiguous")
            asked = [match for match in doubts if match.line in unsettled]
            file.matches = recall(session, user_id, asked) | file.matches
    if all(file.matches == given[key] for key, file in recipe.matched.items()):
        return assembly
    recalled = recipe.assemble(readings, "sensitive")
    if len(recalled.lines.contradictions) <= len(assembly.lines.contradictions):
        return recalled
    # Answers from different panels need not agree, and then the user is asked anew.
    for key, file in recipe.matched.items():
        file.matches = given[key]
    return assembly


def preview_file(result: Reading | InputError) -> FilePreview:
    if isinstance(result, AmbiguousFileError):
        return FilePreview(error=str(result), question=result.question, choices=result.choices)
    if isinstance(result, InputError):
        return FilePreview(error=str(result))
    return FilePreview(
        understanding=result.understanding,
        choices={option: list(values) for option, values in result.understanding.choices.items()},
        size=_size(result),
        corner=_corner(result),
    )


def _is_indexed(reading: Reading) -> bool:
    is_list = reading.role in ("gene_sets", "genes", "plate_map")
    return not is_list and reading.understanding.options.layout != "doses"


def _row_noun(reading: Reading) -> str:
    return _ROW_NOUNS.get(reading.role, "cell line")


def _size(reading: Reading) -> str:
    table = reading.table
    if reading.role == "gene_sets":
        return counted(table["gene_set"].nunique(), "gene set")
    if reading.role == "genes":
        return counted(table["symbol"].nunique(), "gene")
    if reading.role == "plate_map":
        return size_of_map(table)
    if not _is_indexed(reading):
        lines, drugs = table["cell_line"].nunique(), table["drug"].nunique()
        wells = counted(len(table), "well")
        return f"{counted(lines, 'cell line')} × {counted(drugs, 'drug')}, {wells}"
    noun = {"response": "drug", "layer": "feature"}.get(reading.role, "column")
    return f"{counted(len(table), _row_noun(reading))} × {counted(table.shape[1], noun)}"


def _corner(reading: Reading) -> list[list[str]]:
    corner = reading.table.iloc[:_ROWS, :_COLUMNS]
    if reading.role == "plate_map":
        corner = reading.table.loc[:, (reading.table != "").any()].iloc[:_ROWS, :_COLUMNS]
    if reading.understanding.options.layout == "doses":
        corner = _as_typed(corner, reading.understanding.options.dose_unit)
    header = [str(name) for name in corner.columns]
    if _is_indexed(reading):
        header.insert(0, _row_noun(reading))
    rows = corner.itertuples(index=_is_indexed(reading), name=None)
    return [header, *([_text(value) for value in row] for row in rows)]


def _as_typed(wells: pd.DataFrame, unit: str | None) -> pd.DataFrame:
    """Molar doses are held in µM, and shown in the user's unit."""
    wells = wells.assign(dose=wells["dose"] / MICROMOLAR.get(unit or "", 1))
    headings = {"cell_line": "cell line", "dose": f"dose ({unit})" if unit else "dose"}
    return wells.rename(columns=headings)


def _text(value: float | str) -> str:
    if pd.isna(value):
        return ""
    return f"{value:z.4g}" if isinstance(value, float) else str(value)
