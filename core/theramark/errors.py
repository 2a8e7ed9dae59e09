"""Errors that are shown to users in full. Any other exception is a bug."""

from collections.abc import Mapping, Sequence


class InputError(ValueError):
    """Something the user can put right. The message names the place, the cause and the way out."""


class AmbiguousFileError(InputError):
    """A file that can be read once the user picks from `choices` (read option to its values)."""

    def __init__(self, message: str, choices: Mapping[str, Sequence[str]] | None = None) -> None:
        super().__init__(message)
        self.choices = {option: list(values) for option, values in (choices or {}).items()}
