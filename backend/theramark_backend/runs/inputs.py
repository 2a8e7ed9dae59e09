"""A run's inputs: what it names besides its panel, opening them, and their files' digests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NoReturn

import pandas as pd
from pydantic import BaseModel, Field

from theramark.analyses.apply.predicting import with_responses_of
from theramark.analyses.kinds import KINDS
from theramark.assembly.assemble import Assembly, assemble
from theramark.assembly.sources import read_sources
from theramark.errors import InputError
from theramark.panel import Layer, Panel
from theramark.readers.names.matching import Match
from theramark.readers.source import Reading, ReadOptions, Role, Source, Understanding
from theramark.runs.analysis import Analysis, Unit
from theramark.runs.execute import plan_units
from theramark.runs.inputs import Attachments, gene_sets_of
from theramark.runs.parameters import Parameters
from theramark.runs.provenance import WITH_DEMO_PANEL, InputDigest
from theramark.stored_models.file import load_model, model_filename
from theramark.stored_models.model import StoredModel
from theramark.wording import quoted
from theramark_backend.db.tables import LibraryEntry, PanelRecord, PanelVersion, Run
from theramark_backend.panels import contents_of, open_panel
from theramark_backend.services import Services
from theramark_backend.storage.files import FileStore, hash_in
from theramark_backend.uploads.manifest import InputFile, Recipe
from theramark_backend.uploads.parse_cache import CachingReader

MOST_ENTRIES = 20
NewReader = Callable[[Services], CachingReader]


class ModelId(BaseModel, extra="forbid"):
    """A finished run, and the name of one of its models. A run's only model needs no name."""

    run_id: str
    name: str | None = None


class Requested(BaseModel, extra="forbid"):
    """Only what the kind takes. Without a choice of lines, `apply` takes its own panel's."""

    target_panel_id: str | None = Field(None, description="The panel to test on.")
    reference_panel_id: str | None = Field(
        None, description="Another panel, which has screened many of the same cell lines."
    )
    stored_model: ModelId | None = Field(
        None, description="The run_id and name of one of /api/models."
    )
    gene_set_ids: list[str] = Field(
        [], max_length=MOST_ENTRIES, description="Library entries of gene sets."
    )
    lines_panel_id: str | None = Field(None, description="The panel whose lines to predict.")
    layer_ids: list[str] = Field(
        [], max_length=MOST_ENTRIES, description="Or library layers whose lines to predict."
    )
    samples_id: str | None = Field(None, description="A cell-line table for those layers.")


class NamedEntry(BaseModel):
    """A library entry. Its file is not named, so that removing the entry frees the file."""

    id: str
    role: Role
    name: str


class Attached(BaseModel):
    """`model_file` is the run's own copy of its stored model, which outlasts the model's run."""

    requested: Requested = Requested()
    entries: list[NamedEntry] = []
    model_file: str | None = None


@dataclass(frozen=True)
class RunInputs:
    """All that a run reads. `other` is a target or a reference, or holds the lines to predict."""

    version: PanelVersion
    other: PanelVersion | None = None
    attached: Attached = field(default_factory=Attached)
    model: StoredModel | None = None


class _NotReadYetError(Exception):
    pass


class _CachedOnly(CachingReader):
    def _parse(self, key: str, source: Source) -> NoReturn:
        raise _NotReadYetError


@dataclass(frozen=True)
class OpenedRun:
    """The analysis with its attachments, and its panel before any parameter narrows it."""

    analysis: Analysis[Any]
    panel: Panel

    def plan(self, parameters: Parameters) -> list[Unit]:
        return plan_units(self.analysis, parameters.narrow(self.panel), parameters)


def attached_to(run: Run) -> Attached:
    return Attached.model_validate(run.attachments or {})


def reference_of(run: Run) -> PanelRecord | None:
    version = run.other_version if attached_to(run).requested.reference_panel_id else None
    return version.panel if version else None


def inputs_of(files: FileStore, run: Run) -> RunInputs:
    attached = attached_to(run)
    model = _load_model(files, attached.model_file) if attached.model_file else None
    return RunInputs(run.version, run.other_version, attached, model)


