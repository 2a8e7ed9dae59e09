"""Which of the catalogue's datasets are here, and the jobs that fetch the others."""

from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from theramark.catalogue.datasets import DATASETS
from theramark.catalogue.published import Dataset
from theramark.runs.analysis import Unit
from theramark_backend.accounts.users import lock_users
from theramark_backend.db.tables import UNFINISHED, Job, LibraryEntry, PanelRecord
from theramark_backend.jobs import ledger
from theramark_backend.services import Services

# The key of the panel that has DepMap's layers and no drug, so that they can be a reference alone.
LAYERS_ALONE = "depmap"
_BYTES_PER_SECOND = 10e6


@dataclass(frozen=True)
class Holdings:
    """By their datasets' keys."""

    entries: dict[str, LibraryEntry]
    panels: dict[str, PanelRecord]

    @classmethod
    def of(cls, session: Session) -> "Holdings":
        entries = select(LibraryEntry).where(LibraryEntry.dataset.is_not(None))
        panels = select(PanelRecord).where(PanelRecord.dataset.is_not(None))
        panels = panels.options(selectinload(PanelRecord.versions))
        return cls(
            {str(entry.dataset): entry for entry in session.scalars(entries)},
            {str(panel.dataset): panel for panel in session.scalars(panels)},
        )

    @property
    def marker(self) -> set[str]:
        """It differs once anything was fetched or removed."""
        versions = (panel.latest for panel in self.panels.values())
        return {record.id for record in (*self.entries.values(), *versions)}

    def has(self, key: str) -> bool:
        return key in self.entries or key in self.panels

    def to_fetch(self, dataset: Dataset) -> list[Dataset]:
        """The dataset, after those that it needs; less any that are here."""
        if self.has(dataset.key):
            return []
        return [DATASETS[key] for key in (*dataset.needs, dataset.key) if not self.has(key)]


def lock_holdings(session: Session) -> Holdings:
    """One change at a time. The lock also keeps the first administrator from changing."""
    lock_users(session)
    return Holdings.of(session)


def job_of(session: Session, dataset: Dataset) -> Job | None:
    return session.scalar(select(Job).filter_by(dataset=dataset.key))


def start_fetch(services: Services, user_id: str | None, dataset: Dataset) -> None:
    """Nothing happens if the dataset is here, or on its way."""
    with services.writing() as session:
        missing, earlier = lock_holdings(session).to_fetch(dataset), job_of(session, dataset)
        if not missing or (earlier and earlier.state in UNFINISHED):
            return
        session.execute(delete(Job).filter_by(dataset=dataset.key))
        job = Job(dataset=dataset.key, user_id=user_id)
        session.add(job)
        seconds = 1 + sum(each.size for each in missing) / _BYTES_PER_SECOND
        unit = Unit(dataset.key, f"Fetching {dataset.title}", seconds)
        ledger.add_units(session, job, "fetch", [unit])
    services.wake_workers()
