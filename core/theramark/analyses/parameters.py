"""What every kind's parameters share. Forms, CLI options and the API schema derive from them."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


@dataclass(frozen=True)
class Basic:
    """Marks, through `Annotated`, a parameter that the form shows outside "Advanced"."""


@dataclass(frozen=True)
class NamesOf:
    """Marks a parameter that holds names from the panel, so that the form can offer them."""

    noun: Literal["drug", "tissue", "layer", "cell_line"]


class Parameters(BaseModel):
    """A field's title is its label and its description is its help."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(
        default=0,
        ge=0,
        le=2**31 - 1,
        title="Seed",
        description="The same seed, data and settings give the same result.",
    )


def run_name(title: str, parameters: Parameters) -> str:
    """The kind's title, and a few words for each basic choice that is not the default."""
    words = [title]
    for name, spec in type(parameters).model_fields.items():
        value = getattr(parameters, name)
        if Basic() not in spec.metadata or value == spec.default:
            continue
        label = (spec.title or name).lower()
        if isinstance(value, tuple):
            words.append(", ".join(value) if len(value) <= 3 else f"{len(value)} {label}")
        else:
            words.append(label if value is True else f"{label}: {value}")
    return " · ".join(words)