def open_inputs(
    services: Services, kind: str, inputs: RunInputs, reader: NewReader = CachingReader
) -> OpenedRun:
    analysis, library = KINDS[kind], _library_files(services, inputs.attached)
    gene_sets: dict[str, list[str]] = {}
    for file in library.with_role("gene_sets"):
        gene_sets |= gene_sets_of(reader(services).read(file.source(services.files)).table)
    attached = Attachments(stored_model=inputs.model, gene_sets=gene_sets)
    if analysis.reads_untested:
        panel = _lines_to_predict(services, inputs, library, reader)
    else:
        panel = open_panel(services.files, inputs.version)
    if inputs.other and (role := analysis.second_panel):
        other = open_panel(services.files, inputs.other)
        if role == "reference":
            other = _with_every_line(services, Recipe.of(inputs.other).model_dump_json(), other)
        attached = attached.with_panels({role: other})
    return OpenedRun(analysis.given(attached), panel)


def open_if_read(services: Services, kind: str, inputs: RunInputs) -> OpenedRun | None:
    """For the web process, which leaves parsing and learning to the workers."""
    try:
        opened = open_inputs(services, kind, inputs, _CachedOnly)
    except _NotReadYetError:
        return None
    return replace(opened, analysis=opened.analysis.for_estimates())


def digests_of(services: Services, kind: str, inputs: RunInputs) -> list[InputDigest]:
    """Every file that the run read, in the command line's order."""
    attached = inputs.attached
    library = [file.digest() for file in _library_files(services, attached).files]
    if KINDS[kind].reads_untested:
        digests = library or _panel_digests(services, inputs.other or inputs.version)
    else:
        theirs = _panel_digests(services, inputs.other) if inputs.other else []
        digests = _panel_digests(services, inputs.version)
        digests += [digest.of_second(KINDS[kind].second_panel) for digest in theirs] + library
    if attached.model_file and (named := attached.requested.stored_model):
        filename, sha256 = model_filename(named.name or ""), hash_in(attached.model_file)
        options = WITH_DEMO_PANEL if contents_of(inputs.version).simulated else {}
        digests.append(InputDigest.of("stored_model", filename, sha256, options=options))
    return digests


@lru_cache(maxsize=2)
def with_untested(services: Services, files: str, stored: Panel, reader: NewReader) -> Panel:
    """The panel of a recipe, given as JSON, with its layers' other lines.

    A recipe with a response is that of `stored`. Its files are read again only for their names,
    since today's readers may give other values than those that a model was trained on.
    """
    recipe = Recipe.model_validate_json(files)
    if (response := recipe.response) is None:
        readings = _read(services, recipe, reader)
        return recipe.assemble(readings, stored.higher_is, untested=True).panel
    known = {response.id: _as_reading("response", stored.response)}
    for file in recipe.with_role("layer"):
        known[file.id] = _as_reading("layer", stored.layers[file.name].values)
    readings = _read(services, recipe, reader, known)
    # The stored matrix, so that no curve is fitted again.
    readings[response.id] = replace(known[response.id], synonyms=readings[response.id].synonyms)
    for file in recipe.with_role("drugs"):
        # The stored matrix has the drugs under the names that its models know.
        table = readings[file.id].table.drop(columns="ids", errors="ignore")
        readings[file.id] = replace(readings[file.id], table=table)
    assembly = recipe.assemble(readings, stored.higher_is, untested=True)
    return replace(assembly.panel, layers=_named_layers(stored, assembly), measure=stored.measure)


