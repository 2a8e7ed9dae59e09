"""`theramark health`"""

import click
import httpx

from theramark.errors import InputError
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_worker.celery_workers import CeleryWorkers


@click.command()
@click.argument("service", type=click.Choice(["web", "worker", "scheduler"]))
def health(service: str) -> None:
    """Fail unless the service is alive on this host."""
    settings = Settings()
    celery = CeleryWorkers(Services(settings))
    checks = {
        "web": lambda: _web_answers(settings.port),
        "worker": celery.worker_answers,
        "scheduler": celery.scheduler_is_alive,
    }
    if not checks[service]():
        raise InputError(f"The {service} service does not answer.")


def _web_answers(port: int) -> bool:
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False
