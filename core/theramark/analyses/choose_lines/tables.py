"""The tables of a `choose_lines` run."""

from theramark.tables import Column, TableSpec, name_columns

CHOSEN, RANDOM = "chosen", "random"
# What a line is to the lab, if it was not chosen.
AVAILABLE, OTHER = "available", "other"

_LINE = name_columns("cell_line", "tissue")
_NAME = Column("text", "Name", "What a line is called, where the screen knows it by an id.")
_VALUE = Column("number", "Marker", "Its value in the screen's layer.")

TABLES = {
    "chosen": TableSpec(
        "The lines to screen",
        {
            "name": _NAME,
            "cell_line": _LINE["cell_line"],
            "your_name": Column("text", "Your name"),
            "order": Column("integer", "Order", "To screen fewer lines, take the first."),
            "tissue": _LINE["tissue"],
            "group": Column("text", "Group", "Its end of the marker, within its tissue."),
            "value": _VALUE,
            "why": Column("text", "Why"),
        },
    ),
    "lines": TableSpec(
        "Every line of the screen",
        {
            "name": _NAME,
            **_LINE,
            "status": Column("text", "Status", f'"{CHOSEN}", "{AVAILABLE}" or "{OTHER}".'),
            "value": _VALUE,
            "x": Column("number", "Component 1"),
            "y": Column("number", "Component 2"),
        },
    ),
    "power": TableSpec(
        "Power by size of effect and number of lines",
        {
            "choice": Column("text", "Choice", f'"{CHOSEN}", or as many lines at "{RANDOM}".'),
            "lines": Column("integer", "Lines"),
            "effect": Column(
                "number", "Effect", "A correlation, or for carriers a difference in SDs."
            ),
            "power": Column("number", "Power", "For one marker that is named beforehand."),
            "power_corrected": Column("number", "Corrected power", "Among a whole layer."),
        },
    ),
    "names": TableSpec(
        "The names that you gave",
        {
            "name": Column("text", "Your name"),
            "cell_line": Column("text", "In the screen"),
            "included": Column("flag", "To include"),
            "problem": Column("text", "Why it could not be used"),
        },
    ),
    "design": TableSpec(
        "What was chosen from",
        {
            # Empty without a marker.
            **name_columns("layer", "feature"),
            "binary": Column("flag", "Carriers and non-carriers"),
            "features": Column("integer", "Features corrected for"),
            "spanned": Column("text", "What describes the lines"),
            "drugs": Column("integer", "Drugs that describe the lines"),
            "candidates": Column("integer", "Lines to choose from"),
        },
        public=False,
    ),
}
