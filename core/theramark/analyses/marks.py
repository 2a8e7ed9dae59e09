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
    """The name with its marks, for a place that holds only text."""
    return f"{name} ({', '.join(mark.name for mark in marks)})" if marks else name
