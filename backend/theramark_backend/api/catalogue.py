"""/api/catalogue: public datasets, which are fetched once for all users."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from theramark.catalogue.datasets import DATASETS
from theramark.catalogue.published import Dataset, Shelf, Terms
from theramark_backend.accounts.access import Actor, ForbiddenError
from theramark_backend.actions import removal
from theramark_backend.api.dependencies import App, Consenting, Me, Reader
from theramark_backend.catalogue.holdings import LAYERS_ALONE, Holdings, job_of, start_fetch
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import Job
from theramark_backend.jobs import ledger
from theramark_backend.jobs.status import JobStatus, job_status

router = APIRouter(prefix="/catalogue", tags=["Library"])


async def _dataset(dataset_key: str) -> Dataset:
    return or_not_found(DATASETS.get(dataset_key))


Addressed = Annotated[Dataset, Depends(_dataset)]


class DatasetOut(BaseModel):
    key: str
    title: str
    shelf: Shelf
    summary: str
    terms: Terms
    credit: str
    size: int = Field(description="Of its files, in bytes.")
    comes_with: list[str] = Field(description="The keys of those that a fetch would add too.")
    is_here: bool
    panel_id: str | None = Field(description="The panel to give as a run's reference_panel_id.")
    entry_id: str | None
    status: JobStatus | None = Field(description="Of its last fetch, until it is here.")
    may_stop: bool
    may_remove: bool

    @classmethod
    def of(cls, session: Session, me: Actor, held: Holdings, dataset: Dataset) -> "DatasetOut":
        key, is_here = dataset.key, held.has(dataset.key)
        job, entry = job_of(session, dataset), held.entries.get(key)
        is_layer = entry is not None and entry.file["role"] == "layer"
        panel = held.panels.get(LAYERS_ALONE if is_layer else key)
        status = job_status(session, job) if job and not is_here and job.state != "done" else None
        return cls(
            key=key,
            title=dataset.title,
            shelf=dataset.shelf,
            summary=dataset.summary,
            terms=dataset.terms,
            credit=dataset.credit,
            size=dataset.size,
            comes_with=[other.key for other in held.to_fetch(dataset)[:-1]],
            is_here=is_here,
            panel_id=panel.id if panel else None,
            entry_id=entry.id if entry else None,
            status=status,
            may_stop=bool(job and status and status.unfinished and _may_stop(me, job)),
            may_remove=is_here and me.runs_installation,
        )


@router.get("")
def list_datasets(session: Reader, me: Me) -> list[DatasetOut]:
    """The public datasets, with their sizes and terms, and whether each is here."""
    held = Holdings.of(session)
    return [DatasetOut.of(session, me, held, dataset) for dataset in DATASETS.values()]


@router.get("/{dataset_key}")
def get_dataset(session: Reader, me: Me, dataset: Addressed) -> DatasetOut:
    """One dataset, with the progress or the error of its fetch."""
    return DatasetOut.of(session, me, Holdings.of(session), dataset)


@router.post("/{dataset_key}", status_code=202)
def fetch(services: App, me: Me, dataset: Addressed) -> DatasetOut:
    """Accept a dataset's terms, and have a worker fetch it for all users, unless it is here."""
    start_fetch(services, me.id, dataset)
    with services.reading() as session:
        return get_dataset(session, me, dataset)


@router.post("/{dataset_key}/stop", status_code=204)
def stop(services: App, me: Me, dataset: Addressed) -> None:
    """Stop a fetch. The next one goes on from the bytes that have arrived."""
    with services.writing() as session:
        if job := job_of(session, dataset):
            if not _may_stop(me, job):
                raise ForbiddenError("Only whoever started it or an administrator can stop it.")
            ledger.cancel(session, job.id)


@router.delete("/{dataset_key}", status_code=204)
def remove(services: App, me: Me, consent: Consenting, dataset: Addressed) -> None:
    """Remove a dataset for all users. A screen goes with everyone's runs on it."""
    if not me.runs_installation:
        raise ForbiddenError("Everyone here uses it, so only an administrator can remove it.")
    with services.writing() as session:
        removal.remove_dataset(session, consent, dataset)


def _may_stop(actor: Actor, job: Job) -> bool:
    return actor.runs_installation or job.user_id == actor.id
