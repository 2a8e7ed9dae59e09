"""Random secrets, and the one that opens a server without accounts."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path


def new_token() -> str:
    return secrets.token_hex(24)


def digest(token: str) -> str:
    """What the database is told of a token. One this long needs no slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


class LocalToken:
    """Opens a server without accounts to the person who can read its data folder."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "token"
        self._for_one_use: str | None = None

    @cached_property
    def secret(self) -> str:
        """The file's, or a new one if there is none that only its owner could read."""
        is_private = self.path.exists() and not self.path.stat().st_mode & 0o077
        if is_private and (kept := self.path.read_text().strip()):
            return kept
        self.path.unlink(missing_ok=True)
        secret = new_token()
        with open(self.path, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(secret)
        return secret

    @property
    def cookie(self) -> tuple[str, str]:
        """Its name and value. All ports of a host share cookies, so each server has its own."""
        return f"theramark_{digest(self.secret)[:8]}", digest(f"cookie {self.secret}")

    def for_one_use(self) -> str:
        """For a browser's command line, which other users of the computer can read."""
        self._for_one_use = new_token()
        return self._for_one_use

    def accepts(self, token: str) -> bool:
        if self._for_one_use and _same(token, self._for_one_use):
            self._for_one_use = None
            return True
        return _same(token, self.secret)

    def accepts_cookies(self, cookies: Mapping[str, str]) -> bool:
        name, value = self.cookie
        return _same(cookies.get(name, ""), value)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
