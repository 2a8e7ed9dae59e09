"""The catalogue's panels. Each gets DepMap's layers and the gene table, whenever those come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from theramark.assembly.assemble import Assembly
from theramark.assembly.sources import read_sources
from theramark.catalogue.datasets import DATASETS, MODELS
from theramark.errors import InputError
from theramark.panel import Direction
from theramark.runs.analysis import Progress
from theramark_backend.catalogue.holdings import LAYERS_ALONE, Holdings
from theramark_backend.db.tables import LibraryEntry, PanelRecord, PanelVersion
from theramark_backend.panels import add_version
from theramark_backend.storage.files import FileStore
from theramark_backend.storage.panel_files import StoredPanel
from theramark_backend.uploads.library import file_of
from theramark_backend.uploads.manifest import InputFile, Recipe
from theramark_backend.uploads.parse_cache import CachingReader

_LAYERS_ALONE_NAME = "DepMap cell lines"


@dataclass(frozen=True)
class _Built:
    recipe: Recipe
    contents: StoredPanel
    higher_is: Direction


class PublicPanels:
    """Builds the panels that a fetch adds or changes, which is slow, and then saves them."""

    def __init__(
        self,
        files: FileStore,
        reader: CachingReader,
        held: Holdings,
        new_entries: Sequence[LibraryEntry],
    ) -> None:
        self._files, self._reader, self._held = files, reader, held
        entries = held.entries | {str(entry.dataset): entry for entry in new_entries}
        in_order = (file_of(entries[key]) for key in DATASETS if key in entries)
        self._shared = [file for file in in_order if file.role != "gene_sets"]
        self._built: dict[str, _Built] = {}

    def build(self, screens: Mapping[str, Sequence[InputFile]], progress: Progress) -> None:
        """`screens` has the files of those that are new."""
        saved = {key: Recipe.of(panel.latest).files for key, panel in self._held.panels.items()}
        own = {**saved, **screens}
        if any(file.role == "layer" for file in self._shared):
            own.setdefault(LAYERS_ALONE, [])
        for done, (key, files) in enumerate(own.items()):
            progress(done / len(own))
            recipe = self._with_shared(files)
            if recipe.files != saved.get(key):
                self._built[key] = self._assembled(recipe, must_match=key in screens)

    def save(self, session: Session, held: Holdings) -> list[PanelVersion]:
        """`held` is of this session."""
        return [
            add_version(
                session, held.panels.get(key) or _new(key), new.contents, new.higher_is, new.recipe
            )
            for key, new in self._built.items()
        ]

    def _with_shared(self, own: Sequence[InputFile]) -> Recipe:
        """A file that was removed from the library stays, until it is fetched anew."""
        files = {(file.role, file.name): file for file in own}
        for file in self._shared:
            earlier = files.get((file.role, file.name))
            if earlier is None or earlier.original != file.original:
                files[file.role, file.name] = file
        return Recipe(files=list(files.values()))

    def _assembled(self, recipe: Recipe, *, must_match: bool) -> _Built:
        sources = [file.source(self._files) for file in recipe.files]
        readings = {}
        results = read_sources(sources, read=self._reader.read)
        for file, result in zip(recipe.files, results, strict=True):
            if isinstance(result, InputError):
                raise result
            readings[file.id] = result
        response = recipe.response
        # Without a response, a direction means nothing.
        higher_is = readings[response.id].understanding.higher_is if response else "resistant"
        if higher_is is None:
            raise InputError(f"{recipe.files[0].filename} lacks columns that say what it holds.")
        assembly = recipe.assemble(readings, higher_is, untested=response is None)
        if must_match:
            _require_known_lines(recipe, assembly)
        layers = recipe.with_role("layer")
        values = {file.name: self._reader.values_file(readings[file.id]) for file in layers}
        return _Built(recipe, StoredPanel.of(self._files, assembly.panel, values), higher_is)


def _require_known_lines(recipe: Recipe, assembly: Assembly) -> None:
    """Otherwise no lab's lines would be found in the screen."""
    found = (
        assembly.matches[key] for key, file in recipe.matched.items() if file.role == "samples"
    )
    known = {match.line for matches in found for match in matches if match.match}
    if 2 * len(known) < (lines := len(assembly.panel.response)):
        raise InputError(
            f"Of the {lines:,} cell lines in {recipe.files[0].filename}, the cell-line table "
            f"knows only {len(known):,}."
        )


def _new(key: str) -> PanelRecord:
    dataset = DATASETS[MODELS if key == LAYERS_ALONE else key]
    return PanelRecord(
        name=_LAYERS_ALONE_NAME if key == LAYERS_ALONE else dataset.title,
        dataset=key,
        public=True,
        redistributable=dataset.terms.redistributable,
    )
