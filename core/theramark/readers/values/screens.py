"""A layer that is a screen, of knockouts or of drugs, and the direction of its values."""

from theramark.errors import AmbiguousFileError
from theramark.panel import Direction, LayerKind
from theramark.readers.source import Source
from theramark.readers.tables.account import answers_to

_ANSWERS: dict[LayerKind, dict[str, str]] = {
    "dependency": {
        "resistant": "Lower is more dependent, as in gene effects",
        "sensitive": "Higher is more dependent, as in probabilities",
    },
    "drug-screen": {
        "resistant": "Higher is more resistant, as in IC50 or viability",
        "sensitive": "Higher is more sensitive, as in inhibition",
    },
}


def direction_of_layer(source: Source, kind: LayerKind, stated: Direction | None) -> Direction:
    """As the user gives it or else as the format settles it. It is never guessed."""
    if direction := source.options.higher_is or stated:
        return direction
    raise AmbiguousFileError(
        f"{source.filename} does not say what a higher value means. Which is it?",
        {"higher_is": list(_ANSWERS[kind])},
        answers_to("higher_is", _ANSWERS[kind]),
    )
