"""What a link or a file says of itself: its panel, version, view and marks."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Self

from pydantic import BaseModel

from theramark.pages.page import Chart, Control, Listing, Page, TextControl, View
from theramark.wording import joined, quoted

# These say what a view is about, so they are named even at their defaults.
_ALWAYS_NAMED = {"drug", "layer", "tissue", "lc", "show", "collection"}
_MOST_NAMES, _MOST_CHARACTERS = 4, 80
# File systems allow 255 bytes, and a browser may add a number.
_MOST_BYTES_IN_A_PART, _MOST_BYTES_IN_A_STEM = 48, 160


class Mark(BaseModel):
    """`name` is for lists, and `text` and `details` for the result itself."""

    name: Literal["superseded", "partial"]
    text: str
    details: list[str] = []


def failure_marks(failures: Mapping[str, str]) -> list[Mark]:
    if not failures:
        return []
    text = "Part of this run failed, and is missing from its results."
    details = [f"{part}: {reason}" for part, reason in failures.items()]
    return [Mark(name="partial", text=text, details=details)]


def marked(name: str, marks: Sequence[Mark]) -> str:
    """For a place that holds only text. The marks come first, since a long name gets cut off."""
    return f"({', '.join(mark.name for mark in marks)}) {name}" if marks else name


class Choice(BaseModel):
    """One of a view's choices, as its picker shows it."""

    title: str
    value: str


class Label(BaseModel):
    """`panel` is empty for a link that was made before links named theirs."""

    subject: str
    panel: str = ""
    version: int | None = None
    second_panel: str = ""
    # Tells apart runs whose settings differ in more than `subject` shows.
    run: str = ""
    choices: list[Choice] = []
    marks: list[Mark] = []

    @property
    def source(self) -> str:
        own = self.panel and f"{self.panel}, version {self.version}"
        return f"{own}, with {self.second_panel}" if self.second_panel else own

    @property
    def view(self) -> str:
        return " · ".join(f"{choice.title}: {choice.value}" for choice in self.choices)

    @property
    def facts(self) -> dict[str, str]:
        facts = {"Panel": self.source, "Result": self.subject, "View": self.view}
        facts |= {mark.name.capitalize(): mark.text for mark in self.marks}
        return {name: text for name, text in facts.items() if text}

    @property
    def stem(self) -> str:
        """The start of its files' names."""
        parts = [self.panel, f"v{self.version}" if self.version else "", self.subject, self.run]
        parts += [choice.value for choice in self.choices if choice.value not in self.subject]
        slugs = (_slug(part, _MOST_BYTES_IN_A_PART) for part in parts)
        stem = _clipped("_".join(filter(None, slugs)), _MOST_BYTES_IN_A_STEM)
        return "_".join([stem, *(mark.name for mark in self.marks)])

    def filename(self, name: str, suffix: str) -> str:
        return f"{self.stem}_{_slug(name, _MOST_BYTES_IN_A_PART)}.{suffix}"

    def showing(self, page: Page, view: View) -> Self:
        """The label of one view of the subject."""
        return self.model_copy(update={"choices": list(_choices(page, view))})


def _choices(page: Page, view: View) -> Iterator[Choice]:
    """Only what the page acts on, since an address may hold anything."""
    controls = [*page.controls, *(c for section in page.sections for c in section.controls)]
    for name, control in {control.name: control for control in controls}.items():
        value = _value_of(control)
        if value and value != page.subject and (name in view.query or name in _ALWAYS_NAMED):
            yield Choice(title=control.label.partition(",")[0], value=value)
    for block in page.blocks.values():
        if isinstance(block, Chart) and block.brush and (box := view.text(block.brush)):
            yield Choice(title="Box", value=_clipped(box, _MOST_CHARACTERS))
        if isinstance(block, Listing) and (sought := view.text(f"{block.name}.find")):
            yield Choice(title="Find", value=quoted(sought))


def _value_of(control: Control | TextControl) -> str:
    if isinstance(control, Control):
        return _few([control.options.get(value, value) for value in control.selected if value])
    return _few([name.strip() for name in re.split(r"[\n,]", control.value) if name.strip()])


def _few(names: Sequence[str]) -> str:
    few, every = joined(names, _MOST_NAMES), joined(names, len(names))
    return _clipped(few, _MOST_CHARACTERS) if few == every else f"{few} ({_fingerprint(every)})"


def _slug(text: str, most_bytes: int) -> str:
    return _clipped(re.sub(r"[\W_]+", "-", text).strip("-"), most_bytes)


def _clipped(text: str, most_bytes: int) -> str:
    """Texts that differ only in what is cut off stay different."""
    if len(text.encode()) <= most_bytes:
        return text
    ending = f"-{_fingerprint(text)}"
    return text.encode()[: most_bytes - len(ending)].decode(errors="ignore") + ending


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:4]
