"""Another panel's response as a layer of a draft."""

from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.readers.source import ReadOptions
from theramark.wording import quoted
from theramark_backend.accounts.access import Actor
from theramark_backend.db.tables import PanelRecord, new_id
from theramark_backend.panels import contents_of, panels_of, restricted_by
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.manifest import InputFile, Recipe, table_file


def offered_screens(session: Session, actor: Actor, own_id: str | None) -> list[PanelRecord]:
    """For a draft of the panel `own_id`."""
    others = (panel for panel in panels_of(session, actor) if panel.id != own_id)
    return [panel for panel in others if not _obstacle(actor, panel)]


def screen_files(store: FileStore, actor: Actor, panel: PanelRecord) -> list[InputFile]:
    """The response as a layer, then the tables that name its lines and drugs."""
    if obstacle := _obstacle(actor, panel):
        raise InputError(f"{quoted(panel.name)} cannot be a layer. {obstacle}")
    version, recipe = panel.latest, Recipe.of(panel.latest)
    files = (
        *recipe.with_role("response"),
        *recipe.with_role("samples"),
        *recipe.with_role("drugs"),
    )
    afresh = {"matches": {}, "from_library": panel.public}
    layer, *tables = (file.model_copy(update={**afresh, "id": new_id()}) for file in files)
    if recipe.plate_maps:
        layer = _summaries_of(store, panel)
    kind = "dependency" if contents_of(version).treatment == "knockout" else "drug-screen"
    layer.role, layer.name = "layer", panel.name
    layer.options = layer.options.model_copy(update={"kind": kind, "higher_is": version.higher_is})
    return [layer, *tables]


def _summaries_of(store: FileStore, panel: PanelRecord) -> InputFile:
    """Plates say nothing without their maps, which a layer cannot take along."""
    contents = contents_of(panel.latest)
    table = contents.response.load(store).reset_index()
    file = table_file(store, "layer", f"{panel.name}.csv", table)
    file.from_library = panel.public
    file.options = ReadOptions(
        layout="wide",
        orientation="lines-in-rows",
        decimal_mark="point",
        transform="none",
        measure=contents.measure.label() if contents.measure.is_known else None,
    )
    return file


def _obstacle(actor: Actor, panel: PanelRecord) -> str:
    """A layer goes to all who read its panel, and into its bundles."""
    if restricted_by(panel.latest):
        return "Its terms do not let it be passed on with your panel. Use it as a run's reference."
    if not panel.public and panel.user_id != actor.id:
        return (
            "Everyone who reads your panel would get its data, which only its owner may allow. "
            "Use it as a run's reference."
        )
    if Recipe.of(panel.latest).response is None:
        return "It has no file of responses. Choose another panel."
    return ""
