"""/api/panels"""

from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import BaseModel
from sqlalchemy import delete

from theramark.panel import Direction, LayerKind
from theramark_backend.api.dependencies import App, Reader, Rename
from theramark_backend.drafts import file_in
from theramark_backend.models import PanelRecord, PanelVersion
from theramark_backend.panels import all_panels, contents_of, demo_version
from theramark_backend.recipes import InputFile, Recipe
from theramark_backend.services import NotFoundError, find

router = APIRouter(prefix="/panels", tags=["Panels"])


class LayerOut(BaseModel):
    name: str
    kind: LayerKind
    transform: str
    features: int
    lines: int


class PanelOut(BaseModel):
    id: str
    name: str
    version: int
    created_at: datetime
    higher_is: Direction
    simulated: bool
    lines: int
    drugs: int
    tissues: int
    layers: list[LayerOut]
    files: list[InputFile]

    @classmethod
    def of(cls, version: PanelVersion) -> "PanelOut":
        return cls(
            id=version.panel_id,
            name=version.panel.name,
            version=version.number,
            created_at=version.created_at,
            higher_is=version.higher_is,
            files=Recipe.model_validate(version.recipe).files,
            **contents_of(version).model_dump(),
        )


def numbered_version(panel: PanelRecord, number: int | None) -> PanelVersion:
    if number is None:
        return panel.latest
    if not 1 <= number <= len(panel.versions):
        raise NotFoundError
    return panel.versions[number - 1]


@router.get("")
def list_panels(session: Reader) -> list[PanelOut]:
    """Every panel at its latest version, newest first. Panels are made from drafts."""
    return [PanelOut.of(panel.latest) for panel in all_panels(session)]


@router.post("/demo")
def make_demo_panel(services: App) -> PanelOut:
    """The simulated demo panel, which is made if it is not there."""
    return PanelOut.of(demo_version(services))


@router.get("/{panel_id}")
def get_panel(session: Reader, panel_id: str, version: int | None = None) -> PanelOut:
    """A panel, at its latest version unless another is asked for."""
    return PanelOut.of(numbered_version(find(session, PanelRecord, panel_id), version))


@router.patch("/{panel_id}")
def rename_panel(services: App, panel_id: str, body: Rename) -> PanelOut:
    """Rename a panel."""
    with services.writing() as session:
        panel = find(session, PanelRecord, panel_id)
        panel.name = body.name
        return PanelOut.of(panel.latest)


@router.delete("/{panel_id}", status_code=204)
def delete_panel(services: App, panel_id: str) -> None:
    """Delete a panel with its versions, runs and share links."""
    with services.writing() as session:
        session.execute(delete(PanelRecord).filter_by(id=find(session, PanelRecord, panel_id).id))


@router.get("/{panel_id}/files/{file_id}", response_class=FileResponse)
def download_original(
    services: App, session: Reader, panel_id: str, file_id: str, version: int | None = None
) -> FileResponse:
    """One of the panel's files, exactly as it was uploaded."""
    recipe = numbered_version(find(session, PanelRecord, panel_id), version).recipe
    file = file_in(Recipe.model_validate(recipe), file_id)
    path = services.files.path(file.original)
    return FileResponse(path, filename=file.filename, media_type="application/octet-stream")
