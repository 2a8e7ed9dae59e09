"""The tables of a `mechanism` run."""

from enum import StrEnum

from theramark.evaluation.tables import SHARED
from theramark.tables import Column, TableSpec, name_columns

# The treatments of each drug and screen that are listed and mapped, and whose values are kept.
LEADING = 200
FEWEST_LINES = 15
TARGET, CLASS = "target", "class"


class Finding(StrEnum):
    ALIKE = "has a likeness"
    GENERAL = "follows general sensitivity"
    NOTHING = "no likeness found"
    TOO_FEW = "too few lines to tell"
    CONSTANT = "same in all lines"


_DRUG, _SCREEN = name_columns("drug"), name_columns("screen")
_TREATMENT = Column("text", "Treatment", "A drug or a knockout.")
_LINES = Column("integer", "Lines", "The cell lines that have both values, one from each patient.")
_Q = Column(
    "number",
    "q",
    "Allows for every drug, knockout and target that was tried. It is higher for a likeness "
    "that rests on a few lines.",
)
_SIMILARITY = Column(
    "number",
    "Similarity",
    "A correlation, from −1 to 1, without general sensitivity. Patterns that many treatments share "
    "count for less, and gaps shrink it. Higher is more alike.",
)
_NEIGHBOURS = {
    **_DRUG,
    "reference_drug": Column("text", "Drug or knockout"),
    "n": _LINES,
    "similarity": _SIMILARITY,
    "p_value": Column("number", "p", "One-sided."),
    "q_value": _Q,
    "targets": Column("text", "Targets"),
    "mechanism": Column("text", "Class"),
    "treatment": _TREATMENT,
    **_SCREEN,
    "own_compound": Column(
        "text", "Your own compound", "Why it may hold your compound. It is no evidence of a target."
    ),
}

TABLES = {
    "findings": TableSpec(
        "What each drug acts like",
        {
            **_DRUG,
            "finding": Column("text", "Finding"),
            "n": _LINES,
            "nearest": Column("text", "Most alike", "The first that the verdict names."),
            "similarity": _SIMILARITY,
            "target": Column("text", "Leading target", "Or class, if one passes."),
            "general": Column(
                "number",
                "r with general sensitivity",
                "Pearson's r with each line's mean response to the reference drugs.",
            ),
            "detectable": Column(
                "number", "Detectable similarity", "It would be found four times in five."
            ),
        },
    ),
    "neighbours": TableSpec("Every reference drug and knockout, the most alike first", _NEIGHBOURS),
    "targets": TableSpec(
        "Targets and classes, the best supported first",
        {
            **_DRUG,
            "target": Column("text", "Target or class"),
            "score": Column(
                "number",
                "Score",
                "Chance would give one this good in 10 to the power of the score tries. Higher "
                "is more alike.",
            ),
            "p_value": _NEIGHBOURS["p_value"],
            "q_value": _Q,
            "kind": Column("text", "Kind"),
            "compounds": Column(
                "integer", "Compounds", "The reference has so many. Replicates count once."
            ),
            "knockouts": Column("integer", "Knockouts"),
            "evidence": Column("text", "Most alike of them", "Each with its similarity."),
            "nearest": Column("text", "Most alike", "The first of them."),
            **_SCREEN,
        },
    ),
    "screens": TableSpec(
        "The screens that each drug was compared with",
        {
            **_DRUG,
            **_SCREEN,
            "treatment": _TREATMENT,
            "n": _LINES,
            "tested": Column("integer", "Compared"),
            "left_out": Column("integer", "Left out", "For too few lines, or no variation."),
        },
    ),
    "leading": TableSpec(
        "The most alike of each screen, and their places on its map",
        {
            **_NEIGHBOURS,
            "pearson": Column("number", "Pearson's r", "Plain, with nothing discounted."),
            "x": Column("number", "x"),
            "y": Column("number", "y"),
        },
        public=False,
    ),
    "lines": TableSpec(
        "The lines of each comparison, by their place in the lists of `profiles`",
        {
            **name_columns("drug", "screen", "cell_line", "tissue"),
            "place": Column("integer", "Place"),
            "observed": Column("number", "Response", holds="response"),
            "general": Column("number", "General sensitivity"),
        },
        public=False,
    ),
    "profiles": TableSpec(
        "The responses to the leading treatments",
        {**name_columns("screen", "reference_drug"), "values": Column("numbers", "Responses")},
        public=False,
    ),
    "protocol": SHARED["protocol"],
}
