"""`theramark fetch`"""

import threading
import time
from pathlib import Path

import click
from tqdm import tqdm

from theramark.catalogue.datasets import BY_BROWSER_URL, DATASETS
from theramark.catalogue.published import Dataset
from theramark.errors import InputError
from theramark.wording import counted, size_text
from theramark_backend.catalogue.holdings import Holdings, job_of, start_fetch
from theramark_backend.jobs import code_version, ledger
from theramark_backend.jobs.status import job_status
from theramark_backend.panels import contents_of
from theramark_backend.services import Services
from theramark_cli.data_dir import data_dir_option, settings_for
from theramark_cli.services import open_services
from theramark_worker.work import work_on

_POLL_SECONDS = 0.2


@click.command()
@click.argument("keys", nargs=-1, type=click.Choice(list(DATASETS)), metavar="[DATASET]...")
@data_dir_option
def fetch(keys: tuple[str, ...], data_dir: Path | None) -> None:
    """Download public datasets for every user. Without a name, list them with their terms."""
    services = open_services(settings_for(data_dir))
    try:
        if not keys:
            _list(_holdings(services))
        for key in keys:
            _fetch(services, DATASETS[key])
    finally:
        services.engine.dispose()


def _holdings(services: Services) -> Holdings:
    with services.reading() as session:
        return Holdings.of(session)


def _list(held: Holdings) -> None:
    click.echo(f"{'DATASET':<20}{'SIZE':>9}  {'TERMS':<24}{'HERE':<6}WHAT")
    for key, dataset in DATASETS.items():
        size, here = size_text(dataset.size), "yes" if held.has(key) else "no"
        click.echo(f"{key:<20}{size:>9}  {dataset.terms.name:<24}{here:<6}{dataset.title}")
    click.echo(
        "\nFetch some with `theramark fetch prism-primary depmap-crispr`.\n"
        f"DepMap's releases from 25Q2 on need a browser: {BY_BROWSER_URL}"
    )


def _fetch(services: Services, dataset: Dataset) -> None:
    if not (missing := _holdings(services).to_fetch(dataset)):
        click.echo(f"{dataset.title} is here already.")
        return
    for each in missing:
        click.echo(f"{each.title}, {size_text(each.size)}. {each.terms.text}")
        click.echo(f"  Terms: {each.terms.url}\n  Credit: {each.credit}.")
    start_fetch(services, None, dataset)
    error = _wait_for(services, dataset)
    held = _holdings(services)
    if not held.has(dataset.key):
        raise InputError(error or f"Someone stopped the fetch of {dataset.title}.")
    for each in missing:
        click.echo(_added(held, each))


def _wait_for(services: Services, dataset: Dataset) -> str | None:
    """Do the job here, unless a running server's worker is quicker. Gives its error."""
    ended = threading.Event()
    bar = threading.Thread(target=_show_progress, args=(services, dataset, ended))
    bar.start()
    try:
        while True:
            with services.reading() as session:
                job = job_of(session, dataset)
            if job is None or job.finished_at:
                return job.error if job else None
            if code_version.SOURCE.has_changed():
                return "Theramark was upgraded meanwhile. Give the same command again."
            if not work_on(services, job.id, dataset.key, "fetch"):
                ledger.retry_lapsed(services)
                time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        with services.writing() as session:
            if (job := job_of(session, dataset)) and job.user_id is None:
                ledger.cancel(session, job.id)
        click.echo("\nThe same command goes on from what has arrived.", err=True)
        raise
    finally:
        ended.set()
        bar.join()


def _show_progress(services: Services, dataset: Dataset, ended: threading.Event) -> None:
    shape = "{l_bar}{bar}| {elapsed}"
    with tqdm(total=1, desc=dataset.title, bar_format=shape, disable=None, leave=False) as bar:
        while not bar.disable and not ended.wait(_POLL_SECONDS):
            with services.reading() as session:
                job = job_of(session, dataset)
                bar.n = job_status(session, job).progress if job else 0
            bar.refresh()


def _added(held: Holdings, dataset: Dataset) -> str:
    if entry := held.entries.get(dataset.key):
        return f'Added "{entry.name}" to the library: {entry.preview["size"]}.'
    panel = held.panels[dataset.key]
    contents = contents_of(panel.latest)
    facts = [counted(contents.lines, "cell line"), counted(contents.drugs, "drug")]
    if contents.layers:
        facts.append("layers " + ", ".join(layer.name for layer in contents.layers))
    return f'Added the panel "{panel.name}": {", ".join(facts)}. Open it with `theramark serve`.'
