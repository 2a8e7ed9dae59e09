"""What the catalogue knows of a dataset and of its files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from theramark.readers.source import ReadOptions, Role

Shelf = Literal["Drug screens", "Cell lines", "Genes"]


@dataclass(frozen=True)
class Terms:
    name: str
    text: str
    url: str
    # Whether a user may hand the data to people outside the installation.
    redistributable: bool = True


@dataclass(frozen=True)
class Layout:
    """How a file begins. Each of `marks` is a pattern that its first row must hold."""

    words: str
    marks: Sequence[str]
    # What the second row starts with.
    first_name: str = ""

    @classmethod
    def headed(cls, *headings: str) -> "Layout":
        words = "a table with the columns " + ", ".join(f'"{heading}"' for heading in headings)
        return cls(words, [rf'(^|[,\t])"?{re.escape(each)}"?([,\t]|$)' for each in headings])


@dataclass(frozen=True)
class PublishedFile:
    """`size` is in bytes, and a rough guide unless it `is_exact`."""

    name: str
    role: Role
    url: str
    size: int
    layout: Layout
    options: ReadOptions = field(default_factory=ReadOptions)
    md5: str | None = None
    # For an address that does not end in it.
    saved_as: str = ""
    is_exact: bool = False
    # The columns of a response that describe its drugs, and so make its drug table.
    drug_columns: Sequence[str] = ()

    @property
    def filename(self) -> str:
        return self.saved_as or self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Dataset:
    """A drug screen, which becomes a panel, or one file for the library."""

    key: str
    title: str
    shelf: Shelf
    summary: str
    terms: Terms
    credit: str
    files: Sequence[PublishedFile]
    # The keys of the datasets that are fetched with it.
    needs: Sequence[str] = ()

    @property
    def is_screen(self) -> bool:
        return self.files[0].role == "response"

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)
