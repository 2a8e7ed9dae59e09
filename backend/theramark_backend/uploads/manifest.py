"""The list of a panel's files with the user's choices (a recipe), and the preview of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, Field, StringConstraints

from theramark.assembly.assemble import Assembly, assemble
from theramark.errors import Question
from theramark.pages.export import csv_bytes
from theramark.panel import Direction
from theramark.readers.names.matching import Choices, Match
from theramark.readers.names.settling import PANEL, LineQuestion
from theramark.readers.source import Reading, ReadOptions, Role, Source, Understanding
from theramark.runs.provenance import InputDigest
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import Draft, PanelVersion, new_id
from theramark_backend.storage.files import FileStore, hash_in
from theramark_backend.storage.panel_files import StoredPanel

MAX_FILES = 40
# The fields of an `InputFile` that describe the upload itself, and not how it is read.
UPLOAD_FIELDS = (
    "filename",
    "original",
    "size",
    "from_library",
    "restricted_by",
    "grew_from",
    "drawn",
)
# The read options that record what was decided about single plates and wells.
PLATE_CHOICES = ("left_out", "kept_plates")

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^\P{Cc}*$"),
]


class InputFile(BaseModel):
    """An uploaded file. `original` holds its bytes as they came."""

    id: str = Field(default_factory=new_id)
    role: Role
    name: str
    filename: str
    original: str
    size: int
    options: ReadOptions = ReadOptions()
    # The user's answers: the name that a response's line has in this file, or None if it is absent.
    # Those of the response itself hold in every file.
    matches: dict[str, str | None] = {}
    from_library: bool = False
    # The public screen that it was copied from, if that one's terms forbid passing it on.
    restricted_by: str | None = None
    # Of gene sets that give a layer of pathways: the id of the layer that they are scored from.
    source_id: str | None = None
    # Of a response to which files were added: the SHA-256 of each earlier state, all still in it.
    grew_from: list[str] = []
    # Of a plate map: it was saved from the editor.
    drawn: bool = False

    def holds(self, original: str) -> bool:
        """Whether it is that stored file, or has it inside."""
        return original == self.original or hash_in(original) in self.grew_from

    @property
    def gives_layer(self) -> bool:
        return self.role == "layer" or self.source_id is not None

    def source(self, files: FileStore) -> Source:
        return Source(self.role, files.path(self.original), self.filename, self.options, self.name)

    def digest(self) -> InputDigest:
        return InputDigest(
            role=self.role,
            name=self.name,
            filename=self.filename,
            sha256=hash_in(self.original),
            options=self.options.model_dump(exclude_none=True),
            matches=self.matches,
        )


def table_file(files: FileStore, role: Role, filename: str, table: pd.DataFrame) -> InputFile:
    """A table stored as a CSV file, as if it had been uploaded."""
    text = b"".join(csv_bytes([table]))
    original = files.put(lambda to: to.write(text), ".original")
    name = filename.removesuffix(".csv")
    return InputFile(role=role, name=name, filename=filename, original=original, size=len(text))


class Replacement(BaseModel):
    """What a draft's file took over from the one that it replaced."""

    # That file, until its corrections have been checked against the new one.
    earlier: InputFile | None = None
    higher_is: Direction | None = None
    kept: list[str] = []
    # Each correction that the new file contradicts, and how.
    dropped: list[str] = []


