"""`theramark fetch`"""

import time
from pathlib import Path

import click

from theramark.assembly.ccle import TERMS
from theramark_backend.accounts.access import LOCAL
from theramark_backend.accounts.users import adopt_unowned
from theramark_backend.actions.saving import save_draft
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Draft
from theramark_backend.jobs import ledger
from theramark_backend.panels import contents_of
from theramark_backend.services import Services
from theramark_backend.uploads import drafts
from theramark_backend.uploads.draft_states import IMPORT
from theramark_cli.services import data_dir_option, open_services, settings_for
from theramark_worker.work import work_on


@click.command()
@click.argument("dataset", type=click.Choice(["ccle"]))
@data_dir_option
def fetch(dataset: str, data_dir: Path | None) -> None:
    """Download a public screen from its publisher, and add it as a panel for every user."""
    click.echo(f"{TERMS}\n")
    services = open_services(settings_for(data_dir))
    draft_id = drafts.create_draft(services, LOCAL, "panel", None)
    try:
        drafts.fetch_ccle(services, draft_id)
        _read(services, draft_id)
        version = save_draft(services, draft_id, public=True)
    finally:
        drafts.discard(services, draft_id)
    with services.writing() as session:
        adopt_unowned(session)
    assert version is not None
    contents = contents_of(version)
    layers = ", ".join(layer.name for layer in contents.layers)
    click.echo(
        f'Added the panel "{version.panel.name}": {contents.lines} cell lines, '
        f"{contents.drugs} drugs, layers {layers}. Open it with `theramark serve`."
    )


def _read(services: Services, draft_id: str) -> None:
    """Do the draft's job here, or wait for it if a running server's worker was quicker."""
    while True:
        with services.reading() as session:
            job = find(session, Draft, draft_id).job
        if job is None or job.finished_at:
            return
        work_on(services, job.id, IMPORT.key, "fetch")
        ledger.retry_lapsed(services)
        time.sleep(0.2)
