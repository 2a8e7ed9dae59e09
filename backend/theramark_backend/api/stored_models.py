"""/api/models"""

import io
from datetime import datetime

from fastapi import APIRouter, Response

from theramark.pages.marks import Mark
from theramark.stored_models.file import save_model
from theramark_backend.api.dependencies import App, Me, Reader, SeenRun
from theramark_backend.api.downloads import attachment
from theramark_backend.runs.marks import marks_of
from theramark_backend.runs.request import model_name_in
from theramark_backend.runs.results import list_runs
from theramark_backend.runs.stored_models import ModelFacts, models_of, open_model
from theramark_backend.sharing.export_labels import label_of_run

router = APIRouter(tags=["Models"])


class ModelOut(ModelFacts):
    run_id: str
    run_name: str
    panel_id: str
    panel_name: str
    panel_version: int
    marks: list[Mark]
    created_at: datetime


@router.get("/models")
def list_models(
    services: App, session: Reader, me: Me, panel_id: str | None = None
) -> list[ModelOut]:
    """The models that the finished runs of one panel or of all hold, newest first."""
    return [
        ModelOut(
            **dict(facts),
            run_id=run.id,
            run_name=run.name,
            panel_id=run.version.panel_id,
            panel_name=run.version.panel.name,
            panel_version=run.version.number,
            marks=marks_of(run),
            created_at=run.created_at,
        )
        for run in list_runs(session, me, panel_id)
        for facts in models_of(services.files, run)
    ]


@router.get("/runs/{run_id}/model.zip", response_class=Response)
def download_model(services: App, run: SeenRun, name: str | None = None) -> Response:
    """The run's model called `name`, as the file that `load_model` and `--stored-model` read."""
    name, stream = model_name_in(services.files, run, name), io.BytesIO()
    save_model(open_model(services.files, run, name), stream)
    headers = attachment(label_of_run(run).filename(f"model-{name}", "zip"))
    return Response(stream.getvalue(), media_type="application/zip", headers=headers)
