"""The page on which files are uploaded, checked and corrected."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from theramark.fields import FieldSpec, fields_of
from theramark.pages.templating import option_label
from theramark.readers.limits import MAX_FILE_BYTES
from theramark.readers.names.matching import Match
from theramark.readers.source import ReadOptions, Role
from theramark_backend.actions.screen_layers import offered_screens
from theramark_backend.api.dependencies import Me, OwnDraftId, Reader
from theramark_backend.api.uploads import DraftOut, get_draft, list_entries
from theramark_backend.db.queries import find
from theramark_backend.db.tables import PanelRecord
from theramark_backend.uploads.manifest import (
    PLATE_CHOICES,
    FilePreview,
    InputFile,
    Preview,
    Recipe,
)
from theramark_frontend.pages.plate_quality import draft_plates
from theramark_frontend.templating import render

router = APIRouter()
# Plates and wells are left out where their quality is shown.
_READ_OPTIONS = [field for field in fields_of(ReadOptions) if field.name not in PLATE_CHOICES]
# These are a matter of choice, or often need a look. The others fold away until they are set.
_IN_VIEW = {
    "sheet",
    "value_column",
    "kind",
    "higher_is",
    "transform",
    "dose_unit",
    "viability_scale",
    "drug_name",
    "summary",
    "readout",
    "assay_hours",
    "mutation_level",
    "tissue_column",
    "targets_column",
}


@router.get("/drafts/{draft_id}")
def draft(request: Request, session: Reader, me: Me, draft_id: OwnDraftId) -> Response:
    shown = get_draft(session, draft_id)
    return render(
        request,
        "draft.html",
        draft=shown,
        leaving=_files_left_behind(session, shown),
        library=list_entries(session, me),
        screens=offered_screens(session, me, shown.panel_id) if shown.purpose == "panel" else [],
        option_controls=option_controls,
        line_rows=line_rows,
        plates=draft_plates(request, shown),
        max_bytes=MAX_FILE_BYTES,
    )


@dataclass(frozen=True)
class OptionControl:
    """`choices` maps each value to its label. `given` is None where the reader decides."""

    name: str
    label: str
    help: str
    kind: Literal["menu", "ticks", "text", "number"]
    choices: dict[str, str]
    given: str | None
    detected: str
    ticked: tuple[str, ...]
    folded: bool


@dataclass(frozen=True)
class LineRow:
    """One line of the response, with its match in each of the other files."""

    line: str
    matches: tuple[Match, ...]

    @property
    def is_plain(self) -> bool:
        return all(found.match == self.line for found in self.matches)


def option_controls(
    file: InputFile, shown: FilePreview, are_plates: bool = False
) -> list[OptionControl]:
    """Those that apply to the file, or that might make it readable."""
    understood = shown.understanding.options if shown.understanding else ReadOptions()
    offered = set(shown.choices)
    if file.role in ("response", "layer") and not (shown.understanding or are_plates):
        offered |= {"layout", "orientation"}
    if understood.layout == "doses":
        offered.add("dose_unit")
    if understood.layout == "doses" and file.role == "response":
        offered.add("assay_hours")
    controls = []
    for field in _READ_OPTIONS:
        given, inferred = getattr(file.options, field.name), getattr(understood, field.name)
        if given is not None or inferred is not None or field.name in offered:
            controls.append(_control(field, given, inferred, file.role, shown))
    return controls


def line_rows(preview: Preview) -> list[LineRow]:
    """Lines that some file lacks come first, and those with one name everywhere last."""
    files = [preview.overlaps[f.id] for f in preview.recipe.files if f.id in preview.overlaps]
    rows = [
        LineRow(matches[0].line, matches)
        for matches in zip(*(overlap.matches for overlap in files), strict=True)
    ]
    return sorted(rows, key=lambda row: (all(m.match for m in row.matches), row.is_plain))


def _files_left_behind(session: Session, draft: DraftOut) -> list[str]:
    """The names of the panel's files that the draft has removed or replaced."""
    if draft.panel_id is None:
        return []
    saved = Recipe.of(find(session, PanelRecord, draft.panel_id).latest).files
    kept = Recipe(files=draft.files)
    return [file.filename for file in saved if not kept.holds(file.original)]


def _control(
    field: FieldSpec, given: object, inferred: object, role: Role, shown: FilePreview
) -> OptionControl:
    label = option_label if field.choices else str
    in_force = inferred if given is None else given
    ticked = in_force if isinstance(in_force, tuple) else ()
    values = [*(shown.choices.get(field.name) or field.choices), *ticked]
    # A value that the file no longer offers must still be seen, to be put right.
    values += [given] if values and isinstance(given, str) else []
    # While a question stands, its answers are the way on; after any other error, any option may be.
    is_wanted = field.name in _IN_VIEW and len(set(values)) != 1
    # Without doubling times it is of no use, and the reader says so by leaving it unset.
    is_wanted &= field.name != "assay_hours" or inferred is not None or field.name in shown.choices
    # A response that does not say what its numbers are is worth a name.
    is_wanted |= field.name == "measure" and inferred == "" and role == "response"
    in_view = given is not None or (not shown.question and (is_wanted or bool(shown.error)))
    typed: Literal["text", "number"] = "text" if field.type == "string" else "number"
    return OptionControl(
        name=field.name,
        label=field.label,
        help=field.help,
        kind=("ticks" if field.multiple else "menu") if values else typed,
        choices={value: label(value) for value in values},
        given=None if given is None else _text(given),
        detected=label(_text(inferred)) if given is None and inferred is not None else "",
        ticked=ticked,
        folded=not in_view,
    )


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return ", ".join(value) if isinstance(value, tuple) else str(value)