class Recipe(BaseModel):
    files: list[InputFile] = []
    # By the new file's id. Only a draft has any.
    replacements: dict[str, Replacement] = {}
    # A file was purged from this version, which now holds nothing but its other uploads.
    purged: bool = False
    # A gene table was taken out of this draft, so the library's are not added again.
    declines_genes: bool = False

    @classmethod
    def of(cls, record: Draft | PanelVersion) -> "Recipe":
        return cls.model_validate(record.recipe)

    def file(self, file_id: str) -> InputFile:
        return or_not_found(next((file for file in self.files if file.id == file_id), None))

    def holds(self, original: str) -> bool:
        return any(file.holds(original) for file in self.files)

    def add(self, file: InputFile) -> None:
        file.name = self.unused_name(file, file.name)
        self.files.append(file)

    def remove(self, file: InputFile) -> None:
        self.files.remove(file)
        self.replacements.pop(file.id, None)

    def unused_name(self, file: InputFile, wanted: str) -> str:
        """`wanted`, with a number if another file of that role has the name."""
        # Layers and cell-line tables share one set of keys when their lines are matched.
        taken = {f"samples:{number}" for number in range(MAX_FILES)}
        taken |= {PANEL} if file.gives_layer else set()
        rivals = (
            f for f in self.files if f.role == file.role or (f.gives_layer and file.gives_layer)
        )
        taken |= {other.name for other in rivals if other is not file}
        numbered = (wanted, *(f"{wanted} {number}" for number in range(2, len(taken) + 2)))
        return next(name for name in numbered if name not in taken)

    def with_role(self, role: Role) -> list[InputFile]:
        return [file for file in self.files if file.role == role]

    @property
    def plate_maps(self) -> list[InputFile]:
        return self.with_role("plate_map")

    def with_maps(self, response: InputFile, files: FileStore) -> Source:
        maps = tuple(each.source(files) for each in self.plate_maps)
        return replace(response.source(files), plate_maps=maps)

    @property
    def pathways(self) -> list[InputFile]:
        return [file for file in self.files if file.source_id]

    def source_of(self, pathways: InputFile) -> InputFile | None:
        """None if that layer has gone, as by a colleague's change."""
        return next((f for f in self.with_role("layer") if f.id == pathways.source_id), None)

    def digests(self) -> list[InputDigest]:
        return [
            file.digest().as_pathways(source.name)
            if (source := self.source_of(file))
            else file.digest()
            for file in self.files
        ]

    @property
    def response(self) -> InputFile | None:
        return next(iter(self.with_role("response")), None)

    @property
    def matched(self) -> dict[str, InputFile]:
        """The files whose lines are matched to the response's, by their keys in an assembly."""
        tables = {f"samples:{n}": file for n, file in enumerate(self.with_role("samples"))}
        return {file.name: file for file in self.with_role("layer")} | tables

    @property
    def choices(self) -> dict[str, Choices]:
        files = {PANEL: self.response, **self.matched} if self.response else self.matched
        return {key: file.matches for key, file in files.items()}

    def assemble(
        self, readings: Mapping[str, Reading], higher_is: Direction, *, untested: bool = False
    ) -> Assembly:
        """`readings` are keyed by the files' ids."""

        def of_role(role: Role) -> list[Reading]:
            return [readings[file.id] for file in self.with_role(role)]

        return assemble(
            response=readings[self.response.id] if self.response else None,
            higher_is=higher_is,
            layers={file.name: readings[file.id] for file in self.with_role("layer")},
            samples=of_role("samples"),
            drugs=of_role("drugs"),
            features=of_role("features"),
            genes=of_role("genes"),
            choices=self.choices,
            untested=untested,
        )


class FilePreview(BaseModel):
    error: str | None = None
    # Where an answer would put the error right.
    question: Question | None = None
    understanding: Understanding | None = None
    choices: dict[str, list[str]] = {}
    size: str = ""
    # The table's top left corner as text, header first.
    corner: list[list[str]] = []


class Overlap(BaseModel):
    """The response's lines against one other file."""

    matches: list[Match]
    # The lines that are ambiguous until the user settles them, settled or not.
    questions: list[Match]
    # The file's names that no line took.
    free_names: list[str]

    def having(self, status: str) -> list[Match]:
        return [match for match in self.matches if match.status == status]


class Plate(BaseModel):
    name: str
    size: int
    # These two are what the plate's name, or its file's, says.
    cell_line: str = ""
    day_zero: bool = False
    # Its line, should the user say that the plates are named after their lines.
    possible_line: str = ""


class BarePlates(BaseModel):
    """A response that holds readings alone, and so needs a plate map."""

    plates: list[Plate]
    # A stored table with `plate`, `plate_row`, `plate_column` and `value`.
    wells: str
    # A stored file of what else each plate goes by: the arguments of a `PlateIndex`.
    other_names: str


class KeptMap(BaseModel):
    """What the library gets of a plate map."""

    file: InputFile
    preview: FilePreview


class Preview(BaseModel):
    """The outcome of reading a draft. `recipe` includes remembered matches."""

    recipe: Recipe
    files: dict[str, FilePreview]
    overlaps: dict[str, Overlap] = {}
    # About the response's lines, for the whole panel. A question's `file` is a file's id.
    questions: list[LineQuestion] = []
    # The response's matches that name a line which no file has any longer.
    stale_answers: list[str] = []
    # A stored file of every line that the other files have, to be searched.
    known_lines: str | None = None
    # The ids of the layers whose features are gene ids that no gene table has.
    need_gene_table: list[str] = []
    bare_plates: BarePlates | None = None
    # What those plates still lack, where that is the user's next step and no mistake.
    plates_need: Literal["map", "cell lines"] | None = None
    # By the ids of the plate maps.
    kept_maps: dict[str, KeptMap] = {}
    notes: list[str] = []
    contents: StoredPanel | None = None
    error: str | None = None
