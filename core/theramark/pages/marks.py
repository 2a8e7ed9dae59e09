"""What a reader must be told wherever a run, or a model of it, is shown."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel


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