@lru_cache(maxsize=4)
def _with_every_line(services: Services, files: str, stored: Panel) -> Panel:
    """A reference with its layers' other lines, and what its cell-line tables say of them.

    A form waits for this, so of the recipe's files only those small tables are read.
    """
    own = stored.response.index
    if all(layer.values.index.isin(own).all() for layer in stored.layers.values()):
        return stored
    recipe = Recipe.model_validate_json(files)
    tables = Recipe(files=recipe.with_role("samples"))
    try:
        readings = _read(services, tables, CachingReader)
    except InputError:
        # Today's readers may refuse a stored panel's file, and it must still serve.
        return stored
    assembly = assemble(
        response=_as_reading("response", stored.response.iloc[:, :0]),
        higher_is=stored.higher_is,
        layers={
            name: _as_reading("layer", layer.values.iloc[:, :1])
            for name, layer in stored.layers.items()
            if not layer.pathways
        },
        samples=list(readings.values()),
        choices=recipe.choices,
        untested=True,
    )
    return replace(
        stored,
        response=stored.response.reindex(assembly.panel.response.index),
        layers=_named_layers(stored, assembly),
        samples=pd.concat([stored.samples, assembly.panel.samples.drop(own)]),
    )


def _named_layers(stored: Panel, assembly: Assembly) -> dict[str, Layer]:
    return {
        name: _with_names(layer, assembly.matches[source], stored.response.index)
        for name, layer in stored.layers.items()
        for source in [layer.pathways.source if layer.pathways else name]
    }


def _library_files(services: Services, attached: Attached) -> Recipe:
    files = []
    for named in attached.entries:
        with services.reading() as session:
            entry = session.get(LibraryEntry, named.id)
        if entry is None:
            raise InputError(
                f"{quoted(named.name)} was removed from the library before this run had finished. "
                "Add it again, and start a new run."
            )
        file = InputFile.model_validate(entry.file)
        # A layer's name decides which of a model's layers it stands for.
        files.append(file.model_copy(update={"name": named.name}) if file.role == "layer" else file)
    return Recipe(files=files)


def _lines_to_predict(
    services: Services, inputs: RunInputs, library: Recipe, reader: NewReader
) -> Panel:
    version = inputs.other or inputs.version
    recipe = library if library.files else Recipe.of(version)
    stored = open_panel(services.files, version)
    if not recipe.files:
        # The simulated panel is made from no file.
        return stored
    lines = with_untested(services, recipe.model_dump_json(), stored, reader)
    return with_responses_of(stored, lines) if library.files else lines


def _as_reading(role: Role, matrix: pd.DataFrame) -> Reading:
    return Reading(role, matrix, Understanding(format="stored", options=ReadOptions(layout="wide")))


def _with_names(layer: Layer, matches: Sequence[Match], tested: "pd.Index[str]") -> Layer:
    """An untested line that two layers spell differently gets one name."""
    rows = layer.values.index
    names = {m.match: m.line for m in matches if m.line not in tested and m.line not in rows}
    return replace(layer, values=layer.values.set_axis(rows.map(lambda row: names.get(row, row))))


def _read(
    services: Services, recipe: Recipe, reader: NewReader, stand_ins: Mapping[str, Reading] = {}
) -> dict[str, Reading]:
    """One of `stand_ins` takes the place of a file that can no longer be read."""
    sources = [file.source(services.files) for file in recipe.files]
    results = read_sources(sources, read=reader(services).read)
    readings = {}
    for file, result in zip(recipe.files, results, strict=True):
        if isinstance(result, InputError) and file.id not in stand_ins:
            raise result
        readings[file.id] = stand_ins[file.id] if isinstance(result, InputError) else result
    return readings


def _panel_digests(services: Services, version: PanelVersion) -> list[InputDigest]:
    recipe = Recipe.of(version)
    if any(file.matches for file in recipe.matched.values()):
        # A match outlasts a change of files, and the command line refuses one that names nothing.
        lines = open_panel(services.files, version).response.index
        # Today's readers may refuse a stored panel's file, and its runs must still start.
        with suppress(InputError):
            readings = _read(services, recipe, CachingReader)
            for file in recipe.matched.values():
                rows = {None, *readings[file.id].table.index}
                file.matches = {a: b for a, b in file.matches.items() if a in lines and b in rows}
    return recipe.digests()


@lru_cache(maxsize=1)
def _load_model(files: FileStore, name: str) -> StoredModel:
    return load_model(files.path(name))
