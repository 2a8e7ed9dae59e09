"""Settings, each read from the environment variable THERAMARK_<NAME>."""

import os
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from platformdirs import user_data_path
from pydantic import AliasChoices, AnyHttpUrl, Field, IPvAnyAddress, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url

# Each idle worker holds a few hundred megabytes, which a laptop with many cores would feel.
_MOST_WORKERS_UNASKED = 8
_MOST_WEB_PROCESSES_UNASKED = 4


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="THERAMARK_", env_ignore_empty=True, populate_by_name=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("theramark", appauthor=False))
    host: IPvAnyAddress | None = None
    port: int = Field(default=8000, ge=0, le=65535)
    accounts: bool = False
    # Where people reach the app, if that is through a proxy.
    public_url: AnyHttpUrl | None = None
    database_url: str | None = None
    broker_url: str | None = None
    # As s3://bucket/prefix. With it, the data folder only caches files, and hosts share no disk.
    files_url: str | None = None
    cache_gb: float = Field(default=20, gt=0)
    workers: int | None = Field(default=None, ge=1)
    web_processes: int | None = Field(default=None, ge=1)
    # A unit whose worker has been silent for this long is given to another.
    lapse_seconds: float = Field(default=30, ge=3)
    # What each user may have, where accounts are on. The hours are those of one worker.
    user_storage_gb: float = Field(default=50, gt=0, allow_inf_nan=False)
    user_runs: int = Field(default=100, ge=1)
    user_queue_hours: float = Field(default=200, gt=0, allow_inf_nan=False)
    # Set by the image, whose own loopback is unreachable.
    in_container: bool = False
    # A mirror of the catalogue's files, in place of their publishers. 0.2.0 had the second name.
    catalogue_url: str | None = Field(
        default=None, validation_alias=AliasChoices("THERAMARK_CATALOGUE_URL", "THERAMARK_CCLE_URL")
    )

    @field_validator("host", mode="before")
    @classmethod
    def _localhost(cls, host: object) -> object:
        return "127.0.0.1" if host == "localhost" else host

    @field_validator("public_url")
    @classmethod
    def _origin_only(cls, url: AnyHttpUrl | None) -> AnyHttpUrl | None:
        if url and (url.path != "/" or url.query or url.fragment or url.username):
            raise ValueError("give only a scheme and a host, as in https://theramark.example.org")
        return url

    @property
    def listens_on(self) -> IPv4Address | IPv6Address:
        return self.host or IPv4Address("0.0.0.0" if self.in_container else "127.0.0.1")

    @property
    def public_origin(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None

    @property
    def demands_accounts(self) -> bool:
        """A database that has users needs log-in too, whatever the settings."""
        return self.accounts or self.public_url is not None or not self.listens_on.is_loopback

    @property
    def worker_count(self) -> int:
        return self.workers or min(os.cpu_count() or 1, _MOST_WORKERS_UNASKED)

    @property
    def web_process_count(self) -> int:
        """Without accounts there is one reader, whose way in is known to one process."""
        if not self.demands_accounts:
            return 1
        return self.web_processes or min(os.cpu_count() or 1, _MOST_WEB_PROCESSES_UNASKED)

    @property
    def scheduler_alive_file(self) -> Path:
        return self.data_dir / "scheduler.alive"

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir.resolve() / "theramark.sqlite"))
        return make_url(self.database_url)
