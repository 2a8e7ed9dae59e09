"""A pydantic model's fields, in the terms that forms, CLI options and reference pages need."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

FieldType = Literal["string", "integer", "number", "boolean"]


@dataclass(frozen=True)
class FieldSpec:
    name: str
    label: str
    help: str
    type: FieldType
    multiple: bool
    choices: tuple[str, ...]
    default: Any
    required: bool
    minimum: float | None
    maximum: float | None
    marks: tuple[object, ...]


def fields_of(model: type[BaseModel]) -> list[FieldSpec]:
    """The fields in order, a subclass's own before those that it inherits."""
    properties = model.model_json_schema()["properties"]
    specs = []
    for name, field in model.model_fields.items():
        whole = properties[name]
        schema = next(s for s in whole.get("anyOf", [whole]) if s.get("type") != "null")
        item = schema.get("items", schema)
        specs.append(
            FieldSpec(
                name=name,
                label=whole["title"],
                help=whole.get("description", ""),
                type=item["type"],
                multiple=schema["type"] == "array",
                choices=(item["const"],) if "const" in item else tuple(item.get("enum", ())),
                default=whole.get("default"),
                required=field.is_required(),
                minimum=item.get("minimum"),
                maximum=item.get("maximum"),
                marks=tuple(field.metadata),
            )
        )
    return sorted(specs, key=lambda spec: spec.name not in model.__annotations__)
