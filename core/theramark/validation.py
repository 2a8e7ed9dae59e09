"""Why a value was refused, in a reader's words and not in pydantic's."""

from collections.abc import Mapping
from typing import Any

_BY_TYPE = {
    "missing": "is needed",
    "extra_forbidden": "is not known here",
    "greater_than": "must be above {gt:,}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than": "must be below {lt:,}",
    "less_than_equal": "must be at most {le:,}",
    "string_too_short": "needs at least {min_length:,} characters",
    "string_too_long": "can have at most {max_length:,} characters",
    "string_pattern_mismatch": "has a character that cannot be used",
    "too_short": "needs at least {min_length:,} entries",
    "too_long": "can have at most {max_length:,} entries",
    "literal_error": "must be {expected}",
    "enum": "must be {expected}",
    "union_tag_invalid": "must name one of {expected_tags}",
    "union_tag_not_found": "needs {discriminator}",
    "finite_number": "must be a number",
    "json_invalid": "is not valid JSON",
}
# By the first word of a type such as "int_parsing" or "list_type".
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "an object",
    "model": "an object",
    "datetime": "a date and time",
}


def fault_text(subject: str, fault: Mapping[str, Any]) -> str:
    """A sentence on one of a `ValidationError`'s `errors()`: "Folds must be at least 3." """
    kind, context = fault["type"], fault.get("ctx", {})
    if kind == "value_error":
        return f"{subject} cannot be used: {str(context['error']).removesuffix('.')}."
    if context.get("min_length") == 1:
        return f"{subject} cannot be empty."
    if kind in _BY_TYPE:
        return f"{subject} {_BY_TYPE[kind].format_map(context)}."
    expected = _EXPECTED.get(kind.partition("_")[0])
    return f"{subject} must be {expected}." if expected else f"{subject} cannot be used as given."
