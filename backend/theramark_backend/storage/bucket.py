"""Files in S3-compatible storage, for hosts that share no disk."""

import errno
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from theramark.errors import InputError
from theramark.runs.provenance import sha256_of
from theramark_backend.storage.bucket_cache import Cache
from theramark_backend.storage.files import NAME_PATTERN, DamagedFileError, FileStore, hash_in

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

_ABSENT = ("404", "NoSuchKey")
_TIMEOUTS = Config(retries={"mode": "standard"}, connect_timeout=5, read_timeout=30)


class BucketStore(FileStore):
    """The bucket has every file. The folder has copies of those that this host has used."""

    on_disk: Cache

    def __init__(self, url: str, folder: Path, cache_bytes: float) -> None:
        super().__init__(folder)
        address = urlsplit(url)
        if address.scheme != "s3" or not re.fullmatch(r"[\w.-]+", address.netloc):
            raise InputError("THERAMARK_FILES_URL must have the form s3://BUCKET/PREFIX.")
        self.on_disk = Cache(folder, cache_bytes)
        self._bucket = address.netloc
        self._prefix = f"{address.path.strip('/')}/".lstrip("/")
        # One for each process, as a forked worker must not share its parent's connections.
        self._client_of = cache(lambda _process: boto3.Session().client("s3", config=_TIMEOUTS))

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}"

    def path(self, name: str) -> Path:
        try:
            return self.on_disk.hold(name)
        except FileNotFoundError:
            self._fetch(name)
        return self.on_disk.hold(name)

    def add(self, written: Path, name: str) -> None:
        # Also when it is there already: that renews its age, which keeps housekeeping off it.
        with self._s3() as s3:
            s3.upload_file(str(written), self._bucket, self._prefix + name)
        self._cache(written, name)

    def has(self, name: str) -> bool:
        try:
            with self._s3() as s3:
                s3.head_object(Bucket=self._bucket, Key=self._prefix + name)
        except FileNotFoundError:
            return False
        return True

    def written_at(self) -> dict[str, float]:
        with self._s3() as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix, Delimiter="/"
            )
            found = {
                item["Key"].removeprefix(self._prefix): item["LastModified"].timestamp()
                for page in pages
                for item in page.get("Contents", [])
            }
        return {name: time for name, time in found.items() if re.fullmatch(NAME_PATTERN, name)}

    def remove(self, names: Collection[str]) -> None:
        with self._s3() as s3:
            for name in names:
                s3.delete_object(Bucket=self._bucket, Key=self._prefix + name)
        self.on_disk.remove(names)

    def owner(self) -> str | None:
        try:
            with self._s3() as s3:
                marker = s3.get_object(Bucket=self._bucket, Key=f"{self._prefix}installation")
                return marker["Body"].read().decode() or None
        except FileNotFoundError:
            return None

    def set_owner(self, installation: str | None) -> None:
        with self._s3() as s3:
            marker = (installation or "").encode()
            s3.put_object(Bucket=self._bucket, Key=f"{self._prefix}installation", Body=marker)

    def _fetch(self, name: str) -> None:
        with self.scratch() as path:
            with self._s3() as s3, path.open("wb") as stream:
                s3.download_fileobj(self._bucket, self._prefix + name, stream)
            if sha256_of(path) != hash_in(name):
                raise DamagedFileError(errno.EIO, "A stored file is damaged", name)
            self._cache(path, name)

    def _cache(self, written: Path, name: str) -> None:
        self.on_disk.trim(room_for=written.stat().st_size)
        self.on_disk.add(written, name)

    @contextmanager
    def _s3(self) -> Iterator["S3Client"]:
        """The client, with its errors as those of a disk."""
        try:
            yield self._client_of(os.getpid())
        except (BotoCoreError, Boto3Error, ClientError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] in _ABSENT:
                raise FileNotFoundError(errno.ENOENT, "A stored file is missing") from error
            message = "The file storage is out of reach or refused"
            raise ConnectionError(errno.EIO, message) from error
